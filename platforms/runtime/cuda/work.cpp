#include "platforms/runtime/cuda/work.h"

#include <algorithm>

#include "platforms/runtime/cuda/api_error.h"
#include "platforms/runtime/cuda/graph.h"

namespace gputlm::cuda {

NodeType get_node_type(const Work& work) {
  constexpr NodeType kTypes[std::variant_size_v<Work>] = {
      NodeType::kKernel,     NodeType::kMemcpy, NodeType::kMemset,    NodeType::kHost,
      NodeType::kChildGraph, NodeType::kEmpty,  NodeType::kEventWait, NodeType::kEventRecord,
      NodeType::kAllocation, NodeType::kFree,   NodeType::kMemcpy};
  return kTypes[work.index()];
}

const char* get_node_type_name(NodeType type) {
  constexpr const char* kNames[] = {"kernel",
                                    "memcpy",
                                    "memset",
                                    "host",
                                    "child graph",
                                    "empty",
                                    "event wait",
                                    "event record",
                                    "external semaphore signal",
                                    "external semaphore wait",
                                    "allocation",
                                    "free",
                                    "batch memory operation",
                                    "conditional"};
  return kNames[static_cast<int>(type)];
}

HostCall make_host_call(HostParameters parameters) {
  require(parameters.function != nullptr);
  const auto call = [parameters](Status status) {
    if (status == Status::kSuccess) parameters.function(parameters.data);
  };
  return {call, parameters};
}

bool has_edge_data(const std::vector<Edge>& edges) {
  return !std::all_of(edges.begin(), edges.end(),
                      [](const Edge& edge) { return edge.data == EdgeData(); });
}

void CapturePoint::add_dependencies(const std::vector<Edge>& edges) {
  for (const Edge& edge : edges) {
    if (dependency_nodes_.insert(edge.node).second) dependencies_.push_back(edge);
  }
}

void CapturePoint::clear_dependencies() {
  for (const Edge& edge : dependencies_) capture->nodes_to_join.erase(edge.node);
  dependencies_.clear();
  dependency_nodes_.clear();
}

void CapturePoint::validate_dependencies(NodeType type) const {
  for (const Edge& edge : dependencies_) validate_edge(*edge.node, type, edge.data);
}

void CapturePoint::add_node(Work work) {
  validate_dependencies(get_node_type(work));
  const auto* kernel = std::get_if<KernelLaunch>(&work);
  const void* const sequence = kernel != nullptr ? kernel->launch.sequence.get() : nullptr;
  if (kernel != nullptr &&
      kernel->options.get_attribute(AttributeId::kProgrammaticSerialization).integers[0] != 0) {
    for (Edge& edge : dependencies_) {
      if (edge.node->get_type() == NodeType::kKernel && edge.data == EdgeData())
        edge.data = {EdgeData::kProgrammaticPort, 0, EdgeData::kProgrammaticType};
    }
  }
  if (const auto last = capture->last_in_sequence.find(sequence);
      last != capture->last_in_sequence.end())
    add_dependencies({{last->second, {}}});
  GraphNode& node = capture->graph->add_node(std::move(work), dependencies_);
  if (sequence != nullptr) capture->last_in_sequence[sequence] = &node;
  clear_dependencies();
  add_dependencies({{&node, {}}});
  capture->nodes_to_join.insert(&node);
}

}  // namespace gputlm::cuda
