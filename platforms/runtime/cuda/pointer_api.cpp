// What memory a pointer refers to.
#include <algorithm>

#include "platforms/runtime/cuda/runtime.h"
#include "platforms/runtime/driver/virtual_memory.h"

namespace gputlm::cuda {
namespace {

/// cudaPointerAttributes, as far as CUDA 12 and 13 agree.
struct PointerAttributes {
  enum Type : int { kUnregistered, kHost, kDevice, kManaged } type;
  int device;
  Address device_pointer;
  Address host_pointer;
};

/// CUpointer_attribute.
enum class PointerAttribute : int {
  kContext = 1,
  kMemoryType,
  kDevicePointer,
  kHostPointer,
  kPeerTokens,
  kSynchronizesCopies,
  kBufferId,
  kIsManaged,
  kDeviceOrdinal,
  kIsIpcCapable,
  kRangeStart,
  kRangeSize,
  kIsMapped,
  kShareableHandleTypes,
  kIsRdmaCapable,
  kAccessFlags,
  kMemoryPool,
  kMappingSize,
  kMappingStart,
  kMemoryBlockId,
  kIsDecompressionCapable,
};

/// All that is known of an address. The defaults describe memory that CUDA does not know.
struct PointerInfo {
  static constexpr int kNoDevice = -2;

  PointerAttributes attributes{PointerAttributes::kUnregistered, kNoDevice, 0, 0};
  const Context* context = nullptr;
  const MemoryPool* pool = nullptr;
  MemoryAccess access = MemoryAccess::kNone;  // From the current context's GPU.
  DeviceAllocator::Allocation range{0, 0};    // The allocation, or the address reservation.
  DeviceAllocator::Allocation mapping{0, 0};
  std::uint64_t buffer_id = 0;
  std::uint64_t memory_block_id = 0;
  int shareable_handle_types = 0;
  bool synchronizes_copies = false;
};

PointerAttributes::Type get_memory_type(const Memory::Region& region) {
  if (region.kind == Memory::Kind::kDevice) return PointerAttributes::kDevice;
  if (region.kind == Memory::Kind::kManaged) return PointerAttributes::kManaged;
  return region.is_mapped_host() ? PointerAttributes::kHost : PointerAttributes::kUnregistered;
}

void add_allocation_info(const Allocation& allocation, PointerInfo& info) {
  info.context = allocation.owner;
  info.pool = allocation.pool;
  info.buffer_id = info.memory_block_id = allocation.id;
  info.synchronizes_copies = allocation.synchronizes_copies;
  if (allocation.pool == nullptr) return;
  info.range.size = allocation.pooled_size;
  info.shareable_handle_types = allocation.pool->shareable_handle_types;
}

PointerInfo get_pointer_info(Runtime& runtime, Address address) {
  Memory& memory = runtime.get_driver().memory;
  const VirtualMemory& virtual_memory = memory.get_virtual_memory();
  const Memory::Region region = memory.find(address);
  const PointerAttributes::Type type = get_memory_type(region);
  PointerInfo info;
  if (type != PointerAttributes::kUnregistered)
    info.range = info.mapping = {region.start, region.size};
  if (const VirtualMemory::Reservation* reservation = virtual_memory.find_reservation(address))
    info.range = {reservation->address, reservation->size};
  if (type == PointerAttributes::kUnregistered) return info;

  const GpuIndex gpu = region.gpu != Memory::kNoGpu ? region.gpu : runtime.get_devices().get_gpu(0);
  const std::vector<Context*>& stack = ContextTable::get_stack();
  info.access = memory.get_access(address, stack.empty() ? gpu : stack.back()->gpu);
  info.attributes = {type, runtime.get_devices().get_ordinal(gpu),
                     info.access != MemoryAccess::kNone ? address : 0,
                     type != PointerAttributes::kDevice ? address : 0};
  if (const VirtualMemory::Mapping* mapping = virtual_memory.find_mapping(address)) {
    info.buffer_id = mapping->id;
    info.memory_block_id = mapping->handle;
    info.shareable_handle_types =
        virtual_memory.get_allocation(mapping->handle).shareable_handle_types;
  } else if (const Allocation* allocation = runtime.get_allocations().find_containing(address)) {
    add_allocation_info(*allocation, info);
  } else {
    info.context = &runtime.contexts.get_any(gpu);  // A module's variable.
  }
  return info;
}

/// No memory is capable of IPC, GPUDirect RDMA or hardware decompression.
void write_pointer_attribute(const PointerInfo& info, PointerAttribute attribute, void* output) {
  const auto write = [output](auto value) {
    write_result(static_cast<decltype(value)*>(output), value);
  };
  const auto write_boolean = [&write](bool value) { write(value ? 1 : 0); };
  const PointerAttributes& attributes = info.attributes;
  switch (attribute) {
    case PointerAttribute::kContext: return write(info.context);
    case PointerAttribute::kMemoryType:
      return write(std::min(attributes.type, PointerAttributes::kDevice));
    case PointerAttribute::kDevicePointer: return write(attributes.device_pointer);
    case PointerAttribute::kHostPointer: return write(attributes.host_pointer);
    case PointerAttribute::kPeerTokens:
      return require_supported(false, "CU_POINTER_ATTRIBUTE_P2P_TOKENS");
    case PointerAttribute::kSynchronizesCopies: return write_boolean(info.synchronizes_copies);
    case PointerAttribute::kBufferId: return write(info.buffer_id);
    case PointerAttribute::kIsManaged:
      return write_boolean(attributes.type == PointerAttributes::kManaged);
    case PointerAttribute::kDeviceOrdinal: return write(attributes.device);
    case PointerAttribute::kRangeStart: return write(info.range.address);
    case PointerAttribute::kRangeSize: return write(info.range.size);
    case PointerAttribute::kIsMapped: return write_boolean(info.mapping.size != 0);
    case PointerAttribute::kShareableHandleTypes: return write(info.shareable_handle_types);
    case PointerAttribute::kAccessFlags: return write(info.access);
    case PointerAttribute::kMemoryPool: return write(info.pool);
    case PointerAttribute::kMappingSize: return write(info.mapping.size);
    case PointerAttribute::kMappingStart: return write(info.mapping.address);
    case PointerAttribute::kMemoryBlockId: return write(info.memory_block_id);
    case PointerAttribute::kIsIpcCapable:
    case PointerAttribute::kIsRdmaCapable:
    case PointerAttribute::kIsDecompressionCapable: return write_boolean(false);
  }
  throw CudaApiError{Status::kInvalidValue};
}

/// cuPointerGetAttribute fails where cuPointerGetAttributes writes a default value.
bool has_pointer_attribute(const PointerInfo& info, PointerAttribute attribute) {
  switch (attribute) {
    case PointerAttribute::kRangeStart:
    case PointerAttribute::kRangeSize:
    case PointerAttribute::kIsMapped: return info.range.size != 0;
    case PointerAttribute::kDevicePointer: return info.attributes.device_pointer != 0;
    case PointerAttribute::kHostPointer: return info.attributes.host_pointer != 0;
    case PointerAttribute::kBufferId:
    case PointerAttribute::kMemoryBlockId: return info.buffer_id != 0;
    default: return info.mapping.size != 0;
  }
}

}  // namespace

GPUTLM_CUDA_API Status cudaPointerGetAttributes(PointerAttributes* attributes, Address address) {
  return device_call([&](Runtime& runtime) {
    write_result(attributes, get_pointer_info(runtime, address).attributes);
    if (attributes->type == PointerAttributes::kUnregistered) attributes->host_pointer = address;
  });
}

GPUTLM_CUDA_API Status cuPointerGetAttribute(void* output, PointerAttribute attribute,
                                             Address address) {
  return driver_device_call([&](Runtime& runtime) {
    if (attribute == PointerAttribute::kDevicePointer ||
        attribute == PointerAttribute::kAccessFlags)
      runtime.contexts.get_current();
    const PointerInfo info = get_pointer_info(runtime, address);
    require(has_pointer_attribute(info, attribute));
    write_pointer_attribute(info, attribute, output);
  });
}

GPUTLM_CUDA_API Status cuPointerGetAttributes(unsigned count, const PointerAttribute* attributes,
                                              void** outputs, Address address) {
  return driver_device_call([&](Runtime& runtime) {
    require(count != 0 && attributes != nullptr && outputs != nullptr);
    const PointerInfo info = get_pointer_info(runtime, address);
    for (unsigned i = 0; i < count; ++i) write_pointer_attribute(info, attributes[i], outputs[i]);
  });
}

GPUTLM_CUDA_API Status cuPointerSetAttribute(const unsigned* value, PointerAttribute attribute,
                                             Address address) {
  return driver_device_call([&](Runtime& runtime) {
    require(value != nullptr && attribute == PointerAttribute::kSynchronizesCopies);
    require_supported(
        runtime.get_driver().memory.get_virtual_memory().find_mapping(address) == nullptr,
        "CU_POINTER_ATTRIBUTE_SYNC_MEMOPS for a mapping of cuMemMap");
    Allocation* allocation = runtime.get_allocations().find_containing(address);
    require(allocation != nullptr);
    allocation->synchronizes_copies = *value != 0;
    // Synchronous copies that are still pending are in the legacy stream.
    if (*value != 0)
      runtime.get_driver().streams.synchronize(Streams::default_of(get_current_gpu()));
  });
}

GPUTLM_CUDA_API Status cuMemGetAddressRange_v2(Address* start, std::size_t* size, Address address) {
  return driver_device_call([&](Runtime& runtime) {
    const PointerInfo info = get_pointer_info(runtime, address);
    require(info.mapping.size != 0, Status::kSymbolNotFound);
    write_optional_result(start, info.mapping.address);
    write_optional_result(size, info.pool != nullptr ? info.range.size : info.mapping.size);
  });
}

}  // namespace gputlm::cuda
