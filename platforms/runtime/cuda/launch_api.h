// The part of a kernel launch that streams and graphs share.
#pragma once

#include "platforms/runtime/cuda/runtime.h"

namespace gputlm::cuda {

// The keys of a launch's `extra` list.
inline constexpr Address kExtraBufferPointer = 1;
inline constexpr Address kExtraBufferSize = 2;

/// Validates the launch and packs its parameters. Throws CudaApiError.
KernelLaunch make_launch(Runtime& runtime, const KernelParameters& parameters,
                         const LaunchOptions& options = {});

}  // namespace gputlm::cuda
