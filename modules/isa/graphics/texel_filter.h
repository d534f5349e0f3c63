// The arithmetic of a texture unit, on one channel.
#pragma once

#include "modules/isa/texture.h"

namespace gputlm::isa {

inline constexpr unsigned kWeightBits = 8;
inline constexpr unsigned kWholeWeight = 1 << kWeightBits;

/// Their weights add up to kWholeWeight.
struct WeightedTexels {
  unsigned count;
  unsigned in_first_plane;
  std::array<Word, 8> bits;
  std::array<unsigned, 8> weights;
};

/// What a register gets, for the bits that are stored.
Word value_of_texel(const Texture& texture, Word bits);
/// The stored bits nearest to a border's colour.
Word texel_for_border(const Texture& texture, float colour);
Word filter_texels(const Texture& texture, const WeightedTexels& texels);

}  // namespace gputlm::isa
