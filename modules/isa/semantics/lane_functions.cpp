// Spreads the scalar meanings of semantics.h across a warp. Highway compiles this file once for
// each instruction set and picks one at run time.
#include "modules/isa/semantics/lane_functions.h"

#include <cfenv>

#include "modules/isa/semantics/semantics.h"
#include "modules/isa/semantics/semantics_conversion.h"
#include "modules/isa/state/warp.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "modules/isa/semantics/lane_functions.cpp"
#include <hwy/foreach_target.h>

#include "modules/isa/semantics/lane_map-inl.h"

HWY_BEFORE_NAMESPACE();
namespace gputlm::isa::HWY_NAMESPACE {
namespace {

namespace s = semantics;
using U32 = std::uint32_t;
using S32 = std::int32_t;
using U64 = std::uint64_t;
using S64 = std::int64_t;

template <typename T>
constexpr bool kFrequentIfWord = kFrequent && sizeof(T) == sizeof(Word);

LaneFunction find_untyped(Opcode opcode) {
  switch (opcode) {
    case Opcode::kMove: return map<s::move, kFrequent>;
    case Opcode::kAddThree: return map<s::add_three, kFrequent>;
    case Opcode::kAddThreeWithCarries: return map<s::add_three_with_carries, kFrequent>;
    case Opcode::kCheckDivision: return map<s::check_division>;
    case Opcode::kAddWithCarry: return map<s::add_with_carry>;
    case Opcode::kSubtractWithCarry: return map<s::subtract_with_carry>;
    case Opcode::kAnd: return map<s::bit_and, kFrequent>;
    case Opcode::kOr: return map<s::bit_or, kFrequent>;
    case Opcode::kXor: return map<s::bit_xor, kFrequent>;
    case Opcode::kLookUp3: return map<s::look_up_3, kFrequent>;
    case Opcode::kFunnelLeft: return map<s::funnel_left, kFrequent>;
    case Opcode::kFunnelRight: return map<s::funnel_right, kFrequent>;
    case Opcode::kReverseBits: return map<s::reverse_bits>;
    case Opcode::kPermuteBytes: return map<s::permute_bytes>;
    case Opcode::kSelect: return map<s::select, kFrequent>;
    default: return nullptr;
  }
}

/// `T` is the op's type, and `Bits` the same or the unsigned type that gives the same bits.
template <typename T, typename Bits>
LaneFunction find_arithmetic(Opcode opcode) {
  constexpr bool kFrequentUnlessDouble = !std::is_same_v<T, double>;
  switch (opcode) {
    case Opcode::kAdd: return map<s::add<Bits>, kFrequentUnlessDouble>;
    case Opcode::kSubtract: return map<s::subtract<Bits>, kFrequentIfWord<T>>;
    case Opcode::kMultiply: return map<s::multiply<Bits>, kFrequentIfWord<T>>;
    case Opcode::kMultiplyAdd: return map<s::multiply_add<Bits>, kFrequentIfWord<T>>;
    case Opcode::kNegate: return map<s::negate<Bits>>;
    case Opcode::kDivide: return map<s::divide<T>>;
    case Opcode::kMinimum: return map<s::minimum<T>, kFrequentIfWord<T>>;
    case Opcode::kMaximum: return map<s::maximum<T>, kFrequentIfWord<T>>;
    case Opcode::kCompare: return map<s::compare<T>, kFrequentIfWord<T>>;
    case Opcode::kAbsolute:
      if constexpr (std::is_signed_v<T>) return map<s::absolute<T>>;
      return nullptr;
    default: return nullptr;
  }
}

template <typename T>
LaneFunction find_integer(Opcode opcode) {
  using Bits = s::Unsigned<T>;
  switch (opcode) {
    case Opcode::kMultiplyHigh: return map<s::multiply_high<T>>;
    case Opcode::kRemainder: return map<s::remainder<T>>;
    case Opcode::kShiftLeft: return map<s::shift_left<Bits>, kFrequent>;
    case Opcode::kShiftRight: return map<s::shift_right<T>, kFrequentIfWord<T>>;
    case Opcode::kCountOnes: return map<s::count_ones<Bits>>;
    case Opcode::kCountLeadingZeros: return map<s::count_leading_zeros<Bits>>;
    case Opcode::kFindLeadingBit: return map<s::find_leading_bit<T>>;
    case Opcode::kExtractBits: return map<s::extract_bits<T>>;
    case Opcode::kInsertBits: return map<s::insert_bits<Bits>>;
    case Opcode::kMultiplyAddWide:
      if constexpr (sizeof(T) == 4) return map<s::multiply_add_wide<T>, kFrequent>;
      return nullptr;
    case Opcode::kCompareUpperWords:
      if constexpr (sizeof(T) == 4) return map<s::compare_upper_words<T>>;
      return nullptr;
    default: return find_arithmetic<T, Bits>(opcode);
  }
}

template <typename T>
LaneFunction find_float(const MicroOp& op) {
  switch (op.opcode) {
    case Opcode::kSquareRoot: return map<s::square_root<T>>;
    case Opcode::kReciprocalRoot: return map<s::reciprocal_root<T>>;
    case Opcode::kRoundToInteger: return map<s::get_rounded<T>>;
    default: return find_arithmetic<T, T>(op.opcode);
  }
}

LaneFunction find_f32(const MicroOp& op) {
  if (op.variant == 0 && op.opcode == Opcode::kDivide && op.flush_subnormals)
    return map<s::divide_and_flush>;
  if (op.variant == 0) return find_float<float>(op);
  switch (op.opcode) {
    case Opcode::kDivide: return map<s::divide_approximately>;
    case Opcode::kMinimum: return map<s::extremum<s::minimum<float>>>;
    case Opcode::kMaximum: return map<s::extremum<s::maximum<float>>>;
    default: return nullptr;
  }
}

/// The op's type says whether the first source is signed, and its source type the second.
template <typename A>
LaneFunction find_dot_product(const MicroOp& op) {
  if (op.source_type == Type::kS32) return map<s::dot_product<A, std::int8_t>>;
  return map<s::dot_product<A, std::uint8_t>>;
}

template <typename From>
LaneFunction find_conversion_from(const MicroOp& op) {
  if (op.type == Type::kF32) return map<s::to_float<float, From>>;
  if (op.type == Type::kF64) return map<s::to_float<double, From>>;
  if constexpr (std::is_floating_point_v<From>) {
    if (op.type == Type::kU32) return map<s::to_integer<U32, From>>;
    if (op.type == Type::kS32) return map<s::to_integer<S32, From>>;
    if (op.type == Type::kU64) return map<s::to_integer<U64, From>>;
    if (op.type == Type::kS64) return map<s::to_integer<S64, From>>;
  }
  return nullptr;
}

LaneFunction find_conversion(const MicroOp& op) {
  switch (op.source_type) {
    case Type::kU32: return find_conversion_from<U32>(op);
    case Type::kS32: return find_conversion_from<S32>(op);
    case Type::kU64: return find_conversion_from<U64>(op);
    case Type::kS64: return find_conversion_from<S64>(op);
    case Type::kF32: return find_conversion_from<float>(op);
    case Type::kF64: return find_conversion_from<double>(op);
    default: return nullptr;
  }
}

}  // namespace

LaneFunction find_vectorised(const MicroOp& op) {
  if (op.opcode == Opcode::kConvert) return find_conversion(op);
  const bool is_signed = op.type == Type::kS32;
  if (op.opcode == Opcode::kDotProduct4)
    return is_signed ? find_dot_product<std::int8_t>(op) : find_dot_product<std::uint8_t>(op);
  if (op.opcode == Opcode::kDotProduct2)
    return is_signed ? find_dot_product<std::int16_t>(op) : find_dot_product<std::uint16_t>(op);
  if (const LaneFunction untyped = find_untyped(op.opcode)) return untyped;
  switch (op.type) {
    case Type::kU32: return find_integer<U32>(op.opcode);
    case Type::kS32: return find_integer<S32>(op.opcode);
    case Type::kU64: return find_integer<U64>(op.opcode);
    case Type::kS64: return find_integer<S64>(op.opcode);
    case Type::kF32: return find_f32(op);
    case Type::kF64: return find_float<double>(op);
    default: return nullptr;
  }
}

}  // namespace gputlm::isa::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
#include "modules/isa/semantics/dispatch.h"

namespace gputlm::isa {
namespace {

const auto kFindVectorised = GPUTLM_BEST_VERSION(find_vectorised);

void execute_with_directed_rounding(const MicroOp& op, Warp& warp, LaneMask lanes) {
  execute_rounding(kFindVectorised(op), op, warp, lanes);
}

}  // namespace

void execute_rounding(LaneFunction function, const MicroOp& op, Warp& warp, LaneMask lanes) {
  if (op.rounding == Rounding::kNearestEven) return function(op, warp, lanes);
  std::fesetround(op.rounding == Rounding::kTowardZero ? FE_TOWARDZERO
                  : op.rounding == Rounding::kDown     ? FE_DOWNWARD
                                                       : FE_UPWARD);
  function(op, warp, lanes);
  std::fesetround(FE_TONEAREST);
}

LaneFunction find_lane_function(const MicroOp& op) {
  if (op.opcode > Opcode::kConvert) return find_warp_function(op.opcode);
  if (const LaneFunction half = find_half_function(op)) return half;
  if (const LaneFunction rare = find_rare_function(op)) return rare;
  const LaneFunction function = kFindVectorised(op);
  const bool host_rounds =
      (op.type == Type::kF32 || op.type == Type::kF64) && op.opcode != Opcode::kRoundToInteger;
  const bool directed = function != nullptr && host_rounds && op.rounding != Rounding::kNearestEven;
  return directed ? execute_with_directed_rounding : function;
}

}  // namespace gputlm::isa
#endif
