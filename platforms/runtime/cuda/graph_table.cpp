#include "platforms/runtime/cuda/graph_table.h"

#include <utility>

#include "platforms/runtime/cuda/api_error.h"

namespace gputlm::cuda {

Graph& GraphTable::create_graph() { return add_graph(std::make_shared<Graph>(registry_)); }

Graph& GraphTable::add_graph(std::shared_ptr<Graph> graph) {
  const Graph* const handle = graph.get();
  return *(top_level_graphs_[handle] = std::move(graph));
}

std::shared_ptr<Graph> GraphTable::remove_graph(Graph* handle) {
  require(find_graph(handle).active_capture_count == 0, Status::kIllegalState);
  const auto entry = top_level_graphs_.extract(handle);
  require_with_message(!entry.empty(), Status::kInvalidValue,
                       "graph {} belongs to a child graph node, so it cannot be destroyed or moved",
                       handle->id);
  return entry.mapped();
}

std::shared_ptr<Graph> GraphTable::clone_graph(Graph* handle) const {
  const Graph& graph = find_graph(handle);
  require_with_message(!graph.has_memory_nodes, Status::kNotSupported,
                       "graph {} has allocation or free nodes, so it cannot be cloned", graph.id);
  return graph.clone();
}

Graph& GraphTable::find_graph(Graph* handle) const {
  require(registry_.graphs.count(handle) != 0);
  return *handle;
}

GraphNode& GraphTable::find_node(GraphNode* handle) const {
  require(registry_.nodes.count(handle) != 0);
  return *handle;
}

GraphExecutable& GraphTable::instantiate(const Graph& graph, unsigned flags) {
  require_with_message(
      !graph.has_memory_nodes || (graph.instance_token.use_count() == 1 && !graph.is_embedded()),
      Status::kNotSupported, "graph {} has allocation or free nodes, and {}", graph.id,
      graph.is_embedded() ? "belongs to a child graph node" : "already has an executable graph");
  GraphExecutable& executable = *executables_.add({graph.clone(), flags});
  executable.graph->instance_token = graph.instance_token;
  return executable;
}

GraphExecutable& GraphTable::find_executable(GraphExecutable* handle) const {
  require(executables_.contains(handle));
  return *handle;
}

GraphNode& GraphTable::find_executable_node(GraphExecutable* executable, GraphNode* node) const {
  return find_executable(executable).graph->find_copy(find_node(node));
}

void GraphTable::destroy_executable(GraphExecutable* handle) {
  require(executables_.remove(handle));
}

}  // namespace gputlm::cuda
