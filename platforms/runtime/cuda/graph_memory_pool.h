#pragma once

#include <list>
#include <map>
#include <memory>
#include <set>

#include "platforms/runtime/cuda/graph.h"

namespace gputlm::cuda {

/// For each stream, an event after its last work that uses some memory.
using MemoryUses = std::map<StreamId, std::shared_ptr<const Streams::Event>>;

struct GraphMemoryBlock;
/// By GPU and size.
using GraphBlockCache =
    std::multimap<std::pair<GpuIndex, Bytes>, std::shared_ptr<GraphMemoryBlock>>;

/// Physical memory that graphs share.
struct GraphMemoryBlock {
  std::vector<Address> pages;
  Bytes size;
  /// Nothing while `last_holder` has live allocations or is being launched.
  std::optional<GraphBlockCache::iterator> cache_entry = std::nullopt;
  const GraphArena* last_holder = nullptr;
  MemoryUses uses{};  // Of `last_holder`, when it released the block.
};

/// Whole pages of virtual addresses, which one graph divides among its allocation nodes.
struct GraphArena {
  Address address;
  Bytes size;
  GpuIndex gpu;
  Bytes used_bytes = 0;
  std::set<GpuIndex> users{};  // The other GPUs that have access.
  std::shared_ptr<GraphMemoryBlock> block =
      nullptr;              // To which it is mapped; so may other arenas be.
  unsigned hold_count = 0;  // Its live allocations, and launches in submission.
  MemoryUses uses{};
};

/// The memory of allocation nodes. A node reserves only addresses. A launch maps them to physical
/// memory that no other graph has allocated, and whose last use has completed or is earlier in the
/// same stream. That memory stays cached until a trim. Invalid requests throw CudaApiError.
class GraphMemoryPool {
 public:
  struct Statistics {
    Bytes bytes = 0;
    Bytes peak_used_bytes = 0;
    Bytes peak_reserved_bytes = 0;  // The same, but reset separately.
  };

  explicit GraphMemoryPool(Driver& driver) : driver_(driver) {}

  /// Both return the work of a node, which the caller must add to `graph` next.
  GraphAllocation make_allocation(Graph& graph, const std::vector<Edge>& dependencies, Bytes size,
                                  GpuIndex gpu, const std::set<GpuIndex>& users);
  GraphFree make_free(Graph& graph, Address address);

  /// Applies the memory nodes of one launch, which `submit` puts in `stream`. It changes nothing
  /// if one allocates live memory or frees unallocated memory.
  void run_launch(StreamId stream, const GraphExecutable& executable, FunctionRef<void()> submit);
  /// Maps the arenas of `graph` as a launch in `stream` would.
  void map_memory(StreamId stream, const Graph& graph);

  /// Whether `address` came from an allocation node.
  bool contains(Address address) const { return ranges_.count(address) != 0; }
  /// Frees a live allocation, after the current work of `stream` if there is one.
  void free(Address address, std::optional<StreamId> stream);
  /// Releases the physical memory that no allocation or pending launch uses. Returns its size.
  Bytes trim(GpuIndex gpu);
  /// Trims, after waiting for the launches that use cached memory if that can make room for
  /// `size` bytes. Returns whether it released any.
  bool release_cached_memory(GpuIndex gpu, Bytes size);
  Statistics& get_statistics(GpuIndex gpu) { return statistics_[gpu]; }

 private:
  std::shared_ptr<GraphMemory> create_range(Graph& graph, Bytes size, GpuIndex gpu);
  std::shared_ptr<GraphArena> create_arena(Bytes size, GpuIndex gpu);
  /// Releases the addresses that nothing refers to.
  void collect_garbage();

  /// Holds the arenas of `graph` while `submit` runs.
  void run_with_arenas(StreamId stream, const Graph& graph, FunctionRef<void()> submit);
  void acquire_arena(GraphArena& arena, StreamId stream);
  void release_arena(GraphArena& arena);
  std::shared_ptr<GraphMemoryBlock> select_block(const GraphArena& arena, StreamId stream);
  std::shared_ptr<GraphMemoryBlock> create_block(Bytes size, GpuIndex gpu);
  void unmap_arena(GraphArena& arena);

  std::shared_ptr<const Streams::Event> mark_stream(StreamId stream);
  void record_use(GraphArena& arena, const std::shared_ptr<const Streams::Event>& event) const;
  void wait_for_uses(MemoryUses uses);
  /// Whether each use has completed or is in `stream`.
  bool are_complete(const MemoryUses& uses, std::optional<StreamId> stream = std::nullopt) const;

  Driver& driver_;
  std::map<Address, std::shared_ptr<GraphMemory>> ranges_;
  std::list<std::shared_ptr<GraphArena>> arenas_;
  GraphBlockCache cached_blocks_;
  std::map<GpuIndex, Statistics> statistics_;
  std::size_t next_collection_range_count_ = 0;
};

}  // namespace gputlm::cuda
