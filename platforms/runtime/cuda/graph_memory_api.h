// Stream-ordered allocations and frees in a stream that is being captured.
#pragma once

#include <set>

#include "platforms/runtime/cuda/graph_memory_pool.h"
#include "platforms/runtime/cuda/runtime.h"

namespace gputlm::cuda {

/// Adds an allocation node for memory of `gpu` that `users` can access, and returns its address.
/// Both functions throw CudaApiError.
Address capture_allocation(Runtime& runtime, Stream& stream, Bytes size, GpuIndex gpu,
                           const std::set<GpuIndex>& users);
void capture_free(Runtime& runtime, Stream& stream, Address address);

}  // namespace gputlm::cuda
