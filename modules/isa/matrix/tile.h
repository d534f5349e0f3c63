// The unit in which matrices are stored: 8 rows of 16 bytes, which is one register of a warp.
#pragma once

#include <array>
#include <cstring>

#include "modules/isa/ir/product.h"

namespace gputlm::isa {

inline constexpr unsigned kTileRowWords = Product::kTileRowBytes / sizeof(Word);
inline constexpr unsigned kTileWords = Product::kTileRows * kTileRowWords;

/// Transposes a tile of 8 x 8 16-bit elements. `source` and `destination` may be equal.
[[gnu::always_inline]] inline void transpose_tile(const Word* source, Word* destination) {
  using Elements = std::array<std::uint16_t, std::size_t{2} * kTileWords>;
  // A perfect shuffle rotates an element's 6-bit index by one bit, and compiles to vector
  // interleaves. Three of them exchange the row and the column.
  const auto shuffle = [](const Elements& input) {
    Elements output;
    for (std::size_t index = 0; index < kTileWords; ++index) {
      output[2 * index] = input[index];
      output[2 * index + 1] = input[kTileWords + index];
    }
    return output;
  };
  Elements elements;
  std::memcpy(elements.data(), source, sizeof(elements));
  elements = shuffle(shuffle(shuffle(elements)));
  std::memcpy(destination, elements.data(), sizeof(elements));
}

}  // namespace gputlm::isa
