#include "platforms/runtime/cublas/scratch_buffer.h"

extern "C" {
int cuMemcpyDtoHAsync_v2(void* destination, const void* source, std::size_t size,
                         gputlm::kernels::Stream stream);
int cuStreamSynchronize(gputlm::kernels::Stream stream);
}

namespace gputlm::cublas {

ScratchBuffer::ScratchBuffer(const Handle& handle, std::int64_t size)
    : stream_(handle.stream),
      allocation_(handle.workspace && handle.workspace->size >= size ? 0 : size, stream_),
      data_(allocation_.get_data() != nullptr ? allocation_.get_data()
                                              : handle.workspace.value_or(Workspace{}).data) {}

void ScratchBuffer::copy_to_host(void* destination, std::size_t size) const {
  kernels::check_cuda_status(cuMemcpyDtoHAsync_v2(destination, data_, size, stream_),
                             "cuMemcpyDtoHAsync");
  kernels::check_cuda_status(cuStreamSynchronize(stream_), "cuStreamSynchronize");
}

}  // namespace gputlm::cublas
