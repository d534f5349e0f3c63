// libcuda: initialization and contexts.
#include "platforms/runtime/cuda/capture_tracker.h"
#include "platforms/runtime/cuda/peer_api.h"
#include "platforms/runtime/cuda/runtime.h"
#include "platforms/runtime/cuda/stream_table.h"

namespace gputlm::cuda {
namespace {

/// CUctxCreateParams.
struct ContextParameters {
  const void* affinities;
  int affinity_count;
  const void* graphics_sharing;
};

/// A null handle stands for the current context.
Context& find_or_get_current(Runtime& runtime, Context* handle) {
  Context& context =
      handle != nullptr ? runtime.contexts.find(handle) : runtime.contexts.get_current();
  require(context.is_active, Status::kContextDestroyed);
  return context;
}

/// For the two functions that gained a context parameter in CUDA 13. Older versions of Numba append
/// _v2 to every name and omit that argument, so a value that never was a context selects the
/// current one, with a warning.
Context& resolve_added_context_argument(Runtime& runtime, Context* handle, const char* call) {
  try {
    if (handle != nullptr) runtime.contexts.find(handle);
  } catch (const CudaApiError&) {
    static bool has_warned = false;
    if (!std::exchange(has_warned, true))
      warn(std::string(call) + ": the context argument is invalid; using the current context");
    handle = nullptr;
  }
  return find_or_get_current(runtime, handle);
}

Context& get_primary(Runtime& runtime, int device) {
  runtime.contexts.wait_for_destruction(runtime.get_devices().get_gpu(device));
  return runtime.contexts.get_primary(runtime.get_devices().get_gpu(device));
}

/// Runs `call` with the device ordinal of the context `handle`.
template <typename Call>
Status call_with_device(Context* handle, Call call) {
  int device = 0;
  const Status status = driver_host_call([&](Runtime& runtime) {
    device = runtime.get_devices().get_ordinal(runtime.contexts.find(handle).gpu);
  });
  return status == Status::kSuccess ? call_as_driver([&] { return call(device); }) : status;
}

void synchronize_context(Runtime& runtime, const Context& context) {
  runtime.get_captures().invalidate_captures(
      Status::kCaptureUnsupported,
      [&](const Stream& stream) { return stream.context == &context; });
  runtime.get_driver().streams.synchronize_gpu(context.gpu);
  runtime.get_allocations().pools.apply_release_thresholds();
}

}  // namespace

GPUTLM_CUDA_API Status cuInit(unsigned flags) {
  const LastStatusGuard guard;
  return host_call([&](Runtime& runtime) {
    require(flags == 0);
    require(!runtime.get_devices().is_empty(), Status::kNoDevice);
  });
}

GPUTLM_CUDA_API Status cuDevicePrimaryCtxRetain(Context** context, int device) {
  return driver_host_call([&](Runtime& runtime) {
    Context& primary = get_primary(runtime, device);
    write_result(context, &primary);
    primary.is_active = true;
    ++primary.retain_count;
  });
}

GPUTLM_CUDA_API Status cuDevicePrimaryCtxRelease_v2(int device) {
  return driver_host_call([&](Runtime& runtime) {
    Context& primary = get_primary(runtime, device);
    require(primary.retain_count != 0, Status::kInvalidContext);
    if (--primary.retain_count == 0 && !primary.is_used_by_runtime)
      runtime.destroy_context(primary);
  });
}

GPUTLM_CUDA_API Status cuDevicePrimaryCtxReset_v2(int device) {
  return driver_host_call(
      [&](Runtime& runtime) { runtime.destroy_context(get_primary(runtime, device)); });
}

GPUTLM_CUDA_API Status cuDevicePrimaryCtxSetFlags_v2(int device, unsigned flags) {
  return driver_host_call([&](Runtime& runtime) {
    Context& primary = get_primary(runtime, device);
    validate_context_flags(flags);
    primary.flags = flags;
  });
}

GPUTLM_CUDA_API Status cuDevicePrimaryCtxGetState(int device, unsigned* flags, int* is_active) {
  return driver_host_call([&](Runtime& runtime) {
    write_result(flags, get_primary(runtime, device).flags);
    write_result(is_active, get_primary(runtime, device).is_active);
  });
}

GPUTLM_CUDA_API Status cuCtxCreate_v4(Context** context, const ContextParameters* parameters,
                                      unsigned flags, int device) {
  return driver_host_call([&](Runtime& runtime) {
    const GpuIndex gpu = runtime.get_devices().get_gpu(device);
    require(context != nullptr);
    validate_context_flags(flags);
    require_supported(parameters == nullptr || (parameters->affinity_count == 0 &&
                                                parameters->graphics_sharing == nullptr),
                      "cuCtxCreate with execution affinity or graphics sharing");
    runtime.contexts.wait_for_destruction(gpu);
    ContextTable::get_stack().push_back(*context = &runtime.contexts.create(gpu, flags));
  });
}
GPUTLM_CUDA_API Status cuCtxCreate_v3(Context** context, const void* affinities, int affinity_count,
                                      unsigned flags, int device) {
  const ContextParameters parameters{affinities, affinity_count, nullptr};
  return cuCtxCreate_v4(context, &parameters, flags, device);
}
GPUTLM_CUDA_API Status cuCtxCreate_v2(Context** context, unsigned flags, int device) {
  return cuCtxCreate_v4(context, nullptr, flags, device);
}

GPUTLM_CUDA_API Status cuCtxDestroy_v2(Context* handle) {
  return driver_host_call([&](Runtime& runtime) {
    require(handle != nullptr);
    Context& context = runtime.contexts.find(handle);
    require(context.is_active && !context.is_primary, Status::kInvalidContext);
    runtime.destroy_context(context);
    std::vector<Context*>& stack = ContextTable::get_stack();
    if (!stack.empty() && stack.back() == handle) stack.pop_back();
  });
}

GPUTLM_CUDA_API Status cuCtxPushCurrent_v2(Context* context) {
  return driver_host_call([&](Runtime& runtime) {
    require(context != nullptr);
    ContextTable::get_stack().push_back(&runtime.contexts.find(context));
  });
}

GPUTLM_CUDA_API Status cuCtxPopCurrent_v2(Context** context) {
  return driver_host_call([&](Runtime& /*runtime*/) {
    require(!ContextTable::get_stack().empty(), Status::kInvalidContext);
    write_optional_result(context, ContextTable::get_stack().back());
    ContextTable::set_current(nullptr);
  });
}

GPUTLM_CUDA_API Status cuCtxSetCurrent(Context* context) {
  return driver_host_call([&](Runtime& runtime) {
    ContextTable::set_current(context != nullptr ? &runtime.contexts.find(context) : nullptr);
  });
}

GPUTLM_CUDA_API Status cuCtxGetCurrent(Context** context) {
  return driver_host_call([&](Runtime& /*runtime*/) {
    const std::vector<Context*>& stack = ContextTable::get_stack();
    write_result(context, stack.empty() ? nullptr : stack.back());
  });
}

GPUTLM_CUDA_API Status cuCtxGetDevice_v2(int* device, Context* context) {
  return driver_host_call([&](Runtime& runtime) {
    const GpuIndex gpu = resolve_added_context_argument(runtime, context, "cuCtxGetDevice_v2").gpu;
    write_result(device, runtime.get_devices().get_ordinal(gpu));
  });
}
GPUTLM_CUDA_API Status cuCtxGetDevice(int* device) { return cuCtxGetDevice_v2(device, nullptr); }

GPUTLM_CUDA_API Status cuCtxGetFlags(unsigned* flags) {
  return driver_host_call(
      [&](Runtime& runtime) { write_result(flags, runtime.contexts.get_current().flags); });
}

GPUTLM_CUDA_API Status cuCtxSetFlags(unsigned flags) {
  return driver_host_call([&](Runtime& runtime) {
    validate_context_flags(flags);
    runtime.contexts.get_current().flags = flags;
  });
}

/// A primary context has a new identifier after each reset.
GPUTLM_CUDA_API Status cuCtxGetId(Context* context, std::uint64_t* id) {
  return driver_host_call([&](Runtime& runtime) {
    static std::uint64_t last_id = 0;
    Context::Settings& settings = find_or_get_current(runtime, context).settings;
    if (settings.id == 0) settings.id = ++last_id;
    write_result(id, settings.id);
  });
}

GPUTLM_CUDA_API Status cuStreamGetCtx(Stream* handle, Context** context) {
  return driver_host_call([&](Runtime& runtime) {
    const Stream& stream = runtime.get_streams().find_stream(handle);
    write_result(context, stream.is_legacy() ? &runtime.contexts.get_current() : stream.context);
  });
}
/// No stream belongs to a green context.
GPUTLM_CUDA_API Status cuStreamGetCtx_v2(Stream* handle, Context** context, void** green_context) {
  write_optional_result(green_context, nullptr);
  return cuStreamGetCtx(handle, context);
}

GPUTLM_CUDA_API Status cuCtxGetApiVersion(Context* context, unsigned* version) {
  constexpr unsigned kContextApiVersion = 3020;
  return driver_host_call([&](Runtime& runtime) {
    find_or_get_current(runtime, context);
    write_result(version, kContextApiVersion);
  });
}

GPUTLM_CUDA_API Status cudaDeviceSynchronize() {
  return device_call(
      [](Runtime& runtime) { synchronize_context(runtime, runtime.contexts.get_current()); });
}
GPUTLM_CUDA_API Status cuCtxSynchronize_v2(Context* context) {
  return driver_device_call([&](Runtime& runtime) {
    synchronize_context(runtime,
                        resolve_added_context_argument(runtime, context, "cuCtxSynchronize_v2"));
  });
}

GPUTLM_CUDA_API Status cuCtxEnablePeerAccess(Context* peer, unsigned flags) {
  return call_with_device(
      peer, [flags](int device) { return cudaDeviceEnablePeerAccess(device, flags); });
}
GPUTLM_CUDA_API Status cuCtxDisablePeerAccess(Context* peer) {
  return call_with_device(peer, cudaDeviceDisablePeerAccess);
}

}  // namespace gputlm::cuda
