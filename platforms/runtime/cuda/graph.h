// Graphs, their nodes and edges, and executable graphs.
#pragma once

#include <map>
#include <memory>
#include <unordered_set>
#include <vector>

#include "platforms/runtime/cuda/function_ref.h"
#include "platforms/runtime/cuda/graph_memory.h"
#include "platforms/runtime/cuda/work.h"

namespace gputlm::cuda {

struct UserObject;

struct GraphNode {
  Work work;
  Graph* graph;
  unsigned id;  // Unique in `graph`. A clone's node has the id of its original.
  std::vector<Edge> dependencies{};
  std::vector<Edge> dependents{};
  bool is_enabled = true;  // False only in an executable graph.
  /// The arrays that cudaGraphKernelNodeGetParams returns pointers into.
  std::vector<void*> reported_arguments{};
  std::size_t reported_argument_bytes = 0;

  NodeType get_type() const { return get_node_type(work); }
  /// Null unless this is a child graph node.
  Graph* get_child() const;
};

/// The graphs and nodes that exist, for the validation of handles.
struct GraphRegistry {
  std::unordered_set<const Graph*> graphs;
  std::unordered_set<const GraphNode*> nodes;
  unsigned next_graph_id = 1;
};

/// A directed graph of work. It must be owned by a shared_ptr. Invalid requests throw CudaApiError.
struct Graph : std::enable_shared_from_this<Graph> {
  struct UserObjectReference {
    std::shared_ptr<UserObject> object;
    std::uint64_t count;
  };

  explicit Graph(GraphRegistry& registry);
  Graph(const Graph&) = delete;
  Graph& operator=(const Graph&) = delete;
  ~Graph();

  /// Copies the nodes, edges, child graphs and user object references.
  std::shared_ptr<Graph> clone() const;
  /// The node of this clone that was copied from `original`, which may be in a child graph.
  GraphNode& find_copy(const GraphNode& original);

  /// `handle` may be any pointer; it must be a node of this graph.
  GraphNode& find_node(GraphNode* handle) const;
  /// Validates a dependency list of the API. `edge_data` may be null.
  std::vector<Edge> parse_dependencies(GraphNode* const* handles, const EdgeData* edge_data,
                                       std::size_t count) const;
  /// `dependencies` must have passed validate_edge.
  GraphNode& add_node(Work work, const std::vector<Edge>& dependencies);
  void set_work(GraphNode& node, Work work);
  void remove_node(GraphNode& node);

  /// Each node follows its dependencies. Nodes on or after a cycle are omitted.
  std::vector<const GraphNode*> sort_topologically() const;
  /// A node on a dependency cycle of this graph or a child graph, or null.
  GraphNode* find_cycle();
  /// Visits the allocation and free nodes in topological order, including those of child graphs.
  void for_each_memory_node(FunctionRef<void(const GraphNode&)> visit) const;
  unsigned get_next_node_id() const { return next_node_id_; }
  /// Whether it belongs to a child graph node.
  bool is_embedded() const { return parent_node_id_.has_value(); }
  /// This graph if it is not embedded.
  Graph& get_top_level_graph();

  const unsigned id;
  std::map<unsigned, GraphNode> nodes;  // By id, which is the order of creation.
  std::map<std::uint64_t, UserObjectReference> user_objects;  // By UserObject::id.
  unsigned active_capture_count = 0;
  bool has_memory_nodes = false;  // Including those of child graphs.
  GraphMemoryLayout memory_layout;
  /// Shared with its executable graphs, of which there can be only one if it has memory nodes.
  std::shared_ptr<Nothing> instance_token = std::make_shared<Nothing>();

 private:
  GraphNode& insert_node(unsigned node_id, Work work);

  GraphRegistry& registry_;
  unsigned next_node_id_ = 0;
  // In a clone: the id of the original, and its next_node_id_ at the time.
  unsigned original_id_ = 0;
  unsigned original_next_node_id_ = 0;
  // In an embedded graph, which a capture can keep alive after its parent.
  std::weak_ptr<Graph> parent_;
  std::optional<unsigned> parent_node_id_;
};

/// Throws CudaApiError unless `data` is valid on an edge from `from` to a node of `to_type`.
void validate_edge(const GraphNode& from, NodeType to_type, EdgeData data);
/// The data of the edge from `from` to `to`, if there is one.
std::optional<EdgeData> find_edge(const GraphNode& from, const GraphNode& to);
void add_edge(GraphNode& from, GraphNode& to, EdgeData data);
void remove_edge(GraphNode& from, GraphNode& to);

/// cudaGraphInstantiateFlags.
enum InstantiationFlag : unsigned {
  kAutoFreeOnLaunch = 1,
  kUploadOnInstantiation = 2,
  kDeviceLaunch = 4,
  kUseNodePriority = 8
};

struct GraphExecutable {
  std::shared_ptr<Graph> graph;  // A clone of the instantiated graph.
  unsigned flags;
  std::optional<Streams::Point> last_launch_end = std::nullopt;

  bool frees_on_launch() const { return (flags & kAutoFreeOnLaunch) != 0; }
  bool uses_node_priorities() const { return (flags & kUseNodePriority) != 0; }
};

}  // namespace gputlm::cuda
