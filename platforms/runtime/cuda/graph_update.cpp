#include "platforms/runtime/cuda/graph_update.h"

#include <unordered_map>
#include <utility>

#include "platforms/runtime/cuda/api_error.h"

namespace gputlm::cuda {
namespace {

UpdateResult::Code check_kernel_update(const KernelLaunch& old_kernel, const KernelLaunch& kernel,
                                       bool uses_node_priorities) {
  if (old_kernel.launch.function.gpu != kernel.launch.function.gpu)
    return UpdateResult::kUnsupportedFunctionChange;
  const auto get_priority = [](const KernelLaunch& launch) {
    return launch.options.get_attribute(AttributeId::kPriority).integers[0];
  };
  return old_kernel.launch.cooperative != kernel.launch.cooperative ||
                 (uses_node_priorities && get_priority(old_kernel) != get_priority(kernel))
             ? UpdateResult::kAttributesChanged
             : UpdateResult::kSuccess;
}

/// The device and the memory type of each operand are fixed.
bool is_valid_copy_update(const Copy& old_copy, const Copy& copy) {
  const auto get_array_flags = [](const Copy& work) {
    return std::pair(work.parameters && work.parameters->to.array != nullptr,
                     work.parameters && work.parameters->from.array != nullptr);
  };
  return old_copy.to_gpu == copy.to_gpu && old_copy.from_gpu == copy.from_gpu &&
         get_array_flags(old_copy) == get_array_flags(copy);
}

/// The device is fixed, and so is the shape unless it has one row.
bool is_valid_fill_update(const Fill& old_fill, const Fill& fill) {
  const Box& old_box = old_fill.box;
  return old_fill.gpu == fill.gpu && old_box.rows == fill.box.rows &&
         old_box.slices == fill.box.slices &&
         (old_box.rows == 1 ||
          (old_box.size == fill.box.size && old_fill.to.rows.pitch == fill.to.rows.pitch &&
           old_fill.element_size == fill.element_size));
}

/// It does not look into child graphs.
UpdateResult::Code check_work_update(const Work& old_work, const Work& work,
                                     bool uses_node_priorities) {
  if (old_work.index() != work.index()) return UpdateResult::kNodeTypeChanged;
  if (const auto* kernel = std::get_if<KernelLaunch>(&work))
    return check_kernel_update(std::get<KernelLaunch>(old_work), *kernel, uses_node_priorities);
  const auto* copy = std::get_if<Copy>(&work);
  const auto* fill = std::get_if<Fill>(&work);
  return (copy != nullptr && !is_valid_copy_update(std::get<Copy>(old_work), *copy)) ||
                 (fill != nullptr && !is_valid_fill_update(std::get<Fill>(old_work), *fill))
             ? UpdateResult::kParametersChanged
             : UpdateResult::kSuccess;
}

/// Pairs the nodes of two graphs as CUDA does: exit nodes in the order of their creation, and then
/// the dependencies of each pair in the order of the edges.
class NodeMatcher {
 public:
  UpdateResult match(Graph& target, const Graph& source) {
    if (target.nodes.size() != source.nodes.size()) return {UpdateResult::kTopologyChanged};
    if (const UpdateResult result = match_exit_nodes(target, source); result.code != 0)
      return result;
    // add_pair appends to `pairs`.
    for (std::size_t next = 0; next < pairs.size();) {
      const auto [old_node, node] = pairs[next++];
      if (old_node->dependencies.size() != node->dependencies.size())
        return {UpdateResult::kTopologyChanged, node};
      for (std::size_t i = 0; i < node->dependencies.size(); ++i) {
        const Edge& old_edge = old_node->dependencies[i];
        const Edge& edge = node->dependencies[i];
        if (!(old_edge.data == edge.data) || !add_pair(*old_edge.node, *edge.node))
          return {UpdateResult::kTopologyChanged, node, edge.node};
      }
    }
    return {pairs.size() == source.nodes.size() ? UpdateResult::kSuccess
                                                : UpdateResult::kTopologyChanged};
  }

  std::vector<std::pair<GraphNode*, const GraphNode*>> pairs;  // Target node, source node.

 private:
  UpdateResult match_exit_nodes(Graph& target, const Graph& source) {
    auto old_entry = target.nodes.begin();
    for (const auto& [id, node] : source.nodes) {
      if (!node.dependents.empty()) continue;
      while (old_entry != target.nodes.end() && !old_entry->second.dependents.empty()) ++old_entry;
      if (old_entry == target.nodes.end()) return {UpdateResult::kTopologyChanged, &node};
      add_pair((old_entry++)->second, node);
    }
    return {};
  }

  /// Returns false if either node is already paired with a different one.
  bool add_pair(GraphNode& old_node, const GraphNode& node) {
    const auto [entry, is_new] = sources_.try_emplace(&old_node, &node);
    if (!is_new) return entry->second == &node;
    pairs.emplace_back(&old_node, &node);
    return paired_sources_.insert(&node).second;
  }

  std::unordered_map<const GraphNode*, const GraphNode*> sources_;  // By target node.
  std::unordered_set<const GraphNode*> paired_sources_;
};

/// Collects the changes to a graph and its child graphs, and applies them only if all are valid.
class GraphUpdate {
 public:
  explicit GraphUpdate(const GraphExecutable& executable)
      : uses_node_priorities_(executable.uses_node_priorities()) {}

  UpdateResult run(Graph& target, const Graph& source) {
    if (const UpdateResult result = collect_changes(target, source); result.code != 0)
      return result;
    for (const auto& [old_node, node] : node_changes_) old_node->work = node->work;
    for (const auto& [old_graph, graph] : graph_changes_)
      old_graph->user_objects = graph->user_objects;
    return {};
  }

 private:
  UpdateResult collect_changes(Graph& target, const Graph& source) {
    NodeMatcher matcher;
    if (const UpdateResult result = matcher.match(target, source); result.code != 0) return result;
    graph_changes_.emplace_back(&target, &source);
    for (const auto& [old_node, node] : matcher.pairs) {
      if (const auto code = check_work_update(old_node->work, node->work, uses_node_priorities_))
        return {code, node};
      if (node->get_child() == nullptr) {
        node_changes_.emplace_back(old_node, node);
        continue;
      }
      const UpdateResult result = collect_changes(*old_node->get_child(), *node->get_child());
      if (result.code != 0)
        return result.node != nullptr ? result : UpdateResult{result.code, node};
    }
    return {};
  }

  bool uses_node_priorities_;
  std::vector<std::pair<GraphNode*, const GraphNode*>> node_changes_;
  std::vector<std::pair<Graph*, const Graph*>> graph_changes_;
};

const char* describe_update_failure(UpdateResult::Code code) {
  switch (code) {
    case UpdateResult::kTopologyChanged: return "the topology of its child graph";
    case UpdateResult::kNodeTypeChanged: return "the type of a node";
    case UpdateResult::kUnsupportedFunctionChange: return "the device of a kernel";
    case UpdateResult::kAttributesChanged: return "a kernel's cooperative flag or priority";
    default: return "the device or memory type of an operand, or the shape of a 2D memset";
  }
}

/// cudaGraphExecUpdate does not have these restrictions.
void validate_single_node_update(const GraphNode& node, const Work& work) {
  const auto is_linear = [](const Box& box) { return box.rows <= 1 && box.slices <= 1; };
  const auto* copy = std::get_if<Copy>(&work);
  const auto* old_copy = std::get_if<Copy>(&node.work);
  const auto* fill = std::get_if<Fill>(&work);
  require_with_message(
      (copy == nullptr || !copy->box.is_empty()) && (fill == nullptr || !fill->box.is_empty()),
      Status::kInvalidValue, "cannot update node {} of an executable graph to 0 bytes", node.id);
  require_with_message(
      copy == nullptr || old_copy == nullptr || (is_linear(copy->box) && is_linear(old_copy->box)),
      Status::kInvalidValue,
      "cannot update node {} of an executable graph: the old and the new copy must be 1D", node.id);
}

}  // namespace

UpdateResult update_executable(GraphExecutable& executable, const Graph& graph) {
  std::shared_ptr<Nothing>& token = executable.graph->instance_token;
  const bool has_other_instance =
      token != graph.instance_token && graph.instance_token.use_count() != 1;
  if (graph.has_memory_nodes && (has_other_instance || graph.is_embedded()))
    return {UpdateResult::kNotSupported};
  const UpdateResult result = GraphUpdate(executable).run(*executable.graph, graph);
  if (result.code == UpdateResult::kSuccess) token = graph.instance_token;
  return result;
}

void update_executable_node(const GraphExecutable& executable, GraphNode& node, Work work) {
  validate_single_node_update(node, work);
  const auto* child = std::get_if<ChildGraph>(&work);
  const UpdateResult::Code code =
      child != nullptr ? GraphUpdate(executable).run(*node.get_child(), *child->graph).code
                       : check_work_update(node.work, work, executable.uses_node_priorities());
  require_with_message(code == UpdateResult::kSuccess, Status::kInvalidValue,
                       "cannot update node {} of an executable graph: that changes {}", node.id,
                       describe_update_failure(code));
  if (child == nullptr) node.work = std::move(work);
}

}  // namespace gputlm::cuda
