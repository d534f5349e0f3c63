// libcuda: the copies and fills whose arguments differ from the runtime API's.
#include "platforms/runtime/cuda/copy_api.h"
#include "platforms/runtime/cuda/runtime.h"

namespace gputlm::cuda {
namespace {

using Size = std::size_t;

Status copy_linear(void* to, const void* from, Size size, CopyKind kind, Stream* stream,
                   bool blocks) {
  return call_as_driver([&] {
    return copy_all(stream, blocks, [&](Runtime& runtime) {
      return std::vector{make_copy(runtime, at(to), at(from), {size}, kind)};
    });
  });
}

Status fill_linear(void* pointer, unsigned value, unsigned element_size, Size count, Stream* stream,
                   bool blocks) {
  return call_as_driver([&] {
    return fill({pointer, 0, value, element_size, count, 1}, stream, blocks);
  });
}

Status copy_peer(void* to, Context* to_context, const void* from, Context* from_context, Size size,
                 Stream* stream, bool blocks) {
  const Status status = driver_host_call([&](Runtime& runtime) {
    runtime.contexts.find(to_context);
    runtime.contexts.find(from_context);
  });
  return status == Status::kSuccess
             ? copy_linear(to, from, size, CopyKind::kDeviceToDevice, stream, blocks)
             : status;
}

}  // namespace

GPUTLM_CUDA_API Status cuMemcpy(void* to, const void* from, Size size) {
  return copy_linear(to, from, size, CopyKind::kDefault, nullptr, true);
}
GPUTLM_CUDA_API Status cuMemcpyAsync(void* to, const void* from, Size size, Stream* stream) {
  return copy_linear(to, from, size, CopyKind::kDefault, stream, false);
}
GPUTLM_CUDA_API Status cuMemcpyHtoD_v2(void* to, const void* from, Size size) {
  return copy_linear(to, from, size, CopyKind::kHostToDevice, nullptr, true);
}
GPUTLM_CUDA_API Status cuMemcpyHtoDAsync_v2(void* to, const void* from, Size size, Stream* stream) {
  return copy_linear(to, from, size, CopyKind::kHostToDevice, stream, false);
}
GPUTLM_CUDA_API Status cuMemcpyDtoH_v2(void* to, const void* from, Size size) {
  return copy_linear(to, from, size, CopyKind::kDeviceToHost, nullptr, true);
}
GPUTLM_CUDA_API Status cuMemcpyDtoHAsync_v2(void* to, const void* from, Size size, Stream* stream) {
  return copy_linear(to, from, size, CopyKind::kDeviceToHost, stream, false);
}
GPUTLM_CUDA_API Status cuMemcpyDtoD_v2(void* to, const void* from, Size size) {
  return copy_linear(to, from, size, CopyKind::kDeviceToDevice, nullptr, true);
}
GPUTLM_CUDA_API Status cuMemcpyDtoDAsync_v2(void* to, const void* from, Size size, Stream* stream) {
  return copy_linear(to, from, size, CopyKind::kDeviceToDevice, stream, false);
}

GPUTLM_CUDA_API Status cuMemcpyPeer(void* to, Context* to_context, const void* from,
                                    Context* from_context, Size size) {
  return copy_peer(to, to_context, from, from_context, size, nullptr, true);
}
GPUTLM_CUDA_API Status cuMemcpyPeerAsync(void* to, Context* to_context, const void* from,
                                         Context* from_context, Size size, Stream* stream) {
  return copy_peer(to, to_context, from, from_context, size, stream, false);
}

GPUTLM_CUDA_API Status cuMemsetD16_v2(void* pointer, std::uint16_t value, Size count) {
  return fill_linear(pointer, value, 2, count, nullptr, true);
}
GPUTLM_CUDA_API Status cuMemsetD16Async(void* pointer, std::uint16_t value, Size count,
                                        Stream* stream) {
  return fill_linear(pointer, value, 2, count, stream, false);
}
GPUTLM_CUDA_API Status cuMemsetD32_v2(void* pointer, unsigned value, Size count) {
  return fill_linear(pointer, value, 4, count, nullptr, true);
}
GPUTLM_CUDA_API Status cuMemsetD32Async(void* pointer, unsigned value, Size count, Stream* stream) {
  return fill_linear(pointer, value, 4, count, stream, false);
}

}  // namespace gputlm::cuda
