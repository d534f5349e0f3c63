#pragma once

#include <optional>

#include "modules/isa/matrix/shared_matrix.h"

namespace gputlm::isa {

class Warp;

/// The tiles of A and B of one mma, wmma or wgmma, with k along each tile's rows. A strip is 8
/// columns of B, C and D. Not for f64 or Product::kQuadPairs, which have other layouts.
///
/// An mma or wmma has one strip, and its tiles are read in the registers. A wgmma's A and its
/// descriptor of B are copied at once, because a strip's result may overwrite their registers. Its
/// strips pass through a software pipeline, so that host cache misses overlap with the arithmetic:
/// B and C are prefetched, and later B is copied from shared memory.
class MmaOperands {
 public:
  /// `shared` is the block's shared memory. This and prepare_strip throw a Fault if a descriptor
  /// leads outside it. The references must outlive it.
  MmaOperands(const Product& product, const Warp& warp, const Byte* shared);
  MmaOperands(const MmaOperands&) = delete;
  MmaOperands& operator=(const MmaOperands&) = delete;

  unsigned get_strip_count() const { return strip_count_; }
  /// The number of tiles along k.
  unsigned get_a_depth() const { return a_depth_; }
  unsigned get_b_depth() const { return b_depth_; }

  /// `row_tile` is 0 for rows 0 to 7, and 1 for rows 8 to 15.
  const Word* get_a_tile(unsigned row_tile, unsigned k_tile) const {
    return a_tiles_[k_tile][row_tile];
  }
  /// Call it for each strip in order, at least once, before get_b_tile.
  void prepare_strip(unsigned strip) {
    if (strip + 1 == copied_strip_count_ && copied_strip_count_ < strip_count_) copy_next_strip();
  }
  const Word* get_b_tile(unsigned strip, unsigned k_tile) const {
    return b_tiles_[k_tile] + std::size_t{strip % 2} * kMaxBDepth * kTileWords;
  }

 private:
  static constexpr unsigned kMaxADepth = 2;
  static constexpr unsigned kMaxBDepth = 4;
  static constexpr unsigned kPrefetchDistance = 4;  // In strips.

  void start_wgmma(const Byte* shared);
  void prefetch_accumulators(unsigned strip) const;
  void prefetch_strip(unsigned strip);
  void copy_next_strip();

  const Product& product_;
  const Warp& warp_;
  unsigned strip_count_;
  unsigned a_depth_;
  unsigned b_depth_;
  unsigned copied_strip_count_ = 0;
  const Word* a_tiles_[kMaxADepth][2];  // If m is 8, both row tiles are rows 0 to 7.
  const Word* b_tiles_[kMaxBDepth];     // Of even strips.

  // Only for a wgmma.
  std::optional<SharedMatrix> b_matrix_;
  SharedMatrix::RowOffsets b_offsets_[kPrefetchDistance][kMaxBDepth];
  alignas(64) Word a_buffer_[kMaxADepth][2][kTileWords];
  /// B is copied a strip early, since a wide load stalls on narrow stores that are in flight.
  alignas(64) Word b_buffer_[2 * kMaxBDepth * kTileWords];
};

}  // namespace gputlm::isa
