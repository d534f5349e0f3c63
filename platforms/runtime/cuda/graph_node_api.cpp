// Adding graph nodes and accessing their parameters: the common code, the node types that have
// simple parameters, and the calls that take any type.
#include "platforms/runtime/cuda/graph_node_api.h"

#include <algorithm>
#include <cstring>

#include "platforms/runtime/cuda/copy_api.h"
#include "platforms/runtime/cuda/graph_memory_pool.h"
#include "platforms/runtime/cuda/graph_update.h"
#include "platforms/runtime/cuda/stream_table.h"

namespace gputlm::cuda {
namespace {

using Size = std::size_t;

void require_node_type(const GraphNode& node, NodeType type) {
  require_with_message(node.get_type() == type, Status::kInvalidValue,
                       "node {} has type {}; expected {}", node.id,
                       get_node_type_name(node.get_type()), get_node_type_name(type));
}

ChildGraph make_child_node(Runtime& runtime, const NodeSite& site,
                           ChildGraphParameters parameters) {
  GraphTable& graphs = runtime.get_graphs();
  const Graph& child = graphs.find_graph(parameters.graph);
  require(&child != &site.graph);
  require(site.old_node == nullptr || !site.old_node->get_child()->has_memory_nodes,
          Status::kNotSupported);
  if (parameters.ownership == ChildGraphParameters::kClone)
    return {graphs.clone_graph(parameters.graph)};
  require(parameters.ownership == ChildGraphParameters::kMove && site.old_node == nullptr &&
          &child != &site.graph.get_top_level_graph());
  require_with_message(
      !child.has_memory_nodes ||
          (!site.graph.is_embedded() && child.instance_token.use_count() == 1),
      Status::kNotSupported,
      "graph {} has allocation or free nodes, so it cannot be moved into a child graph, or while "
      "it has an executable graph",
      child.id);
  return {graphs.remove_graph(parameters.graph)};
}

Status write_child_node(const NodeTarget& target, Graph* child) {
  return write_node(target, NodeType::kChildGraph, [&](Runtime& runtime, const NodeSite& site) {
    return make_child_node(runtime, site, {child, ChildGraphParameters::kClone});
  });
}

Status write_host_node(const NodeTarget& target, const HostParameters* parameters) {
  return write_node(target, NodeType::kHost, [&](Runtime& /*runtime*/, const NodeSite& /*site*/) {
    require(parameters != nullptr);
    return make_host_call(*parameters);
  });
}

Work make_event_node(Runtime& runtime, NodeType type, Event* handle) {
  Event* const event = &runtime.get_streams().find_event(handle);
  return type == NodeType::kEventRecord ? Work(RecordEvent{event}) : Work(AwaitEvent{event});
}

Status write_event_node(const NodeTarget& target, NodeType type, Event* event) {
  return write_node(target, type, [&](Runtime& runtime, const NodeSite& /*site*/) {
    return make_event_node(runtime, type, event);
  });
}

Event* get_node_event(const GraphNode& node) {
  const auto* record = std::get_if<RecordEvent>(&node.work);
  return record != nullptr ? record->event : std::get<AwaitEvent>(node.work).event;
}

Status read_event_node(GraphNode* handle, NodeType type, Event** event) {
  return access_node(handle, type, [&](Runtime& /*runtime*/, GraphNode& node) {
    write_result(event, get_node_event(node));
  });
}

/// Later versions of CUDA put new fields in the bytes after a structure, so those must be zero.
void require_zero_padding(const NodeParameters& parameters, Size used_size) {
  const auto* const found = std::find_if(parameters.payload.begin() + used_size,
                                         parameters.payload.end(), [](Byte byte) { return byte; });
  require_with_message(found == parameters.payload.end(), Status::kInvalidValue,
                       "byte {} of the parameters of a {} node is reserved or in an unsupported "
                       "field; expected zero",
                       found - parameters.payload.begin(), get_node_type_name(parameters.type));
}

template <typename T>
T read_payload(const NodeParameters& parameters) {
  constexpr Size kSize = sizeof(T);  // NOLINT(bugprone-sizeof-expression)
  require_zero_padding(parameters, kSize);
  T value;
  std::memcpy(static_cast<void*>(&value), parameters.payload.data(), kSize);
  return value;
}

template <typename T>
void write_payload(NodeParameters& parameters, const T& value) {
  std::memcpy(parameters.payload.data(), &value, sizeof(T));  // NOLINT(bugprone-sizeof-expression)
}

Copy make_generic_copy(Runtime& runtime, const NodeParameters& parameters) {
  if (is_driver_call) {
    const auto given = read_payload<CopyNodeParameters<DriverCopyParameters>>(parameters);
    require(given.flags == 0);
    return make_copy_node(runtime, given.copy, given.context);
  }
  const auto given = read_payload<CopyNodeParameters<Copy3DParameters>>(parameters);
  require(given.flags == 0 && given.context == nullptr);
  return make_copy(runtime, &given.copy);
}

Work make_generic_node(Runtime& runtime, const NodeSite& site, NodeParameters& parameters) {
  switch (parameters.type) {
    case NodeType::kKernel:
      if (!is_driver_call) require_zero_padding(parameters, sizeof(KernelParameters));
      return make_kernel_node(runtime, site, read_payload<DriverKernelParameters>(parameters));
    case NodeType::kMemcpy: return make_generic_copy(runtime, parameters);
    case NodeType::kMemset: {
      if (!is_driver_call) require_zero_padding(parameters, sizeof(FillParameters));
      const auto given = read_payload<DriverFillParameters>(parameters);
      return make_fill_node(runtime, &given.common, given.context);
    }
    case NodeType::kHost: return make_host_call(read_payload<HostParameters>(parameters));
    case NodeType::kChildGraph:
      return make_child_node(runtime, site, read_payload<ChildGraphParameters>(parameters));
    case NodeType::kEventWait:
    case NodeType::kEventRecord:
      return make_event_node(runtime, parameters.type, read_payload<Event*>(parameters));
    case NodeType::kAllocation: {
      auto given = read_payload<AllocationNodeParameters>(parameters);
      GraphAllocation allocation = make_allocation_node(runtime, site, given);
      write_payload(parameters, given);
      return allocation;
    }
    case NodeType::kFree:
      return runtime.get_graph_memory().make_free(site.graph, read_payload<Address>(parameters));
    default: require_zero_padding(parameters, 0); return Nothing();
  }
}

Status write_generic_node(const NodeTarget& target, NodeParameters* parameters) {
  const Status status = host_call([&](Runtime& /*runtime*/) {
    require(parameters != nullptr && parameters->reserved == decltype(parameters->reserved){});
    const NodeType type = parameters->type;
    require_with_message(type >= NodeType::kKernel && type <= NodeType::kConditional,
                         Status::kInvalidValue, "{} is not a graph node type",
                         static_cast<int>(type));
    require_supported(type <= NodeType::kEventRecord || is_memory_node(type),
                      fmt::format("the graph node type '{}'", get_node_type_name(type)));
  });
  if (status != Status::kSuccess) return status;
  return write_node(target, parameters->type, [&](Runtime& runtime, const NodeSite& site) {
    return make_generic_node(runtime, site, *parameters);
  });
}

void read_generic_node(Runtime& runtime, GraphNode& node, NodeParameters& parameters) {
  parameters = {node.get_type(), {}, {}};
  const auto write = [&](const auto& value) { write_payload(parameters, value); };
  switch (parameters.type) {
    case NodeType::kKernel:
      return is_driver_call ? write(get_driver_kernel_parameters(runtime, node))
                            : write(get_kernel_parameters(node));
    case NodeType::kMemcpy:
      if (!is_driver_call)
        return write(CopyNodeParameters<Copy3DParameters>{0, nullptr, get_copy_parameters(node)});
      return write(CopyNodeParameters<DriverCopyParameters>{
          0, nullptr, get_driver_copy_parameters(runtime, node)});
    case NodeType::kMemset: return write(get_fill_parameters(node));
    case NodeType::kHost: return write(std::get<HostCall>(node.work).parameters);
    case NodeType::kChildGraph: return write(node.get_child());
    case NodeType::kEventWait:
    case NodeType::kEventRecord: return write(get_node_event(node));
    case NodeType::kAllocation: return write(get_allocation_parameters(runtime, node));
    case NodeType::kFree: return write(std::get<GraphFree>(node.work).memory->address);
    default: return;
  }
}

}  // namespace

Status write_node(const NodeTarget& target, NodeType type,
                  FunctionRef<Work(Runtime&, const NodeSite&)> make_work) {
  return device_call([&](Runtime& runtime) {
    const GraphTable& graphs = runtime.get_graphs();
    if (const auto* added = std::get_if<NewNode>(&target)) {
      require(added->output != nullptr);
      Graph& graph = graphs.find_graph(added->graph);
      const std::vector<Edge> dependencies =
          graph.parse_dependencies(added->dependencies, added->edge_data, added->dependency_count);
      for (const Edge& edge : dependencies) validate_edge(*edge.node, type, edge.data);
      *added->output =
          &graph.add_node(make_work(runtime, {graph, dependencies, nullptr}), dependencies);
      return;
    }
    const auto* updated = std::get_if<ExecutableNode>(&target);
    GraphNode& node = updated != nullptr
                          ? graphs.find_executable_node(updated->executable, updated->node)
                          : graphs.find_node(std::get<ExistingNode>(target).node);
    require_node_type(node, type);
    require_with_message(!is_memory_node(type), Status::kNotSupported,
                         "node {} has type {}, whose parameters cannot change", node.id,
                         get_node_type_name(type));
    Work work = make_work(runtime, {*node.graph, node.dependencies, &node});
    if (updated != nullptr)
      return update_executable_node(*updated->executable, node, std::move(work));
    node.graph->set_work(node, std::move(work));
  });
}

Status access_node(GraphNode* handle, NodeType type,
                   FunctionRef<void(Runtime&, GraphNode&)> access) {
  return device_call([&](Runtime& runtime) {
    GraphNode& node = runtime.get_graphs().find_node(handle);
    require(node.get_type() == type);
    access(runtime, node);
  });
}

GPUTLM_CUDA_API Status cudaGraphAddNode_v2(GraphNode** node, Graph* graph,
                                           GraphNode* const* dependencies,
                                           const EdgeData* edge_data, Size count,
                                           NodeParameters* parameters) {
  return write_generic_node(NewNode{node, graph, dependencies, count, edge_data}, parameters);
}
GPUTLM_CUDA_API Status cudaGraphAddNode_v1(GraphNode** node, Graph* graph,
                                           GraphNode* const* dependencies, Size count,
                                           NodeParameters* parameters) {
  return cudaGraphAddNode_v2(node, graph, dependencies, nullptr, count, parameters);
}
GPUTLM_CUDA_API Status cudaGraphNodeSetParams(GraphNode* node, NodeParameters* parameters) {
  return write_generic_node(ExistingNode{node}, parameters);
}
GPUTLM_CUDA_API Status cudaGraphExecNodeSetParams(GraphExecutable* executable, GraphNode* node,
                                                  NodeParameters* parameters) {
  return write_generic_node(ExecutableNode{executable, node}, parameters);
}
GPUTLM_CUDA_API Status cudaGraphNodeGetParams(GraphNode* node, NodeParameters* parameters) {
  return device_call([&](Runtime& runtime) {
    require(parameters != nullptr);
    read_generic_node(runtime, runtime.get_graphs().find_node(node), *parameters);
  });
}

GPUTLM_CUDA_API Status cudaGraphAddEmptyNode(GraphNode** node, Graph* graph,
                                             GraphNode* const* dependencies, Size count) {
  return write_node(NewNode{node, graph, dependencies, count}, NodeType::kEmpty,
                    [](Runtime& /*runtime*/, const NodeSite& /*site*/) { return Nothing(); });
}

GPUTLM_CUDA_API Status cudaGraphAddHostNode(GraphNode** node, Graph* graph,
                                            GraphNode* const* dependencies, Size count,
                                            const HostParameters* parameters) {
  return write_host_node(NewNode{node, graph, dependencies, count}, parameters);
}
GPUTLM_CUDA_API Status cudaGraphHostNodeSetParams(GraphNode* node,
                                                  const HostParameters* parameters) {
  return write_host_node(ExistingNode{node}, parameters);
}
GPUTLM_CUDA_API Status cudaGraphExecHostNodeSetParams(GraphExecutable* executable, GraphNode* node,
                                                      const HostParameters* parameters) {
  return write_host_node(ExecutableNode{executable, node}, parameters);
}
GPUTLM_CUDA_API Status cudaGraphHostNodeGetParams(GraphNode* handle, HostParameters* parameters) {
  return access_node(handle, NodeType::kHost, [&](Runtime& /*runtime*/, GraphNode& node) {
    write_result(parameters, std::get<HostCall>(node.work).parameters);
  });
}

GPUTLM_CUDA_API Status cudaGraphAddChildGraphNode(GraphNode** node, Graph* graph,
                                                  GraphNode* const* dependencies, Size count,
                                                  Graph* child) {
  return write_child_node(NewNode{node, graph, dependencies, count}, child);
}
GPUTLM_CUDA_API Status cudaGraphExecChildGraphNodeSetParams(GraphExecutable* executable,
                                                            GraphNode* node, Graph* child) {
  return write_child_node(ExecutableNode{executable, node}, child);
}
GPUTLM_CUDA_API Status cudaGraphChildGraphNodeGetGraph(GraphNode* handle, Graph** child) {
  return access_node(handle, NodeType::kChildGraph, [&](Runtime& /*runtime*/, GraphNode& node) {
    write_result(child, node.get_child());
  });
}

GPUTLM_CUDA_API Status cudaGraphAddEventRecordNode(GraphNode** node, Graph* graph,
                                                   GraphNode* const* dependencies, Size count,
                                                   Event* event) {
  return write_event_node(NewNode{node, graph, dependencies, count}, NodeType::kEventRecord, event);
}
GPUTLM_CUDA_API Status cudaGraphEventRecordNodeSetEvent(GraphNode* node, Event* event) {
  return write_event_node(ExistingNode{node}, NodeType::kEventRecord, event);
}
GPUTLM_CUDA_API Status cudaGraphExecEventRecordNodeSetEvent(GraphExecutable* executable,
                                                            GraphNode* node, Event* event) {
  return write_event_node(ExecutableNode{executable, node}, NodeType::kEventRecord, event);
}
GPUTLM_CUDA_API Status cudaGraphEventRecordNodeGetEvent(GraphNode* node, Event** event) {
  return read_event_node(node, NodeType::kEventRecord, event);
}

GPUTLM_CUDA_API Status cudaGraphAddEventWaitNode(GraphNode** node, Graph* graph,
                                                 GraphNode* const* dependencies, Size count,
                                                 Event* event) {
  return write_event_node(NewNode{node, graph, dependencies, count}, NodeType::kEventWait, event);
}
GPUTLM_CUDA_API Status cudaGraphEventWaitNodeSetEvent(GraphNode* node, Event* event) {
  return write_event_node(ExistingNode{node}, NodeType::kEventWait, event);
}
GPUTLM_CUDA_API Status cudaGraphExecEventWaitNodeSetEvent(GraphExecutable* executable,
                                                          GraphNode* node, Event* event) {
  return write_event_node(ExecutableNode{executable, node}, NodeType::kEventWait, event);
}
GPUTLM_CUDA_API Status cudaGraphEventWaitNodeGetEvent(GraphNode* node, Event** event) {
  return read_event_node(node, NodeType::kEventWait, event);
}

}  // namespace gputlm::cuda
