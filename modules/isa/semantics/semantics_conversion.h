// What conversions between numeric formats mean, for one lane.
#pragma once

#include "modules/common/float16.h"
#include "modules/isa/semantics/semantics.h"

namespace gputlm::isa::semantics {

template <typename T, Rounding kRounding>
T round_to_integer(T a) {
  if constexpr (kRounding == Rounding::kTowardZero) return std::trunc(a);
  if constexpr (kRounding == Rounding::kDown) return std::floor(a);
  if constexpr (kRounding == Rounding::kUp) return std::ceil(a);
  return std::nearbyint(a);
}
/// A meaning with a parameter of this type gets the operand after round_to_integer, in the op's
/// rounding mode.
template <typename T>
struct Rounded {
  T value;
};
template <typename T>
T get_rounded(Rounded<T> a) {
  return a.value;
}
template <typename To, typename From>
To to_float(From a) {
  return static_cast<To>(a);
}
/// Saturates. A NaN gives zero, or just the top bit when either side has 64 bits.
template <typename To, typename From>
To to_integer(Rounded<From> a) {
  using Limits = std::numeric_limits<To>;
  constexpr From kBeyond = 2 * static_cast<From>((Limits::max() >> 1) + 1);
  constexpr bool kWide = sizeof(To) == 8 || sizeof(From) == 8;
  const From whole = a.value;
  if (std::isnan(whole)) return kWide ? static_cast<To>(bit(kBits<To> - 1)) : 0;
  if (whole >= kBeyond) return Limits::max();
  return whole <= static_cast<From>(Limits::min()) ? Limits::min() : static_cast<To>(whole);
}

/// The value of the low bits of `bits`.
template <typename Format>
float widen(Word bits) {
  if constexpr (std::is_same_v<Format, BFloat>) {
    return bfloat_to_float(bits);
  } else if constexpr (std::is_same_v<Format, E4M3>) {
    return e4m3_to_float(bits);
  } else {
    return half_to_float(bits << (16 - Format::kBits));
  }
}

/// A NaN keeps its sign and payload, and is quieted.
template <typename Format>
double widen_to_f64(Word bits) {
  return widen<Format>(bits);
}

/// The NaN that narrowing `a` gives: the canonical one, except that an f64 keeps its sign and the
/// leading bits of its payload.
template <typename Format, typename From>
Word narrow_nan([[maybe_unused]] From a) {
  if constexpr (std::is_same_v<From, double>) {
    const auto bits = bit_cast<std::uint64_t>(quiet_nan(a));
    const Word fraction = bits >> (52 - Format::kFractionBits) & low_bits(Format::kFractionBits);
    return (std::signbit(a) ? Format::kSign : 0) | Format::kExponentMask | fraction;
  } else {
    return Format::kNan;
  }
}

/// A float or a double that rounds as `a` does to any of the narrow formats.
template <typename T>
auto to_roundable(T a) {
  if constexpr (std::is_integral_v<T> && sizeof(T) == 8) {
    const bool exact = a >> 53 == 0 || (std::is_signed_v<T> && ~a >> 53 == 0);
    if (!exact && (a & 0x7ff) != 0) a = (a & ~T{0x7ff}) | 0x800;
  }
  return static_cast<std::conditional_t<std::is_integral_v<T>, double, T>>(a);
}

template <typename Format, typename From>
Word narrow(From a, Modifiers modifiers) {
  constexpr Word kOne = Word{Format::kBias} << Format::kFractionBits;
  const auto value = to_roundable(a);
  const Word bits = round_to<Format>(value, modifiers.rounding);
  const Word saturates = mask_if(modifiers.saturate);
  const Word range = modifiers.has(kFinite) ? Format::kLargest : Format::kNan;
  const Word magnitude = std::min(bits & ~Format::kSign, (kOne & saturates) | (range & ~saturates));
  const Word negative = 0 - (bits >> (Format::kBits - 1));
  const Word zeroed = negative & (saturates | mask_if(modifiers.has(kRelu)));
  const Word number = (magnitude | (bits & Format::kSign)) & ~zeroed;
  const Word is_nan = mask_if(std::isnan(value));
  return (number & ~is_nan) | (narrow_nan<Format>(a) & ~saturates & is_nan);
}
template <typename Format>
Word narrow_pair(float upper, float lower, Modifiers modifiers) {
  return narrow<Format>(upper, modifiers) << Format::kBits | narrow<Format>(lower, modifiers);
}
template <typename To, typename From>
Word convert_pair(Word pair, Modifiers modifiers) {
  return narrow_pair<To>(widen<From>(pair >> From::kBits), widen<From>(pair), modifiers);
}

/// A tf32 lies in the upper bits of an f32.
inline constexpr unsigned kTf32Shift = 32 - TensorFloat::kBits;
inline Word to_tf32(float a, Modifiers modifiers) {
  return narrow<TensorFloat>(a, modifiers) << kTf32Shift;
}
/// Ties go away from zero. This is integer arithmetic on the hardware too, so a NaN is truncated.
inline Word round_away_to_tf32(Word a, Modifiers modifiers) {
  constexpr Word kUnit = Word{1} << kTf32Shift;
  const auto is_finite = [](Word bits) { return std::isfinite(bit_cast<float>(bits)); };
  const Word rounded = (is_finite(a) ? a + kUnit / 2 : a) & (0 - kUnit);
  return modifiers.has(kFinite) && !is_finite(rounded) ? rounded - kUnit : rounded;
}

}  // namespace gputlm::isa::semantics
