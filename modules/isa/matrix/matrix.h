#pragma once

#include "modules/isa/ir/micro_op.h"

namespace gputlm::isa {

/// Executes kMatrixMultiply. A wgmma needs its block's shared memory, and may throw a Fault.
void multiply_matrices(const MicroOp& op, Warp& warp, const Byte* shared = nullptr);

}  // namespace gputlm::isa
