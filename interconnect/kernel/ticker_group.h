#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "modules/common/preload_queue.h"

namespace gputlm {

class Ticker;

/// Tickers that can be detached from their clock, to run later and many cycles at a time. They then
/// run in the same order as on the clock, and without the SystemC kernel, so any host thread can
/// run them. That is exact if nothing outside the group needs their results in the meantime.
class TickerGroup {
 public:
  /// The most cycles that one call of run_until can span.
  static constexpr Cycles kMaxSpan = 256;

  /// Add them in the order in which the clock runs them within an edge.
  void add_ticker(Ticker& ticker);

  void detach_from_clock();
  void attach_to_clock();

  /// The earliest cycle at which one is due, or kNever.
  Cycles get_next_cycle() const;
  /// While detached: runs every tick before `end`. None may be due before `begin`. A small group
  /// also steps `preloads`, unless that is null.
  void run_until(Cycles begin, Cycles end, PreloadQueue* preloads = nullptr);

 private:
  friend class Ticker;
  /// With more tickers than this, a table of those due in each cycle is faster than a search.
  static constexpr std::size_t kMaxSearchedTickers = 8;

  void schedule(unsigned index, Cycles cycle) {
    if (cycle >= end_) return;
    get_due_bits(std::max(cycle, cycle_))[index / 64] |= bit(index % 64);
  }
  std::uint64_t* get_due_bits(Cycles cycle) { return &due_bits_[cycle % kMaxSpan * word_count_]; }
  void run_by_search(Cycles begin, Cycles end, PreloadQueue* preloads);
  void run_by_table(Cycles begin, Cycles end);

  std::vector<Ticker*> tickers_;
  Cycles cycle_ = 0;
  Cycles end_ = 0;  // Zero except within run_by_table.
  unsigned word_count_ = 0;
  std::vector<std::uint64_t> due_bits_;  // For each cycle, a bit for each ticker.
};

}  // namespace gputlm
