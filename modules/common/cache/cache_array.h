#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "modules/common/cache/cache_set.h"
#include "modules/common/error.h"
#include "modules/common/preload_queue.h"
#include "modules/common/replacement_policy.h"
#include "modules/common/sparse_bytes.h"

namespace gputlm {

/// The tags and data of a set-associative cache.
/// `State` is what its owner keeps for each line, such as valid and dirty sectors.
template <typename State>
class CacheArray {
 public:
  using Slot = std::uint32_t;
  static constexpr Slot kNoSlot = ~Slot{0};

  /// `capacity` is rounded down to whole sets, of which there is at least one.
  CacheArray(Bytes capacity, unsigned ways, std::unique_ptr<ReplacementPolicy> policy = nullptr,
             bool scatters = false)
      : ways_(ways),
        sets_(count_sets(capacity)),
        set_size_(CacheSet::get_size(ways)),
        scatters_(scatters),
        policy_(std::move(policy)) {
    const Bytes slot_count = Bytes{sets_} * ways;
    const Bytes directory_offset =
        round_up(slot_count * (kLineBytes + sizeof(Line)), kHostLineBytes);
    memory_ = ZeroedMemory(directory_offset + Bytes{sets_} * set_size_);
    lines_ = reinterpret_cast<Line*>(memory_.data() + slot_count * kLineBytes);
    directory_ = memory_.data() + directory_offset;
    if (policy_) policy_->resize(slot_count);
  }

  /// Empties the cache. `capacity` is at most what it was built with.
  void reset(Bytes capacity) {
    clear();
    sets_ = count_sets(capacity);
  }
  void clear() {
    if (!std::exchange(holds_lines_, false)) return;
    // Pages of the directory that were never written stay without host memory.
    for (Bytes offset = 0, size = Bytes{sets_} * set_size_; offset < size;
         offset += SparseBytes::kPageBytes) {
      const Bytes part_size = std::min(SparseBytes::kPageBytes, size - offset);
      if (!is_all_zero(directory_ + offset, part_size))
        std::memset(directory_ + offset, 0, part_size);
    }
  }

  // These start loading into the host's cache what a later access will touch.

  void preload_set(Address line) const {
    preload(directory_ + Bytes{get_set_index(line)} * set_size_);
  }
  /// All sets, unless they take more than `max_size` bytes.
  void preload_directory(PreloadQueue& queue, Bytes max_size) const {
    if (Bytes{sets_} * set_size_ <= max_size) queue.add(directory_, Bytes{sets_} * set_size_);
  }
  /// The tag of the way that probably holds `line`, or else would be replaced by it. Returns its
  /// slot, and whether its hash matched. It reads the set.
  std::pair<Slot, bool> preload_way(Address line) const {
    const unsigned set_index = get_set_index(line);
    const CacheSet set = get_set(set_index);
    const unsigned way = set.find_line(line, [](unsigned /*way*/) { return true; });
    const Slot slot = get_slot(set_index, way != CacheSet::kNoWay ? way : set.find_victim());
    preload(get_tag_address(slot));
    return {slot, way != CacheSet::kNoWay};
  }
  const void* get_tag_address(Slot slot) const { return &lines_[slot]; }

  /// Looks without counting as a use.
  Slot peek(Address line) const {
    const unsigned set_index = get_set_index(line);
    const unsigned way = find_way(set_index, line);
    return way == CacheSet::kNoWay ? kNoSlot : get_slot(set_index, way);
  }

  Slot find(Address line, const Origin& origin = {}) {
    const unsigned set_index = get_set_index(line);
    const unsigned way = find_way(set_index, line);
    if (way == CacheSet::kNoWay) return kNoSlot;
    get_set(set_index).promote_way(way);
    const Slot slot = get_slot(set_index, way);
    if (policy_) policy_->on_use(slot, line, origin, true);
    return slot;
  }

  /// Gives `line` an empty way, or else one whose state is `evictable`,
  /// first calling `evict(slot)` for that. Returns kNoSlot if there is neither.
  template <typename Evictable, typename Evict>
  Slot allocate(Address line, Evictable evictable, Evict evict, const Origin& origin = {}) {
    const unsigned set_index = get_set_index(line);
    CacheSet set = get_set(set_index);
    unsigned way = set.find_recency(CacheSet::kEmpty);
    if (way == CacheSet::kNoWay) {
      unsigned recency = 0;
      do {
        if (++recency > ways_) return kNoSlot;
        way = set.find_recency(recency);
      } while (!evictable(state(get_slot(set_index, way))));
      if (policy_) way = choose_way(set_index, evictable, line, origin);
      evict(get_slot(set_index, way));
    }
    holds_lines_ = true;
    set.set_line(way, line);
    set.promote_way(way);
    const Slot slot = get_slot(set_index, way);
    lines_[slot] = {line, State{}};
    if (policy_) policy_->on_use(slot, line, origin, false);
    return slot;
  }

  /// Makes the line that was last found or allocated the least recently used of its set.
  void demote(Slot slot) { get_set(slot % sets_).demote_newest(); }

  /// Visits the slots in use of the set that `slot` is in, from the most recently used.
  template <typename Visitor>
  void for_each_in_set(Slot slot, Visitor visit) const {
    const unsigned set_index = slot % sets_;
    for (unsigned recency = ways_; recency != CacheSet::kEmpty; --recency) {
      const unsigned way = get_set(set_index).find_recency(recency);
      if (way == CacheSet::kNoWay) return;
      visit(get_slot(set_index, way));
    }
  }

  /// Those that hold a line.
  std::vector<Slot> slots_in_use() const {
    std::vector<Slot> slots;
    for (unsigned set_index = 0; set_index < sets_; ++set_index)
      for_each_in_set(get_slot(set_index, 0), [&slots](Slot slot) { slots.push_back(slot); });
    return slots;
  }

  Address address(Slot slot) const { return lines_[slot].address; }
  State& state(Slot slot) { return lines_[slot].state; }
  Byte* data(Slot slot) const { return memory_.data() + slot * kLineBytes; }

 private:
  struct Line {
    Address address;
    State state;
  };
  static_assert(std::is_trivially_copyable_v<State>);
  static_assert(kHostLineBytes % sizeof(Line) == 0, "a tag must not cross a line of the host");

  unsigned count_sets(Bytes capacity) const {
    return std::max<Bytes>(capacity / kLineBytes / ways_, 1);
  }
  /// Folding in upper bits spreads power-of-two strides; a dense range still fills sets evenly.
  unsigned get_set_index(Address line) const {
    const Address index = line / kLineBytes;
    // One hash alone would spread a dense range evenly too.
    if (scatters_) return hash_of(std::uint64_t{hash_of(index)} * (2 * index + 1)) % sets_;
    return static_cast<std::uint32_t>(index ^ (index >> 6) ^ (index >> 12) ^ (index >> 18)) % sets_;
  }
  CacheSet get_set(unsigned set_index) const {
    return {directory_ + Bytes{set_index} * set_size_, ways_};
  }
  /// Way-major, so that the host memory touched grows only as the cache fills.
  Slot get_slot(unsigned set_index, unsigned way) const { return way * sets_ + set_index; }

  unsigned find_way(unsigned set_index, Address line) const {
    return get_set(set_index).find_line(
        line, [&](unsigned way) { return address(get_slot(set_index, way)) == line; });
  }
  /// Asks the policy.
  template <typename Evictable>
  unsigned choose_way(unsigned set_index, Evictable evictable, Address line, const Origin& origin) {
    candidates_.clear();
    for (unsigned recency = 1; recency <= ways_; ++recency) {
      const Slot slot = get_slot(set_index, get_set(set_index).find_recency(recency));
      if (evictable(state(slot))) candidates_.push_back(slot);
    }
    const Slot victim = policy_->choose(candidates_, line, origin);
    if (std::count(candidates_.begin(), candidates_.end(), victim) == 0)
      throw SimulationError("the replacement policy chose slot " + std::to_string(victim) +
                            ", which is not among its " + std::to_string(candidates_.size()) +
                            " candidates");
    return victim / sets_;
  }

  unsigned ways_;
  unsigned sets_;
  unsigned set_size_;  // In the directory, in bytes.
  bool scatters_;      // Lines fall into sets as if at random.
  bool holds_lines_ = false;
  Byte* directory_;
  Line* lines_;
  std::unique_ptr<ReplacementPolicy> policy_;
  ZeroedMemory memory_;
  std::vector<Slot> candidates_;
};

}  // namespace gputlm
