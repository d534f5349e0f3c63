// The virtual addresses of a graph's allocation nodes.
#pragma once

#include <map>
#include <memory>
#include <set>

#include "platforms/runtime/cuda/work.h"

namespace gputlm::cuda {

struct GraphArena;

/// An address range in one of a graph's arenas. Allocation nodes of that graph share it if a free
/// node separates them. It stays reserved while a node refers to it or it is allocated.
struct GraphMemory {
  enum class FreeNode { kNone, kInOwner, kInOtherGraph };

  std::shared_ptr<GraphArena> arena;
  Address address;
  Bytes capacity;
  unsigned owner_graph_id;
  FreeNode free_node = FreeNode::kNone;  // For the last of its allocation nodes.
  bool is_allocated = false;             // After the launches that have been submitted.
};

/// What a graph needs to choose the address of its next allocation node.
class GraphMemoryLayout {
 public:
  /// Records that the next node of `graph` frees `memory`. Throws CudaApiError if that is invalid.
  void add_free_node(const Graph& graph, const std::shared_ptr<GraphMemory>& memory);
  /// Takes the smallest range of at least `size` bytes on `gpu` whose free node is one of
  /// `dependencies` or their ancestors. Returns null if it finds none.
  std::shared_ptr<GraphMemory> take_freed_range(const Graph& graph,
                                                const std::vector<Edge>& dependencies, Bytes size,
                                                GpuIndex gpu);

  /// By GPU: the arena that may have room for another range.
  std::map<GpuIndex, std::shared_ptr<GraphArena>> open_arenas;

 private:
  /// The ranges that no allocation node has taken since their last free node, with its id.
  std::map<const GraphMemory*, unsigned> free_node_ids_;
  std::multiset<std::pair<GpuIndex, Bytes>> freed_capacities_;  // Of the same ranges.
  std::set<const GraphMemory*> freed_foreign_ranges_;
  std::size_t visited_edge_count_ = 0;  // By all searches.
};

}  // namespace gputlm::cuda
