// The lane functions that kernels seldom use, or that call the host's maths library. They are
// compiled once, for the baseline instruction set.
#include "modules/isa/semantics/lane_functions.h"
#include "modules/isa/semantics/lane_map-inl.h"
#include "modules/isa/semantics/semantics_half.h"
#include "modules/isa/semantics/semantics_integer.h"

namespace gputlm::isa {
namespace {

namespace s = semantics;
using HWY_NAMESPACE::map;
using S32 = std::int32_t;
using S64 = std::int64_t;

template <typename Format>
LaneFunction find_narrowing(Type from) {
  switch (from) {
    case Type::kU32: return map<s::narrow<Format, Word>>;
    case Type::kS32: return map<s::narrow<Format, S32>>;
    case Type::kU64: return map<s::narrow<Format, std::uint64_t>>;
    case Type::kS64: return map<s::narrow<Format, S64>>;
    case Type::kF64: return map<s::narrow<Format, double>>;
    default: return nullptr;
  }
}

template <typename Format>
LaneFunction find_8_bit_conversion(Type to, Type from) {
  if (to == Type::kF16x2) return map<s::convert_pair<Half, Format>>;
  if (from == Type::kF16x2) return map<s::convert_pair<Format, Half>>;
  return from == Type::kF32 ? map<s::narrow_pair<Format>> : nullptr;
}

template <typename To>
LaneFunction find_conversion_to(const MicroOp& op) {
  if (op.source_type == Type::kF64) return map<s::to_integer<To, double>>;
  return op.source_type == Type::kF32 ? map<s::to_integer<To, float>> : nullptr;
}

LaneFunction find_conversion(const MicroOp& op) {
  const Type to = op.type;
  const Type from = op.source_type;
  if (to == Type::kU8) return find_conversion_to<std::uint8_t>(op);
  if (to == Type::kS8) return find_conversion_to<std::int8_t>(op);
  if (to == Type::kU16) return find_conversion_to<std::uint16_t>(op);
  if (to == Type::kS16) return find_conversion_to<std::int16_t>(op);
  if (to == Type::kE4M3x2 || from == Type::kE4M3x2) return find_8_bit_conversion<E4M3>(to, from);
  if (to == Type::kE5M2x2 || from == Type::kE5M2x2) return find_8_bit_conversion<E5M2>(to, from);
  if (to == Type::kF64 && from == Type::kF16) return map<s::widen_to_f64<Half>>;
  if (to == Type::kF64 && from == Type::kBF16) return map<s::widen_to_f64<BFloat>>;
  if (to == Type::kF16) return find_narrowing<Half>(from);
  if (to == Type::kBF16) return find_narrowing<BFloat>(from);
  return to == Type::kTF32 && from == Type::kF32 ? map<s::to_tf32> : nullptr;
}

template <typename Part>
LaneFunction find_on_parts(Opcode opcode) {
  switch (opcode) {
    case Opcode::kAdd:
      if constexpr (sizeof(Part) < sizeof(Word)) return map<s::on_parts<Part, s::add<S32>>>;
      return nullptr;
    case Opcode::kMinimum: return map<s::on_parts<Part, s::minimum<S32>>>;
    case Opcode::kMaximum: return map<s::on_parts<Part, s::maximum<S32>>>;
    default: return nullptr;
  }
}

template <typename T>
LaneFunction find_integer(Opcode opcode) {
  if (opcode == Opcode::kAddDifference) return map<s::add_difference<T>>;
  if constexpr (sizeof(T) == sizeof(Word)) {
    switch (opcode) {
      case Opcode::kExtendBits: return map<s::extend_bits<T>>;
      case Opcode::kPackSaturated: return map<s::pack_saturated<std::is_signed_v<T>>>;
      case Opcode::kBitMask: return map<s::bit_mask>;
      case Opcode::kFindNthBit: return map<s::find_nth_bit>;
      case Opcode::kPermuteByTable: return map<s::permute_by_table>;
      case Opcode::kVideo: return map<s::video>;
      default: break;
    }
  }
  return nullptr;
}

LaneFunction find_s32(const MicroOp& op) {
  if (op.saturate && op.opcode == Opcode::kAdd) return map<s::saturating<s::add<S64>>>;
  if (op.saturate && op.opcode == Opcode::kSubtract) return map<s::saturating<s::subtract<S64>>>;
  return Modifiers(op).has(kRelu) ? find_on_parts<S32>(op.opcode) : find_integer<S32>(op.opcode);
}

LaneFunction find_f32(const MicroOp& op) {
  const bool in_turns = Modifiers(op).has(kInTurns);
  switch (op.opcode) {
    case Opcode::kExp2: return map<s::exp2>;
    case Opcode::kLog2: return map<s::log2>;
    case Opcode::kSine: return in_turns ? map<s::sine_of_turns> : map<s::sine>;
    case Opcode::kCosine: return in_turns ? map<s::cosine_of_turns> : map<s::cosine>;
    case Opcode::kTanh: return map<s::tanh>;
    case Opcode::kClassify: return map<s::classify<float>>;
    default: return nullptr;
  }
}

LaneFunction find_f64(Opcode opcode) {
  switch (opcode) {
    case Opcode::kCoarseReciprocal: return map<s::on_upper_word<s::reciprocal>>;
    case Opcode::kCoarseReciprocalRoot: return map<s::on_upper_word<s::reciprocal_root<double>>>;
    case Opcode::kClassify: return map<s::classify<double>>;
    default: return nullptr;
  }
}

template <typename Format>
LaneFunction find_half(Opcode opcode) {
  if (opcode == Opcode::kExp2) return map<s::on_halves<Format, s::exp2, Word>>;
  return opcode == Opcode::kTanh ? map<s::on_halves<Format, s::tanh, Word>> : nullptr;
}

}  // namespace

LaneFunction find_rare_function(const MicroOp& op) {
  if (op.opcode == Opcode::kConvert) return find_conversion(op);
  if (op.opcode == Opcode::kRoundAwayToTf32) return map<s::round_away_to_tf32>;
  switch (op.type) {
    case Type::kU32: return find_integer<Word>(op.opcode);
    case Type::kS32: return find_s32(op);
    case Type::kU64: return find_integer<std::uint64_t>(op.opcode);
    case Type::kS64: return find_integer<S64>(op.opcode);
    case Type::kU16x2: return find_on_parts<std::uint16_t>(op.opcode);
    case Type::kS16x2: return find_on_parts<std::int16_t>(op.opcode);
    case Type::kF32: return find_f32(op);
    case Type::kF64: return find_f64(op.opcode);
    case Type::kF16:
    case Type::kF16x2: return find_half<Half>(op.opcode);
    case Type::kBF16:
    case Type::kBF16x2: return find_half<BFloat>(op.opcode);
    default: return nullptr;
  }
}

}  // namespace gputlm::isa
