// The peer access calls on which other entry points are built.
#pragma once

#include "platforms/runtime/cuda/abi.h"

namespace gputlm::cuda {

GPUTLM_CUDA_API Status cudaDeviceEnablePeerAccess(int peer, unsigned flags);
GPUTLM_CUDA_API Status cudaDeviceDisablePeerAccess(int peer);

}  // namespace gputlm::cuda
