#pragma once

#include "modules/isa/passes/code.h"

namespace gputlm::isa::passes {

/// Moves loads ahead of what waits for earlier ones, within each basic block.
void hoist_loads(Code& code);

}  // namespace gputlm::isa::passes
