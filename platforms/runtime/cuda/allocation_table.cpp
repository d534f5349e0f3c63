#include "platforms/runtime/cuda/allocation_table.h"

#include <algorithm>

#include "platforms/runtime/cuda/api_error.h"

namespace gputlm::cuda {

Allocation Allocation::make_owned(const Context& owner, unsigned flags) {
  return {false, &owner, flags};
}

Address AllocationTable::allocate(Bytes size, Memory::Kind kind, GpuIndex gpu,
                                  Allocation allocation) {
  const std::optional<Address> address = kind == Memory::Kind::kDevice
                                             ? allocate_untracked(size, gpu)
                                             : driver_.memory.allocate_on_host(size, kind, gpu);
  require(address.has_value(), Status::kMemoryAllocation);
  add_allocation(*address, allocation);
  return *address;
}

Address AllocationTable::allocate_from_pool(MemoryPool& pool, Bytes size, StreamId stream) {
  std::optional<Address> address;
  while (!(address = pools.allocate(pool, size, stream))) reclaim_memory(size, pool.gpu);
  Allocation allocation{true, nullptr, 0, &pool};
  allocation.pooled_size = size;
  add_allocation(*address, allocation);
  return *address;
}

void AllocationTable::add_allocation(Address address, Allocation allocation) {
  allocation.id = ++last_id_;
  allocations_[address] = allocation;
}

void AllocationTable::register_host(Address address, Bytes size, const Context& context,
                                    unsigned flags) {
  const Memory::Kind kind = driver_.memory.find(address).kind;
  require(kind == Memory::Kind::kPageable || kind == Memory::Kind::kRegistered);
  require(driver_.memory.register_host(address, size, Memory::Kind::kRegistered, context.gpu),
          Status::kHostMemoryAlreadyRegistered);
  add_allocation(address, Allocation::make_owned(context, flags));
}

Allocation& AllocationTable::find(Address address, std::initializer_list<Memory::Kind> kinds,
                                  Status otherwise) {
  require(std::count(kinds.begin(), kinds.end(), driver_.memory.find(address).kind) != 0,
          otherwise);
  const auto found = allocations_.find(address);
  require(found != allocations_.end() && !found->second.is_free_pending);
  return found->second;
}

Allocation* AllocationTable::find_containing(Address address) {
  const auto found = allocations_.find(driver_.memory.find(address).start);
  return found != allocations_.end() ? &found->second : nullptr;
}

void AllocationTable::wait_for_users(Address address) {
  const Memory::Region region = driver_.memory.find(address);
  Streams& streams = driver_.streams;
  if (region.kind != Memory::Kind::kDevice) return streams.synchronize();
  const Allocation* allocation = find_containing(address);
  const bool is_pooled = allocation != nullptr && allocation->pool != nullptr;
  for (GpuIndex user = 0; user < streams.get_gpu_count(); ++user) {
    if (is_pooled ? driver_.memory.get_access(address, user) != MemoryAccess::kNone
                  : driver_.memory.has_peer_access(user, region.gpu))
      streams.synchronize_gpu(user);
  }
}

void AllocationTable::free(Address address) {
  const auto entry = allocations_.extract(address);
  if (!entry) return;  // A pending free completed while the caller waited.
  if (MemoryPool* pool = entry.mapped().pool)
    return pools.free(*pool, address, entry.mapped().pooled_size, std::nullopt);
  const Memory::Region region = driver_.memory.find(address);
  if (entry.mapped().is_free_pending) pending_free_bytes_[region.gpu] -= region.size;
  driver_.memory.free(address);
}

void AllocationTable::free_in_stream(Address address, StreamId stream) {
  if (MemoryPool* pool = allocations_.at(address).pool)
    return pools.free(*pool, address, allocations_.extract(address).mapped().pooled_size, stream);
  allocations_.at(address).is_free_pending = true;
  const Memory::Region region = driver_.memory.find(address);
  pending_free_bytes_[region.gpu] += region.size;
  const auto free_if_pending = [this, address] {
    const auto found = allocations_.find(address);
    if (found != allocations_.end() && found->second.is_free_pending) free(address);
    return true;
  };
  driver_.streams.call_on_host(stream, free_if_pending, false);
}

template <typename Predicate>
std::vector<Address> AllocationTable::select_addresses(Predicate is_selected) const {
  std::vector<Address> addresses;
  for (const auto& [address, allocation] : allocations_) {
    if (is_selected(address, allocation)) addresses.push_back(address);
  }
  return addresses;
}

void AllocationTable::free_owned_by(const Context& context) {
  const auto is_owned = [&](Address /*address*/, const Allocation& allocation) {
    return allocation.owner == &context;
  };
  for (const Address address : select_addresses(is_owned)) {
    // Any GPU may still use host memory.
    if (driver_.memory.find(address).is_mapped_host()) driver_.streams.synchronize();
    free(address);
  }
}

std::set<Address> AllocationTable::list_stream_ordered() const {
  const std::vector<Address> addresses =
      select_addresses([](Address /*address*/, const Allocation& allocation) {
        return allocation.is_stream_ordered;
      });
  return {addresses.begin(), addresses.end()};
}

Address AllocationTable::allocate_untracked(Bytes size, GpuIndex gpu) {
  std::optional<Address> address;
  while (!(address = driver_.memory.allocate(size, gpu))) reclaim_memory(size, gpu);
  return *address;
}

/// It trims the pools, releases cached graph memory, or waits for pending frees.
void AllocationTable::reclaim_memory(Bytes size, GpuIndex gpu) {
  require(size <= driver_.memory.device(gpu).get_capacity(), Status::kMemoryAllocation);
  if (pools.reclaim_memory(gpu) || release_cached_memory_(gpu, size)) return;
  const Bytes pending_bytes = pending_free_bytes_[gpu];
  require(pending_bytes != 0 && driver_.memory.device(gpu).free_bytes() + pending_bytes >= size,
          Status::kMemoryAllocation);
  driver_.streams.wait_until([&] { return pending_free_bytes_[gpu] != pending_bytes; });
}

}  // namespace gputlm::cuda
