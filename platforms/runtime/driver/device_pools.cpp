#include "platforms/runtime/driver/device_pools.h"

#include <algorithm>

namespace gputlm {

DevicePool* DevicePools::create_pool(GpuIndex gpu, Bytes max_size) {
  // The address range exceeds the capacity, to allow for guard bytes and fragmentation.
  constexpr Bytes kAddressesPerByte = 4;
  DeviceAllocator& device = devices_[gpu];
  const Bytes capacity = round_up(std::min(max_size, device.get_capacity()), PageTable::kPageBytes);
  for (Bytes span = kAddressesPerByte * capacity; span > capacity; span -= capacity) {
    const std::optional<Address> start = device.reserve_range(span, PageTable::kPageBytes);
    if (!start) continue;
    DevicePool pool{gpu, {*start, span}, DeviceAllocator(capacity, *start, span, &device), {gpu}};
    return &pools_.emplace(*start, std::move(pool)).first->second;
  }
  return nullptr;
}

void DevicePools::destroy_pool(DevicePool& pool) {
  const DeviceAllocator::Allocation range = pool.range;
  pool.allocator.trim_pages(0);
  devices_[pool.gpu].release_range(range);
  pools_.erase(range.address);
}

const DevicePool* DevicePools::find_pool(Address address) const {
  const auto after = pools_.upper_bound(address);
  if (after == pools_.begin()) return nullptr;
  const DevicePool& pool = std::prev(after)->second;
  return address - pool.range.address < pool.range.size ? &pool : nullptr;
}

std::optional<Address> DevicePools::allocate(DevicePool& pool, Bytes size) {
  std::vector<MapCommand> changes;
  const std::optional<Address> address = pool.allocator.allocate(size, changes);
  if (!address) return std::nullopt;
  for (const GpuIndex user : pool.users) {
    mapper_.map_pages(user, pool.gpu, changes);
    mapper_.claim_bytes(user, *address, size, true);
  }
  return address;
}

void DevicePools::free(DevicePool& pool, Address address) {
  const Bytes size = pool.allocator.allocations().at(address);
  std::vector<MapCommand> changes;
  pool.allocator.free(address, changes);
  for (const GpuIndex user : pool.users) {
    mapper_.claim_bytes(user, address, size, false);
    mapper_.map_pages(user, pool.gpu, changes);
  }
}

void DevicePools::set_access(DevicePool& pool, GpuIndex user, bool is_enabled) {
  if (is_enabled && pool.users.insert(user).second)
    mapper_.map_allocations(user, pool.gpu, pool.allocator);
  if (!is_enabled && pool.users.erase(user) != 0)
    mapper_.unmap_pages(user, pool.allocator.mappings());
}

bool DevicePools::trim_pools(GpuIndex gpu) {
  const Bytes free_bytes = devices_[gpu].free_bytes();
  for (auto& [address, pool] : pools_) {
    if (pool.gpu == gpu) pool.allocator.trim_pages(0);
  }
  return devices_[gpu].free_bytes() != free_bytes;
}

}  // namespace gputlm
