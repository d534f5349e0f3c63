// The body of the entry points that have no implementation.
#pragma once

#include "platforms/runtime/cuda/abi.h"

namespace gputlm::cuda {

/// Warns once that `name` is not supported, and returns kNotSupported.
Status refuse_call(const char* name);

}  // namespace gputlm::cuda
