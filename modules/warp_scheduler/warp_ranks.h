#pragma once

#include <algorithm>
#include <array>

#include "modules/common/types.h"

namespace gputlm {

/// A priority for each warp of a scheduler; the lowest rank goes first. Each is stored as a key
/// that also holds the warp's index, so that the minimum of some keys names the first warp.
class WarpRanks {
 public:
  static constexpr unsigned kMaxWarps = 64;
  static constexpr unsigned kRankCount = 1 << 20;
  static constexpr unsigned kKeyBits = 26;

  unsigned get(unsigned warp) const { return keys_[warp] / kMaxWarps; }
  /// `rank` is below kRankCount.
  void set(unsigned warp, unsigned rank) { keys_[warp] = rank * kMaxWarps + warp; }
  const std::uint32_t& get_key(std::size_t warp) const { return keys_[warp]; }

  /// The first of `warps`, which is not empty, and whose ranks have been set.
  unsigned find_first(std::uint64_t warps) const {
    if (is_power_of_two(warps)) return lowest_bit(warps);
    std::uint32_t first_key = ~std::uint32_t{0};
    for (const unsigned warp : SetBits(warps)) first_key = std::min(first_key, keys_[warp]);
    return first_key % kMaxWarps;
  }

 private:
  static_assert(bit(kKeyBits) == std::uint64_t{kRankCount} * kMaxWarps);

  std::array<std::uint32_t, kMaxWarps> keys_{};
};

}  // namespace gputlm
