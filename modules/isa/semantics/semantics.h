// What each lane-wise operation means, written once for one lane. lane_functions.cpp spreads
// these across a warp and applies flushing, saturation and the rounding mode. Conversions, 16-bit
// floats and the specialised integer operations are in the other semantics_*.h files.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>
#include <type_traits>

#include "modules/isa/ir/micro_op.h"
#include "modules/isa/semantics/lane_modifiers.h"

namespace gputlm::isa::semantics {

template <typename T>
inline constexpr Word kBits = 8 * sizeof(T);
template <typename T>
using Unsigned = std::make_unsigned_t<T>;
template <typename T>
using Wide = std::conditional_t<std::is_signed_v<T>, std::int64_t, std::uint64_t>;

inline Word sign_extend(Word value, Bytes size) {
  const unsigned spare = 32 - 8 * size;
  return static_cast<std::int32_t>(value << spare) >> spare;
}

/// All ones or none. Masks vectorise where chains of conditions do not.
inline Word mask_if(bool condition) { return 0 - static_cast<Word>(condition); }

/// The NaN that f32 arithmetic returns, whatever its operands.
inline constexpr Word kCanonicalNan = 0x7fffffff;

inline double quiet_nan(double nan) {
  return bit_cast<double>(bit_cast<std::uint64_t>(nan) | bit(51));
}

/// Replaces a NaN `result` of f64 arithmetic by the NaN that an H200 returns: the first NaN among
/// `first`, `second` and `third`, quieted, or 0xfff8000000000000 for an invalid operation. Hosts
/// differ in both. Other types pass through: an f32 NaN is made canonical when it is written.
template <typename T>
T propagate_nan(T result, [[maybe_unused]] T first, [[maybe_unused]] T second = 0,
                [[maybe_unused]] T third = 0) {
  if constexpr (std::is_same_v<T, double>) {
    double nan = -std::numeric_limits<double>::quiet_NaN();
    nan = std::isnan(third) ? third : nan;
    nan = std::isnan(second) ? second : nan;
    nan = std::isnan(first) ? first : nan;
    return std::isnan(result) ? quiet_nan(nan) : result;
  } else {
    return result;
  }
}

// Arithmetic. Where signedness does not change the bits, only unsigned types are used.

inline Word move(Word a) { return a; }
template <typename T>
T add(T a, T b) {
  return propagate_nan<T>(a + b, b, a);
}
template <typename T>
T subtract(T a, T b) {
  return propagate_nan<T>(a - b, b, a);
}
template <typename T>
T multiply(T a, T b) {
  return propagate_nan<T>(a * b, b, a);
}
template <typename T>
T multiply_add(T a, T b, T c) {
  if constexpr (std::is_floating_point_v<T>) {
    return propagate_nan(std::fma(a, b, c), b, c, a);
  } else {
    return a * b + c;
  }
}
template <typename T>
T multiply_high(T a, T b) {
  using Product = std::conditional_t<sizeof(T) == 4, std::uint64_t, __uint128_t>;
  return static_cast<T>(static_cast<Product>(a) * static_cast<Product>(b) >> kBits<T>);
}
template <typename T>
std::uint64_t multiply_add_wide(T a, T b, std::uint64_t c) {
  return static_cast<std::uint64_t>(Wide<T>{a} * Wide<T>{b}) + c;
}
/// The hardware negates by adding, so a NaN keeps its sign. The same goes for `absolute`.
template <typename T>
T negate(T a) {
  if constexpr (std::is_floating_point_v<T>) {
    return propagate_nan(-a, a);
  } else {
    return static_cast<T>(0 - static_cast<Unsigned<T>>(a));
  }
}
template <typename T>
T absolute(T a) {
  if constexpr (std::is_floating_point_v<T>) {
    return propagate_nan(std::abs(a), a);
  } else {
    return a < 0 ? negate(a) : a;
  }
}
/// PTX leaves integer division by zero unspecified; it gives all ones here.
template <typename T>
T divide(T a, T b) {
  if constexpr (std::is_integral_v<T>) {
    if (b == 0) return static_cast<T>(-1);
    if (std::is_signed_v<T> && b == static_cast<T>(-1)) return negate(a);
  }
  return propagate_nan<T>(a / b, a, b);
}
/// With .ftz, a quotient below the normal range is flushed even if it would round up into it.
inline float divide_and_flush(float a, float b) {
  const bool is_tiny =
      std::abs(double{a}) < std::abs(double{b}) * std::numeric_limits<float>::min();
  return is_tiny ? std::copysign(0.0F, a / b) : a / b;
}
/// The reciprocal of a huge divisor is subnormal, and is flushed.
inline float divide_approximately(float a, float b) {
  return std::abs(b) > 0x1p126F ? a * std::copysign(0.0F, b) : a / b;
}
template <typename T>
T remainder(T a, T b) {
  if (b == 0) return static_cast<T>(-1);
  return std::is_signed_v<T> && b == static_cast<T>(-1) ? 0 : a % b;
}
/// A NaN loses to a number, and -0 is less than +0. Of two NaNs, the second is returned.
template <typename T>
T minimum(T a, T b) {
  if constexpr (std::is_floating_point_v<T>) {
    const T tied = std::copysign(T{1}, a) < 0 ? a : b;
    const T unequal = a >= b ? b : a;
    return propagate_nan(std::isnan(a) ? b : a == b ? tied : unequal, b);
  } else {
    return a < b ? a : b;
  }
}
template <typename T>
T maximum(T a, T b) {
  if constexpr (std::is_floating_point_v<T>) {
    return -minimum(-a, -b);
  } else {
    return a > b ? a : b;
  }
}
/// Clamps to [0, 1]; a NaN becomes zero.
template <typename T>
T saturate(T a) {
  return a > 1 ? 1 : a > 0 ? a : 0;
}
/// `kChoose` is `minimum` or `maximum`.
template <float (*kChoose)(float, float)>
float extremum(float a, float b, Modifiers modifiers) {
  const Word moved_sign = mask_if(modifiers.has(kXorSign)) & 0x80000000;
  const auto compared = [=](float x) { return bit_cast<float>(bit_cast<Word>(x) & ~moved_sign); };
  const Word chosen = bit_cast<Word>(kChoose(compared(a), compared(b)));
  const Word nan = mask_if(modifiers.has(kPropagateNan)) & mask_if(std::isunordered(a, b));
  return bit_cast<float>(chosen | ((bit_cast<Word>(a) ^ bit_cast<Word>(b)) & moved_sign) | nan);
}
inline Word add_three(Word a, Word b, Word c) { return a + b + c; }
/// A word, and above it a count of carries. Each of those sets one more predicate of the results.
enum class Carried : std::uint64_t {};
inline Carried add_three_with_carries(Word a, Word b, Word c, bool first, bool second) {
  return Carried{std::uint64_t{a} + b + c + Word{first} + Word{second}};
}
/// The sum in the low word and the carry in the high one.
inline std::uint64_t add_with_carry(Word a, Word b, Word carry) {
  return std::uint64_t{a} + b + (carry & 1);
}
/// As in the hardware, the flag is set when there is no borrow.
inline std::uint64_t subtract_with_carry(Word a, Word b, Word carry) {
  return add_with_carry(a, ~b, carry);
}
/// Element `index` of the `Part`s in a word.
template <typename Part>
std::int32_t part_of(Word packed, unsigned index) {
  return static_cast<Part>(packed >> kBits<Part> * index);
}
template <typename A, typename B>
Word dot_product(Word a, Word b, Word c, Modifiers modifiers) {
  const Word bytes = b >> (modifiers.has(kUpperHalf) ? 16 : 0);
  for (unsigned i = 0; i < sizeof(Word) / sizeof(A); ++i)
    c += part_of<A>(a, i) * part_of<B>(bytes, i);
  return c;
}

// Bits.

inline Word bit_and(Word a, Word b) { return a & b; }
inline Word bit_or(Word a, Word b) { return a | b; }
inline Word bit_xor(Word a, Word b) { return a ^ b; }
inline Word look_up_3(Word a, Word b, Word c, Word table) {
  Word result = 0;
  for (unsigned row = 0; row < 8; ++row) {
    const Word matches =
        ((row & 4) != 0 ? a : ~a) & ((row & 2) != 0 ? b : ~b) & ((row & 1) != 0 ? c : ~c);
    result |= matches & (0 - (table >> row & 1));
  }
  return result;
}
template <typename T>
T shift_left(T a, Word amount) {
  return amount < kBits<T> ? a << amount : 0;
}
template <typename T>
T shift_right(T a, Word amount) {
  if constexpr (std::is_signed_v<T>) {
    return a >> std::min(amount, kBits<T> - 1);
  } else {
    return amount < kBits<T> ? a >> amount : 0;
  }
}
/// The amount is masked by `wrap` and then limited to 32.
inline Word funnel_left(std::uint64_t pair, Word amount, Word wrap) {
  return pair << std::min(amount & wrap, Word{32}) >> 32;
}
inline Word funnel_right(std::uint64_t pair, Word amount, Word wrap) {
  return pair >> std::min(amount & wrap, Word{32});
}
template <typename T>
Word count_ones(T a) {
  return count_bits(a);
}
/// The position of the highest bit that differs from the sign, or all ones.
template <typename T>
Word find_leading_bit(T a) {
  auto bits = static_cast<Unsigned<T>>(a);
  if constexpr (std::is_signed_v<T>) bits = a < 0 ? ~bits : bits;
  return bits == 0 ? ~Word{0} : highest_bit(bits);
}
template <typename T>
Word count_leading_zeros(T a) {
  return kBits<T> - 1 - find_leading_bit(a);
}
inline Word reverse_bits(Word a) {
  a = (a & 0x55555555) << 1 | (a >> 1 & 0x55555555);
  a = (a & 0x33333333) << 2 | (a >> 2 & 0x33333333);
  a = (a & 0x0f0f0f0f) << 4 | (a >> 4 & 0x0f0f0f0f);
  return __builtin_bswap32(a);
}
template <typename T>
T extract_bits(T a, Word position, Word length) {
  // The arithmetic shift supplies the sign for any part of the field beyond the top bit.
  const auto field = static_cast<Unsigned<T>>(shift_right(a, position & 0xff));
  const Word spare = kBits<T> - std::min(length & 0xff, kBits<T>);
  return shift_right(static_cast<T>(shift_left(field, spare)), spare);
}
template <typename T>
T insert_bits(T field, T base, Word position, Word length) {
  const T mask = shift_left<T>(~shift_left<T>(~T{0}, length & 0xff), position & 0xff);
  return (base & ~mask) | (shift_left(field, position & 0xff) & mask);
}
inline Word permute_bytes(std::uint64_t pair, Word selectors) {
  Word result = 0;
  for (unsigned i = 0; i < 4; ++i) {
    const Word selector = selectors >> 4 * i;
    const Word byte = pair >> 8 * (selector & 7) & 0xff;
    result |= ((selector & 8) != 0 ? (byte >> 7) * 0xff : byte) << 8 * i;
  }
  return result;
}

// Comparison.

template <typename T>
bool compare(T a, T b, Word relation) {
  Word outcome = a < b ? kLess : a == b ? kEqual : kGreater;
  if constexpr (std::is_floating_point_v<T>)
    outcome = std::isunordered(a, b) ? kUnordered : outcome;
  return (outcome & relation) != 0;
}
/// `lower` is the same comparison of the lower words.
template <typename T>
bool compare_upper_words(T a, T b, Word relation, bool lower) {
  return ((mask_if(a == b) & mask_if(lower)) |
          (mask_if(a != b) & mask_if(compare(a, b, relation)))) != 0;
}
/// Whether a division of these f32s may meet an overflow, an underflow or a special value on its
/// quick way, by Newton's method from the reciprocal.
inline bool check_division(Word dividend, Word divisor) {
  const auto exponent = [](Word bits) {
    return static_cast<std::int32_t>(bits >> 23 & 0xff) - 127;
  };
  const auto outside = [](std::int32_t value, std::int32_t least, std::int32_t most) {
    return mask_if(static_cast<Word>(value - least) > static_cast<Word>(most - least));
  };
  return (outside(exponent(dividend), -102, 127) | outside(exponent(divisor), -125, 124) |
          outside(exponent(dividend) - exponent(divisor), -124, 126)) != 0;
}
template <typename T>
bool classify(T a, Word classes) {
  const int kind = std::fpclassify(a);
  const Word found = kind == FP_NAN         ? kNotANumber
                     : kind == FP_INFINITE  ? kInfinite
                     : kind == FP_SUBNORMAL ? kSubnormal
                                            : kNormal;
  return (found & classes) != 0;
}
inline Word select(Word a, Word b, bool condition) { return condition ? a : b; }

// Special functions. The approximate ones are within the errors that PTX documents, but they
// are not the hardware's bits.

template <typename T>
T square_root(T a) {
  return propagate_nan(std::sqrt(a), a);
}
template <typename T>
T reciprocal_root(T a) {
  return propagate_nan(static_cast<T>(1 / std::sqrt(double{a})), a);
}
inline float exp2(float a) { return std::exp2(a); }
inline float log2(float a) { return std::log2(a); }
inline float sine(float a) { return std::sin(a); }
inline float cosine(float a) { return std::cos(a); }
inline double radians(float turns) { return 2 * M_PI * std::remainder(turns, 1.0F); }
inline float sine_of_turns(float a) { return static_cast<float>(std::sin(radians(a))); }
inline float cosine_of_turns(float a) { return static_cast<float>(std::cos(radians(a))); }
inline float tanh(float a) { return std::tanh(a); }

/// These work on the upper word of an f64 alone, and flush subnormals.
template <double (*kFunction)(double)>
Word on_upper_word(Word a) {
  const auto flush = [](Word word) { return (word & 0x7ff00000) == 0 ? word & 0x80000000 : word; };
  const double result = kFunction(bit_cast<double>(std::uint64_t{flush(a)} << 32));
  return std::isnan(result) ? 0x7fffffff : flush(bit_cast<std::uint64_t>(result) >> 32);
}
inline double reciprocal(double a) { return 1 / a; }

}  // namespace gputlm::isa::semantics
