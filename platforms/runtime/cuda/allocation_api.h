// The allocation calls on which other entry points are built.
#pragma once

#include "platforms/runtime/cuda/abi.h"

namespace gputlm::cuda {

GPUTLM_CUDA_API Status cudaMalloc(void** pointer, std::size_t size);
GPUTLM_CUDA_API Status cudaFree(void* pointer);

}  // namespace gputlm::cuda
