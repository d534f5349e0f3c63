#pragma once

#include <vector>

#include "modules/isa/passes/code.h"

namespace gputlm::isa::passes {

/// Sets where each branch reconverges, and marks the loops that poll memory.
void mark_reconvergence(Code& code);
void mark_polling_loops(std::vector<MicroOp>& ops);

}  // namespace gputlm::isa::passes
