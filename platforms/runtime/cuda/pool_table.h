// Memory pools, and the reuse of their memory in stream order.
#pragma once

#include <map>
#include <optional>
#include <vector>

#include "platforms/runtime/cuda/handles.h"
#include "platforms/runtime/driver/driver.h"

namespace gputlm::cuda {

/// A cudaMemPool_t.
struct MemoryPool {
  /// A block that the program has freed, and that work before `event` may still use.
  struct PendingFree {
    Address address;
    Bytes size;
    Streams::Event event;
  };

  Bytes get_reserved_bytes() const;

  GpuIndex gpu;
  DevicePool* memory;
  int shareable_handle_types = 0;
  // The cudaMemPoolReuse* attributes.
  int follows_event_dependencies = 1;
  int allows_opportunistic_reuse = 1;
  int allows_internal_dependencies = 1;
  Bytes release_threshold = 0;
  Bytes used_bytes = 0;
  Bytes peak_used_bytes = 0;
  Bytes peak_reserved_bytes = 0;
  std::vector<PendingFree> pending_frees{};
  bool is_destroyed = false;  // It remains until all its blocks are free.
};

/// An invalid handle or argument throws CudaApiError.
class PoolTable {
 public:
  explicit PoolTable(Driver& driver) : driver_(driver) {}

  /// A `max_size` of zero is unlimited.
  MemoryPool& create_pool(GpuIndex gpu, Bytes max_size = 0, int shareable_handle_types = 0);
  void destroy_pool(MemoryPool& pool);
  MemoryPool& find_pool(MemoryPool* handle) const;
  MemoryPool& get_default_pool(GpuIndex gpu);
  MemoryPool& get_current_pool(GpuIndex gpu);
  void set_current_pool(GpuIndex gpu, MemoryPool& pool);
  void set_access(MemoryPool& pool, GpuIndex user, bool is_enabled);

  /// A block of at least `size` bytes for later work of `stream`, or nullopt. It never waits.
  std::optional<Address> allocate(MemoryPool& pool, Bytes size, StreamId stream);
  /// `size` is what was requested. With no `stream`, no work may still use the block.
  void free(MemoryPool& pool, Address address, Bytes size, std::optional<StreamId> stream);

  /// Releases unused pages, as long as at least `min_size` bytes stay reserved.
  void trim_pool(MemoryPool& pool, Bytes min_size);
  /// Trims each pool to its release threshold. CUDA does so at each synchronization.
  void apply_release_thresholds();
  /// Returns cached pages to `gpu`, or else waits for one pending free. False if there is neither.
  bool reclaim_memory(GpuIndex gpu);

 private:
  std::optional<Address> find_block(MemoryPool& pool, Bytes size, StreamId stream);
  std::optional<Address> reuse_pending_block(MemoryPool& pool, Bytes size, StreamId stream,
                                             bool may_add_dependency);
  void complete_pending_frees(MemoryPool& pool);

  Driver& driver_;
  Handles<MemoryPool> pools_;
  std::map<GpuIndex, MemoryPool*> default_pools_;
  std::map<GpuIndex, MemoryPool*> current_pools_;  // Only those that the program has set.
};

}  // namespace gputlm::cuda
