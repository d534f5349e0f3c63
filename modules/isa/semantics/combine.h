#pragma once

#include <algorithm>

#include "modules/isa/ir/op_variants.h"

namespace gputlm::isa {

/// What an integer atomic leaves in memory, which is also one step of a warp's reduction.
template <typename T>
T combine(AtomicOp operation, T old, T operand, T replacement = 0) {
  T sum;
  switch (operation) {
    case AtomicOp::kAdd: __builtin_add_overflow(old, operand, &sum); return sum;
    case AtomicOp::kMin: return std::min(old, operand);
    case AtomicOp::kMax: return std::max(old, operand);
    case AtomicOp::kAnd: return old & operand;
    case AtomicOp::kOr: return old | operand;
    case AtomicOp::kXor: return old ^ operand;
    case AtomicOp::kInc: return old >= operand ? 0 : old + 1;
    case AtomicOp::kDec: return old == 0 || old > operand ? operand : old - 1;
    case AtomicOp::kCas: return old == operand ? replacement : old;
    default: return operand;
  }
}

}  // namespace gputlm::isa
