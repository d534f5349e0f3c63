// What f16 and bf16 arithmetic means, for one lane. An operation works on both halves of its words,
// whether or not the upper one holds a value.
#pragma once

#include "modules/isa/semantics/semantics.h"
#include "modules/isa/semantics/semantics_conversion.h"

namespace gputlm::isa::semantics {

template <typename Format>
Word flush_half(Word half, Modifiers modifiers) {
  const Word kept = modifiers.flush_subnormals ? Format::kSign : ~Word{0};
  return (half & Format::kExponentMask) == 0 ? half & kept : half;
}
template <typename Format>
float read_half(Word half, Modifiers modifiers) {
  return widen<Format>(flush_half<Format>(half, modifiers));
}

/// Applies `kOperation` to each half. Floats hold sums and products exactly enough for the
/// second rounding to give the right result.
template <typename Format, auto kOperation, typename... Words>
Word on_halves(Modifiers modifiers, Words... words) {
  modifiers.rounding = Rounding::kNearestEven;  // The only one; a constant makes for less work.
  const auto half = [&](unsigned shift) {
    const auto exact = kOperation(read_half<Format>(words >> shift, modifiers)...);
    return flush_half<Format>(narrow<Format>(exact, modifiers), modifiers) << shift;
  };
  return half(0) | half(16);
}

/// A tiny addend that breaks a tie would be lost in a sum rounded to nearest. Rounding to odd
/// keeps a trace of it. The arguments are halves, so their product is exact.
inline float multiply_add_to_odd(double a, double b, double c) {
  const double product = a * b;
  const double sum = product + c;
  const double c_kept = sum - product;
  const auto nearest = static_cast<float>(sum);
  const double error = (sum - nearest) + ((product - (sum - c_kept)) + (c - c_kept));
  const Word error_bits = bit_cast<std::uint64_t>(error) >> 32;
  const Word inexact = static_cast<Word>((error_bits << 1) - 1 < 0xffe00000);  // Not 0 or NaN.
  const Word rounded_away = (bit_cast<Word>(nearest) ^ error_bits) >> 31 & inexact;
  return bit_cast<float>((bit_cast<Word>(nearest) - rounded_away) | inexact);
}

template <typename Format, float (*kChoose)(float, float)>
Word extremum_of_halves(Word a, Word b, Modifiers modifiers) {
  const auto half = [&](unsigned shift) {
    const float chosen = extremum<kChoose>(read_half<Format>(a >> shift, modifiers),
                                           read_half<Format>(b >> shift, modifiers), modifiers);
    return narrow<Format>(chosen, {}) << shift;
  };
  return half(0) | half(16);
}

template <typename Format>
bool compare_half(Word a, Word b, Word relation, Modifiers modifiers) {
  const unsigned shift = modifiers.has(kUpperHalf) ? 16 : 0;
  return compare(read_half<Format>(a >> shift, modifiers), read_half<Format>(b >> shift, modifiers),
                 relation);
}
/// Each half of the result is that of `if_true` or of `if_false`.
template <typename Format>
Word compare_halves(Word a, Word b, Word relation, Word if_true, Word if_false,
                    Modifiers modifiers) {
  return (select(if_true, if_false, compare_half<Format>(a, b, relation, modifiers)) & 0xffff) |
         (select(if_true, if_false, compare_half<Format>(a >> 16, b >> 16, relation, modifiers)) &
          0xffff0000);
}

}  // namespace gputlm::isa::semantics
