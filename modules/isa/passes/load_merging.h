#pragma once

#include "modules/isa/passes/code.h"

namespace gputlm::isa::passes {

/// Joins loads of neighbouring words of shared memory, where their address is known to allow it.
void merge_shared_loads(Code& code, const Kernel& kernel);

}  // namespace gputlm::isa::passes
