// Creating, cloning and destroying graphs, and querying and editing their topology.
#include <algorithm>
#include <set>

#include "platforms/runtime/cuda/graph_table.h"
#include "platforms/runtime/cuda/runtime.h"

namespace gputlm::cuda {
namespace {

using Size = std::size_t;

/// Writes up to `*count` of `edges` to `nodes` and `edge_data`, pads `nodes` with nulls, and sets
/// `*count` to the number written. If `nodes` is null, it only sets `*count` to the total.
void write_edges(const std::vector<Edge>& edges, GraphNode** nodes, EdgeData* edge_data,
                 Size* count) {
  require(count != nullptr && (edge_data == nullptr || nodes != nullptr));
  if (nodes == nullptr) return write_result(count, edges.size());
  require(edge_data != nullptr || !has_edge_data(edges), Status::kLossyQuery);
  for (Size i = 0; i < *count; ++i) {
    const Edge edge = i < edges.size() ? edges[i] : Edge{nullptr, {}};
    nodes[i] = edge.node;
    if (edge_data != nullptr) edge_data[i] = edge.data;
  }
  *count = std::min(*count, edges.size());
}

Status list_nodes(Graph* graph, bool only_roots, GraphNode** nodes, Size* count) {
  return device_call([&](Runtime& runtime) {
    std::vector<Edge> selected_nodes;
    for (auto& [id, node] : runtime.get_graphs().find_graph(graph).nodes) {
      if (!only_roots || node.dependencies.empty()) selected_nodes.push_back({&node, {}});
    }
    write_edges(selected_nodes, nodes, nullptr, count);
  });
}

/// The arguments of cudaGraphAddDependencies and cudaGraphRemoveDependencies.
struct EdgeList {
  GraphNode* const* from;
  GraphNode* const* to;
  const EdgeData* edge_data;
  Size count;

  EdgeData get_data(Size index) const {
    return edge_data != nullptr ? edge_data[index] : EdgeData();
  }
  /// Requires distinct edges, each between two different nodes of `graph`.
  void validate(const Graph& graph) const {
    require(count == 0 || (from != nullptr && to != nullptr));
    std::set<std::pair<unsigned, unsigned>> edges;
    for (Size i = 0; i < count; ++i) {
      const unsigned from_id = graph.find_node(from[i]).id;
      const unsigned to_id = graph.find_node(to[i]).id;
      require_with_message(from_id != to_id && edges.emplace(from_id, to_id).second,
                           Status::kInvalidValue, "the edge from node {} to node {} of graph {} {}",
                           from_id, to_id, graph.id,
                           from_id == to_id ? "is a self-loop" : "is listed twice");
    }
  }
};

void require_no_memory_nodes(const Graph& graph) {
  require_with_message(!graph.has_memory_nodes, Status::kNotSupported,
                       "graph {} has allocation or free nodes, so no node or edge can be removed",
                       graph.id);
}

}  // namespace

GPUTLM_CUDA_API Status cudaGraphCreate(Graph** graph, unsigned flags) {
  return device_call([&](Runtime& runtime) {
    require(graph != nullptr && flags == 0);
    *graph = &runtime.get_graphs().create_graph();
  });
}
GPUTLM_CUDA_API Status cudaGraphDestroy(Graph* graph) {
  return host_call([&](Runtime& runtime) { runtime.get_graphs().remove_graph(graph); });
}
GPUTLM_CUDA_API Status cudaGraphClone(Graph** clone, Graph* graph) {
  return device_call([&](Runtime& runtime) {
    require(clone != nullptr);
    *clone = &runtime.get_graphs().add_graph(runtime.get_graphs().clone_graph(graph));
  });
}
GPUTLM_CUDA_API Status cudaGraphNodeFindInClone(GraphNode** node, GraphNode* original,
                                                Graph* clone) {
  return device_call([&](Runtime& runtime) {
    const GraphTable& graphs = runtime.get_graphs();
    write_result(node, &graphs.find_graph(clone).find_copy(graphs.find_node(original)));
  });
}

GPUTLM_CUDA_API Status cudaGraphDestroyNode(GraphNode* node) {
  return device_call([&](Runtime& runtime) {
    Graph& graph = *runtime.get_graphs().find_node(node).graph;
    require(graph.active_capture_count == 0, Status::kIllegalState);
    require_no_memory_nodes(graph);
    graph.remove_node(*node);
  });
}

GPUTLM_CUDA_API Status cudaGraphAddDependencies_v2(Graph* graph, GraphNode* const* from,
                                                   GraphNode* const* to, const EdgeData* edge_data,
                                                   Size count) {
  return device_call([&](Runtime& runtime) {
    const EdgeList edges{from, to, edge_data, count};
    edges.validate(runtime.get_graphs().find_graph(graph));
    for (Size i = 0; i < count; ++i) {
      validate_edge(*from[i], to[i]->get_type(), edges.get_data(i));
      require_with_message(!find_edge(*from[i], *to[i]), Status::kInvalidValue,
                           "graph {} already has an edge from node {} to node {}", graph->id,
                           from[i]->id, to[i]->id);
    }
    for (Size i = 0; i < count; ++i) add_edge(*from[i], *to[i], edges.get_data(i));
  });
}
GPUTLM_CUDA_API Status cudaGraphAddDependencies_v1(Graph* graph, GraphNode* const* from,
                                                   GraphNode* const* to, Size count) {
  return cudaGraphAddDependencies_v2(graph, from, to, nullptr, count);
}

GPUTLM_CUDA_API Status cudaGraphRemoveDependencies_v2(Graph* graph, GraphNode* const* from,
                                                      GraphNode* const* to,
                                                      const EdgeData* edge_data, Size count) {
  return device_call([&](Runtime& runtime) {
    const EdgeList edges{from, to, edge_data, count};
    edges.validate(runtime.get_graphs().find_graph(graph));
    for (Size i = 0; i < count; ++i) {
      require_no_memory_nodes(*graph);
      require_with_message(find_edge(*from[i], *to[i]) == edges.get_data(i), Status::kInvalidValue,
                           "graph {} has no edge from node {} to node {} with the given edge data",
                           graph->id, from[i]->id, to[i]->id);
    }
    for (Size i = 0; i < count; ++i) remove_edge(*from[i], *to[i]);
  });
}
GPUTLM_CUDA_API Status cudaGraphRemoveDependencies_v1(Graph* graph, GraphNode* const* from,
                                                      GraphNode* const* to, Size count) {
  return cudaGraphRemoveDependencies_v2(graph, from, to, nullptr, count);
}

GPUTLM_CUDA_API Status cudaGraphGetNodes(Graph* graph, GraphNode** nodes, Size* count) {
  return list_nodes(graph, false, nodes, count);
}
GPUTLM_CUDA_API Status cudaGraphGetRootNodes(Graph* graph, GraphNode** nodes, Size* count) {
  return list_nodes(graph, true, nodes, count);
}

GPUTLM_CUDA_API Status cudaGraphGetEdges_v2(Graph* graph, GraphNode** from, GraphNode** to,
                                            EdgeData* edge_data, Size* count) {
  return device_call([&](Runtime& runtime) {
    require(count != nullptr && (from == nullptr) == (to == nullptr));
    std::vector<Edge> sources;
    std::vector<Edge> targets;
    for (auto& [id, node] : runtime.get_graphs().find_graph(graph).nodes) {
      sources.insert(sources.end(), node.dependencies.begin(), node.dependencies.end());
      targets.resize(sources.size(), {&node, {}});
    }
    Size capacity = *count;
    write_edges(sources, from, edge_data, &capacity);
    write_edges(targets, to, nullptr, count);
  });
}
GPUTLM_CUDA_API Status cudaGraphGetEdges_v1(Graph* graph, GraphNode** from, GraphNode** to,
                                            Size* count) {
  return cudaGraphGetEdges_v2(graph, from, to, nullptr, count);
}

GPUTLM_CUDA_API Status cudaGraphNodeGetDependencies_v2(GraphNode* node, GraphNode** nodes,
                                                       EdgeData* edge_data, Size* count) {
  return host_call([&](Runtime& runtime) {
    write_edges(runtime.get_graphs().find_node(node).dependencies, nodes, edge_data, count);
  });
}
GPUTLM_CUDA_API Status cudaGraphNodeGetDependencies_v1(GraphNode* node, GraphNode** nodes,
                                                       Size* count) {
  return cudaGraphNodeGetDependencies_v2(node, nodes, nullptr, count);
}

GPUTLM_CUDA_API Status cudaGraphNodeGetDependentNodes_v2(GraphNode* node, GraphNode** nodes,
                                                         EdgeData* edge_data, Size* count) {
  return host_call([&](Runtime& runtime) {
    write_edges(runtime.get_graphs().find_node(node).dependents, nodes, edge_data, count);
  });
}
GPUTLM_CUDA_API Status cudaGraphNodeGetDependentNodes_v1(GraphNode* node, GraphNode** nodes,
                                                         Size* count) {
  return cudaGraphNodeGetDependentNodes_v2(node, nodes, nullptr, count);
}

GPUTLM_CUDA_API Status cudaGraphNodeGetType(GraphNode* node, NodeType* type) {
  return host_call([&](Runtime& runtime) {
    write_result(type, runtime.get_graphs().find_node(node).get_type());
  });
}
GPUTLM_CUDA_API Status cudaGraphNodeGetContainingGraph(GraphNode* node, Graph** graph) {
  return host_call(
      [&](Runtime& runtime) { write_result(graph, runtime.get_graphs().find_node(node).graph); });
}
GPUTLM_CUDA_API Status cudaGraphGetId(Graph* graph, unsigned* id) {
  return host_call(
      [&](Runtime& runtime) { write_result(id, runtime.get_graphs().find_graph(graph).id); });
}
GPUTLM_CUDA_API Status cudaGraphNodeGetLocalId(GraphNode* node, unsigned* id) {
  return host_call(
      [&](Runtime& runtime) { write_result(id, runtime.get_graphs().find_node(node).id); });
}
GPUTLM_CUDA_API Status cudaGraphNodeGetToolsId(GraphNode* handle, unsigned long long* id) {
  return host_call([&](Runtime& runtime) {
    const GraphNode& node = runtime.get_graphs().find_node(handle);
    write_result(id, std::uint64_t{node.graph->id} << 32 | node.id);
  });
}

}  // namespace gputlm::cuda
