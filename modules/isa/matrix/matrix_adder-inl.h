// A tensor core's arithmetic, on eight columns at once. Doubles hold every product and every sum
// exactly, whatever the exponents, and carry infinities and NaNs along. Highway includes this once
// for each target.
#if defined(GPUTLM_MATRIX_ADDER_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef GPUTLM_MATRIX_ADDER_INL_H
#undef GPUTLM_MATRIX_ADDER_INL_H
#else
#define GPUTLM_MATRIX_ADDER_INL_H
#endif

#include "modules/isa/ir/product.h"
#include "modules/isa/semantics/vector_rows-inl.h"

HWY_BEFORE_NAMESPACE();
namespace gputlm::isa::HWY_NAMESPACE {

inline constexpr unsigned kColumns = 8;
inline constexpr unsigned kMostRows = 16;
inline constexpr unsigned kDeepest = 256;

using Doubles = hn::CappedTag<double, kColumns>;
using DoubleBits = hn::RebindToUnsigned<Doubles>;
using Reals = hn::Vec<Doubles>;

/// A has k along its rows, and B down its columns.
struct Factors {
  alignas(64) double values[kMostRows * kDeepest];
  /// Two to the power of each one's exponent, or zero for zero.
  alignas(64) double units[kMostRows * kDeepest];
};
using Sums = double[kMostRows * kColumns];

struct Extent {
  unsigned rows;
  unsigned depth;              // Of A.
  const std::uint8_t* picked;  // For a sparse A: the row of B for each of its elements.
};

HWY_INLINE Reals keep_bits(Reals value, std::uint64_t bits) {
  return hn::And(value, hn::BitCast(Doubles(), hn::Set(DoubleBits(), bits)));
}

/// A subnormal has the exponent of the least normal number.
HWY_INLINE Reals unit_of(Reals value, double least_normal) {
  const Doubles d;
  const Reals power = keep_bits(value, std::uint64_t{0x7ff} << 52);
  const Reals finite = hn::Min(hn::Max(power, hn::Set(d, least_normal)), hn::Set(d, 0x1p200));
  return hn::IfThenZeroElse(hn::Eq(power, hn::Zero(d)), finite);
}

HWY_INLINE void find_units(Factors& factors, unsigned count, double least_normal) {
  const Doubles d;
  for (unsigned i = 0; i < count; i += hn::Lanes(d))
    hn::Store(unit_of(hn::Load(d, factors.values + i), least_normal), d, factors.units + i);
}

/// Of a power of two.
HWY_INLINE Reals reciprocal_of(Reals unit) {
  const DoubleBits bits;
  return hn::BitCast(
      Doubles(), hn::Sub(hn::Set(bits, std::uint64_t{2 * 1023} << 52), hn::BitCast(bits, unit)));
}

HWY_INLINE Reals overflowed(Reals value, double limit) {
  const Doubles d;
  return hn::IfThenElse(hn::Ge(hn::Abs(value), hn::Set(d, limit)),
                        hn::Mul(value, hn::Set(d, HUGE_VAL)), value);
}

HWY_INLINE Reals cut_to_float(Reals value, std::uint64_t kept_bits) {
  const Doubles d;
  const Reals steps = hn::Trunc(hn::Mul(keep_bits(value, kept_bits), hn::Set(d, 0x1p149)));
  return overflowed(hn::Mul(steps, hn::Set(d, 0x1p-149)), 0x1p128);
}

HWY_INLINE Reals nearest_half(Reals value) {
  const Reals shifter = hn::Mul(unit_of(value, 0x1p-14), hn::Set(Doubles(), 0x1.8p42));
  return overflowed(hn::Sub(hn::Add(value, shifter), shifter), 0x1p16);
}

/// Calls `add(accumulators, for_each_product)` for a few rows at a time, which the host overlaps.
/// `for_each_product(first, end, visit)` calls `visit(row, index in A, index in B)`.
inline constexpr unsigned kTogether = 4;
template <bool kSparse, typename Add>
HWY_INLINE void for_each_strip(Extent extent, Sums& sums, Add add) {
  const Doubles d;
  for (unsigned top = 0; top < extent.rows; top += kTogether) {
    for (unsigned column = 0; column < kColumns; column += hn::Lanes(d)) {
      Reals accumulators[kTogether];
      for (unsigned row = 0; row < kTogether; ++row)
        accumulators[row] = hn::Load(d, &sums[(top + row) * kColumns + column]);
      add(accumulators, [&](std::size_t first, std::size_t end, auto visit) HWY_ATTR {
        for (std::size_t k = first; k < end; ++k) {
#pragma GCC unroll 4
          for (std::size_t row = 0; row < kTogether; ++row) {
            const std::size_t in_a = (top + row) * extent.depth + k;
            visit(row, in_a, (kSparse ? extent.picked[in_a] : k) * kColumns + column);
          }
        }
      });
      for (unsigned row = 0; row < kTogether; ++row)
        hn::Store(accumulators[row], d, &sums[(top + row) * kColumns + column]);
    }
  }
}

template <bool kSparse>
HWY_INLINE void add_integers(const Factors& a, const Factors& b, Extent extent, Sums& sums) {
  const Doubles d;
  for_each_strip<kSparse>(extent, sums, [&](Reals* totals, auto for_each_product) HWY_ATTR {
    for_each_product(0, extent.depth, [&](auto row, auto i, auto j) HWY_ATTR {
      totals[row] = hn::MulAdd(hn::Set(d, a.values[i]), hn::Load(d, b.values + j), totals[row]);
    });
  });
}

/// After each block, an f32 sum is cut towards zero and an f16 sum is rounded.
template <bool kSparse>
HWY_INLINE void add_floats(const Factors& a, const Factors& b, Extent extent, Adder adder,
                           bool sums_are_halves, Sums& sums) {
  const Doubles d;
  const Reals last_place = hn::Set(d, 1 / static_cast<double>(bit(adder.fraction_bits)));
  const std::uint64_t kept_bits = ~low_bits(52 - std::min(adder.fraction_bits, 23U));
  const double least_normal = sums_are_halves ? 0x1p-14 : 0x1p-126;
  for_each_strip<kSparse>(extent, sums, [&](Reals* totals, auto for_each_product) HWY_ATTR {
    for (unsigned first = 0; first < extent.depth; first += adder.block) {
      const unsigned end = std::min(first + adder.block, extent.depth);
      Reals units[kTogether];
      Reals scales[kTogether];
      for (unsigned row = 0; row < kTogether; ++row)
        units[row] = hn::Max(unit_of(totals[row], least_normal), hn::Set(d, 0x1p-300));
      for_each_product(first, end, [&](auto row, auto i, auto j) HWY_ATTR {
        units[row] = hn::Max(units[row], hn::Mul(hn::Set(d, a.units[i]), hn::Load(d, b.units + j)));
      });
      for (unsigned row = 0; row < kTogether; ++row) {
        units[row] = hn::Mul(units[row], last_place);
        scales[row] = reciprocal_of(units[row]);
        totals[row] = hn::Trunc(hn::Mul(totals[row], scales[row]));
      }
      for_each_product(first, end, [&](auto row, auto i, auto j) HWY_ATTR {
        const Reals product = hn::Mul(hn::Set(d, a.values[i]), hn::Load(d, b.values + j));
        totals[row] = hn::Add(totals[row], hn::Trunc(hn::Mul(product, scales[row])));
      });
      for (unsigned row = 0; row < kTogether; ++row) {
        const Reals exact = hn::Mul(totals[row], units[row]);
        const Reals sum = sums_are_halves ? nearest_half(exact) : cut_to_float(exact, kept_bits);
        totals[row] = hn::Add(sum, hn::Zero(d));  // Even a zero from underflow is positive.
      }
    }
  });
}

}  // namespace gputlm::isa::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
