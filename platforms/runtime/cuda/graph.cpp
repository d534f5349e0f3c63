#include "platforms/runtime/cuda/graph.h"

#include <algorithm>
#include <utility>

#include "platforms/runtime/cuda/api_error.h"

namespace gputlm::cuda {
namespace {

template <typename Edges>
auto find_edge_to(Edges& edges, const GraphNode& node) {
  return std::find_if(edges.begin(), edges.end(),
                      [&](const Edge& edge) { return edge.node == &node; });
}

}  // namespace

Graph* GraphNode::get_child() const {
  const auto* child = std::get_if<ChildGraph>(&work);
  return child != nullptr ? child->graph.get() : nullptr;
}

Graph::Graph(GraphRegistry& registry) : id(registry.next_graph_id++), registry_(registry) {
  registry_.graphs.insert(this);
}

Graph::~Graph() {
  for (const auto& [node_id, node] : nodes) registry_.nodes.erase(&node);
  registry_.graphs.erase(this);
}

std::shared_ptr<Graph> Graph::clone() const {
  auto copy = std::make_shared<Graph>(registry_);
  copy->original_id_ = id;
  copy->original_next_node_id_ = copy->next_node_id_ = next_node_id_;
  copy->user_objects = user_objects;
  std::vector<GraphNode*> copies(next_node_id_);
  for (const auto& [node_id, node] : nodes) {
    const Graph* child = node.get_child();
    copies[node_id] =
        &copy->insert_node(node_id, child != nullptr ? ChildGraph{child->clone()} : node.work);
  }
  for (const auto& [node_id, node] : nodes) {
    for (const Edge& edge : node.dependencies)
      add_edge(*copies[edge.node->id], *copies[node_id], edge.data);
  }
  return copy;
}

GraphNode& Graph::find_copy(const GraphNode& original) {
  const Graph& source = *original.graph;
  Graph* copy = this;
  if (const auto parent = source.parent_.lock(); parent && source.id != original_id_) {
    const auto parent_node = parent->nodes.find(*source.parent_node_id_);
    require(parent_node != parent->nodes.end());
    copy = find_copy(parent_node->second).get_child();
  }
  require(copy->original_id_ == source.id && original.id < copy->original_next_node_id_ &&
          copy->nodes.count(original.id) != 0);
  return copy->nodes.at(original.id);
}

GraphNode& Graph::find_node(GraphNode* handle) const {
  require_with_message(registry_.nodes.count(handle) != 0 && handle->graph == this,
                       Status::kInvalidValue, "{} is not a node of graph {}",
                       static_cast<const void*>(handle), id);
  return *handle;
}

std::vector<Edge> Graph::parse_dependencies(GraphNode* const* handles, const EdgeData* edge_data,
                                            std::size_t count) const {
  require(count == 0 || handles != nullptr);
  std::vector<Edge> edges;
  std::unordered_set<const GraphNode*> listed_nodes;
  for (std::size_t i = 0; i < count; ++i) {
    GraphNode& node = find_node(handles[i]);
    require_with_message(listed_nodes.insert(&node).second, Status::kInvalidValue,
                         "the dependency list has node {} of graph {} twice", node.id, id);
    edges.push_back({&node, edge_data != nullptr ? edge_data[i] : EdgeData()});
    validate_edge(node, NodeType::kKernel, edges.back().data);  // The least restricted type.
  }
  return edges;
}

GraphNode& Graph::insert_node(unsigned node_id, Work work) {
  GraphNode& node =
      nodes.emplace_hint(nodes.end(), node_id, GraphNode{Nothing(), this, node_id})->second;
  registry_.nodes.insert(&node);
  set_work(node, std::move(work));
  return node;
}

GraphNode& Graph::add_node(Work work, const std::vector<Edge>& dependencies) {
  GraphNode& node = insert_node(next_node_id_++, std::move(work));
  for (const Edge& edge : dependencies) add_edge(*edge.node, node, edge.data);
  return node;
}

void Graph::set_work(GraphNode& node, Work work) {
  node.work = std::move(work);
  has_memory_nodes |= is_memory_node(node.get_type());
  if (Graph* child = node.get_child()) {
    child->parent_ = weak_from_this();
    child->parent_node_id_ = node.id;
    has_memory_nodes |= child->has_memory_nodes;
  }
}

void Graph::remove_node(GraphNode& node) {
  for (const Edge& edge : node.dependencies)
    edge.node->dependents.erase(find_edge_to(edge.node->dependents, node));
  for (const Edge& edge : node.dependents)
    edge.node->dependencies.erase(find_edge_to(edge.node->dependencies, node));
  registry_.nodes.erase(&node);
  nodes.erase(nodes.find(node.id));
}

/// Nodes that become ready together are in the order of creation, whatever the order of edges.
std::vector<const GraphNode*> Graph::sort_topologically() const {
  std::vector<std::size_t> unmet_counts(next_node_id_);
  std::vector<const GraphNode*> order;
  for (const auto& [node_id, node] : nodes) {
    unmet_counts[node_id] = node.dependencies.size();
    if (node.dependencies.empty()) order.push_back(&node);
  }
  for (std::size_t i = 0; i < order.size(); ++i) {
    const auto first_ready = static_cast<std::ptrdiff_t>(order.size());
    for (const Edge& edge : order[i]->dependents) {
      if (--unmet_counts[edge.node->id] == 0) order.push_back(edge.node);
    }
    std::sort(order.begin() + first_ready, order.end(),
              [](const GraphNode* a, const GraphNode* b) { return a->id < b->id; });
  }
  return order;
}

GraphNode* Graph::find_cycle() {
  std::vector<bool> is_sorted(next_node_id_);
  for (const GraphNode* node : sort_topologically()) is_sorted[node->id] = true;
  const auto is_unsorted = [&](const Edge& edge) { return !is_sorted[edge.node->id]; };
  for (auto& [node_id, start] : nodes) {
    if (is_sorted[node_id]) {
      Graph* child = start.get_child();
      if (GraphNode* node = child != nullptr ? child->find_cycle() : nullptr) return node;
      continue;
    }
    // Each unsorted node has an unsorted dependency, so following those must repeat a node.
    GraphNode* node = &start;
    for (std::unordered_set<const GraphNode*> visited; visited.insert(node).second;)
      node = std::find_if(node->dependencies.begin(), node->dependencies.end(), is_unsorted)->node;
    return node;
  }
  return nullptr;
}

void Graph::for_each_memory_node(FunctionRef<void(const GraphNode&)> visit) const {
  if (!has_memory_nodes) return;
  for (const GraphNode* node : sort_topologically()) {
    if (is_memory_node(node->get_type())) visit(*node);
    if (const Graph* child = node->get_child()) child->for_each_memory_node(visit);
  }
}

Graph& Graph::get_top_level_graph() {
  const std::shared_ptr<Graph> parent = parent_.lock();
  return parent ? parent->get_top_level_graph() : *this;
}

void validate_edge(const GraphNode& from, NodeType to_type, EdgeData data) {
  const bool is_programmatic = data.type == EdgeData::kProgrammaticType;
  const bool has_valid_fields =
      data.from_port <= EdgeData::kLaunchCompletionPort && data.to_port == 0 &&
      data.type <= EdgeData::kProgrammaticType && data.reserved == decltype(data.reserved){} &&
      (is_programmatic ? data.from_port != 0 : data.from_port != EdgeData::kProgrammaticPort);
  const bool has_valid_nodes = (data.from_port == 0 || from.get_type() == NodeType::kKernel) &&
                               (!is_programmatic || to_type == NodeType::kKernel);
  require_with_message(has_valid_fields && has_valid_nodes, Status::kInvalidValue,
                       "the edge from node {} of graph {} has from_port {}, to_port {} and type "
                       "{}, which are invalid {}",
                       from.id, from.graph->id, data.from_port, data.to_port, data.type,
                       has_valid_fields ? "unless its nodes are kernel nodes"
                                        : "together, or it has non-zero reserved bytes");
}

/// Searches the shorter list, so that the edges of a node of high degree take linear time in all.
std::optional<EdgeData> find_edge(const GraphNode& from, const GraphNode& to) {
  const bool searches_dependents = from.dependents.size() < to.dependencies.size();
  const std::vector<Edge>& edges = searches_dependents ? from.dependents : to.dependencies;
  const auto found = find_edge_to(edges, searches_dependents ? to : from);
  return found != edges.end() ? std::optional(found->data) : std::nullopt;
}

void add_edge(GraphNode& from, GraphNode& to, EdgeData data) {
  from.dependents.push_back({&to, data});
  to.dependencies.push_back({&from, data});
}

void remove_edge(GraphNode& from, GraphNode& to) {
  from.dependents.erase(find_edge_to(from.dependents, to));
  to.dependencies.erase(find_edge_to(to.dependencies, from));
}

}  // namespace gputlm::cuda
