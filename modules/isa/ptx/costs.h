// What the machine code for a PTX operation costs. The instruction counts are those of the usual
// path in what ptxas 13.0 emits for sm_80; the depths are estimates from the same listings.
#pragma once

#include "modules/isa/ir/micro_op.h"
#include "modules/isa/semantics/lane_modifiers.h"

namespace gputlm::isa::ptx {

/// For the exactly rounded form, where there is a choice.
Cost cost_of(Opcode opcode, Type type);

/// For the .approx and .full forms. Without .ftz, subnormals take extra scaling instructions.
Cost approximate_cost(Opcode opcode, Type type, bool flushes, bool full_range);

/// Of a SIMD video instruction. Only the unsigned vabsdiff4 is a machine instruction.
Cost video_cost(VideoControl control);

inline constexpr Cost kSaturatingSumCost{Pipe::kInt, 5, 4};

}  // namespace gputlm::isa::ptx
