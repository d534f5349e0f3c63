#pragma once

#include "modules/isa/ir/kernel.h"
#include "modules/isa/ir/micro_op.h"

namespace gputlm::isa::sass {

/// Makes a move whose result nothing reads, such as the usual load of the stack pointer, take its
/// time but do no work, and takes away the rows that are then unused. The host's caches are what
/// limits the model's speed, and they hold the rows of thousands of warps.
void compact(Kernel& kernel);

}  // namespace gputlm::isa::sass
