// The general path of matrix instructions: from a warp's fragments to matrices of doubles, and
// back.
#include "modules/isa/matrix/matrix.h"

#include "modules/isa/matrix/mma_fast_path.h"
#include "modules/isa/matrix/mma_operands.h"
#include "modules/isa/semantics/lane_functions.h"
#include "modules/isa/state/warp.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "modules/isa/matrix/matrix.cpp"
#include <hwy/foreach_target.h>

#include "modules/isa/matrix/matrix_adder-inl.h"

HWY_BEFORE_NAMESPACE();
namespace gputlm::isa::HWY_NAMESPACE {
namespace {

constexpr unsigned kSide = Product::kTileRows;
constexpr std::size_t kRowBytes = Product::kTileRowBytes;
constexpr std::size_t kTileBytes = kSide * kRowBytes;

template <typename T, typename Widen>
HWY_INLINE void widen_all(const Byte* __restrict bytes, double* __restrict values, Widen widen) {
  constexpr std::size_t kCount = kTileBytes / sizeof(T);
  T stored[kCount];
  std::memcpy(stored, bytes, kTileBytes);
  for (std::size_t i = 0; i < kCount; ++i) values[i] = widen(stored[i]);
}

/// Takes kTileBytes. For xor, bits become plus and minus one.
void decode(Element element, bool xors, const Byte* bytes, double* values) {
  switch (element) {
    case Element::kF16:
      return widen_all<std::uint16_t>(bytes, values, [](Word x) { return half_to_float(x); });
    case Element::kBF16:
      return widen_all<std::uint16_t>(bytes, values, [](Word x) { return bfloat_to_float(x); });
    case Element::kTF32:
      return widen_all<Word>(bytes, values, [](Word x) { return bit_cast<float>(x & ~0x1fffU); });
    case Element::kE5M2:
      return widen_all<Byte>(bytes, values, [](Word x) { return half_to_float(x << 8); });
    case Element::kE4M3:
      return widen_all<Byte>(bytes, values, [](Word x) { return e4m3_to_float(x); });
    case Element::kS8: return widen_all<std::int8_t>(bytes, values, [](int x) { return x; });
    case Element::kU8: return widen_all<Byte>(bytes, values, [](int x) { return x; });
    case Element::kB1:
      for (unsigned i = 0; i < 8 * kTileBytes; ++i)
        values[i] = (bytes[i / 8] >> i % 8 & 1) != 0 ? 1 : xors ? -1 : 0;
      return;
    default:
      const int sign = element == Element::kS4 ? 8 : 0;
      for (std::size_t i = 0; i < kTileBytes; ++i) {
        values[2 * i] = ((bytes[i] & 15) ^ sign) - sign;
        values[2 * i + 1] = (bytes[i] >> 4 ^ sign) - sign;
      }
  }
}

constexpr double least_normal_of(Element element) {
  return element == Element::kE4M3                               ? 0x1p-6
         : element == Element::kF16 || element == Element::kE5M2 ? 0x1p-14
                                                                 : 0x1p-126;
}

template <typename T>
HWY_INLINE void transpose(Byte* tile) {
  constexpr std::size_t kCount = kRowBytes / sizeof(T);
  T before[kSide * kCount];
  T after[kSide * kCount];
  std::memcpy(before, tile, kTileBytes);
  for (std::size_t column = 0; column < kCount; ++column) {
#pragma GCC unroll 8
    for (std::size_t row = 0; row < kSide; ++row)
      after[column * kSide + row] = before[row * kCount + column];
  }
  std::memcpy(tile, after, kTileBytes);
}

/// Everything but f64.
class Multiplication {
 public:
  Multiplication(const MicroOp& op, Warp& warp) : op_(op), p_(op.products[0]), warp_(warp) {}

  void run_strips(MmaOperands& operands, unsigned first_strip) {
    load_a(operands);
    if (p_.is_sparse) read_metadata();
    const bool adds = (warp_.predicate(p_.adds) & 1) != 0;
    for (unsigned strip = first_strip; strip < operands.get_strip_count(); ++strip) {
      operands.prepare_strip(strip);
      load_b(operands, strip);
      const unsigned halves = p_.m / kSide;
      for (unsigned half = 0; half < halves; ++half)
        load_sums(strip * halves + half, adds, &sums_[half * kSide * kColumns]);
      add({p_.m, p_.stored_k(), p_.is_sparse ? picked_ : nullptr});
      for (unsigned half = 0; half < halves; ++half)
        store_sums(strip * halves + half, &sums_[half * kSide * kColumns]);
    }
  }

  void run_quad_pairs() {
    constexpr unsigned kDepth = 4;
    const auto half_of = [&](const std::vector<Operand>& words, unsigned lane, unsigned i) {
      return half_to_float(warp_.row(words[i / 2])[lane] >> i % 2 * 16);
    };
    const auto place_of = [](Type type, unsigned lane, unsigned i) {
      const unsigned upper = lane / 16 * 4;
      return type == Type::kF16 ? (lane % 4 + upper) * kColumns + i
                                : ((lane & 1) + (i & 2) + upper) * kColumns + (i & 5) + (lane & 2);
    };
    for (unsigned pair = 0; pair < 4; ++pair) {
      const SetBits lanes(0x000f000fU << 4 * pair);
      for (const unsigned lane : lanes) {
        for (unsigned i = 0; i < kDepth; ++i) {
          const auto side = [&](bool turned) { return (turned ? i : lane % 4) + lane / 16 * 4; };
          const auto k = [&](bool turned) { return turned ? lane % 4 : i; };
          a_.values[side(p_.transposes_a) * kDepth + k(p_.transposes_a)] = half_of(p_.a, lane, i);
          b_.values[k(p_.transposes_b) * kColumns + side(p_.transposes_b)] = half_of(p_.b, lane, i);
        }
        for (unsigned i = 0; i < kColumns; ++i) {
          sums_[place_of(p_.addend, lane, i)] = p_.addend == Type::kF16
                                                    ? half_of(p_.c, lane, i)
                                                    : bit_cast<float>(warp_.row(p_.c[i])[lane]);
        }
      }
      for (Factors* factors : {&a_, &b_})
        find_units(*factors, kSide * kDepth, least_normal_of(Element::kF16));
      add({kSide, kDepth, nullptr});
      for (const unsigned lane : lanes) {
        const auto sum = [&](unsigned i) { return sums_[place_of(p_.sum, lane, i)]; };
        for (unsigned i = 0; i < p_.d.size(); ++i) {
          warp_.result_row(p_.d[i])[lane] =
              p_.sum == Type::kF16 ? pair_of(sum(2 * i), sum(2 * i + 1)) : float_of(sum(i));
        }
      }
    }
  }

 private:
  static Word float_of(double sum) {
    const auto narrow = static_cast<float>(sum);
    return std::isnan(narrow) ? 0x7fffffff : bit_cast<Word>(narrow);
  }
  static Word pair_of(double low, double high) {
    return round_to<Half>(static_cast<float>(low), Rounding::kNearestEven) |
           round_to<Half>(static_cast<float>(high), Rounding::kNearestEven) << 16;
  }
  const Byte* bytes_of(Operand word) const {
    return reinterpret_cast<const Byte*>(warp_.row(word));
  }
  unsigned elements_in_row() const { return 8 * kRowBytes / bits_of(p_.of_a); }

  void load_a(const MmaOperands& operands) {
    const unsigned halves = p_.m / kSide;
    const unsigned tiles = p_.a_tiles_along_k();
    alignas(64) Byte rows[4 * kTileBytes];
    for (unsigned index = 0; index < halves * tiles; ++index) {
      const unsigned half = index % halves;
      const unsigned along_k = index / halves;
      const Word* const tile = operands.get_a_tile(half, along_k);
      for (unsigned row = 0; row < kSide; ++row) {
        std::memcpy(&rows[((half * kSide + row) * tiles + along_k) * kRowBytes],
                    &tile[std::size_t{row} * kTileRowWords], kRowBytes);
      }
    }
    for (std::size_t i = 0; i < std::size_t{halves} * tiles; ++i)
      decode(p_.of_a, p_.xors, &rows[i * kTileBytes], &a_.values[i * kSide * elements_in_row()]);
    const unsigned count = p_.m * p_.stored_k();
    if (p_.negates) std::transform(a_.values, a_.values + count, a_.values, std::negate<>());
    if (!is_integer(p_.of_a)) find_units(a_, count, least_normal_of(p_.of_a));
  }

  /// Two bits place each half, or each byte of narrower types, among four.
  void read_metadata() {
    const unsigned bits = bits_of(p_.of_a);
    const unsigned tiles = p_.a_tiles_along_k();
    const unsigned in_row = elements_in_row();
    const Word* const words = warp_.row(p_.metadata);
    for (unsigned row = 0; row < p_.m; ++row) {
      for (unsigned k = 0; k < p_.stored_k(); ++k) {
        const unsigned tile = p_.selector * tiles + k / in_row;
        const Word places = bits >= 16 ? words[row % kSide * 4 + tile] >> row / kSide * 16
                                       : words[row % kSide * 4 + 2 * tile + row / kSide];
        const unsigned part = bits == 32 ? 2 * k : bits == 4 ? k / 2 : k;
        const unsigned dense = part / 2 * 4 + (places >> 2 * (part % (bits >= 16 ? 8 : 16)) & 3);
        picked_[row * p_.stored_k() + k] = bits == 32  ? dense / 2
                                           : bits == 4 ? 2 * dense + k % 2
                                                       : dense;
      }
    }
  }

  void load_b(const MmaOperands& operands, unsigned strip) {
    const unsigned in_row = elements_in_row();
    for (std::size_t along_k = 0; along_k < p_.k / in_row; ++along_k) {
      alignas(64) Byte tile[kTileBytes];
      std::memcpy(tile, operands.get_b_tile(strip, along_k), kTileBytes);
      double* const values = &b_.values[along_k * in_row * kColumns];
      const unsigned bits = bits_of(p_.of_b);
      if (bits == 8) transpose<Byte>(tile);
      if (bits == 16) transpose<std::uint16_t>(tile);
      if (bits == 32) transpose<Word>(tile);
      double by_column[8 * kTileBytes];
      decode(p_.of_b, p_.xors, tile, bits >= 8 ? values : by_column);
      for (unsigned i = 0; bits < 8 && i < in_row * kColumns; ++i)
        values[i] = by_column[i % kColumns * in_row + i / kColumns];
    }
    if (!is_integer(p_.of_b)) find_units(b_, p_.k * kColumns, least_normal_of(p_.of_b));
  }

  void load_sums(std::size_t tile, bool adds, double* __restrict sums) const {
    if (!adds) return (void)std::fill_n(sums, kSide * kColumns, 0);
    if (p_.addend == Type::kF16) return decode(Element::kF16, false, bytes_of(p_.c[tile]), sums);
    const Word* const even = warp_.row(p_.c[2 * tile]);
    const Word* const odd = warp_.row(p_.c[2 * tile + 1]);
    const auto interleave = [&](auto widen) HWY_ATTR {
      for (std::size_t lane = 0; lane < kChunk; ++lane) {
        sums[2 * lane] = widen(even[lane]);
        sums[2 * lane + 1] = widen(odd[lane]);
      }
    };
    if (p_.addend == Type::kF32) return interleave([](Word x) { return bit_cast<float>(x); });
    // Twice the count of differing bits is k less the sum of the signs' products.
    const double scale = p_.xors ? -2 : 1;
    interleave([scale](Word x) { return scale * static_cast<std::int32_t>(x); });
  }

  void store_sums(std::size_t tile, const double* __restrict sums) {
    if (p_.sum == Type::kF16) {
      Word* __restrict const pairs = warp_.result_row(p_.d[tile]);
      for (std::size_t lane = 0; lane < kChunk; ++lane)
        pairs[lane] = pair_of(sums[2 * lane], sums[2 * lane + 1]);
      return;
    }
    Word words[kSide * kColumns];
    if (p_.sum == Type::kF32) {
      for (unsigned i = 0; i < kSide * kColumns; ++i) words[i] = float_of(sums[i]);
    } else {
      const double limit = op_.saturate ? 0x1p31 : 0x1p62;
      for (unsigned i = 0; i < kSide * kColumns; ++i) {
        const double sum = p_.xors ? (p_.k - sums[i]) / 2 : sums[i];
        words[i] = static_cast<std::int64_t>(std::min(std::max(sum, -limit), limit - 1));
      }
    }
    Word* __restrict const even = warp_.result_row(p_.d[2 * tile]);
    Word* __restrict const odd = warp_.result_row(p_.d[2 * tile + 1]);
    for (std::size_t lane = 0; lane < kChunk; ++lane) even[lane] = words[2 * lane];
    for (std::size_t lane = 0; lane < kChunk; ++lane) odd[lane] = words[2 * lane + 1];
  }

  void add(Extent extent) {
    const bool halves = p_.sum == Type::kF16 && p_.addend == Type::kF16;
    if (is_integer(p_.of_a)) {
      p_.is_sparse ? add_integers<true>(a_, b_, extent, sums_)
                   : add_integers<false>(a_, b_, extent, sums_);
    } else {
      p_.is_sparse ? add_floats<true>(a_, b_, extent, p_.adder, halves, sums_)
                   : add_floats<false>(a_, b_, extent, p_.adder, halves, sums_);
    }
  }

  const MicroOp& op_;
  const Product& p_;
  Warp& warp_;
  alignas(64) Sums sums_;
  std::uint8_t picked_[kMostRows * kDeepest];
  Factors a_;
  Factors b_;
};

/// A chain of fused multiply-adds along k. A tile of A or B is 8 x 4, with an element in each lane.
void multiply_doubles(const MicroOp& op, Warp& warp, LaneMask /*lanes*/) {
  const Product& p = op.products[0];
  const auto at = [&](const std::vector<Operand>& words, std::size_t element, unsigned lane) {
    return bit_cast<double>(std::uint64_t{warp.row(words[2 * element + 1])[lane]} << 32 |
                            warp.row(words[2 * element])[lane]);
  };
  const unsigned halves = p.m / kSide;
  std::uint64_t sums[4][kChunk];
  for (unsigned i = 0; i < 2 * halves; ++i) {
    for (unsigned lane = 0; lane < kChunk; ++lane) {
      double sum = at(p.c, i, lane);
      for (unsigned k = 0; k < p.k; ++k) {
        sum = std::fma(at(p.a, k / 4 * halves + i / 2, lane / 4 * 4 + k % 4),
                       at(p.b, k / 4, (lane % 4 * 2 + i % 2) * 4 + k % 4), sum);
      }
      sums[i][lane] = bit_cast<std::uint64_t>(sum);
    }
  }
  for (unsigned word = 0; word < p.d.size(); ++word) {
    for (unsigned lane = 0; lane < kChunk; ++lane)
      warp.result_row(p.d[word])[lane] = sums[word / 2][lane] >> word % 2 * 32;
  }
}

}  // namespace

void multiply_strips_in_doubles(const MicroOp& op, Warp& warp, MmaOperands& operands,
                                unsigned first_strip) {
  Multiplication(op, warp).run_strips(operands, first_strip);
}

/// For the forms that have no MmaOperands.
void multiply_untiled(const MicroOp& op, Warp& warp) {
  if (op.products[0].of_a == Element::kF64) return execute_rounding(multiply_doubles, op, warp, 0);
  Multiplication(op, warp).run_quad_pairs();
}

}  // namespace gputlm::isa::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
#include "modules/isa/semantics/dispatch.h"

namespace gputlm::isa {

const auto kMultiplyStripsInDoubles = GPUTLM_BEST_VERSION(multiply_strips_in_doubles);
const auto kMultiplyUntiled = GPUTLM_BEST_VERSION(multiply_untiled);
const MmaFastPath kBestFastPath = list_mma_fast_paths().front();

void multiply_matrices_with(MmaFastPath fast_path, const MicroOp& op, Warp& warp,
                            const Byte* shared) {
  const Product& product = op.products[0];
  if (product.d.empty()) return;  // It is replayed.
  if (product.of_a == Element::kF64 || product.form == Product::kQuadPairs)
    return kMultiplyUntiled(op, warp);
  MmaOperands operands(product, warp, shared);
  const unsigned first_strip = fast_path == nullptr ? 0 : fast_path(op, warp, operands);
  if (first_strip < operands.get_strip_count())
    kMultiplyStripsInDoubles(op, warp, operands, first_strip);
}

void multiply_matrices(const MicroOp& op, Warp& warp, const Byte* shared) {
  if (!warp.block().launch().skips_products())
    multiply_matrices_with(kBestFastPath, op, warp, shared);
}

}  // namespace gputlm::isa
#endif
