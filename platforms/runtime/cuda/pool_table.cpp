#include "platforms/runtime/cuda/pool_table.h"

#include <algorithm>
#include <utility>

#include "platforms/runtime/cuda/api_error.h"
#include "platforms/runtime/driver/device_pools.h"

namespace gputlm::cuda {

Bytes MemoryPool::get_reserved_bytes() const { return memory->allocator.get_held_bytes(); }

MemoryPool& PoolTable::create_pool(GpuIndex gpu, Bytes max_size, int shareable_handle_types) {
  DevicePool* memory =
      driver_.memory.get_pools().create_pool(gpu, max_size != 0 ? max_size : ~Bytes{0});
  require_with_message(memory != nullptr, Status::kMemoryAllocation,
                       "GPU {} has no address range left for another memory pool", gpu);
  return *pools_.add({gpu, memory, shareable_handle_types});
}

void PoolTable::destroy_pool(MemoryPool& pool) {
  require(&pool != default_pools_[pool.gpu]);
  if (&pool == current_pools_[pool.gpu]) current_pools_.erase(pool.gpu);
  pool.is_destroyed = true;
  pool.release_threshold = 0;
  trim_pool(pool, 0);
}

MemoryPool& PoolTable::find_pool(MemoryPool* handle) const {
  require(pools_.contains(handle) && !handle->is_destroyed);
  return *handle;
}

MemoryPool& PoolTable::get_default_pool(GpuIndex gpu) {
  MemoryPool*& pool = default_pools_[gpu];
  if (pool == nullptr) pool = &create_pool(gpu);
  return *pool;
}

MemoryPool& PoolTable::get_current_pool(GpuIndex gpu) {
  MemoryPool* const pool = current_pools_[gpu];
  return pool != nullptr ? *pool : get_default_pool(gpu);
}

void PoolTable::set_current_pool(GpuIndex gpu, MemoryPool& pool) {
  require(pool.gpu == gpu);
  current_pools_[gpu] = &pool;
}

void PoolTable::set_access(MemoryPool& pool, GpuIndex user, bool is_enabled) {
  if (!is_enabled && pool.memory->users.count(user) != 0) driver_.streams.synchronize_gpu(user);
  driver_.memory.get_pools().set_access(*pool.memory, user, is_enabled);
}

std::optional<Address> PoolTable::allocate(MemoryPool& pool, Bytes size, StreamId stream) {
  const std::optional<Address> address = find_block(pool, size, stream);
  if (!address) return std::nullopt;
  pool.used_bytes += size;
  pool.peak_used_bytes = std::max(pool.peak_used_bytes, pool.used_bytes);
  pool.peak_reserved_bytes = std::max(pool.peak_reserved_bytes, pool.get_reserved_bytes());
  return address;
}

std::optional<Address> PoolTable::find_block(MemoryPool& pool, Bytes size, StreamId stream) {
  if (const auto address = reuse_pending_block(pool, size, stream, false)) return address;
  if (pool.allows_opportunistic_reuse != 0) complete_pending_frees(pool);
  if (const auto address = driver_.memory.get_pools().allocate(*pool.memory, size)) return address;
  if (pool.allows_internal_dependencies == 0) return std::nullopt;
  return reuse_pending_block(pool, size, stream, true);
}

/// A block is never split, since earlier work may use all of it. So it serves only requests of at
/// least half its size. The best fit is chosen, and of those the most recently freed.
std::optional<Address> PoolTable::reuse_pending_block(MemoryPool& pool, Bytes size, StreamId stream,
                                                      bool may_add_dependency) {
  auto best = pool.pending_frees.end();
  for (auto block = pool.pending_frees.begin(); block != pool.pending_frees.end(); ++block) {
    if ((may_add_dependency || block->event.point.stream == stream) && block->size >= size &&
        block->size / 2 <= size && (best == pool.pending_frees.end() || block->size <= best->size))
      best = block;
  }
  if (best == pool.pending_frees.end()) return std::nullopt;
  const MemoryPool::PendingFree block = *best;
  pool.pending_frees.erase(best);
  if (!driver_.streams.reached(block.event)) driver_.streams.wait_in(stream, block.event.point);
  driver_.streams.forget(block.event);
  return block.address;
}

void PoolTable::free(MemoryPool& pool, Address address, Bytes size,
                     std::optional<StreamId> stream) {
  pool.used_bytes -= size;
  if (!stream) {
    driver_.memory.get_pools().free(*pool.memory, address);
    return trim_pool(pool, pool.release_threshold);
  }
  driver_.streams.begin_of_next(*stream);  // The free follows the legacy stream's dependencies.
  pool.pending_frees.push_back(
      {address, pool.memory->allocator.allocations().at(address), driver_.streams.mark(*stream)});
}

void PoolTable::complete_pending_frees(MemoryPool& pool) {
  for (const MemoryPool::PendingFree& block : std::exchange(pool.pending_frees, {})) {
    if (!driver_.streams.reached(block.event)) {
      pool.pending_frees.push_back(block);
      continue;
    }
    driver_.streams.forget(block.event);
    driver_.memory.get_pools().free(*pool.memory, block.address);
  }
}

/// This deallocates a destroyed pool that has no blocks left.
void PoolTable::trim_pool(MemoryPool& pool, Bytes min_size) {
  complete_pending_frees(pool);
  pool.memory->allocator.trim_pages(min_size);
  if (!pool.is_destroyed || !pool.memory->allocator.allocations().empty()) return;
  driver_.memory.get_pools().destroy_pool(*pool.memory);
  pools_.remove(&pool);
}

void PoolTable::apply_release_thresholds() {
  pools_.for_each([this](MemoryPool& pool) { trim_pool(pool, pool.release_threshold); });
}

bool PoolTable::reclaim_memory(GpuIndex gpu) {
  if (driver_.memory.release_cached_pages(gpu)) return true;
  std::optional<Streams::Event> event;
  pools_.for_each([&](const MemoryPool& pool) {
    if (!event && pool.gpu == gpu && !pool.pending_frees.empty())
      event = pool.pending_frees.front().event;
  });
  if (!event) return false;
  driver_.streams.wait_for(*event);
  pools_.for_each([this](MemoryPool& pool) { complete_pending_frees(pool); });
  return true;
}

}  // namespace gputlm::cuda
