// Temporary device memory for a call.
#pragma once

#include <cstdint>

#include "platforms/runtime/kernels/stream_allocation.h"

namespace gputlm::cudnn {

/// The part of a caller's buffer that is aligned as kernels::Workspace requires.
kernels::Workspace align_workspace(void* data, std::size_t size);

using kernels::StreamAllocation;

}  // namespace gputlm::cudnn
