// Kernel launches, through both APIs.
#include "platforms/runtime/cuda/launch_api.h"

#include <fmt/core.h>

#include <cstring>
#include <limits>

#include "modules/common/text.h"
#include "modules/isa/ir/address_space.h"
#include "platforms/runtime/cuda/kernel_limits.h"
#include "platforms/runtime/cuda/runtime.h"
#include "platforms/runtime/cuda/stream_api.h"
#include "platforms/runtime/cuda/stream_table.h"

namespace gputlm::cuda {
namespace {

/// The driver API can give the parameters already laid out, in a list of keys and values.
void copy_from_extra(void** extra, std::vector<Byte>& parameters) {
  const void* buffer = nullptr;
  std::size_t size = 0;
  for (; *extra != nullptr; extra += 2) {
    const Address key = address_of(*extra);
    require((key == kExtraBufferPointer || key == kExtraBufferSize) && extra[1] != nullptr);
    if (key == kExtraBufferPointer) buffer = extra[1];
    if (key == kExtraBufferSize) size = *static_cast<std::size_t*>(extra[1]);
  }
  require(buffer != nullptr && size >= parameters.size());
  std::memcpy(parameters.data(), buffer, parameters.size());
}

std::vector<Byte> pack_parameters(const isa::Kernel& kernel, const KernelParameters& given) {
  std::vector<Byte> bytes(kernel.parameter_bytes);
  if (kernel.parameters.empty()) return bytes;
  require((given.arguments != nullptr) != (given.extra != nullptr));
  if (given.extra != nullptr) copy_from_extra(given.extra, bytes);
  for (std::size_t i = 0; given.arguments != nullptr && i < kernel.parameters.size(); ++i) {
    require(given.arguments[i] != nullptr);
    std::memcpy(bytes.data() + kernel.parameters[i].offset, given.arguments[i],
                kernel.parameters[i].size);
  }
  return bytes;
}

/// Few programs check a launch, and one that fails unnoticed looks like a kernel that did nothing.
[[noreturn]] void refuse_launch(Runtime& runtime, const isa::Kernel& kernel, Status status,
                                const std::string& reason) {
  runtime.get_driver().count_refused_launch();
  warn(fmt::format("cannot launch {}: {}", demangle(kernel.name), reason));
  throw CudaApiError{status};
}

void enqueue_launch(Runtime& runtime, const KernelParameters& parameters, Stream* handle,
                    const LaunchOptions& options) {
  const GpuIndex stream_gpu = runtime.get_streams().find_stream(handle).gpu;
  // In the driver API, a CUkernel runs in the context of its stream.
  std::optional<ContextStackGuard> guard;
  if (Context* context = runtime.get_streams().find_stream(handle).context;
      is_driver_call && context != nullptr) {
    guard.emplace();
    ContextTable::set_current(context);
  }
  const auto events = {options.launch_completion_event, options.programmatic_event};
  for (const auto& [event, flags] : events)
    require(event == nullptr || (flags == 0 && !runtime.get_streams().find_event(event).timed));
  KernelLaunch kernel = make_launch(runtime, parameters, options);
  if (const Driver::Function& function = kernel.launch.function; function.gpu != stream_gpu) {
    refuse_launch(runtime, *function.kernel, Status::kInvalidResourceHandle,
                  fmt::format("it is for device {}, and the stream belongs to device {}",
                              runtime.get_devices().get_ordinal(function.gpu),
                              runtime.get_devices().get_ordinal(stream_gpu)));
  }
  runtime.enqueue(handle, std::move(kernel));
  for (const auto& [event, flags] : events) {
    if (event != nullptr) record_event(runtime, event, handle, flags);
  }
}

Status launch_kernel(const KernelParameters& parameters, Stream* stream, bool is_cooperative) {
  return device_call(
      [&](Runtime& runtime) { enqueue_launch(runtime, parameters, stream, {is_cooperative}); });
}

unsigned clamp_shared_bytes(std::size_t size) {
  return std::min<std::size_t>(size, std::numeric_limits<unsigned>::max());
}

Status launch_configured(const LaunchConfiguration* call, const void* kernel, void** arguments,
                         void** extra) {
  return device_call([&](Runtime& runtime) {
    require(call != nullptr);
    const unsigned shared = clamp_shared_bytes(call->get_shared_bytes());
    enqueue_launch(runtime, {kernel, call->grid, call->block, shared, arguments, extra},
                   call->stream, call->parse_options());
  });
}

}  // namespace

KernelLaunch make_launch(Runtime& runtime, const KernelParameters& given,
                         const LaunchOptions& options) {
  const Driver::Function function = runtime.get_modules().get_function(given.function);
  const KernelLimits limits(runtime, given.function, options);
  Driver::Launch launch{
      function, limits.make_shape(given.grid, given.block, given.shared), {}, options.cooperative};
  if (const Bytes limit = limits.get_max_dynamic_shared(); given.shared > limit) {
    refuse_launch(
        runtime, limits.kernel, Status::kInvalidValue,
        fmt::format(
            "it asks for {} bytes of dynamic shared memory; more than {} need cudaFuncSetAttribute",
            given.shared, limit));
  }
  if (const unsigned limit = limits.get_allowed_cluster_blocks();
      launch.shape.cluster.volume() > limit && limit < isa::kMaxClusterBlocks) {
    refuse_launch(runtime, limits.kernel, Status::kInvalidClusterSize,
                  fmt::format("its clusters have {} blocks; more than {} need cudaFuncSetAttribute",
                              launch.shape.cluster.volume(), limit));
  }
  try {
    runtime.get_driver().check_launch(launch);
  } catch (const LaunchError& error) {
    constexpr Status kByCause[] = {Status::kInvalidConfiguration, Status::kLaunchOutOfResources,
                                   Status::kMemoryAllocation, Status::kCooperativeLaunchTooLarge,
                                   Status::kInvalidClusterSize};
    warn(error.what());
    throw CudaApiError{kByCause[static_cast<int>(error.cause)]};
  }
  if (limits.kernel.uses_heap) limits.context.settings.has_used_heap = true;
  launch.parameters = pack_parameters(limits.kernel, given);
  return {std::move(launch), options, given.function, &limits.context, given.extra != nullptr};
}

GPUTLM_CUDA_API Status cudaLaunchKernel(const void* kernel, Dim3 grid, Dim3 block, void** arguments,
                                        std::size_t shared, Stream* stream) {
  return launch_kernel({kernel, grid, block, clamp_shared_bytes(shared), arguments, nullptr},
                       stream, false);
}

GPUTLM_CUDA_API Status cudaLaunchCooperativeKernel(const void* kernel, Dim3 grid, Dim3 block,
                                                   void** arguments, std::size_t shared,
                                                   Stream* stream) {
  return launch_kernel({kernel, grid, block, clamp_shared_bytes(shared), arguments, nullptr},
                       stream, true);
}

GPUTLM_CUDA_API Status cudaLaunchKernelExC(const LaunchConfiguration* call, const void* kernel,
                                           void** arguments) {
  return launch_configured(call, kernel, arguments, nullptr);
}

GPUTLM_CUDA_API Status cuLaunchKernel(const void* function, unsigned grid_x, unsigned grid_y,
                                      unsigned grid_z, unsigned block_x, unsigned block_y,
                                      unsigned block_z, unsigned shared, Stream* stream,
                                      void** arguments, void** extra) {
  const KernelParameters parameters{
      function, {grid_x, grid_y, grid_z}, {block_x, block_y, block_z}, shared, arguments, extra};
  return call_as_driver([&] { return launch_kernel(parameters, stream, false); });
}

GPUTLM_CUDA_API Status cuLaunchCooperativeKernel(const void* function, unsigned grid_x,
                                                 unsigned grid_y, unsigned grid_z, unsigned block_x,
                                                 unsigned block_y, unsigned block_z,
                                                 unsigned shared, Stream* stream,
                                                 void** arguments) {
  const KernelParameters parameters{
      function, {grid_x, grid_y, grid_z}, {block_x, block_y, block_z}, shared, arguments, nullptr};
  return call_as_driver([&] { return launch_kernel(parameters, stream, true); });
}

GPUTLM_CUDA_API Status cuLaunchKernelEx(const LaunchConfiguration* call, const void* function,
                                        void** arguments, void** extra) {
  return call_as_driver([&] { return launch_configured(call, function, arguments, extra); });
}

}  // namespace gputlm::cuda
