// The vector layout of the fast path: a lane is a row of A, C or D. Highway includes this once for
// each target.
#if defined(GPUTLM_MMA_LANES_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef GPUTLM_MMA_LANES_INL_H
#undef GPUTLM_MMA_LANES_INL_H
#else
#define GPUTLM_MMA_LANES_INL_H
#endif

#include <hwy/highway.h>

#include "modules/isa/matrix/mma_operands.h"
#include "modules/isa/state/warp.h"

HWY_BEFORE_NAMESPACE();
namespace gputlm::isa::HWY_NAMESPACE::mma {

namespace hn = hwy::HWY_NAMESPACE;

using IntTag = hn::ScalableTag<std::int32_t>;
using UnsignedTag = hn::RebindToUnsigned<IntTag>;
using FloatTag = hn::RebindToFloat<IntTag>;
using Int16Tag = hn::Repartition<std::int16_t, IntTag>;
using IntVector = hn::Vec<IntTag>;
using FloatVector = hn::Vec<FloatTag>;

inline constexpr std::size_t kLaneCount = hn::MaxLanes(IntTag());
inline constexpr std::size_t kRowCount = 16;
inline constexpr std::size_t kStripColumns = 8;
/// A row group is the rows in one vector.
inline constexpr std::size_t kRowGroupCount = kRowCount / kLaneCount;
/// Along k, in a row of A or a column of B.
inline constexpr std::size_t kMaxDepthWords = std::size_t{2} * kTileRowWords;

HWY_INLINE IntVector broadcast(Word bits) {
  return hn::Set(IntTag(), bit_cast<std::int32_t>(bits));
}
HWY_INLINE IntVector load_words(const Word* words) {
  return hn::BitCast(IntTag(), hn::Load(UnsignedTag(), words));
}
template <typename Vector>
HWY_INLINE void store_words(Vector vector, Word* words) {
  hn::Store(hn::BitCast(UnsignedTag(), vector), UnsignedTag(), words);
}
template <typename Vector>
HWY_INLINE IntVector as_int(Vector vector) {
  return hn::BitCast(IntTag(), vector);
}
HWY_INLINE auto as_unsigned(IntVector vector) { return hn::BitCast(UnsignedTag(), vector); }
HWY_INLINE auto as_int16(IntVector vector) { return hn::BitCast(Int16Tag(), vector); }
HWY_INLINE FloatVector as_float(IntVector vector) { return hn::BitCast(FloatTag(), vector); }

/// Transposes 4 x 4 words in each 128-bit block. It is its own inverse.
HWY_INLINE void transpose_blocks(IntVector (&vectors)[kTileRowWords]) {
  const IntTag d32;
  const hn::Repartition<std::uint64_t, IntTag> d64;
  const auto low01 = hn::BitCast(d64, hn::InterleaveLower(d32, vectors[0], vectors[1]));
  const auto high01 = hn::BitCast(d64, hn::InterleaveUpper(d32, vectors[0], vectors[1]));
  const auto low23 = hn::BitCast(d64, hn::InterleaveLower(d32, vectors[2], vectors[3]));
  const auto high23 = hn::BitCast(d64, hn::InterleaveUpper(d32, vectors[2], vectors[3]));
  vectors[0] = as_int(hn::InterleaveLower(d64, low01, low23));
  vectors[1] = as_int(hn::InterleaveUpper(d64, low01, low23));
  vectors[2] = as_int(hn::InterleaveLower(d64, high01, high23));
  vectors[3] = as_int(hn::InterleaveUpper(d64, high01, high23));
}

/// Loads a row group of two tiles, which hold rows 0 to 7 and 8 to 15, so that `columns[i]` has
/// word i of each row. The rows are permuted among the lanes, identically for A, C and D.
HWY_INLINE void load_columns(const Word* top, const Word* bottom, std::size_t row_group,
                             IntVector (&columns)[kTileRowWords]) {
  for (std::size_t index = 0; index < kTileRowWords; ++index) {
    const std::size_t offset = (row_group * kTileRowWords + index) * kLaneCount;
    columns[index] = load_words((offset < kTileWords ? top : bottom) + offset % kTileWords);
  }
  transpose_blocks(columns);
}

/// The inverse of load_columns.
HWY_INLINE void store_columns(IntVector (&columns)[kTileRowWords], std::size_t row_group, Word* top,
                              Word* bottom) {
  transpose_blocks(columns);
  for (std::size_t index = 0; index < kTileRowWords; ++index) {
    const std::size_t offset = (row_group * kTileRowWords + index) * kLaneCount;
    store_words(columns[index], (offset < kTileWords ? top : bottom) + offset % kTileWords);
  }
}

/// Converts the low and the high f16 of each word of `pairs`.
HWY_INLINE void unpack_halves(IntVector pairs, FloatVector& low, FloatVector& high) {
  const FloatTag d;
  const hn::Half<Int16Tag> half_tag;
  const hn::Rebind<hwy::float16_t, FloatTag> f16_tag;
  const auto first =
      hn::PromoteTo(d, hn::BitCast(f16_tag, hn::LowerHalf(half_tag, as_int16(pairs))));
  const auto second =
      hn::PromoteTo(d, hn::BitCast(f16_tag, hn::UpperHalf(half_tag, as_int16(pairs))));
  low = hn::ConcatEven(d, second, first);
  high = hn::ConcatOdd(d, second, first);
}

/// Converts to f16, in the low 16 bits of each word.
HWY_INLINE IntVector pack_half(FloatVector value) {
  const auto halves = hn::DemoteTo(hn::Rebind<hwy::float16_t, FloatTag>(), value);
  return hn::PromoteTo(IntTag(), hn::BitCast(hn::Rebind<std::uint16_t, IntTag>(), halves));
}

/// The accumulators of one strip, as f32 or s32. With `kIsF16`, C and D are f16.
template <bool kIsF16>
struct StripAccumulators {
  /// Registers of C or D for 8 rows of a strip: one of f16 pairs, or else the even and the odd
  /// columns.
  static constexpr std::size_t kRegisterCount = kIsF16 ? 1 : 2;

  HWY_INLINE void load(const Product& product, const Warp& warp, std::size_t strip) {
    if ((warp.predicate(product.adds) & 1) == 0) {
      for (auto& group : columns) std::fill_n(group, kStripColumns, hn::Zero(IntTag()));
      return;
    }
    const std::size_t bottom = product.m == kRowCount ? kRegisterCount : 0;
    const Operand* const registers = &product.c[strip * 2 * kRegisterCount];
    for (std::size_t group = 0; group < kRowGroupCount; ++group) {
      for (std::size_t parity = 0; parity < kRegisterCount; ++parity) {
        IntVector words[kTileRowWords];
        load_columns(warp.row(registers[parity]), warp.row(registers[bottom + parity]), group,
                     words);
        for (std::size_t index = 0; index < kTileRowWords; ++index) {
          if constexpr (kIsF16) {
            FloatVector even;
            FloatVector odd;
            unpack_halves(words[index], even, odd);
            columns[group][2 * index] = as_int(even);
            columns[group][2 * index + 1] = as_int(odd);
          } else {
            columns[group][2 * index + parity] = words[index];
          }
        }
      }
    }
  }

  /// If m is 8, rows 8 to 15 duplicate rows 0 to 7, and are written to the same registers.
  HWY_INLINE void store(const Product& product, Warp& warp, std::size_t strip) const {
    const std::size_t bottom = product.m == kRowCount ? kRegisterCount : 0;
    const Operand* const registers = &product.d[strip * 2 * kRegisterCount];
    for (std::size_t group = 0; group < kRowGroupCount; ++group) {
      for (std::size_t parity = 0; parity < kRegisterCount; ++parity) {
        IntVector words[kTileRowWords];
        for (std::size_t index = 0; index < kTileRowWords; ++index) {
          const IntVector* const pair = &columns[group][2 * index];
          words[index] = kIsF16 ? hn::Or(pack_half(as_float(pair[0])),
                                         hn::ShiftLeft<16>(pack_half(as_float(pair[1]))))
                                : pair[parity];
        }
        store_columns(words, group, warp.result_row(registers[parity]),
                      warp.result_row(registers[bottom + parity]));
      }
    }
  }

  IntVector columns[kRowGroupCount][kStripColumns];
};

/// The decoded A, or one decoded strip of B. Each operand word expands to one word in each of
/// `kPlaneCount` planes.
template <std::size_t kPlaneCount>
class DecodedOperand {
 public:
  using Expansion = IntVector[kPlaneCount];

  /// Calls `decode(IntVector words, Expansion&)` for all of A.
  template <typename Decode>
  HWY_INLINE void decode_a(const MmaOperands& operands, Decode decode) {
    for (unsigned k_tile = 0; k_tile < operands.get_a_depth(); ++k_tile) {
      for (std::size_t group = 0; group < kRowGroupCount; ++group) {
        IntVector words[kTileRowWords];
        load_columns(operands.get_a_tile(0, k_tile), operands.get_a_tile(1, k_tile), group, words);
#pragma GCC unroll 4
        for (std::size_t index = 0; index < kTileRowWords; ++index)
          expand(words[index], get_a_offset(group, k_tile * kTileRowWords + index), decode);
      }
    }
  }
  /// Calls `decode` likewise for `strip` of B.
  template <typename Decode>
  HWY_INLINE void decode_b(const MmaOperands& operands, unsigned strip, Decode decode) {
    for (std::size_t k_tile = 0; k_tile < operands.get_b_depth(); ++k_tile) {
      const Word* const tile = operands.get_b_tile(strip, k_tile);
      for (std::size_t offset = 0; offset < kTileWords; offset += kLaneCount)
        expand(load_words(tile + offset), k_tile * kTileWords + offset, decode);
    }
  }

  /// Word `k_word` of each row of A in `row_group`.
  HWY_INLINE IntVector load_a(std::size_t plane, std::size_t row_group, std::size_t k_word) const {
    return load_words(&words_[plane * kPlaneWords + get_a_offset(row_group, k_word)]);
  }
  /// Word `k_word` of one column of B, in every lane.
  HWY_INLINE IntVector broadcast_b(std::size_t plane, std::size_t column,
                                   std::size_t k_word) const {
    const Word* const first = &words_[k_word / kTileRowWords * kTileWords + k_word % kTileRowWords];
    // As a float, so that the broadcast folds into a multiplication.
    float value = 0;
    std::memcpy(&value, first + plane * kPlaneWords + column * kTileRowWords, sizeof(value));
    return as_int(hn::Set(FloatTag(), value));
  }

 private:
  static constexpr std::size_t kPlaneWords = kRowCount * kMaxDepthWords;

  static std::size_t get_a_offset(std::size_t row_group, std::size_t k_word) {
    return k_word * kRowCount + row_group * kLaneCount;
  }
  template <typename Decode>
  HWY_INLINE void expand(IntVector words, std::size_t offset, Decode decode) {
    Expansion expansion;
    decode(words, expansion);
    for (std::size_t plane = 0; plane < kPlaneCount; ++plane)
      store_words(expansion[plane], &words_[plane * kPlaneWords + offset]);
  }

  alignas(64) Word words_[kPlaneCount * kPlaneWords];
};

}  // namespace gputlm::isa::HWY_NAMESPACE::mma
HWY_AFTER_NAMESPACE();

#endif
