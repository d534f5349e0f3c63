#include "platforms/runtime/kernels/stream_allocation.h"

extern "C" {
int cudaMallocAsync(void** pointer, std::size_t size, gputlm::kernels::Stream stream);
int cudaFreeAsync(void* pointer, gputlm::kernels::Stream stream);
}

namespace gputlm::kernels {

StreamAllocation::StreamAllocation(std::int64_t size, Stream stream) : stream_(stream) {
  if (size > 0) check_cuda_status(cudaMallocAsync(&data_, size, stream), "cudaMallocAsync");
}

StreamAllocation::~StreamAllocation() {
  if (data_ != nullptr) cudaFreeAsync(data_, stream_);
}

}  // namespace gputlm::kernels
