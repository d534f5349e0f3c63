// The stream and event calls on which other entry points are built.
#pragma once

#include "platforms/runtime/cuda/abi.h"

namespace gputlm::cuda {

class Runtime;

/// cudaEventRecordWithFlags, for a caller that holds the lock. Throws CudaApiError.
void record_event(Runtime& runtime, Event* event, Stream* handle, unsigned flags);

GPUTLM_CUDA_API Status cudaEventCreate(Event** event);
GPUTLM_CUDA_API Status cudaEventDestroy(Event* event);
GPUTLM_CUDA_API Status cudaEventRecord(Event* event, Stream* stream);
GPUTLM_CUDA_API Status cudaStreamWaitEvent(Stream* handle, Event* event, unsigned flags);

}  // namespace gputlm::cuda
