// Floating-point formats narrower than f32, in software, so that every host gives the same bits.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>
#include <type_traits>

#include "modules/common/types.h"

namespace gputlm {

enum class Rounding : std::uint8_t { kNearestEven, kTowardZero, kDown, kUp };

/// Free of branches, so that loops over it vectorise.
inline float half_to_float(Word half) {
  const Word magnitude = (half & 0x7fff) << 13;
  // The product re-biases the exponent and normalises subnormals.
  const Word finite = bit_cast<Word>(bit_cast<float>(magnitude) * 0x1p112F);
  const Word bits = (half & 0x7c00) == 0x7c00 ? magnitude | 0x7f800000 : finite;
  return bit_cast<float>(bits | (half & 0x8000) << 16);
}

inline float bfloat_to_float(Word bfloat) { return bit_cast<float>(bfloat << 16); }

inline float e4m3_to_float(Word bits) {
  // As an f16 with a top exponent bit of zero, it is 256 times too small.
  const float value = 256 * half_to_float((bits & 0x80) << 8 | (bits & 0x7f) << 7);
  return (bits & 0x7f) == 0x7f ? std::numeric_limits<float>::quiet_NaN() : value;
}

template <int kExponent, int kFraction, bool kHasInfinity = true>
struct FloatFormat {
  static constexpr int kFractionBits = kFraction;
  static constexpr int kBits = 1 + kExponent + kFraction;
  static constexpr int kBias = (1 << (kExponent - 1)) - 1;
  static constexpr Word kSign = Word{1} << (kBits - 1);
  static constexpr Word kNan = kSign - 1;  // The only one that a GPU produces.
  static constexpr Word kExponentMask = kSign - (Word{1} << kFraction);
  static constexpr Word kLargest = (kHasInfinity ? kExponentMask : kNan) - 1;
};
using Half = FloatFormat<5, 10>;
using BFloat = FloatFormat<8, 7>;
using TensorFloat = FloatFormat<8, 10>;
using E5M2 = FloatFormat<5, 2>;
using E4M3 = FloatFormat<4, 3, false>;

/// Rounds a float or a double once. Free of branches, so that loops over it vectorise.
template <typename Format, typename T>
Word round_to(T value, Rounding rounding) {
  using Bits = std::conditional_t<std::is_same_v<T, float>, Word, std::uint64_t>;
  constexpr Bits kTop = 8 * sizeof(T) - 1;
  constexpr Bits kFractionBits = std::numeric_limits<T>::digits - 1;
  constexpr Bits kLeadingOne = bit(kFractionBits);
  constexpr Bits kInfinity = bit(kTop) - kLeadingOne;
  // The format's least normal exponent, as T's exponent field.
  constexpr Bits kLeastNormal = std::numeric_limits<T>::max_exponent - Format::kBias;
  const Bits negative = bit_cast<Bits>(value) >> kTop;
  const Bits magnitude = bit_cast<Bits>(value) << 1 >> 1;
  const Bits exponent = std::max<Bits>(magnitude >> kFractionBits, 1);
  const Bits significand = magnitude - (exponent - 1) * kLeadingOne;
  const Bits kept_exponent = std::max(exponent, Bits{kLeastNormal});
  const Bits dropped =
      std::min<Bits>(kFractionBits - Format::kFractionBits + kept_exponent - exponent, kTop);

  // Arithmetic on 0 and 1 vectorises where conditions do not.
  static_assert(static_cast<int>(Rounding::kDown) == 2 && static_cast<int>(Rounding::kUp) == 3);
  const auto mode = static_cast<Bits>(rounding);
  const Bits nearest = (mode - 1) >> kTop;
  const Bits away = mode >> 1 & (mode ^ negative);
  const Bits almost_one = ~Bits{0} >> (kTop + 1 - dropped);
  const Bits almost_half = (almost_one >> 1) + (significand >> dropped & 1);
  const Bits increment = (almost_half & (0 - nearest)) | (almost_one & (0 - away));
  // The significand's leading one carries into the exponent field.
  const Bits rounded = ((kept_exponent - kLeastNormal) << Format::kFractionBits) +
                       ((significand + increment) >> dropped);

  const Bits is_infinite = (kInfinity - 1 - magnitude) >> kTop;
  const Bits is_nan = (kInfinity - magnitude) >> kTop;
  const Bits limit = Format::kLargest + (nearest | away | is_infinite);
  const Bits result = std::min(rounded, limit) | negative << (Format::kBits - 1);
  return static_cast<Word>((result & (is_nan - 1)) | (Format::kNan & (0 - is_nan)));
}

inline Word round_to_half(double value, Rounding rounding = Rounding::kNearestEven) {
  return round_to<Half>(value, rounding);
}
inline Word round_to_bfloat(double value, Rounding rounding = Rounding::kNearestEven) {
  return round_to<BFloat>(value, rounding);
}

}  // namespace gputlm
