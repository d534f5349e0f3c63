// A kernel's attributes and occupancy.
#include <algorithm>

#include "platforms/config/config.h"
#include "platforms/runtime/cuda/kernel_limits.h"
#include "platforms/runtime/cuda/module_registry.h"
#include "platforms/runtime/cuda/runtime.h"

namespace gputlm::cuda {
namespace {

using Size = std::size_t;

/// CUfunction_attribute. cudaFuncAttribute has the same numbers.
enum class Attribute : int {
  kMaxBlockThreads,
  kSharedBytes,
  kConstantBytes,
  kLocalBytes,
  kRegisters,
  kPtxVersion,
  kBinaryVersion,
  kCachesGlobalLoads,
  kMaxDynamicShared,
  kPreferredCarveOut,
  kRequiresClusters,
  kClusterWidth,
  kClusterHeight,
  kClusterDepth,
  kAllowsLargeClusters,
  kClusterSchedulingPolicy,
  kCachePreference = 63,  // Not in CUDA: the bit of the cache preference in overridden_attributes.
};

/// cudaFuncAttributes, as far as CUDA 12 and 13 agree.
struct FunctionAttributes {
  Size shared_bytes;
  Size constant_bytes;
  Size local_bytes;
  int max_block_threads;
  int registers;
  int ptx_version;
  int binary_version;
  int caches_global_loads;
  int max_dynamic_shared;
  int preferred_carve_out;
  int requires_clusters;
  int cluster[3];
  int cluster_scheduling_policy;
  int allows_large_clusters;
};

FunctionAttributes get_attributes(Runtime& runtime, const KernelLimits& limits) {
  const isa::Kernel& kernel = limits.kernel;
  const isa::DeviceCode& code =
      *runtime.get_modules().get_module(limits.image, limits.context).code.program;
  const Dim3 cluster = limits.get_cluster();
  return {kernel.static_shared_bytes,
          code.constant_bytes,
          kernel.local_bytes,
          limits.get_max_block_threads(),
          static_cast<int>(limits.get_registers_per_thread()),
          static_cast<int>(code.ptx_architecture),
          static_cast<int>(kernel.isa == "sass" ? code.architecture : runtime.get_config().gpu.isa),
          0,
          static_cast<int>(limits.get_max_dynamic_shared()),
          limits.settings.preferred_carve_out,
          kernel.cluster.is_required ? 1 : 0,
          {static_cast<int>(cluster.x), static_cast<int>(cluster.y), static_cast<int>(cluster.z)},
          limits.settings.cluster_scheduling_policy,
          limits.settings.allows_large_clusters ? 1 : 0};
}

CachePreference validate_preference(CachePreference preference) {
  require(preference >= CachePreference::kNone && preference <= CachePreference::kEqual);
  return preference;
}

/// cudaOccupancyDisableCachingOverride concerns only chips before Volta.
void validate_occupancy_flags(unsigned flags) { require_flags(flags, 1); }

int select_attribute(const FunctionAttributes& all, unsigned attribute) {
  const int by_attribute[] = {all.max_block_threads,
                              static_cast<int>(all.shared_bytes),
                              static_cast<int>(all.constant_bytes),
                              static_cast<int>(all.local_bytes),
                              all.registers,
                              all.ptx_version,
                              all.binary_version,
                              all.caches_global_loads,
                              all.max_dynamic_shared,
                              all.preferred_carve_out,
                              all.requires_clusters,
                              all.cluster[0],
                              all.cluster[1],
                              all.cluster[2],
                              all.allows_large_clusters,
                              all.cluster_scheduling_policy};
  require(attribute < std::size(by_attribute));
  return by_attribute[attribute];
}

void set_attribute(const KernelLimits& limits, FunctionSettings& settings, Attribute attribute,
                   int value) {
  require(value >= (attribute == Attribute::kPreferredCarveOut ? -1 : 0));
  switch (attribute) {
    case Attribute::kMaxDynamicShared:
      require(static_cast<Bytes>(value) <= limits.get_optin_dynamic_shared());
      settings.max_dynamic_shared = value;
      return;
    case Attribute::kPreferredCarveOut:
      require(value <= 100);
      settings.preferred_carve_out = value;
      return;
    case Attribute::kClusterWidth:
    case Attribute::kClusterHeight:
    case Attribute::kClusterDepth:
      require(limits.kernel.cluster.shape.volume() == 0, Status::kNotPermitted);
      settings.cluster.at(static_cast<int>(attribute) -
                          static_cast<int>(Attribute::kClusterWidth)) = value;
      return;
    case Attribute::kAllowsLargeClusters: settings.allows_large_clusters = value != 0; return;
    case Attribute::kClusterSchedulingPolicy:
      require(value <= 2);
      settings.cluster_scheduling_policy = value;
      return;
    default: throw CudaApiError{Status::kInvalidValue};
  }
}

/// Applies `update` to the settings of a CUkernel on `gpu`, and to those of each context of that
/// GPU in which the function does not override `attribute`.
void update_device_settings(Runtime& runtime, const void* handle, GpuIndex gpu, Attribute attribute,
                            FunctionRef<void(FunctionSettings&)> update) {
  DeviceSymbol& kernel = runtime.get_modules().find_kernel(handle);
  runtime.get_modules().find_library(kernel.image);
  update(kernel.device_settings[gpu]);
  const std::uint64_t mask = bit(static_cast<unsigned>(attribute));
  for (auto& [context, settings] : kernel.settings) {
    if (context->gpu == gpu && (settings.overridden_attributes & mask) == 0) update(settings);
  }
}

}  // namespace

GPUTLM_CUDA_API Status cudaFuncSetAttribute(const void* handle, Attribute attribute, int value) {
  return device_call([&](Runtime& runtime) {
    const KernelLimits limits(runtime, handle);
    set_attribute(limits, limits.settings, attribute, value);
    limits.settings.overridden_attributes |= bit(static_cast<unsigned>(attribute));
  });
}

GPUTLM_CUDA_API Status cudaKernelSetAttributeForDevice(const void* handle, Attribute attribute,
                                                       int value, int device) {
  return device_call([&](Runtime& runtime) {
    const GpuIndex gpu = runtime.get_devices().get_gpu(device);
    const KernelLimits limits(runtime, handle, gpu);
    update_device_settings(runtime, handle, gpu, attribute, [&](FunctionSettings& settings) {
      set_attribute(limits, settings, attribute, value);
    });
  });
}
GPUTLM_CUDA_API Status cuKernelSetAttribute(Attribute attribute, int value, const void* handle,
                                            int device) {
  return call_as_driver(
      [&] { return cudaKernelSetAttributeForDevice(handle, attribute, value, device); });
}

GPUTLM_CUDA_API Status cudaFuncGetAttributes(FunctionAttributes* attributes, const void* handle) {
  return device_call([&](Runtime& runtime) {
    write_result(attributes, get_attributes(runtime, KernelLimits(runtime, handle)));
  });
}

GPUTLM_CUDA_API Status cuFuncGetAttribute(int* value, unsigned attribute, const void* handle) {
  return driver_device_call([&](Runtime& runtime) {
    const KernelLimits limits(runtime, handle);
    write_result(value, select_attribute(get_attributes(runtime, limits), attribute));
  });
}

GPUTLM_CUDA_API Status cuKernelGetAttribute(int* value, unsigned attribute, const void* handle,
                                            int device) {
  return driver_device_call([&](Runtime& runtime) {
    const KernelLimits limits(runtime, handle, runtime.get_devices().get_gpu(device));
    write_result(value, select_attribute(get_attributes(runtime, limits), attribute));
  });
}

GPUTLM_CUDA_API Status cudaFuncSetCacheConfig(const void* handle, CachePreference preference) {
  return device_call([&](Runtime& runtime) {
    FunctionSettings& settings = runtime.get_modules().get_function_settings(handle);
    settings.cache_preference = validate_preference(preference);
    settings.overridden_attributes |= bit(static_cast<unsigned>(Attribute::kCachePreference));
  });
}
GPUTLM_CUDA_API Status cuKernelSetCacheConfig(const void* handle, CachePreference preference,
                                              int device) {
  return driver_device_call([&](Runtime& runtime) {
    update_device_settings(runtime, handle, runtime.get_devices().get_gpu(device),
                           Attribute::kCachePreference, [&](FunctionSettings& settings) {
                             settings.cache_preference = validate_preference(preference);
                           });
  });
}
GPUTLM_CUDA_API Status cudaDeviceSetCacheConfig(CachePreference preference) {
  return device_call([&](Runtime& runtime) {
    runtime.contexts.get_current().settings.cache_preference = validate_preference(preference);
  });
}
GPUTLM_CUDA_API Status cudaDeviceGetCacheConfig(CachePreference* preference) {
  return device_call([&](Runtime& runtime) {
    write_result(preference, runtime.contexts.get_current().settings.cache_preference);
  });
}

/// The bank size is fixed on every chip since Maxwell, so CUDA too only validates these.
GPUTLM_CUDA_API Status cudaDeviceSetSharedMemConfig(unsigned bank_size) {
  return device_call([&](Runtime& /*runtime*/) { require(bank_size <= 2); });
}
GPUTLM_CUDA_API Status cudaDeviceGetSharedMemConfig(unsigned* bank_size) {
  constexpr unsigned kFourByteBanks = 1;
  return device_call([&](Runtime& /*runtime*/) { write_result(bank_size, kFourByteBanks); });
}
GPUTLM_CUDA_API Status cudaFuncSetSharedMemConfig(const void* handle, unsigned bank_size) {
  return device_call([&](Runtime& runtime) {
    runtime.get_modules().find_kernel(handle);
    require(bank_size <= 2);
  });
}

GPUTLM_CUDA_API Status cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(
    int* block_count, const void* handle, int thread_count, Size shared, unsigned flags) {
  return device_call([&](Runtime& runtime) {
    validate_occupancy_flags(flags);
    write_result(block_count,
                 KernelLimits(runtime, handle).count_resident_blocks(thread_count, shared));
  });
}
GPUTLM_CUDA_API Status cudaOccupancyMaxActiveBlocksPerMultiprocessor(int* block_count,
                                                                     const void* handle,
                                                                     int thread_count,
                                                                     Size shared) {
  return cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(block_count, handle, thread_count,
                                                                shared, 0);
}

/// The largest block that gives the most resident threads. `get_shared` is the program's code, so
/// it runs without the lock.
GPUTLM_CUDA_API Status cuOccupancyMaxPotentialBlockSizeWithFlags(int* grid, int* block,
                                                                 const void* handle,
                                                                 Size (*get_shared)(int),
                                                                 Size shared, int limit,
                                                                 unsigned flags) {
  int thread_count = 0;
  int sm_count = 0;
  int warp_size = 0;
  Status status = driver_device_call([&](Runtime& runtime) {
    validate_occupancy_flags(flags);
    require(grid != nullptr && block != nullptr && limit >= 0);
    thread_count = KernelLimits(runtime, handle).get_max_block_threads();
    if (limit != 0) thread_count = std::min(thread_count, limit);
    sm_count = static_cast<int>(runtime.get_config().sm.count);
    warp_size = static_cast<int>(runtime.get_config().sm.warp_size);
    *grid = *block = 0;
  });
  while (thread_count > 0 && status == Status::kSuccess) {
    const Size shared_bytes = get_shared != nullptr ? get_shared(thread_count) : shared;
    status = driver_device_call([&](Runtime& runtime) {
      const int block_count =
          sm_count *
          static_cast<int>(
              KernelLimits(runtime, handle).count_resident_blocks(thread_count, shared_bytes));
      if (block_count * thread_count <= *grid * *block) return;
      *grid = block_count;
      *block = thread_count;
    });
    thread_count = (thread_count - 1) / warp_size * warp_size;
  }
  return status;
}
GPUTLM_CUDA_API Status cuOccupancyMaxPotentialBlockSize(int* grid, int* block, const void* handle,
                                                        Size (*get_shared)(int), Size shared,
                                                        int limit) {
  return cuOccupancyMaxPotentialBlockSizeWithFlags(grid, block, handle, get_shared, shared, limit,
                                                   0);
}

GPUTLM_CUDA_API Status cudaOccupancyMaxActiveClusters(int* cluster_count, const void* handle,
                                                      const LaunchConfiguration* call) {
  return device_call([&](Runtime& runtime) {
    require(call != nullptr);
    const KernelLimits limits(runtime, handle, call->parse_options());
    const std::uint64_t size = limits.get_cluster().volume();
    require(size != 0 && size <= limits.get_max_cluster_blocks(), Status::kInvalidClusterSize);
    write_result(cluster_count, limits.count_resident_clusters(*call, size));
  });
}

GPUTLM_CUDA_API Status cudaOccupancyMaxPotentialClusterSize(int* size, const void* handle,
                                                            const LaunchConfiguration* call) {
  return device_call([&](Runtime& runtime) {
    require(call != nullptr);
    LaunchOptions options = call->parse_options();
    options.cluster = {0, 0, 0};
    const KernelLimits limits(runtime, handle, options);
    const unsigned required_size = limits.get_cluster().volume();
    unsigned max_size = required_size != 0 ? required_size : limits.get_max_cluster_blocks();
    while (max_size != 0 && limits.count_resident_clusters(*call, max_size) == 0)
      max_size = required_size != 0 ? 0 : max_size - 1;
    write_result(size, max_size);
  });
}

GPUTLM_CUDA_API Status cudaOccupancyAvailableDynamicSMemPerBlock(Size* shared, const void* handle,
                                                                 int block_count,
                                                                 int thread_count) {
  return device_call([&](Runtime& runtime) {
    const KernelLimits limits(runtime, handle);
    const auto fits = [&](Bytes size) {
      return limits.count_resident_blocks(thread_count, size) >= static_cast<unsigned>(block_count);
    };
    require(block_count > 0 && fits(0));
    Bytes size = 0;
    for (Bytes step = bit(30); step != 0; step /= 2) size += fits(size + step) ? step : 0;
    write_result(shared, size);
  });
}

}  // namespace gputlm::cuda
