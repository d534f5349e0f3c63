// Choosing, limiting and resetting the device.
#include <fmt/core.h>

#include "platforms/config/config.h"
#include "platforms/runtime/cuda/runtime.h"

namespace gputlm::cuda {
namespace {

constexpr unsigned kMapHost = 8;

/// cudaLimit.
enum class Limit : int {
  kStackSize,
  kPrintfBufferSize,
  kHeapSize,
  kSyncDepth,
  kPendingLaunchCount,
  kL2FetchSize,
  kPersistingL2Size
};

/// The calling thread's context, without activating it.
Context& peek_context(Runtime& runtime) {
  const std::vector<Context*>& stack = ContextTable::get_stack();
  return stack.empty() ? runtime.contexts.get_primary(runtime.get_devices().get_gpu(0))
                       : *stack.back();
}

void set_flags(Runtime& runtime, GpuIndex gpu, unsigned flags) {
  validate_context_flags(flags);
  runtime.contexts.get_primary(gpu).flags = flags;
}

Bytes get_limit(Runtime& runtime, Limit limit) {
  const Context& context = runtime.contexts.get_current();
  const auto get_stored = [&](Bytes default_value) {
    const auto found = context.settings.limits.find(static_cast<int>(limit));
    return found != context.settings.limits.end() ? found->second : default_value;
  };
  switch (limit) {
    case Limit::kStackSize: return runtime.get_driver().limits(context.gpu).stack;
    case Limit::kHeapSize: return runtime.get_driver().limits(context.gpu).heap;
    case Limit::kL2FetchSize: return runtime.get_config().l2.fetch_size;
    case Limit::kPersistingL2Size: return 0;
    // These have no effect: the printf buffer never overflows, and kernels cannot launch kernels.
    case Limit::kPrintfBufferSize: return get_stored(kMiB);
    case Limit::kSyncDepth: return get_stored(2);
    case Limit::kPendingLaunchCount: return get_stored(2048);
  }
  throw CudaApiError{Status::kInvalidValue};
}

}  // namespace

GPUTLM_CUDA_API Status cudaDriverGetVersion(int* version) {
  if (version == nullptr) return report_status(Status::kInvalidValue);
  *version = kDriverVersion;
  return Status::kSuccess;
}

GPUTLM_CUDA_API Status cudaGetDeviceCount(int* count) {
  write_optional_result(count, 0);
  return host_call(
      [&](Runtime& runtime) { write_result(count, runtime.get_devices().get_count()); });
}

GPUTLM_CUDA_API Status cudaGetDevice(int* device) {
  return host_call([&](Runtime& runtime) {
    write_result(device, runtime.get_devices().get_ordinal(peek_context(runtime).gpu));
  });
}

/// All devices have the same properties.
GPUTLM_CUDA_API Status cudaChooseDevice(int* device, const void* properties) {
  return host_call([&](Runtime& runtime) {
    require(properties != nullptr);
    runtime.get_devices().get_gpu(0);
    write_result(device, 0);
  });
}

GPUTLM_CUDA_API Status cudaSetDevice(int device) {
  return host_call([&](Runtime& runtime) {
    runtime.contexts.select_gpu(runtime.get_devices().get_gpu(device));
  });
}

GPUTLM_CUDA_API Status cudaInitDevice(int device, unsigned device_flags, unsigned flags) {
  constexpr unsigned kFlagsAreValid = 1;
  return host_call([&](Runtime& runtime) {
    const GpuIndex gpu = runtime.get_devices().get_gpu(device);
    require_flags(flags, kFlagsAreValid);
    if (flags == kFlagsAreValid) set_flags(runtime, gpu, device_flags);
    const ContextStackGuard guard;
    runtime.contexts.select_gpu(gpu);
  });
}

GPUTLM_CUDA_API Status cudaSetDeviceFlags(unsigned flags) {
  return host_call([&](Runtime& runtime) { set_flags(runtime, peek_context(runtime).gpu, flags); });
}

GPUTLM_CUDA_API Status cudaGetDeviceFlags(unsigned* flags) {
  return host_call(
      [&](Runtime& runtime) { write_result(flags, peek_context(runtime).flags | kMapHost); });
}

GPUTLM_CUDA_API Status cudaDeviceSetLimit(Limit limit, std::size_t value) {
  constexpr Bytes kMaxStackBytes = 512 * kKiB;
  return device_call([&](Runtime& runtime) {
    const Bytes old_value = get_limit(runtime, limit);
    Context& context = runtime.contexts.get_current();
    Driver::Limits& limits = runtime.get_driver().limits(context.gpu);
    require(value <= (limit == Limit::kStackSize     ? kMaxStackBytes
                      : limit == Limit::kL2FetchSize ? kLineBytes
                                                     : runtime.get_config().dram.size.value()));
    if (value == old_value || (limit == Limit::kL2FetchSize && value == 0)) return;
    require_supported(
        limit != Limit::kL2FetchSize,
        fmt::format("a cudaLimitMaxL2FetchGranularity other than l2.fetch_size ({})", old_value),
        Status::kUnsupportedLimit);
    require_supported(limit != Limit::kPersistingL2Size, "cudaLimitPersistingL2CacheSize",
                      Status::kUnsupportedLimit);
    require(limit != Limit::kHeapSize || !context.settings.has_used_heap);
    (limit == Limit::kStackSize  ? limits.stack
     : limit == Limit::kHeapSize ? limits.heap
                                 : context.settings.limits[static_cast<int>(limit)]) = value;
  });
}

GPUTLM_CUDA_API Status cudaDeviceGetLimit(std::size_t* value, Limit limit) {
  return device_call([&](Runtime& runtime) { write_result(value, get_limit(runtime, limit)); });
}

GPUTLM_CUDA_API Status cudaDeviceReset() {
  last_status() = Status::kSuccess;
  return host_call([](Runtime& runtime) {
    require(!CallbackRunner::is_in_callback(), Status::kNotPermitted);
    Context& context = peek_context(runtime);
    if (!context.is_primary) return;  // As in CUDA, it stays until cuCtxDestroy.
    runtime.destroy_context(context);
    context.flags = 0;
  });
}

/// These two have an effect only with --profiler-api.
GPUTLM_CUDA_API Status cudaProfilerStart() {
  return device_call([](Runtime& runtime) { runtime.set_profiler_started(true); });
}

GPUTLM_CUDA_API Status cudaProfilerStop() {
  return device_call([](Runtime& runtime) { runtime.set_profiler_started(false); });
}

/// No line of the L2 is ever persisting.
GPUTLM_CUDA_API Status cudaCtxResetPersistingL2Cache() {
  return device_call([](Runtime& runtime) { runtime.contexts.get_current(); });
}

}  // namespace gputlm::cuda
