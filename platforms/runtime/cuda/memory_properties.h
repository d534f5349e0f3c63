// The descriptors that memory pools and virtual memory management share.
#pragma once

#include <cstddef>
#include <utility>
#include <vector>

#include "modules/common/bus_map.h"
#include "platforms/runtime/cuda/abi.h"
#include "platforms/runtime/driver/memory_access.h"

namespace gputlm::cuda {

class DeviceTable;

/// The first members of CUmemAllocationProp and CUmemPoolProps.
struct MemoryProperties {
  enum AllocationType : int { kPinned = 1, kManaged } type;
  int shareable_handle_types;
  MemoryLocation location;
  const void* win32_attributes;
};

/// CUmemAccessDesc.
struct MemoryAccessDescriptor {
  MemoryLocation location;
  MemoryAccess access;
};

// These throw CudaApiError for a value that is invalid or not supported.

/// The GPU that `location` names.
GpuIndex get_location_gpu(const DeviceTable& devices, const MemoryLocation* location);
/// The GPU on which memory with these properties resides.
GpuIndex validate_memory_properties(const DeviceTable& devices, const MemoryProperties& properties);
std::vector<std::pair<GpuIndex, MemoryAccess>> parse_access_descriptors(
    const DeviceTable& devices, const MemoryAccessDescriptor* descriptors, std::size_t count);

}  // namespace gputlm::cuda
