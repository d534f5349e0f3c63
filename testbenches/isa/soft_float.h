// IEEE 754 arithmetic on integers, as a reference that shares nothing with the model.
#pragma once

#include "testbenches/isa/lane_check.h"

namespace gputlm::test {

enum Mode { kNearest, kToZero, kDownward, kUpward };
inline constexpr Mode kModes[] = {kNearest, kToZero, kDownward, kUpward};
inline std::string name_of(Mode mode) { return std::string(".r") + "nzmp"[mode]; }

/// significand * 2^exponent. An inexact one is odd, and much more precise than any format.
struct Real {
  enum Kind { kFinite, kInfinite, kNan };
  Kind kind = kFinite;
  bool negative = false;
  int exponent = 0;
  __uint128_t significand = 0;

  static Real of(Int value);
  bool is_nan() const { return kind == kNan; }
  bool is_zero() const { return kind == kFinite && significand == 0; }
  Real operator-() const { return {kind, !negative, exponent, significand}; }
  Real magnitude() const { return {kind, false, exponent, significand}; }
  /// Rounded to a multiple of 2^unit.
  Real rounded(int unit, Mode mode) const;
};

/// The mode decides only the sign of a zero.
Real sum(const Real& a, const Real& b, Mode mode);
Real product(const Real& a, const Real& b);
Real quotient(const Real& a, const Real& b);
Real root(const Real& a);
bool less(const Real& a, const Real& b);

struct Format {
  const char* name;
  int exponent_bits;
  int fraction_bits;
  bool has_infinity = true;

  unsigned bits() const { return 1 + exponent_bits + fraction_bits; }
  int bias() const { return (1 << (exponent_bits - 1)) - 1; }
  U64 sign() const { return U64{1} << (bits() - 1); }
  U64 nan() const { return sign() - 1; }
  U64 one() const { return static_cast<U64>(bias()) << fraction_bits; }
  U64 infinity() const { return sign() - (U64{1} << fraction_bits); }
  U64 largest() const { return (has_infinity ? infinity() : nan()) - 1; }

  /// These take the value in the low bits of `word`.
  Real decode(U64 word) const;
  U64 flush(U64 word) const { return (word & infinity()) == 0 ? word & sign() : word; }
  U64 encode(const Real& value, Mode mode = kNearest) const;
  /// What .sat and .relu do to an encoded result.
  U64 saturate(U64 word) const;
  U64 relu(U64 word) const { return (word & sign()) != 0 ? 0 : word; }

  /// Specials, numbers of every size, and numbers with few bits, which make ties.
  U64 pick(std::mt19937_64& random) const;
  /// Fills at least a word of each input with such values.
  Generator generator() const;
  /// Treats all NaNs as equal for f64, whose payloads PTX does not specify.
  Canonical canonical() const;
};
inline constexpr Format kF64{".f64", 11, 52};
inline constexpr Format kF32{".f32", 8, 23};
inline constexpr Format kF16{".f16", 5, 10};
inline constexpr Format kBF16{".bf16", 8, 7};

}  // namespace gputlm::test
