#pragma once

#include <algorithm>
#include <array>

#include "modules/common/types.h"

namespace gputlm {

/// When each sub-core next tries to issue. Within a cycle they go in order.
class IssueTurns {
 public:
  struct Turn {
    Cycles cycle;
    unsigned subcore;
  };

  explicit IssueTurns(unsigned subcores) : subcores_(subcores) { keys_.fill(key_of(kNever, 0)); }

  void set(unsigned subcore, Cycles cycle) { keys_[subcore] = key_of(cycle, subcore); }
  void no_later_than(unsigned subcore, Cycles cycle) {
    keys_[subcore] = std::min(keys_[subcore], key_of(cycle, subcore));
  }
  Cycles get(unsigned subcore) const { return keys_[subcore] / kMaxSubcores; }

  Turn next() const { return to_turn(find_first_key()); }
  /// set(), and then next(). Mostly another sub-core is next, so the host can start its issue
  /// before `cycle` has been computed, provided that the compiler keeps the branch.
  Turn set_and_find_next(unsigned subcore, Cycles cycle) {
    set(subcore, kNever);
    const std::uint64_t other_key = find_first_key();
    set(subcore, cycle);
    if (other_key < keys_[subcore]) return to_turn(other_key);
    asm volatile("");
    return {cycle, subcore};
  }

 private:
  static constexpr unsigned kMaxSubcores = 16;
  static std::uint64_t key_of(Cycles cycle, unsigned subcore) {
    return cycle * kMaxSubcores + subcore;
  }
  static Turn to_turn(std::uint64_t key) {
    return {key / kMaxSubcores, static_cast<unsigned>(key % kMaxSubcores)};
  }
  std::uint64_t find_first_key() const {
    std::uint64_t key = std::min(std::min(keys_[0], keys_[1]), std::min(keys_[2], keys_[3]));
    if (subcores_ > 4) key = *std::min_element(keys_.begin(), keys_.begin() + subcores_);
    return key;
  }

  unsigned subcores_;
  std::array<std::uint64_t, kMaxSubcores> keys_;
};

}  // namespace gputlm
