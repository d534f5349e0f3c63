// Spreads f16 and bf16 arithmetic, and the conversions around it, across a warp. Highway compiles
// this file once for each instruction set.
#include "modules/isa/semantics/lane_functions.h"
#include "modules/isa/semantics/semantics_half.h"
#include "modules/isa/state/warp.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "modules/isa/semantics/lane_functions_half.cpp"
#include <hwy/foreach_target.h>

#include "modules/isa/semantics/lane_map-inl.h"

HWY_BEFORE_NAMESPACE();
namespace gputlm::isa::HWY_NAMESPACE {
namespace {

namespace s = semantics;

template <typename Format>
LaneFunction find_half_arithmetic(Opcode opcode) {
  switch (opcode) {
    case Opcode::kAdd: return map<s::on_halves<Format, s::add<float>, Word, Word>>;
    case Opcode::kSubtract: return map<s::on_halves<Format, s::subtract<float>, Word, Word>>;
    case Opcode::kMultiply: return map<s::on_halves<Format, s::multiply<float>, Word, Word>>;
    case Opcode::kMultiplyAdd:
      return map<s::on_halves<Format, s::multiply_add_to_odd, Word, Word, Word>>;
    case Opcode::kNegate: return map<s::on_halves<Format, s::negate<float>, Word>>;
    case Opcode::kAbsolute: return map<s::on_halves<Format, s::absolute<float>, Word>>;
    case Opcode::kMinimum: return map<s::extremum_of_halves<Format, s::minimum<float>>>;
    case Opcode::kMaximum: return map<s::extremum_of_halves<Format, s::maximum<float>>>;
    case Opcode::kCompare: return map<s::compare_half<Format>>;
    case Opcode::kCompareHalves: return map<s::compare_halves<Format>>;
    default: return nullptr;
  }
}

LaneFunction find_half_conversion(Type to, Type from) {
  if (to == Type::kF32 && from == Type::kF16) return map<s::widen<Half>>;
  if (to == Type::kF32 && from == Type::kBF16) return map<s::widen<BFloat>>;
  if (from != Type::kF32) return nullptr;
  switch (to) {
    case Type::kF16: return map<s::narrow<Half, float>>;
    case Type::kBF16: return map<s::narrow<BFloat, float>>;
    case Type::kF16x2: return map<s::narrow_pair<Half>>;
    case Type::kBF16x2: return map<s::narrow_pair<BFloat>>;
    default: return nullptr;
  }
}

}  // namespace

LaneFunction find_vectorised_half(const MicroOp& op) {
  if (op.opcode == Opcode::kConvert) return find_half_conversion(op.type, op.source_type);
  switch (op.type) {
    case Type::kF16:
    case Type::kF16x2: return find_half_arithmetic<Half>(op.opcode);
    case Type::kBF16:
    case Type::kBF16x2: return find_half_arithmetic<BFloat>(op.opcode);
    default: return nullptr;
  }
}

}  // namespace gputlm::isa::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
#include "modules/isa/semantics/dispatch.h"

namespace gputlm::isa {

LaneFunction find_half_function(const MicroOp& op) {
  static const auto find = GPUTLM_BEST_VERSION(find_vectorised_half);
  return find(op);
}

}  // namespace gputlm::isa
#endif
