// Decodes floating-point operands for the fast path. Highway includes this once for each target.
#if defined(GPUTLM_MMA_FLOAT_DECODER_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef GPUTLM_MMA_FLOAT_DECODER_INL_H
#undef GPUTLM_MMA_FLOAT_DECODER_INL_H
#else
#define GPUTLM_MMA_FLOAT_DECODER_INL_H
#endif

#include "modules/isa/matrix/mma_lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace gputlm::isa::HWY_NAMESPACE::mma {

inline constexpr Word kSignBit = 0x80000000;
inline constexpr Word kExponentMask = 0x7f800000;
inline constexpr unsigned kExponentShift = 23;
inline constexpr int kExponentBias = 127;

/// A packed exponent has 16 bits, aligned as the top half of an f32, and half of the f32 bias. The
/// saturating sum of two is therefore the exponent field of their product. That of a zero is this
/// value, whose sum with any other is below kZeroProductField.
inline constexpr Word kPackedZeroExponent = 0x8000;
inline constexpr int kZeroProductField = -64;

/// Finds whether an operand is all zeros, and whether it has an infinity or a NaN.
class OperandScanner {
 public:
  HWY_INLINE explicit OperandScanner(Element element) {
    // For each element of a word: its magnitude, and what carries an infinity or a NaN into its
    // sign.
    constexpr Word kMasks[][2] = {{0x7fff7fff, 0x04000400}, {0x7fff7fff, 0x00800080},
                                  {0x7fffe000, 0x00800000}, {},
                                  {0x7f7f7f7f, 0x01010101}, {0x7f7f7f7f, 0x04040404}};
    magnitude_mask_ = broadcast(kMasks[static_cast<unsigned>(element)][0]);
    increment_ = broadcast(kMasks[static_cast<unsigned>(element)][1]);
    magnitudes_ = carries_ = hn::Zero(IntTag());
  }

  HWY_INLINE void scan_tile(const Word* tile) {
    for (std::size_t offset = 0; offset < kTileWords; offset += kLaneCount) {
      const IntVector magnitudes = hn::And(load_words(tile + offset), magnitude_mask_);
      magnitudes_ = hn::Or(magnitudes_, magnitudes);
      carries_ = hn::Or(carries_, hn::Add(magnitudes, increment_));
    }
  }
  HWY_INLINE bool is_zero() const { return is_all_zero(magnitudes_); }
  HWY_INLINE bool is_finite() const { return is_all_zero(hn::AndNot(magnitude_mask_, carries_)); }

 private:
  HWY_INLINE static bool is_all_zero(IntVector vector) {
    return hn::AllTrue(IntTag(), hn::Eq(vector, hn::Zero(IntTag())));
  }

  IntVector magnitude_mask_;
  IntVector increment_;
  IntVector magnitudes_;
  IntVector carries_;
};

/// The packed exponents of 16-bit floats with `kFractionBits` and `bias`. A subnormal has the
/// exponent of the smallest normal number.
template <int kFractionBits>
HWY_INLINE IntVector pack_exponents(IntVector pairs, int bias) {
  constexpr int kPackedShift = kExponentShift - 16;
  const Int16Tag d;
  const auto magnitudes = hn::And(as_int16(pairs), hn::Set(d, 0x7fff));
  const auto fields = hn::Max(hn::And(magnitudes, hn::Set(d, -(1 << kFractionBits))),
                              hn::Set(d, 1 << kFractionBits));
  const auto offset =
      static_cast<std::int16_t>((kExponentBias - 2 * bias) * (1 << kPackedShift) / 2);
  return as_int(hn::IfThenElse(
      hn::Eq(magnitudes, hn::Zero(d)), hn::Set(d, static_cast<std::int16_t>(kPackedZeroExponent)),
      hn::Add(hn::ShiftRight<kFractionBits - kPackedShift>(fields), hn::Set(d, offset))));
}

/// Expands words of finite `kElement`s: first to one plane of f32 for each element of a word, and
/// then to planes of packed exponents. Element::kE4M3 stands for both fp8 types.
template <Element kElement>
struct FloatDecoder {
  static constexpr std::size_t kValuePlanes = 32 / bits_of(kElement);
  static constexpr std::size_t kPlaneCount = kValuePlanes + (is_fp8(kElement) ? 2 : 1);

  HWY_INLINE void operator()(IntVector words, IntVector (&planes)[kPlaneCount]) const {
    if (negates) words = hn::Xor(words, broadcast(kSignBits));
    if constexpr (kElement == Element::kF16) {
      decode_halves(words, 1, &planes[0]);
      planes[2] = pack_exponents<10>(words, kHalfBias);
    } else if constexpr (kElement == Element::kBF16) {
      planes[0] = hn::ShiftLeft<16>(words);
      planes[1] = hn::And(words, broadcast(0xffff0000));
      planes[2] = pack_exponents<7>(words, kExponentBias);
    } else if constexpr (kElement == Element::kTF32) {
      planes[0] = hn::And(words, broadcast(0xffffe000));
      // As a pair of a zero and a bf16, which is nonzero if the tf32 is.
      const IntVector sticky = hn::Add(hn::And(words, broadcast(0xe000)), broadcast(0xe000));
      planes[1] =
          pack_exponents<7>(hn::And(hn::Or(words, sticky), broadcast(0xffff0000)), kExponentBias);
    } else {
      for (int parity = 0; parity < 2; ++parity) {
        // An e5m2 is the top half of an f16. With its magnitude one bit lower, so is an e4m3 / 256.
        const IntVector bytes = parity == 0 ? hn::ShiftLeft<8>(words) : words;
        const bool is_e4m3 = element == Element::kE4M3;
        const IntVector halves =
            hn::Or(hn::And(bytes, broadcast(0x80008000)),
                   hn::ShiftRightSame(hn::And(bytes, broadcast(0x7f007f00)), is_e4m3 ? 1 : 0));
        decode_halves(halves, is_e4m3 ? 256 : 1, &planes[2 * parity]);
        planes[kValuePlanes + parity] = pack_exponents<10>(halves, kHalfBias - (is_e4m3 ? 8 : 0));
      }
    }
  }

  Element element;
  bool negates;

 private:
  static constexpr int kHalfBias = 15;
  static constexpr Word kSignBits = kValuePlanes == 1   ? kSignBit
                                    : kValuePlanes == 2 ? 0x80008000
                                                        : 0x80808080;

  HWY_INLINE static void decode_halves(IntVector pairs, float scale, IntVector* planes) {
    FloatVector values[2];
    unpack_halves(pairs, values[0], values[1]);
    for (std::size_t index = 0; index < 2; ++index) {
      planes[index] = as_int(is_fp8(kElement) ? hn::Mul(values[index], hn::Set(FloatTag(), scale))
                                              : values[index]);
    }
  }
};

}  // namespace gputlm::isa::HWY_NAMESPACE::mma
HWY_AFTER_NAMESPACE();

#endif
