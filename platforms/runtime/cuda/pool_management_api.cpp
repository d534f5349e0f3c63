// Creating, selecting and configuring memory pools. pool_api.cpp allocates from them.
#include "platforms/runtime/cuda/memory_properties.h"
#include "platforms/runtime/cuda/runtime.h"
#include "platforms/runtime/driver/device_pools.h"

namespace gputlm::cuda {
namespace {

/// cudaMemPoolAttr.
enum class PoolAttribute : int {
  kFollowsEventDependencies = 1,
  kAllowsOpportunisticReuse,
  kAllowsInternalDependencies,
  kReleaseThreshold,
  kReservedBytes,
  kPeakReservedBytes,
  kUsedBytes,
  kPeakUsedBytes
};

/// cudaMemPoolProps.
struct PoolCreationProperties {
  MemoryProperties memory;
  std::size_t max_size;
  std::uint16_t usage;
};

PoolTable& get_pool_table(Runtime& runtime) { return runtime.get_allocations().pools; }

/// Null unless `attribute` is a reuse policy.
int* find_reuse_policy(MemoryPool& pool, PoolAttribute attribute) {
  switch (attribute) {
    case PoolAttribute::kFollowsEventDependencies: return &pool.follows_event_dependencies;
    case PoolAttribute::kAllowsOpportunisticReuse: return &pool.allows_opportunistic_reuse;
    case PoolAttribute::kAllowsInternalDependencies: return &pool.allows_internal_dependencies;
    default: return nullptr;
  }
}

Bytes get_size_attribute(const MemoryPool& pool, PoolAttribute attribute) {
  switch (attribute) {
    case PoolAttribute::kReleaseThreshold: return pool.release_threshold;
    case PoolAttribute::kReservedBytes: return pool.get_reserved_bytes();
    case PoolAttribute::kPeakReservedBytes: return pool.peak_reserved_bytes;
    case PoolAttribute::kUsedBytes: return pool.used_bytes;
    case PoolAttribute::kPeakUsedBytes: return pool.peak_used_bytes;
    default: throw CudaApiError{Status::kInvalidValue};
  }
}

/// Writing zero to a peak resets it to the current value.
void set_size_attribute(MemoryPool& pool, PoolAttribute attribute, Bytes size) {
  if (attribute == PoolAttribute::kReleaseThreshold) {
    pool.release_threshold = size;
  } else if (attribute == PoolAttribute::kPeakReservedBytes && size == 0) {
    pool.peak_reserved_bytes = pool.get_reserved_bytes();
  } else {
    require(attribute == PoolAttribute::kPeakUsedBytes && size == 0);
    pool.peak_used_bytes = pool.used_bytes;
  }
}

GpuIndex get_pool_gpu(Runtime& runtime, const MemoryLocation* location,
                      MemoryProperties::AllocationType type) {
  require(location != nullptr);
  return validate_memory_properties(runtime.get_devices(), {type, 0, *location, nullptr});
}

}  // namespace

GPUTLM_CUDA_API Status cudaMemPoolCreate(MemoryPool** pool,
                                         const PoolCreationProperties* properties) {
  return host_call([&](Runtime& runtime) {
    require(pool != nullptr && properties != nullptr);
    const GpuIndex gpu = validate_memory_properties(runtime.get_devices(), properties->memory);
    require_supported(properties->usage == 0, "a nonzero usage in cudaMemPoolCreate");
    *pool = &get_pool_table(runtime).create_pool(gpu, properties->max_size,
                                                 properties->memory.shareable_handle_types);
  });
}

GPUTLM_CUDA_API Status cudaMemPoolDestroy(MemoryPool* pool) {
  return host_call([&](Runtime& runtime) {
    PoolTable& pools = get_pool_table(runtime);
    pools.destroy_pool(pools.find_pool(pool));
  });
}

GPUTLM_CUDA_API Status cudaMemGetDefaultMemPool(MemoryPool** pool, const MemoryLocation* location,
                                                MemoryProperties::AllocationType type) {
  return host_call([&](Runtime& runtime) {
    write_result(pool,
                 &get_pool_table(runtime).get_default_pool(get_pool_gpu(runtime, location, type)));
  });
}
GPUTLM_CUDA_API Status cudaDeviceGetDefaultMemPool(MemoryPool** pool, int device) {
  const MemoryLocation location{MemoryLocation::kDevice, device};
  return cudaMemGetDefaultMemPool(pool, &location, MemoryProperties::kPinned);
}

GPUTLM_CUDA_API Status cudaMemGetMemPool(MemoryPool** pool, const MemoryLocation* location,
                                         MemoryProperties::AllocationType type) {
  return host_call([&](Runtime& runtime) {
    write_result(pool,
                 &get_pool_table(runtime).get_current_pool(get_pool_gpu(runtime, location, type)));
  });
}
GPUTLM_CUDA_API Status cudaDeviceGetMemPool(MemoryPool** pool, int device) {
  const MemoryLocation location{MemoryLocation::kDevice, device};
  return cudaMemGetMemPool(pool, &location, MemoryProperties::kPinned);
}

GPUTLM_CUDA_API Status cudaMemSetMemPool(const MemoryLocation* location,
                                         MemoryProperties::AllocationType type, MemoryPool* pool) {
  return host_call([&](Runtime& runtime) {
    const GpuIndex gpu = get_pool_gpu(runtime, location, type);
    PoolTable& pools = get_pool_table(runtime);
    pools.set_current_pool(gpu, pools.find_pool(pool));
  });
}
GPUTLM_CUDA_API Status cudaDeviceSetMemPool(int device, MemoryPool* pool) {
  const MemoryLocation location{MemoryLocation::kDevice, device};
  return cudaMemSetMemPool(&location, MemoryProperties::kPinned, pool);
}

GPUTLM_CUDA_API Status cudaMemPoolSetAccess(MemoryPool* handle,
                                            const MemoryAccessDescriptor* descriptors,
                                            std::size_t count) {
  return device_call([&](Runtime& runtime) {
    MemoryPool& pool = get_pool_table(runtime).find_pool(handle);
    const auto entries = parse_access_descriptors(runtime.get_devices(), descriptors, count);
    for (const auto& [user, access] : entries) {
      require_supported(access != MemoryAccess::kRead, "read-only access in cudaMemPoolSetAccess");
      require(user != pool.gpu || access == MemoryAccess::kReadWrite, Status::kInvalidDevice);
    }
    for (const auto& [user, access] : entries)
      get_pool_table(runtime).set_access(pool, user, access == MemoryAccess::kReadWrite);
  });
}

GPUTLM_CUDA_API Status cudaMemPoolGetAccess(MemoryAccess* access, MemoryPool* handle,
                                            const MemoryLocation* location) {
  return host_call([&](Runtime& runtime) {
    const DevicePool& memory = *get_pool_table(runtime).find_pool(handle).memory;
    const bool has_access =
        memory.users.count(get_location_gpu(runtime.get_devices(), location)) != 0;
    write_result(access, has_access ? MemoryAccess::kReadWrite : MemoryAccess::kNone);
  });
}

GPUTLM_CUDA_API Status cudaMemPoolSetAttribute(MemoryPool* handle, PoolAttribute attribute,
                                               const void* value) {
  return host_call([&](Runtime& runtime) {
    MemoryPool& pool = get_pool_table(runtime).find_pool(handle);
    require(value != nullptr);
    if (int* policy = find_reuse_policy(pool, attribute)) {
      *policy = *static_cast<const int*>(value);
    } else {
      set_size_attribute(pool, attribute, *static_cast<const Bytes*>(value));
    }
  });
}

GPUTLM_CUDA_API Status cudaMemPoolGetAttribute(MemoryPool* handle, PoolAttribute attribute,
                                               void* value) {
  return host_call([&](Runtime& runtime) {
    MemoryPool& pool = get_pool_table(runtime).find_pool(handle);
    if (const int* policy = find_reuse_policy(pool, attribute))
      return write_result(static_cast<int*>(value), *policy);
    write_result(static_cast<Bytes*>(value), get_size_attribute(pool, attribute));
  });
}

GPUTLM_CUDA_API Status cudaMemPoolTrimTo(MemoryPool* pool, std::size_t min_size) {
  return host_call([&](Runtime& runtime) {
    PoolTable& pools = get_pool_table(runtime);
    pools.trim_pool(pools.find_pool(pool), min_size);
  });
}

}  // namespace gputlm::cuda
