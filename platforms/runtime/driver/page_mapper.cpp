#include "platforms/runtime/driver/page_mapper.h"

#include "modules/host/host.h"
#include "platforms/runtime/driver/streams.h"

namespace gputlm {

void PageMapper::map_pages(GpuIndex user, GpuIndex holder, const std::vector<MapCommand>& changes) {
  for (MapCommand change : changes) {
    if (user != holder && change.physical_address != PageTable::kUnmapped)
      change.physical_address +=
          PageTable::kBusAperture + host_.window_of(holder) + bus::kMemoryOffset;
    streams_.submit_at_once(user, change);
  }
}

void PageMapper::unmap_pages(GpuIndex user, std::vector<MapCommand> mappings) {
  for (MapCommand& mapping : mappings) mapping.physical_address = PageTable::kUnmapped;
  map_pages(user, user, mappings);
}

void PageMapper::claim_bytes(GpuIndex user, Address address, Bytes size, bool is_allocated) {
  streams_.submit_at_once(user, ClaimCommand{address, size, is_allocated ? 1U : 0U});
}

void PageMapper::map_allocations(GpuIndex user, GpuIndex holder, const DeviceAllocator& allocator) {
  map_pages(user, holder, allocator.mappings());
  for (const auto& [address, size] : allocator.allocations())
    claim_bytes(user, address, size, true);
}

}  // namespace gputlm
