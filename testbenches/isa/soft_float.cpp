#include "testbenches/isa/soft_float.h"

#include <algorithm>

namespace gputlm::test {
namespace {

using Big = __uint128_t;
constexpr Real kNotANumber{Real::kNan};

int top_bit(Big value) {
  const auto high = static_cast<U64>(value >> 64);
  return high != 0 ? 127 - __builtin_clzll(high) : 63 - __builtin_clzll(static_cast<U64>(value));
}

Real with_top_bit(Real value, int position) {
  const int shift = position - top_bit(value.significand);
  value.significand <<= shift;
  value.exponent -= shift;
  return value;
}

Big shift_right_to_odd(Big value, int amount) {
  if (amount > 127) return value != 0 ? 1 : 0;
  return value >> amount | (value >> amount << amount != value ? 1 : 0);
}

}  // namespace

Real Real::of(Int value) {
  return {kFinite, value < 0, 0, static_cast<Big>(value < 0 ? -value : value)};
}

Real Real::rounded(int unit, Mode mode) const {
  if (kind != kFinite || exponent >= unit) return *this;
  const int dropped = unit - exponent;
  const Big quarters =
      dropped == 1 ? significand * 2 : shift_right_to_odd(significand, dropped - 2);
  const Big whole = quarters / 4;
  const Big rest = quarters % 4;
  const bool up = mode == kNearest ? rest == 3 || (rest == 2 && whole % 2 == 1)
                                   : rest != 0 && mode == (negative ? kDownward : kUpward);
  return {kFinite, negative, unit, whole + (up ? 1 : 0)};
}

Real sum(const Real& a, const Real& b, Mode mode) {
  if (a.is_nan() || b.is_nan()) return kNotANumber;
  if (a.kind == Real::kInfinite)
    return b.kind == a.kind && a.negative != b.negative ? kNotANumber : a;
  if (b.kind == Real::kInfinite) return b;
  const Real cancelled{Real::kFinite, mode == kDownward};
  if (a.is_zero()) return b.is_zero() && a.negative != b.negative ? cancelled : b;
  if (b.is_zero()) return a;
  const Real terms[] = {with_top_bit(a, 124), with_top_bit(b, 124)};
  const int exponent = std::max(terms[0].exponent, terms[1].exponent);
  Int total = 0;
  for (const Real& term : terms) {
    const auto aligned =
        static_cast<Int>(shift_right_to_odd(term.significand, exponent - term.exponent));
    total += term.negative ? -aligned : aligned;
  }
  Real result = Real::of(total);
  result.exponent = exponent;
  return total == 0 ? cancelled : result;
}

Real product(const Real& a, const Real& b) {
  const Real::Kind kind = std::max(a.kind, b.kind);
  if (kind == Real::kInfinite && (a.is_zero() || b.is_zero())) return kNotANumber;
  return {kind, a.negative != b.negative, a.exponent + b.exponent, a.significand * b.significand};
}

Real quotient(const Real& a, const Real& b) {
  const bool negative = a.negative != b.negative;
  if (a.is_nan() || b.is_nan()) return kNotANumber;
  if (b.kind == Real::kInfinite) return product(a, {Real::kFinite, b.negative});
  if (b.is_zero()) return product(a, {Real::kInfinite, b.negative});
  if (a.is_zero() || a.kind == Real::kInfinite) return {a.kind, negative};
  const Real dividend = with_top_bit(a, 124);
  const Big inexact = dividend.significand % b.significand != 0 ? 1 : 0;
  return {Real::kFinite, negative, dividend.exponent - b.exponent,
          dividend.significand / b.significand | inexact};
}

Real root(const Real& a) {
  if (a.is_zero()) return a;
  if (a.negative) return kNotANumber;
  if (a.kind != Real::kFinite) return a;
  Real square = with_top_bit(a, 124);
  if (square.exponent % 2 != 0) square = with_top_bit(a, 125);
  Big result = 0;
  for (Big trial = Big{1} << 62; trial != 0; trial /= 2) {
    if ((result + trial) * (result + trial) <= square.significand) result += trial;
  }
  return {Real::kFinite, false, square.exponent / 2,
          result | (result * result != square.significand ? 1 : 0)};
}

bool less(const Real& a, const Real& b) {
  const Real difference = sum(a, -b, kNearest);
  return !difference.is_nan() && !difference.is_zero() && difference.negative;
}

Real Format::decode(U64 word) const {
  const bool negative = (word & sign()) != 0;
  const U64 magnitude = word & nan();
  if (magnitude > largest())
    return {has_infinity && magnitude == infinity() ? Real::kInfinite : Real::kNan, negative};
  const U64 hidden = U64{1} << fraction_bits;
  const auto field = static_cast<int>(magnitude / hidden);
  return {Real::kFinite, negative, std::max(field, 1) - bias() - fraction_bits,
          magnitude % hidden + (field != 0 ? hidden : 0)};
}

U64 Format::encode(const Real& value, Mode mode) const {
  const U64 sign_bit = value.negative ? sign() : 0;
  if (value.is_nan()) return nan();
  if (value.kind == Real::kInfinite) return sign_bit | (largest() + 1);
  if (value.is_zero()) return sign_bit;
  const int scale = std::max(top_bit(value.significand) + value.exponent, 1 - bias());
  const Real kept = value.rounded(scale - fraction_bits, mode);
  const Big magnitude = (static_cast<Big>(scale + bias() - 1) << fraction_bits) +
                        (kept.significand << (kept.exponent - scale + fraction_bits));
  const bool overflows = mode == kNearest || mode == (value.negative ? kDownward : kUpward);
  return sign_bit | static_cast<U64>(std::min<Big>(magnitude, largest() + (overflows ? 1 : 0)));
}

U64 Format::saturate(U64 word) const {
  return decode(word).is_nan() ? 0 : std::min(relu(word), one());
}

U64 Format::pick(std::mt19937_64& random) const {
  const U64 sign_bit = random() & sign();
  const U64 hidden = U64{1} << fraction_bits;
  const U64 edges[] = {
      0, 1, hidden - 1, hidden, one(), largest(), largest() + 1, nan(), infinity() | 1};
  const U64 kind = random() % 8;
  if (kind == 0) return sign_bit | edges[random() % std::size(edges)];
  const U64 spreads[] = {2, 4, 30, 70, 160};
  const U64 spread = spreads[random() % std::size(spreads)];
  const U64 exponent = kind == 1   ? random() % 3
                       : kind == 2 ? random()
                                   : bias() + random() % (2 * spread) - spread;
  const U64 zeros = random() % 2 == 0 ? 0 : random() % (fraction_bits + 1);
  const U64 fraction = (random() % 8 == 0 ? hidden - 1 : random() % hidden) >> zeros << zeros;
  return sign_bit | (exponent << fraction_bits & infinity()) | fraction;
}

Generator Format::generator() const {
  return [format = *this](std::mt19937_64& random) {
    const auto fill = [&] {
      U64 word = 0;
      for (unsigned shift = 0; shift < (format.bits() == 64 ? 64 : 32); shift += format.bits())
        word |= format.pick(random) << shift;
      return word;
    };
    const U64 a = fill();
    return Inputs{a, random() % 16 == 0 ? a ^ (random() & format.sign()) : fill(), fill()};
  };
}

Canonical Format::canonical() const {
  if (bits() != 64) return {};
  return [](U64 word) { return kF64.decode(word).is_nan() ? kF64.nan() : word; };
}

}  // namespace gputlm::test
