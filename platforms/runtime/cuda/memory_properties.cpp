#include "platforms/runtime/cuda/memory_properties.h"

#include "platforms/runtime/cuda/api_error.h"
#include "platforms/runtime/cuda/device_table.h"

namespace gputlm::cuda {

GpuIndex get_location_gpu(const DeviceTable& devices, const MemoryLocation* location) {
  require(location != nullptr);
  require_supported(
      location->type != MemoryLocation::kHost && location->type != MemoryLocation::kHostNuma,
      "a host location for a memory pool or for virtual memory management");
  require(location->type == MemoryLocation::kDevice);
  return devices.get_gpu(location->id);
}

/// A file descriptor can be requested, as PyTorch does by default. Exporting it is what fails.
GpuIndex validate_memory_properties(const DeviceTable& devices,
                                    const MemoryProperties& properties) {
  constexpr int kFileDescriptorHandle = 1;
  constexpr int kFabricHandle = 8;
  require_supported(properties.type != MemoryProperties::kManaged,
                    "CU_MEM_ALLOCATION_TYPE_MANAGED");
  require(properties.type == MemoryProperties::kPinned && properties.win32_attributes == nullptr);
  require_flags(static_cast<unsigned>(properties.shareable_handle_types),
                kFileDescriptorHandle | kFabricHandle);
  require_supported((properties.shareable_handle_types & kFabricHandle) == 0,
                    "CU_MEM_HANDLE_TYPE_FABRIC");
  return get_location_gpu(devices, &properties.location);
}

std::vector<std::pair<GpuIndex, MemoryAccess>> parse_access_descriptors(
    const DeviceTable& devices, const MemoryAccessDescriptor* descriptors, std::size_t count) {
  require(descriptors != nullptr || count == 0);
  std::vector<std::pair<GpuIndex, MemoryAccess>> entries;
  for (std::size_t i = 0; i < count; ++i) {
    const MemoryAccess access = descriptors[i].access;
    require(access == MemoryAccess::kNone || access == MemoryAccess::kRead ||
            access == MemoryAccess::kReadWrite);
    entries.emplace_back(get_location_gpu(devices, &descriptors[i].location), access);
  }
  return entries;
}

}  // namespace gputlm::cuda
