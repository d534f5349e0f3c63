// The checks of a launch against its kernel's bounds and the GPU's limits.
#pragma once

#include "platforms/runtime/driver/driver.h"

namespace gputlm {

/// The shape of `launch`, with the kernel's own cluster dimensions unless the launch gives some.
isa::LaunchShape get_effective_shape(const Driver::Launch& launch);

/// Throws LaunchError if a GPU of `config` cannot run `launch`.
void validate_launch(const Driver::Launch& launch, const Config& config);

}  // namespace gputlm
