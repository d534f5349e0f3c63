#pragma once

#include <vector>

#include "platforms/runtime/driver/device_allocator.h"

namespace gputlm {

class Host;
class Streams;

/// Sends page table changes to the GPU `user`, for memory of the GPU `holder`, which may be a peer.
/// Each change takes effect before any work that is submitted later.
class PageMapper {
 public:
  PageMapper(Host& host, Streams& streams) : host_(host), streams_(streams) {}

  /// The physical addresses in `changes` are the holder's.
  void map_pages(GpuIndex user, GpuIndex holder, const std::vector<MapCommand>& changes);
  void unmap_pages(GpuIndex user, std::vector<MapCommand> mappings);
  /// Marks mapped bytes as allocated or as freed.
  void claim_bytes(GpuIndex user, Address address, Bytes size, bool is_allocated);
  /// Maps all pages of `allocator`, and claims all its allocations.
  void map_allocations(GpuIndex user, GpuIndex holder, const DeviceAllocator& allocator);

 private:
  Host& host_;
  Streams& streams_;
};

}  // namespace gputlm
