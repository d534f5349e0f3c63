#pragma once

#include <algorithm>
#include <cstdint>
#include <utility>
#include <vector>

#include "modules/common/preload_queue.h"

namespace gputlm {

/// A set-associative LRU cache that holds no data, and only says when an entry is there.
class TagArray {
 public:
  /// It has at least one set, and takes host memory from its first use on.
  TagArray(std::uint64_t entries, unsigned ways)
      : ways_(std::clamp<std::uint64_t>(entries, 1, ways)),
        sets_(std::max<std::uint64_t>(entries / ways_, 1)) {}

  /// When the entry has arrived. For one that is absent, `fetch()` says. A tag's low word chooses
  /// its set.
  template <typename Fetch>
  Cycles look_up(std::uint64_t tag, Fetch fetch) {
    if (entries_.empty()) entries_.resize(std::size_t{sets_} * ways_);
    const std::size_t set_index = get_set_index(tag);
    recent_sets_ |= bit(set_index % 64);
    Entry* const set = &entries_[set_index * ways_];
    if (set->tag == tag) return set->ready_at;
    Entry* const found =
        std::find_if(set, set + ways_ - 1, [tag](const Entry& entry) { return entry.tag == tag; });
    const Entry used = found->tag == tag ? *found : Entry{tag, fetch()};
    std::copy_backward(set, found, found + 1);
    *set = used;
    return used.ready_at;
  }

  std::size_t get_set_index(std::uint32_t tag) const {
    return is_power_of_two(sets_) ? tag & (sets_ - 1) : tag % sets_;
  }

  /// For a tag that will be looked up soon, in an array that has been used.
  void preload_set(std::uint64_t tag) const { preload(&entries_[get_set_index(tag) * ways_]); }
  /// Adds the sets that have been used since the last call. Exact for at most 64 sets.
  void preload_recent_sets(PreloadQueue& queue) {
    for (const std::size_t set_index : SetBits(std::exchange(recent_sets_, 0)))
      queue.add(&entries_[set_index * ways_]);
  }

 private:
  struct Entry {
    std::uint64_t tag = ~std::uint64_t{0};
    Cycles ready_at = 0;
  };

  unsigned ways_;
  std::uint32_t sets_;
  std::uint64_t recent_sets_ = 0;
  std::vector<Entry> entries_;
};

}  // namespace gputlm
