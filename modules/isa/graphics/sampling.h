#pragma once

#include <array>
#include <vector>

#include "modules/isa/memory/warp_access.h"
#include "modules/isa/texture.h"

namespace gputlm::isa {

class Warp;

/// One warp's texture instruction, from its issue to its results: the texels that its lanes need,
/// as loads in which none is read twice, and the filtering of what those return.
class Sampling {
 public:
  /// Reads the operands. Throws a Fault for a handle that is no texture's.
  void start(const MicroOp& op, Warp& warp, LaneMask lanes);

  unsigned loads() const { return ceil_div(pieces_.size(), kMaxLanes); }
  void prepare_load(unsigned index, WarpAccess& access);
  /// Writes the results, once all loads are complete.
  void finish();

  /// Of the lane whose texture makes the most work.
  struct Work {
    unsigned planes = 1;         // Two for a filtered volume.
    unsigned texel_bytes = 0;    //
    unsigned wide_channels = 0;  // Those of 32 bits that are filtered.
    bool filters = false;
  };
  const Work& work() const { return work_; }

 private:
  static constexpr unsigned kMostTaps = 8;
  static constexpr std::uint16_t kBorder = 0xffff;

  /// A texel's part in a result.
  struct Tap {
    std::uint16_t piece;  // Or kBorder.
    std::uint8_t offset;
    std::uint16_t weight;
  };
  struct Lane {
    const Texture* texture;
    unsigned tap_count;
    unsigned first_plane_taps;
    std::array<Tap, kMostTaps> taps;
  };
  using Loaded = std::array<std::array<Word, kMaxLanes>, kMaxResults>;

  void find_taps(Lane& lane, const std::array<Word, 3>& coordinates, Word layer);
  Tap tap_at(const Texture& texture, const std::array<std::int32_t, 3>& place, unsigned weight);
  Word channel_of(const Texture& texture, Tap tap, unsigned channel) const;
  Word result_of(const Lane& lane, unsigned channel) const;

  const MicroOp* op_ = nullptr;
  SampleForm form_;
  LaneMask lanes_ = 0;
  std::array<Word*, kMaxResults> results_{};
  Work work_;
  std::vector<Lane> by_lane_;
  std::vector<Address> pieces_;                     // Of 16 bytes, each for one lane of a load.
  std::array<std::uint16_t, 256> recent_pieces_{};  // By a hash of the address. They may be stale.
  std::vector<Loaded> loaded_;
};

}  // namespace gputlm::isa
