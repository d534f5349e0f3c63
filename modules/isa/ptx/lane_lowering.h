// What the handlers of lane-wise instructions share.
#pragma once

#include "modules/isa/ptx/decoder.h"
#include "modules/isa/semantics/lane_modifiers.h"

namespace gputlm::isa::ptx {

inline constexpr ScalarType kS32{ScalarType::kSigned, 32};

void add_float_handlers(Handlers& handlers);
void add_move_handlers(Handlers& handlers);
void add_video_handlers(Handlers& handlers);

/// Takes the type, and refuses the instruction unless it is an integer of a size in that range.
ScalarType take_integer_type(Decoder& decoder, unsigned least_bits, unsigned most_bits);

/// Takes a comparison such as .lt, as a set of Relation bits.
Word take_relation(Decoder& decoder);

/// Takes `modifier`, and returns `flag` if it was there.
inline std::uint8_t take_flag(Decoder& decoder, std::string_view modifier, LaneFlag flag) {
  return decoder.take(modifier) ? flag : 0;
}

/// Emits a floating-point instruction whose operands are the micro-op's, with its modifiers.
void emit_float(Decoder& decoder, Opcode opcode, ScalarType type, unsigned sources);

/// Limits `value`, which fills the words of `from`, to what the integer type `to` can hold.
Words clamp(Decoder& decoder, Words value, ScalarType from, ScalarType to);

/// Extends a value that fills its word to 64 bits.
Words widen(Decoder& decoder, const Words& value, bool is_signed);

}  // namespace gputlm::isa::ptx
