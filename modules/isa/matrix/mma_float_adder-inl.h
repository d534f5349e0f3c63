// The tensor core's Adder in 32-bit lanes. A product is exact in an f32. It is scaled to the step's
// largest exponent, truncated to an s32, and summed as one. Highway includes this once for each
// target.
#if defined(GPUTLM_MMA_FLOAT_ADDER_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef GPUTLM_MMA_FLOAT_ADDER_INL_H
#undef GPUTLM_MMA_FLOAT_ADDER_INL_H
#else
#define GPUTLM_MMA_FLOAT_ADDER_INL_H
#endif

#include "modules/isa/matrix/mma_float_decoder-inl.h"

HWY_BEFORE_NAMESPACE();
namespace gputlm::isa::HWY_NAMESPACE::mma {

// Both conversions round towards zero. Highway's ConvertTo adds a saturation to the first, and
// lacks the second.
#if HWY_TARGET == HWY_AVX3
HWY_INLINE IntVector truncate_to_int(FloatVector value) {
  return IntVector{_mm512_maskz_cvttps_epi32(0xffff, value.raw)};
}
HWY_INLINE FloatVector truncate_to_float(IntVector value) {
  return FloatVector{
      _mm512_maskz_cvt_roundepi32_ps(0xffff, value.raw, _MM_FROUND_TO_ZERO | _MM_FROUND_NO_EXC)};
}
#else
HWY_INLINE IntVector truncate_to_int(FloatVector value) {
  return IntVector{_mm256_cvttps_epi32(value.raw)};
}
HWY_INLINE FloatVector truncate_to_float(IntVector value) {
  // Without the bit 24 below the leading one, rounding to nearest rounds down.
  const IntVector magnitude = hn::Abs(value);
  const IntVector cleared = hn::AndNot(hn::ShiftRight<24>(magnitude), magnitude);
  return hn::CopySignToAbs(hn::ConvertTo(FloatTag(), cleared), as_float(value));
}
#endif

/// The bits of the f32 2^`exponent`.
HWY_INLINE IntVector broadcast_power(int exponent) {
  return broadcast(static_cast<Word>(exponent + kExponentBias) << kExponentShift);
}

/// Adds products to accumulators, and records whether 32-bit lanes sufficed. With `kIsF16`, it
/// rounds each step's sum to an f16.
template <typename Decoder, bool kIsF16>
class FloatAdder {
 public:
  using Decoded = DecodedOperand<Decoder::kPlaneCount>;

  /// Whether a step is whole words, and its aligned products, each below 4, sum within an s32.
  static bool is_supported(const Product& product) {
    const Adder adder = product.adder;
    return adder.block % Decoder::kValuePlanes == 0 && adder.fraction_bits != 0 &&
           std::uint64_t{std::min(adder.block, product.k)} << (adder.fraction_bits + 2) <= bit(31);
  }

  HWY_INLINE explicit FloatAdder(const Product& product)
      : depth_words_(product.k / Decoder::kValuePlanes),
        step_words_(product.adder.block / Decoder::kValuePlanes),
        fraction_bits_(product.adder.fraction_bits),
        scale_base_(broadcast((2 * kExponentBias + fraction_bits_) << kExponentShift)),
        result_mask_(broadcast(~Word{0} << (kExponentShift - std::min(fraction_bits_, 23U)))),
        min_exponent_(broadcast(~Word{0})),
        max_exponent_(hn::Zero(IntTag())),
        max_sum_(hn::Zero(IntTag())) {}

  HWY_INLINE void add_products(const Decoded& a, const Decoded& b,
                               StripAccumulators<kIsF16>& accumulators) {
    for (std::size_t first = 0; first < depth_words_; first += step_words_) {
      const std::size_t end = std::min(first + step_words_, depth_words_);
      for (std::size_t group = 0; group < kRowGroupCount; ++group) {
        for (std::size_t column = 0; column < kStripColumns; column += kBatchColumns)
          add_step(a, b, {group, column, first, end}, &accumulators.columns[group][column]);
      }
    }
  }

  /// add_products for f32 accumulators and products that are all zero.
  HWY_INLINE void add_zeros(StripAccumulators<kIsF16>& accumulators) {
    for (auto& group : accumulators.columns) {
      for (IntVector& value : group) {
        max_exponent_ = hn::Max(max_exponent_, hn::And(value, broadcast(kExponentMask)));
        value = hn::And(value, result_mask_);
        value = hn::IfThenZeroElse(hn::Eq(value, broadcast(kSignBit)), value);
      }
    }
  }

  /// Whether all results so far are exact.
  HWY_INLINE bool is_in_range() const {
    // Only the accumulator can overflow a sum, which then wraps to within its size of 2^31.
    const IntVector sum_limit = broadcast(bit(31) - bit(fraction_bits_ + 1) - 1);
    const auto is_too_small = hn::Lt(
        as_unsigned(min_exponent_), as_unsigned(broadcast_power(kMinExponent - kZeroProductField)));
    const auto is_too_large = hn::Gt(max_exponent_, broadcast_power(kMaxExponent));
    return hn::AllFalse(UnsignedTag(),
                        hn::Or(hn::Or(is_too_small, hn::RebindMask(UnsignedTag(), is_too_large)),
                               hn::Gt(as_unsigned(max_sum_), as_unsigned(sum_limit))));
  }

 private:
  /// Within these, a step's scale and its result are normal numbers.
  static constexpr int kMinExponent = -96;
  static constexpr int kMaxExponent = kIsF16 ? 15 : 111;
  static constexpr int kMinHalfExponent = -14;
  /// The columns whose sums and scales fit in the host's registers.
  static constexpr std::size_t kBatchColumns = kLaneCount / 2;

  struct Step {
    std::size_t row_group;
    std::size_t first_column;
    std::size_t first_word;
    std::size_t end_word;
  };

  HWY_INLINE void add_step(const Decoded& a, const Decoded& b, const Step& step,
                           IntVector* accumulators) {
    IntVector exponents[kBatchColumns];
#pragma GCC unroll 8
    for (std::size_t column = 0; column < kBatchColumns; ++column)
      exponents[column] = pack_accumulator_exponent(accumulators[column]);
    for_each_product<Decoder::kValuePlanes, Decoder::kPlaneCount>(
        a, b, step, [&](std::size_t column, IntVector from_a, IntVector from_b) HWY_ATTR {
          exponents[column] = as_int(hn::Max(as_int16(exponents[column]),
                                             hn::SaturatedAdd(as_int16(from_a), as_int16(from_b))));
        });
    FloatVector scales[kBatchColumns];
    IntVector sums[kBatchColumns];
#pragma GCC unroll 8
    for (std::size_t column = 0; column < kBatchColumns; ++column) {
      scales[column] = compute_scale(exponents[column]);
      sums[column] = truncate_to_int(hn::Mul(as_float(accumulators[column]), scales[column]));
    }
    for_each_product<0, Decoder::kValuePlanes>(
        a, b, step, [&](std::size_t column, IntVector from_a, IntVector from_b) HWY_ATTR {
          const FloatVector product = hn::Mul(as_float(from_a), as_float(from_b));
          sums[column] = hn::Add(sums[column], truncate_to_int(hn::Mul(product, scales[column])));
        });
#pragma GCC unroll 8
    for (std::size_t column = 0; column < kBatchColumns; ++column)
      accumulators[column] = normalize_sum(sums[column], scales[column]);
  }

  /// Calls `visit(column in the batch, word of A, word of B)` for a range of planes.
  template <std::size_t kFirstPlane, std::size_t kEndPlane, typename Visit>
  HWY_INLINE static void for_each_product(const Decoded& a, const Decoded& b, const Step& step,
                                          Visit visit) {
    std::size_t word = step.first_word;
    do {
#pragma GCC unroll 2
      for (std::size_t plane = kFirstPlane; plane < kEndPlane; ++plane) {
        const IntVector from_a = a.load_a(plane, step.row_group, word);
#pragma GCC unroll 8
        for (std::size_t column = 0; column < kBatchColumns; ++column)
          visit(column, from_a, b.broadcast_b(plane, step.first_column + column, word));
      }
    } while (++word < step.end_word);
  }

  /// Two product exponents: that of `accumulator` in the high half, and that of zero in the low.
  HWY_INLINE static IntVector pack_accumulator_exponent(IntVector accumulator) {
    IntVector field = hn::And(accumulator, broadcast(kExponentMask));
    if (kIsF16) field = hn::Max(field, broadcast_power(kMinHalfExponent));
    const auto is_zero = hn::Eq(as_float(accumulator), hn::Zero(FloatTag()));
    return hn::IfThenElse(hn::RebindMask(IntTag(), is_zero),
                          broadcast(kPackedZeroExponent * 0x10001),
                          hn::Or(field, broadcast(kPackedZeroExponent)));
  }

  /// 2^(fraction_bits - e), where e is the larger of two `exponents`.
  HWY_INLINE FloatVector compute_scale(IntVector exponents) {
    const IntVector field = hn::And(hn::Max(exponents, hn::ShiftLeft<16>(exponents)),
                                    broadcast(kSignBit | kExponentMask));
    // Below kZeroProductField the result is zero at any scale. The subtraction wraps those fields
    // to large unsigned values, which the minimum ignores.
    const IntVector rebased =
        hn::Sub(field, broadcast(static_cast<Word>(kZeroProductField) << kExponentShift));
    min_exponent_ = as_int(hn::Min(as_unsigned(min_exponent_), as_unsigned(rebased)));
    max_exponent_ = hn::Max(max_exponent_, field);
    return as_float(hn::Sub(scale_base_, hn::Max(field, broadcast_power(kMinExponent))));
  }

  /// `sum` / `scale`, truncated to an f32 or rounded to an f16.
  HWY_INLINE IntVector normalize_sum(IntVector sum, FloatVector scale) {
    max_sum_ = as_int(hn::Max(as_unsigned(max_sum_), as_unsigned(hn::Abs(sum))));
    const FloatVector unit = as_float(hn::Sub(broadcast_power(kExponentBias), as_int(scale)));
    const FloatVector truncated = truncate_to_float(sum);
    if (!kIsF16) return hn::And(as_int(hn::Mul(truncated, unit)), result_mask_);
    // Rounding to odd first avoids a double rounding error.
    const IntVector sticky =
        hn::IfThenZeroElse(hn::Eq(truncate_to_int(truncated), sum), broadcast(1));
    const FloatVector value = hn::Mul(as_float(hn::Or(as_int(truncated), sticky)), unit);
    const IntVector power = hn::Max(hn::And(as_int(value), broadcast(kExponentMask)),
                                    broadcast_power(kMinHalfExponent));
    const FloatVector shifter = hn::Mul(as_float(power), hn::Set(FloatTag(), 0x1.8p13F));
    const IntVector rounded = as_int(hn::Sub(hn::Add(value, shifter), shifter));
    max_exponent_ = hn::Max(max_exponent_, hn::And(rounded, broadcast(kExponentMask)));
    return rounded;
  }

  std::size_t depth_words_;
  std::size_t step_words_;
  unsigned fraction_bits_;
  IntVector scale_base_;
  IntVector result_mask_;
  IntVector min_exponent_;  // Unsigned, and relative to kZeroProductField.
  IntVector max_exponent_;
  IntVector max_sum_;  // Unsigned.
};

}  // namespace gputlm::isa::HWY_NAMESPACE::mma
HWY_AFTER_NAMESPACE();

#endif
