#include "modules/isa/matrix/mma_operands.h"

#include "modules/isa/memory/warp_access.h"
#include "modules/isa/state/warp.h"

namespace gputlm::isa {

MmaOperands::MmaOperands(const Product& product, const Warp& warp, const Byte* shared)
    : product_(product),
      warp_(warp),
      strip_count_(product.n / Product::kTileRows),
      a_depth_(product.a_tiles_along_k()),
      b_depth_(product.is_sparse ? 2 * a_depth_ : a_depth_) {
  if (product.form == Product::kWarpgroup) {
    start_wgmma(shared);
    return;
  }
  const std::size_t row_tile_count = product.m / Product::kTileRows;
  for (unsigned k_tile = 0; k_tile < a_depth_; ++k_tile) {
    a_tiles_[k_tile][0] = warp.row(product.a[k_tile * row_tile_count]);
    a_tiles_[k_tile][1] = warp.row(product.a[(k_tile + 1) * row_tile_count - 1]);
    for (const Word* tile : a_tiles_[k_tile]) preload(tile, kLineBytes);
  }
  for (unsigned k_tile = 0; k_tile < b_depth_; ++k_tile) {
    b_tiles_[k_tile] = warp.row(product.b[k_tile]);
    preload(b_tiles_[k_tile], kLineBytes);
  }
  prefetch_accumulators(0);
}

void MmaOperands::start_wgmma(const Byte* shared) {
  const Bytes shared_size = readable_shared_bytes(warp_.block().launch().shared_bytes());
  const auto decode_descriptor = [&](const std::vector<Operand>& words, bool is_transposed) {
    const std::uint64_t descriptor =
        std::uint64_t{*warp_.row(words[1])} << 32 | *warp_.row(words[0]);
    return SharedMatrix(descriptor, is_transposed, shared, shared_size);
  };
  b_matrix_ = decode_descriptor(product_.b, product_.transposes_b);
  std::optional<SharedMatrix> a_matrix;
  if (product_.a_is_shared) a_matrix = decode_descriptor(product_.a, product_.transposes_a);
  // Every prefetch starts before the first read.
  const unsigned first_row_tile = warp_.index_in_block() % kWarpsInGroup * 2;
  SharedMatrix::RowOffsets a_offsets[2 * kMaxADepth];
  for (unsigned index = 0; a_matrix && index < 2 * a_depth_; ++index) {
    a_offsets[index] = a_matrix->locate_tile(first_row_tile + index % 2, index / 2);
    a_matrix->prefetch_tile(a_offsets[index]);
  }
  for (unsigned strip = 0; strip < kPrefetchDistance; ++strip) prefetch_strip(strip);

  for (unsigned index = 0; index < 2 * a_depth_; ++index) {
    Word* const tile = a_buffer_[index / 2][index % 2];
    a_tiles_[index / 2][index % 2] = tile;
    if (a_matrix) {
      a_matrix->read_tile(a_offsets[index], tile);
    } else {
      std::copy_n(warp_.row(product_.a[index]), kTileWords, tile);
    }
  }
  for (std::size_t k_tile = 0; k_tile < b_depth_; ++k_tile)
    b_tiles_[k_tile] = &b_buffer_[k_tile * kTileWords];
  copy_next_strip();
}

void MmaOperands::prefetch_accumulators(unsigned strip) const {
  const std::size_t count =
      product_.m / Product::kTileRows * (product_.addend == Type::kF16 ? 1 : 2);
  for (std::size_t index = 0; index < count; ++index)
    preload(warp_.row(product_.c[strip * count + index]), kLineBytes);
}

void MmaOperands::prefetch_strip(unsigned strip) {
  if (strip >= strip_count_) return;
  const SharedMatrix b = *b_matrix_;
  auto& offsets = b_offsets_[strip % kPrefetchDistance];
  for (unsigned k_tile = 0; k_tile < b_depth_; ++k_tile) {
    offsets[k_tile] = b.locate_tile(strip, k_tile);
    // In a swizzled layout, neighbours along k usually share their host cache lines.
    if (k_tile == 0 || (offsets[k_tile][0] ^ offsets[0][0]) >= kHostLineBytes)
      b.prefetch_tile(offsets[k_tile]);
  }
  prefetch_accumulators(strip);
}

void MmaOperands::copy_next_strip() {
  const unsigned strip = copied_strip_count_++;
  for (std::size_t k_tile = 0; k_tile < b_depth_; ++k_tile) {
    b_matrix_->read_tile(b_offsets_[strip % kPrefetchDistance][k_tile],
                         &b_buffer_[(strip % 2 * kMaxBDepth + k_tile) * kTileWords]);
  }
  prefetch_strip(strip + kPrefetchDistance);
}

}  // namespace gputlm::isa
