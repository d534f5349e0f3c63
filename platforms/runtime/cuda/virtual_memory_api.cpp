// libcuda: virtual memory management.
#include <fmt/core.h>

#include <set>

#include "platforms/config/config.h"
#include "platforms/runtime/cuda/memory_properties.h"
#include "platforms/runtime/cuda/runtime.h"
#include "platforms/runtime/driver/virtual_memory.h"

namespace gputlm::cuda {
namespace {

/// CUmemAllocationProp.
struct PhysicalAllocationProperties {
  MemoryProperties memory;
  std::uint8_t compression_type;
  std::uint8_t is_rdma_capable;
  std::uint16_t usage;
  std::uint8_t reserved[4];
};

GpuIndex validate_allocation_properties(Runtime& runtime,
                                        const PhysicalAllocationProperties* properties) {
  require(properties != nullptr);
  require_supported(properties->compression_type == 0, "CU_MEM_ALLOCATION_COMP_GENERIC");
  require_supported(properties->is_rdma_capable == 0, "gpuDirectRDMACapable in cuMemCreate");
  require_supported(properties->usage == 0, "a nonzero usage in cuMemCreate");
  return validate_memory_properties(runtime.get_devices(), properties->memory);
}

/// Runs `body` as the entry point `name`, and prints the cause of an invalid argument.
Status call_virtual_memory(const char* name, FunctionRef<void(Runtime&, VirtualMemory&)> body) {
  return driver_device_call([&](Runtime& runtime) {
    try {
      body(runtime, runtime.get_driver().memory.get_virtual_memory());
    } catch (const VirtualMemoryError& error) {
      warn(fmt::format("{}: {}", name, error.what()));
      throw CudaApiError{Status::kInvalidValue};
    }
  });
}

/// Waits for each GPU that has access to part of the range and satisfies `loses_access`.
void wait_for_mapping_users(Driver& driver, Address address, Bytes size,
                            FunctionRef<bool(GpuIndex, MemoryAccess)> loses_access) {
  std::set<GpuIndex> users;
  for (const auto& mapping : driver.memory.get_virtual_memory().list_mappings(address, size)) {
    for (const auto& [user, access] : mapping.access) {
      if (loses_access(user, access)) users.insert(user);
    }
  }
  for (const GpuIndex user : users) driver.streams.synchronize_gpu(user);
}

}  // namespace

/// The minimum and the recommended granularity are both the page size.
GPUTLM_CUDA_API Status cuMemGetAllocationGranularity(std::size_t* granularity,
                                                     const PhysicalAllocationProperties* properties,
                                                     unsigned option) {
  return driver_host_call([&](Runtime& runtime) {
    validate_allocation_properties(runtime, properties);
    require(option <= 1);
    write_result(granularity, VirtualMemory::kGranularity);
  });
}

GPUTLM_CUDA_API Status cuMemAddressReserve(Address* address, std::size_t size,
                                           std::size_t alignment, Address hint,
                                           std::uint64_t flags) {
  return call_virtual_memory(__func__, [&](Runtime& /*runtime*/, VirtualMemory& memory) {
    require(address != nullptr && flags == 0);
    const std::vector<Context*>& stack = ContextTable::get_stack();
    const std::optional<Address> start =
        memory.reserve_addresses(size, alignment, hint, stack.empty() ? 0 : stack.back()->gpu);
    require(start.has_value(), Status::kMemoryAllocation);
    *address = *start;
  });
}

GPUTLM_CUDA_API Status cuMemAddressFree(Address address, std::size_t size) {
  return call_virtual_memory(__func__, [&](Runtime& /*runtime*/, VirtualMemory& memory) {
    memory.free_addresses(address, size);
  });
}

GPUTLM_CUDA_API Status cuMemCreate(VirtualMemory::Handle* handle, std::size_t size,
                                   const PhysicalAllocationProperties* properties,
                                   std::uint64_t flags) {
  return call_virtual_memory(__func__, [&](Runtime& runtime, VirtualMemory& memory) {
    require(handle != nullptr && flags == 0);
    const GpuIndex gpu = validate_allocation_properties(runtime, properties);
    const int handle_types = properties->memory.shareable_handle_types;
    std::optional<VirtualMemory::Handle> created;
    while (!(created = memory.create_allocation(size, gpu, handle_types)))
      runtime.get_allocations().reclaim_memory(size, gpu);
    *handle = *created;
  });
}

GPUTLM_CUDA_API Status cuMemRetainAllocationHandle(VirtualMemory::Handle* handle, Address address) {
  return call_virtual_memory(__func__, [&](Runtime& /*runtime*/, VirtualMemory& memory) {
    require(handle != nullptr);
    *handle = memory.retain_handle(address);
  });
}

GPUTLM_CUDA_API Status cuMemRelease(VirtualMemory::Handle handle) {
  return call_virtual_memory(__func__, [&](Runtime& /*runtime*/, VirtualMemory& memory) {
    memory.release_handle(handle);
  });
}

GPUTLM_CUDA_API Status cuMemGetAllocationPropertiesFromHandle(
    PhysicalAllocationProperties* properties, VirtualMemory::Handle handle) {
  return call_virtual_memory(__func__, [&](Runtime& runtime, VirtualMemory& memory) {
    const VirtualMemory::PhysicalAllocation& allocation = memory.get_allocation(handle);
    const MemoryLocation location{MemoryLocation::kDevice,
                                  runtime.get_devices().get_ordinal(allocation.gpu)};
    const MemoryProperties common{MemoryProperties::kPinned, allocation.shareable_handle_types,
                                  location, nullptr};
    write_result(properties, PhysicalAllocationProperties{common, 0, 0, 0, {}});
  });
}

GPUTLM_CUDA_API Status cuMemMap(Address address, std::size_t size, std::size_t offset,
                                VirtualMemory::Handle handle, std::uint64_t flags) {
  return call_virtual_memory(__func__, [&](Runtime& /*runtime*/, VirtualMemory& memory) {
    require_with_message(offset == 0 && flags == 0, Status::kInvalidValue,
                         "cuMemMap: offset is {} and flags is {}; expected 0 for both", offset,
                         flags);
    memory.map_allocation(address, size, handle);
  });
}

GPUTLM_CUDA_API Status cuMemUnmap(Address address, std::size_t size) {
  return call_virtual_memory(__func__, [&](Runtime& runtime, VirtualMemory& memory) {
    wait_for_mapping_users(runtime.get_driver(), address, size,
                           [](GpuIndex /*user*/, MemoryAccess /*access*/) { return true; });
    memory.unmap_range(address, size);
  });
}

GPUTLM_CUDA_API Status cuMemSetAccess(Address address, std::size_t size,
                                      const MemoryAccessDescriptor* descriptors,
                                      std::size_t count) {
  return call_virtual_memory(__func__, [&](Runtime& runtime, VirtualMemory& memory) {
    require(count != 0);
    const auto entries = parse_access_descriptors(runtime.get_devices(), descriptors, count);
    const bool faults_only_on_writes = runtime.get_config().gpu.bounds.text() == "writes";
    for (const auto& [user, access] : entries) {
      require_supported(access != MemoryAccess::kRead || faults_only_on_writes,
                        "read-only access in cuMemSetAccess with a gpu.bounds other than writes");
    }
    for (const auto& entry : entries) {
      wait_for_mapping_users(runtime.get_driver(), address, size,
                             [&](GpuIndex user, MemoryAccess old_access) {
                               return user == entry.first && entry.second < old_access;
                             });
      memory.set_access(address, size, entry.first, entry.second);
    }
  });
}

GPUTLM_CUDA_API Status cuMemGetAccess(std::uint64_t* access, const MemoryLocation* location,
                                      Address address) {
  return call_virtual_memory(__func__, [&](Runtime& runtime, VirtualMemory& memory) {
    const GpuIndex user = get_location_gpu(runtime.get_devices(), location);
    const VirtualMemory::Mapping* mapping = memory.find_mapping(address);
    require(mapping != nullptr);
    write_result(access, mapping->get_access(user));
  });
}

}  // namespace gputlm::cuda
