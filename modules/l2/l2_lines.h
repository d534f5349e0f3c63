#pragma once

#include <memory>

#include "modules/common/cache/cache_array.h"
#include "modules/l2/l2_config.h"

namespace gputlm {

/// `sectors`, and every other sector that shares an aligned `size` bytes with one of them.
inline SectorMask widen_sectors(SectorMask sectors, Bytes size) {
  if (size == kSectorBytes || sectors == 0) return sectors;
  if (size == kLineBytes) return low_bits(kSectorsPerLine);
  return sectors | (sectors & 0b0101) << 1 | (sectors & 0b1010) >> 1;
}

/// The largest naturally aligned run of `sectors` that starts with the lowest of them.
inline SectorMask get_aligned_run(SectorMask sectors) {
  for (const SectorMask run : {0b1111, 0b0011, 0b1100}) {
    if ((sectors & run) == run && lowest_bit(run) == lowest_bit(sectors)) return run;
  }
  return bit(lowest_bit(sectors));
}

struct L2LineState {
  bool can_be_evicted() const { return fetching == 0 && !is_writing_through; }

  SectorMask valid;
  SectorMask dirty;
  SectorMask fetching;
  std::uint8_t replica_partitions;  // Bit n is set if partition n has a current replica.
  /// The requests that wait for a fetch form a circular list, in order of arrival.
  std::uint32_t last_target : 30;
  std::uint32_t has_targets : 1;
  std::uint32_t is_writing_through : 1;
};

/// The tags and data of one L2 slice. A tag always covers 128 bytes. With a smaller l2.line_size, a
/// set has more tags, and it is the bytes present under them that its capacity limits.
class L2Lines : public CacheArray<L2LineState> {
 public:
  /// The slice has 1 / `slice_count` of l2.size. `config` must outlive it.
  L2Lines(const L2Config& config, unsigned slice_count, std::unique_ptr<ReplacementPolicy> policy)
      : CacheArray(config.size / slice_count * (kLineBytes / config.line_size),
                   config.ways * (kLineBytes / config.line_size), std::move(policy),
                   config.set_mapping != 0),
        config_(config) {}

  bool has_short_lines() const { return config_.line_size != kLineBytes; }

  /// Calls `evict(slot)` for the victim, if any. Returns kNoSlot if no way can be evicted.
  template <typename Evict>
  Slot allocate_way(Address line, const Origin& origin, Evict evict) {
    return allocate(
        line, [](const L2LineState& state) { return state.can_be_evicted(); }, evict, origin);
  }

  /// With short lines: evicts the oldest tags of the set until `sectors` fit under `slot`.
  template <typename Evict>
  void evict_until_fits(Slot slot, SectorMask sectors, Evict evict) {
    Bytes occupied_bytes = 0;
    for_each_in_set(slot, [&](Slot candidate) {
      L2LineState& line = state(candidate);
      const SectorMask present = line.valid | line.fetching | (candidate == slot ? sectors : 0);
      occupied_bytes += count_sectors(widen_sectors(present, config_.line_size)) * kSectorBytes;
      if (occupied_bytes <= config_.ways * kLineBytes || candidate == slot ||
          !line.can_be_evicted())
        return;
      evict(candidate);
      line = {};
    });
  }

 private:
  const L2Config& config_;
};

}  // namespace gputlm
