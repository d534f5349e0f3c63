#pragma once

#include <algorithm>
#include <array>
#include <utility>
#include <vector>

#include "modules/common/queues.h"

namespace gputlm {

/// On/off flow control for the inputs of a network. It keeps the number of waiting requests that
/// each input knows of, and applies each change of that number at the cycle of its delayed signal.
class BackpressureTracker {
 public:
  /// Input n stops while it knows of `thresholds[n]` requests or more. A change is scheduled at
  /// most `max_delay` cycles after the cycle of the last call of advance_to.
  BackpressureTracker(std::vector<int> thresholds, Cycles max_delay)
      : free_counts_(std::move(thresholds)),
        first_chunks_(bit(highest_bit(max_delay) + 1), kNone) {}

  bool is_stopped(unsigned input) const { return free_counts_[input] <= 0; }

  /// `change` is 1 or -1, and `cycle` is later than that of the last call of advance_to.
  void schedule_change(unsigned input, int change, Cycles cycle) {
    std::uint32_t& first = first_chunks_[get_bucket(cycle)];
    if (first == kNone || chunks_[first].count == kChangesPerChunk) {
      const std::uint32_t index = chunks_.take();
      chunks_[index].next = std::exchange(first, index);
      chunks_[index].count = 0;
    }
    Chunk& chunk = chunks_[first];
    chunk.changes[chunk.count++] = 2 * input + (change > 0 ? 1 : 0);
  }

  /// Applies the changes up to and including `cycle`. Calls `on_resume(input)` whenever a count
  /// falls below the threshold; a later change may stop that input again.
  template <typename Resume>
  void advance_to(Cycles cycle, Resume on_resume) {
    for (; next_cycle_ <= cycle && chunks_.in_use() != 0; ++next_cycle_) {
      preload_chunk(first_chunks_[get_bucket(next_cycle_ + 1)]);
      for (auto index = std::exchange(first_chunks_[get_bucket(next_cycle_)], kNone);
           index != kNone;) {
        const Chunk& chunk = chunks_[index];
        preload_chunk(chunk.next);
        for (unsigned i = 0; i < chunk.count; ++i) {
          const unsigned input = chunk.changes[i] / 2;
          const int is_increment = chunk.changes[i] % 2;
          const int old_free_count =
              std::exchange(free_counts_[input], free_counts_[input] + 1 - 2 * is_increment);
          if ((old_free_count | is_increment) == 0) on_resume(input);
        }
        chunks_.give_back(std::exchange(index, chunk.next));
      }
    }
    next_cycle_ = std::max(next_cycle_, cycle + 1);
  }

  /// The cycle of the next change, or kNever.
  Cycles find_next_change() const {
    if (chunks_.in_use() == 0) return kNever;
    Cycles cycle = next_cycle_;
    while (first_chunks_[get_bucket(cycle)] == kNone) ++cycle;
    return cycle;
  }

 private:
  static constexpr std::uint32_t kNone = ~std::uint32_t{0};
  static constexpr unsigned kChangesPerChunk = 29;
  /// Changes of one cycle, in one line of the host's cache.
  struct alignas(kHostLineBytes) Chunk {
    std::uint32_t next;
    std::uint16_t count;
    std::array<std::uint16_t, kChangesPerChunk>
        changes;  // Twice the input, plus 1 for an increment.
  };

  std::size_t get_bucket(Cycles cycle) const { return cycle & (first_chunks_.size() - 1); }
  void preload_chunk(std::uint32_t index) const {
    if (index != kNone) preload(&chunks_[index]);
  }

  Cycles next_cycle_ = 0;                    // The first whose changes have not been applied.
  std::vector<int> free_counts_;             // By input: its threshold less its waiting requests.
  std::vector<std::uint32_t> first_chunks_;  // By cycle, modulo its size.
  Slab<Chunk> chunks_;
};

}  // namespace gputlm
