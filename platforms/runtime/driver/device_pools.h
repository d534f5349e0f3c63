#pragma once

#include <deque>
#include <map>
#include <optional>
#include <set>

#include "platforms/runtime/driver/page_mapper.h"

namespace gputlm {

/// Device memory with its own address range and its own peers. It retains freed physical pages.
struct DevicePool {
  GpuIndex gpu;
  DeviceAllocator::Allocation range;
  DeviceAllocator allocator;
  std::set<GpuIndex> users;  // The GPUs that can access it, `gpu` included.
};

/// The pools of all GPUs. They are independent of peer access, and survive a reset.
class DevicePools {
 public:
  DevicePools(std::deque<DeviceAllocator>& devices, PageMapper mapper)
      : devices_(devices), mapper_(mapper) {}

  /// The pool will hold at most `max_size` bytes. Null if the address space is exhausted.
  DevicePool* create_pool(GpuIndex gpu, Bytes max_size);
  /// It must have no allocations.
  void destroy_pool(DevicePool& pool);
  /// The pool whose range contains `address`, or null.
  const DevicePool* find_pool(Address address) const;
  const std::map<Address, DevicePool>& get_pools() const { return pools_; }

  std::optional<Address> allocate(DevicePool& pool, Bytes size);
  /// No work may still use the allocation.
  void free(DevicePool& pool, Address address);
  /// Before access is disabled, `user` must have finished its work on the pool.
  void set_access(DevicePool& pool, GpuIndex user, bool is_enabled);
  /// Returns the unused pages of all pools of `gpu` to that GPU. False if there were none.
  bool trim_pools(GpuIndex gpu);

 private:
  std::deque<DeviceAllocator>& devices_;
  PageMapper mapper_;
  std::map<Address, DevicePool> pools_;
};

}  // namespace gputlm
