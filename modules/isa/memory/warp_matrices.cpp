// The part of warp_access.h that moves 8 x 8 matrices.
#include "modules/common/preload.h"
#include "modules/isa/matrix/tile.h"
#include "modules/isa/memory/warp_access.h"

namespace gputlm::isa {
namespace {

constexpr std::size_t kSide = Product::kTileRows;

}  // namespace

void transpose_halves(const Word* matrix, Word* transposed) { transpose_tile(matrix, transposed); }

void move_matrices(const WarpAccess& access, Byte* shared) {
  const bool transposes = access.layout == Layout::kTransposedMatrices;
  // Each row is in a different host cache line, and their misses should overlap.
  for (const unsigned lane : SetBits(access.lanes)) preload(shared + access.low[lane]);
  for (std::size_t index = 0; (access.lanes >> index * kSide & 1) != 0; ++index) {
    const Word* const offsets = &access.low[index * kSide];
    if (access.kind == Opcode::kLoad) {
      Word* const matrix = access.destination.rows[index];
      for (std::size_t row = 0; row < kSide; ++row)
        std::memcpy(matrix + row * kTileRowWords, shared + offsets[row], Product::kTileRowBytes);
      if (transposes) transpose_halves(matrix, matrix);
      continue;
    }
    Word turned[kTileWords];
    if (transposes) transpose_halves(access.data[index], turned);
    const Word* const matrix = transposes ? turned : access.data[index];
    for (std::size_t row = 0; row < kSide; ++row)
      std::memcpy(shared + offsets[row], matrix + row * kTileRowWords, Product::kTileRowBytes);
  }
}

}  // namespace gputlm::isa
