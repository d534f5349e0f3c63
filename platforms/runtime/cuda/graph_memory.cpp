#include "platforms/runtime/cuda/graph_memory.h"

#include <unordered_set>

#include "platforms/runtime/cuda/api_error.h"
#include "platforms/runtime/cuda/graph.h"
#include "platforms/runtime/cuda/graph_memory_pool.h"

namespace gputlm::cuda {
namespace {

/// Limits the total cost of all searches in a graph, so that building it takes linear time.
constexpr std::size_t kMaxVisitedEdgesPerNode = 256;

}  // namespace

void GraphMemoryLayout::add_free_node(const Graph& graph,
                                      const std::shared_ptr<GraphMemory>& memory) {
  using FreeNode = GraphMemory::FreeNode;
  const bool is_owner = memory->owner_graph_id == graph.id;
  const bool is_valid = is_owner ? memory->free_node == FreeNode::kNone
                                 : memory->free_node != FreeNode::kInOwner &&
                                       freed_foreign_ranges_.insert(memory.get()).second;
  require_with_message(
      is_valid, Status::kInvalidValue,
      "cannot add a free node to graph {}: the allocation at {:#x} already has one", graph.id,
      memory->address);
  memory->free_node = is_owner ? FreeNode::kInOwner : FreeNode::kInOtherGraph;
  if (!is_owner) return;
  free_node_ids_[memory.get()] = graph.get_next_node_id();
  freed_capacities_.emplace(memory->arena->gpu, memory->capacity);
}

std::shared_ptr<GraphMemory> GraphMemoryLayout::take_freed_range(
    const Graph& graph, const std::vector<Edge>& dependencies, Bytes size, GpuIndex gpu) {
  const auto smallest = freed_capacities_.lower_bound({gpu, size});
  if (smallest == freed_capacities_.end() || smallest->first != gpu) return nullptr;
  const std::size_t max_edge_count = kMaxVisitedEdgesPerNode * graph.nodes.size();
  std::shared_ptr<GraphMemory> best;
  std::unordered_set<const GraphNode*> visited_nodes;
  std::vector<Edge> queue = dependencies;
  for (std::size_t i = 0; i < queue.size() && visited_edge_count_ < max_edge_count; ++i) {
    const GraphNode& node = *queue[i].node;
    if (!visited_nodes.insert(&node).second) continue;
    if (const auto* free = std::get_if<GraphFree>(&node.work)) {
      const GraphMemory& range = *free->memory;
      const auto entry = free_node_ids_.find(&range);
      if (entry != free_node_ids_.end() && entry->second == node.id && range.arena->gpu == gpu &&
          range.capacity >= size && (!best || range.capacity < best->capacity))
        best = free->memory;
      if (best && best->capacity == smallest->second) break;
    }
    queue.insert(queue.end(), node.dependencies.begin(), node.dependencies.end());
    visited_edge_count_ += node.dependencies.size();
  }
  if (!best) return nullptr;
  free_node_ids_.erase(best.get());
  freed_capacities_.erase(freed_capacities_.find({gpu, best->capacity}));
  best->free_node = GraphMemory::FreeNode::kNone;
  return best;
}

}  // namespace gputlm::cuda
