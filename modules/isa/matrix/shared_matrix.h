#pragma once

#include <array>
#include <cstring>

#include "modules/common/preload.h"
#include "modules/isa/matrix/tile.h"
#include "modules/isa/state/fault.h"

namespace gputlm::isa {

/// Spreads rows of 16 << `swizzle` bytes over the banks, by exchanging their pieces of 16.
constexpr Word swizzled(Word offset, unsigned swizzle, unsigned phase = 0) {
  const Word line = offset / Word{kLineBytes};
  return offset ^ ((line - phase) & ((1U << swizzle) - 1)) * Word{Product::kTileRowBytes};
}

/// A factor of wgmma, as its descriptor places it in shared memory.
class SharedMatrix {
 public:
  /// Where each row of a tile starts in shared memory.
  using RowOffsets = std::array<Word, Product::kTileRows>;

  SharedMatrix(std::uint64_t descriptor, bool is_transposed, const Byte* shared, Bytes size)
      : start_(field(descriptor, 0)),
        leading_offset_(field(descriptor, 16)),
        stride_offset_(field(descriptor, 32)),
        phase_(descriptor >> 49 & 7),
        swizzle_((0 - (descriptor >> 62)) & 3),
        is_transposed_(is_transposed),
        shared_(shared),
        size_(size) {}

  /// Throws a Fault if the tile is outside shared memory.
  RowOffsets locate_tile(unsigned along_mn, unsigned along_k) const {
    const bool swaps = is_transposed_ && swizzle_ != 0;
    const unsigned strided = swaps ? along_k : along_mn;
    const unsigned leading = swaps ? along_mn : along_k;
    const Word first = start_ + strided * stride_offset_ + (leading >> swizzle_) * leading_offset_ +
                       (leading & low_bits(swizzle_)) * Product::kTileRowBytes;
    RowOffsets offsets;
#pragma GCC unroll 1  // Or GCC unrolls it instead of vectorising it.
    for (unsigned row = 0; row < Product::kTileRows; ++row)
      offsets[row] = swizzled(first + (row * kRowBytes << swizzle_), swizzle_, phase_);
    // The swizzle stays within a line, so no row is beyond the last row's line.
    if ((offsets.back() | (kLineBytes - 1)) >= size_) check_bounds(offsets);
    return offsets;
  }
  void prefetch_tile(const RowOffsets& offsets) const {
    for (const Word offset : offsets) preload(shared_ + offset);
  }
  /// Copies a tile to `tile`, with k along its rows.
  void read_tile(const RowOffsets& offsets, Word* tile) const {
    const Byte* const shared = shared_;
    for (std::size_t row = 0; row < Product::kTileRows; ++row)
      std::memcpy(tile + row * kTileRowWords, shared + offsets[row], kRowBytes);
    if (is_transposed_) transpose_tile(tile, tile);
  }

 private:
  static constexpr Word kRowBytes = Product::kTileRowBytes;

  [[gnu::cold, gnu::noinline]] void check_bounds(const RowOffsets& offsets) const {
    for (const Word offset : offsets) {
      if (offset + kRowBytes <= size_) continue;
      throw Fault(Fault::kIllegalAddress, "a matrix descriptor leads to offset " +
                                              std::to_string(offset) + ", outside the " +
                                              std::to_string(size_) + " bytes of shared memory");
    }
  }
  static Word field(std::uint64_t descriptor, unsigned first_bit) {
    return (descriptor >> first_bit & low_bits(14)) * Product::kTileRowBytes;
  }

  Word start_;
  Word leading_offset_;
  Word stride_offset_;
  unsigned phase_;
  unsigned swizzle_;
  bool is_transposed_;
  const Byte* shared_;
  Bytes size_;
};

}  // namespace gputlm::isa
