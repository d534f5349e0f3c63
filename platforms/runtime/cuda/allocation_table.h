// The memory that a program has allocated or registered, and may therefore free.
#pragma once

#include <map>
#include <memory>
#include <set>

#include "platforms/runtime/cuda/abi.h"
#include "platforms/runtime/cuda/context_table.h"
#include "platforms/runtime/cuda/pool_table.h"
#include "platforms/runtime/driver/driver.h"

namespace gputlm::cuda {

struct Allocation {
  static Allocation make_owned(const Context& owner, unsigned flags);

  /// Stream-ordered memory outlives contexts and resets. Any other is freed with `owner`.
  bool is_stream_ordered = false;
  const Context* owner = nullptr;
  unsigned flags = 0;
  MemoryPool* pool = nullptr;
  bool is_free_pending = false;
  Bytes pooled_size = 0;             // As requested; a reused block of `pool` may be larger.
  std::uint64_t id = 0;              // Unique in the process.
  bool synchronizes_copies = false;  // CU_POINTER_ATTRIBUTE_SYNC_MEMOPS.
};

/// Each function throws CudaApiError.
class AllocationTable {
 public:
  /// `release_cached_memory` is called when a GPU lacks room for a size, and returns whether it
  /// made any.
  AllocationTable(Driver& driver, std::function<bool(GpuIndex, Bytes)> release_cached_memory)
      : pools(driver), driver_(driver), release_cached_memory_(std::move(release_cached_memory)) {}

  Address allocate(Bytes size, Memory::Kind kind, GpuIndex gpu, Allocation allocation);
  /// For memory that the program cannot free through its address.
  Address allocate_untracked(Bytes size, GpuIndex gpu);
  /// For the later work of `stream`.
  Address allocate_from_pool(MemoryPool& pool, Bytes size, StreamId stream);
  /// After an allocation of `size` bytes has failed, frees some memory of `gpu` so that the caller
  /// can retry. It may wait for the GPU. Throws if that cannot help.
  void reclaim_memory(Bytes size, GpuIndex gpu);
  void register_host(Address address, Bytes size, const Context& context, unsigned flags);
  /// The allocation that starts at `address`, which must be of one of `kinds`.
  Allocation& find(Address address, std::initializer_list<Memory::Kind> kinds,
                   Status otherwise = Status::kInvalidValue);
  /// The allocation that contains `address`, or null.
  Allocation* find_containing(Address address);
  /// Waits for each GPU that can reach the memory at `address`.
  void wait_for_users(Address address);
  /// No work may still use the memory.
  void free(Address address);
  /// Frees it when `stream` has finished its current work.
  void free_in_stream(Address address, StreamId stream);
  void free_owned_by(const Context& context);
  std::set<Address> list_stream_ordered() const;

  PoolTable pools;

 private:
  void add_allocation(Address address, Allocation allocation);
  template <typename Predicate>
  std::vector<Address> select_addresses(Predicate is_selected) const;

  Driver& driver_;
  std::function<bool(GpuIndex, Bytes)> release_cached_memory_;
  std::map<Address, Allocation> allocations_;
  std::uint64_t last_id_ = 0;
  std::map<GpuIndex, Bytes> pending_free_bytes_;
};

}  // namespace gputlm::cuda
