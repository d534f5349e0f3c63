// Fuses floating-point multiplies into the adds and subtracts that use them, as ptxas does.
#pragma once

#include <cstdint>

#include "modules/isa/passes/code.h"
#include "modules/isa/semantics/lane_modifiers.h"

namespace gputlm::isa::passes {

/// In MicroOp::variant of a multiply, add or subtract whose source names no rounding mode.
inline constexpr std::uint8_t kMayContract = 128;
static_assert(kMayContract > kInTurns, "it must not be a LaneFlag");

/// Contracts the ops that have kMayContract, and clears that flag in all of them.
///
/// These are the rules of ptxas 13.0. A product is fused only if all its uses are adds or subtracts
/// in its basic block, with its type and .ftz; moves and negations may lie between. If both
/// operands of an add are products, one with a single use is preferred, and then the first.
void contract_multiply_adds(Code& code);

}  // namespace gputlm::isa::passes
