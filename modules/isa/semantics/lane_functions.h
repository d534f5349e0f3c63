#pragma once

#include "modules/isa/ir/micro_op.h"

namespace gputlm::isa {

/// The function that executes `op` across a warp with the host's best vector instructions, or
/// null if step() handles the opcode itself or it has no meaning for the op's types.
LaneFunction find_lane_function(const MicroOp& op);

/// Runs `function` with the host's FPU in the op's rounding mode. The call is indirect, so the
/// compiler cannot move arithmetic across the change of mode.
void execute_rounding(LaneFunction function, const MicroOp& op, Warp& warp, LaneMask lanes);

/// The parts of find_lane_function for f16 and bf16, for operations that gain little from wide
/// vectors, and for those in which lanes are not independent.
LaneFunction find_half_function(const MicroOp& op);
LaneFunction find_rare_function(const MicroOp& op);
LaneFunction find_warp_function(Opcode opcode);

}  // namespace gputlm::isa
