#pragma once

#include <unordered_map>

#include "platforms/runtime/cuda/graph.h"
#include "platforms/runtime/cuda/handles.h"
#include "platforms/runtime/cuda/user_object_table.h"

namespace gputlm::cuda {

/// The program's graphs, executable graphs and user objects. An invalid handle or request throws
/// CudaApiError.
class GraphTable {
 public:
  Graph& create_graph();
  /// Makes `graph` one that the program owns.
  Graph& add_graph(std::shared_ptr<Graph> graph);
  /// Takes a graph from the program, to destroy or embed it. Fails during a capture into it.
  std::shared_ptr<Graph> remove_graph(Graph* handle);
  /// Returns a copy that the program does not own. Fails if the graph has memory nodes.
  std::shared_ptr<Graph> clone_graph(Graph* handle) const;
  /// Also accepts the embedded graph of a child graph node.
  Graph& find_graph(Graph* handle) const;
  GraphNode& find_node(GraphNode* handle) const;

  /// `graph` must be acyclic. Fails if it has memory nodes, and is embedded or has an instance.
  GraphExecutable& instantiate(const Graph& graph, unsigned flags);
  GraphExecutable& find_executable(GraphExecutable* handle) const;
  /// The copy in `executable` of `node`, which is in the graph that was instantiated.
  GraphNode& find_executable_node(GraphExecutable* executable, GraphNode* node) const;
  void destroy_executable(GraphExecutable* handle);

  UserObjectTable user_objects;

 private:
  GraphRegistry registry_;
  std::unordered_map<const Graph*, std::shared_ptr<Graph>> top_level_graphs_;
  Handles<GraphExecutable> executables_;
};

}  // namespace gputlm::cuda
