#include "modules/isa/matrix/mma_fast_path.h"

#include <utility>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "modules/isa/matrix/mma_fast_path.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#if HWY_TARGET == HWY_AVX3 || HWY_TARGET == HWY_AVX2
#include "modules/isa/matrix/mma_float_adder-inl.h"

HWY_BEFORE_NAMESPACE();
namespace gputlm::isa::HWY_NAMESPACE {
namespace mma {
namespace {

template <Element kElement, bool kIsF16>
HWY_NOINLINE unsigned multiply_floats(const Product& product, Warp& warp, MmaOperands& operands) {
  using Decoder = FloatDecoder<kElement>;
  using Adder = FloatAdder<Decoder, kIsF16>;
  OperandScanner a_scanner(product.of_a);
  for (unsigned k_tile = 0; k_tile < operands.get_a_depth(); ++k_tile) {
    a_scanner.scan_tile(operands.get_a_tile(0, k_tile));
    a_scanner.scan_tile(operands.get_a_tile(1, k_tile));
  }
  if (!Adder::is_supported(product) || !a_scanner.is_finite()) return 0;
  const bool is_a_zero = a_scanner.is_zero();
  bool is_a_decoded = false;
  Adder adder(product);
  typename Adder::Decoded a;
  typename Adder::Decoded b;
  for (unsigned strip = 0; strip < operands.get_strip_count(); ++strip) {
    operands.prepare_strip(strip);
    OperandScanner b_scanner(product.of_b);
    for (unsigned k_tile = 0; k_tile < operands.get_b_depth(); ++k_tile)
      b_scanner.scan_tile(operands.get_b_tile(strip, k_tile));
    if (!b_scanner.is_finite()) return strip;
    const bool skips_products = !kIsF16 && (is_a_zero || b_scanner.is_zero());
    if (!skips_products) {
      if (!std::exchange(is_a_decoded, true))
        a.decode_a(operands, Decoder{product.of_a, product.negates});
      b.decode_b(operands, strip, Decoder{product.of_b, false});
    }
    StripAccumulators<kIsF16> accumulators;
    accumulators.load(product, warp, strip);
    skips_products ? adder.add_zeros(accumulators) : adder.add_products(a, b, accumulators);
    if (!adder.is_in_range()) return strip;
    accumulators.store(product, warp, strip);
  }
  return operands.get_strip_count();
}

unsigned dispatch_floats(const Product& product, Warp& warp, MmaOperands& operands) {
  const bool is_f16 = product.sum == Type::kF16;
  const auto multiply =
      product.of_a == Element::kBF16   ? multiply_floats<Element::kBF16, false>
      : product.of_a == Element::kTF32 ? multiply_floats<Element::kTF32, false>
      : product.of_a == Element::kF16
          ? (is_f16 ? multiply_floats<Element::kF16, true> : multiply_floats<Element::kF16, false>)
          : (is_f16 ? multiply_floats<Element::kE4M3, true>
                    : multiply_floats<Element::kE4M3, false>);
  return multiply(product, warp, operands);
}

/// Expands words of integers of `kBits` to planes of 16-bit pairs. Single bits stay packed.
template <int kBits>
struct IntegerDecoder {
  static constexpr int kPlaneCount = kBits == 1 ? 1 : 16 / kBits;

  HWY_INLINE void operator()(IntVector words, IntVector (&planes)[kPlaneCount]) const {
    planes[0] = words;
    const bool is_signed = element == Element::kS8 || element == Element::kS4;
    const auto mask = hn::Set(Int16Tag(), is_signed ? -1 : (1 << kBits) - 1);
    for (int plane = 0; kBits != 1 && plane < kPlaneCount; ++plane) {
      const auto aligned = hn::ShiftLeftSame(as_int16(words), plane * kBits);
      planes[plane] = as_int(hn::And(hn::ShiftRight<16 - kBits>(aligned), mask));
    }
  }

  Element element;
};

/// The dot products of one word of each plane.
template <int kBits>
HWY_INLINE IntVector multiply_words(IntVector from_a, IntVector from_b, bool xors) {
  if constexpr (kBits == 1) {
    const IntVector bits = xors ? hn::Xor(from_a, from_b) : hn::And(from_a, from_b);
    return as_int(hn::PopulationCount(as_unsigned(bits)));
  } else {
    IntVector odd_sums = hn::Zero(IntTag());
    const IntVector even_sums = hn::ReorderWidenMulAccumulate(
        IntTag(), as_int16(from_a), as_int16(from_b), hn::Zero(IntTag()), odd_sums);
    return hn::RearrangeToOddPlusEven(even_sums, odd_sums);
  }
}

HWY_INLINE IntVector add_saturating(IntVector first, IntVector second) {
  const IntVector sum = hn::Add(first, second);
  const IntVector overflows = hn::And(hn::Xor(first, sum), hn::Xor(second, sum));
  const IntVector limit = hn::Xor(hn::BroadcastSignBit(first), broadcast(~kSignBit));
  return hn::IfThenElse(hn::Lt(overflows, hn::Zero(IntTag())), limit, sum);
}

template <int kBits>
HWY_NOINLINE unsigned multiply_integers(const MicroOp& op, Warp& warp, MmaOperands& operands) {
  using Decoder = IntegerDecoder<kBits>;
  const Product& product = op.products[0];
  const std::size_t depth_words = std::size_t{operands.get_a_depth()} * kTileRowWords;
  DecodedOperand<Decoder::kPlaneCount> a;
  DecodedOperand<Decoder::kPlaneCount> b;
  a.decode_a(operands, Decoder{product.of_a});
  for (unsigned strip = 0; strip < operands.get_strip_count(); ++strip) {
    StripAccumulators<false> accumulators;
    operands.prepare_strip(strip);
    b.decode_b(operands, strip, Decoder{product.of_b});
    accumulators.load(product, warp, strip);
    for (std::size_t group = 0; group < kRowGroupCount; ++group) {
      IntVector sums[kStripColumns];
      std::fill_n(sums, kStripColumns, hn::Zero(IntTag()));
      for (std::size_t word = 0; word < depth_words; ++word) {
#pragma GCC unroll 1
        for (int plane = 0; plane < Decoder::kPlaneCount; ++plane) {
          const IntVector from_a = a.load_a(plane, group, word);
#pragma GCC unroll 8
          for (std::size_t column = 0; column < kStripColumns; ++column) {
            const IntVector from_b = b.broadcast_b(plane, column, word);
            sums[column] =
                hn::Add(sums[column], multiply_words<kBits>(from_a, from_b, product.xors));
          }
        }
      }
      for (std::size_t column = 0; column < kStripColumns; ++column) {
        IntVector& total = accumulators.columns[group][column];
        total = op.saturate ? add_saturating(total, sums[column]) : hn::Add(total, sums[column]);
      }
    }
    accumulators.store(product, warp, strip);
  }
  return operands.get_strip_count();
}

}  // namespace
}  // namespace mma

unsigned multiply_strips(const MicroOp& op, Warp& warp, MmaOperands& operands) {
  const Product& product = op.products[0];
  if (product.is_sparse || product.addend != product.sum) return 0;
  if (!is_integer(product.of_a)) return mma::dispatch_floats(product, warp, operands);
  if (product.negates) return 0;
  switch (bits_of(product.of_a)) {
    case 8: return mma::multiply_integers<8>(op, warp, operands);
    case 4: return mma::multiply_integers<4>(op, warp, operands);
    default: return mma::multiply_integers<1>(op, warp, operands);
  }
}

}  // namespace gputlm::isa::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#else
namespace gputlm::isa::HWY_NAMESPACE {

/// Other targets have no fast path.
unsigned multiply_strips(const MicroOp& /*op*/, Warp& /*warp*/, MmaOperands& /*operands*/) {
  return 0;
}

}  // namespace gputlm::isa::HWY_NAMESPACE
#endif

#if HWY_ONCE
#include "modules/isa/semantics/dispatch.h"

namespace gputlm::isa {

std::vector<MmaFastPath> list_mma_fast_paths() {
  std::vector<MmaFastPath> versions{GPUTLM_BEST_VERSION(multiply_strips)};
#if (HWY_TARGETS & HWY_AVX3) && (HWY_TARGETS & HWY_AVX2)
  if (versions[0] == &N_AVX3::multiply_strips) versions.push_back(&N_AVX2::multiply_strips);
#endif
  return versions;
}

}  // namespace gputlm::isa
#endif
