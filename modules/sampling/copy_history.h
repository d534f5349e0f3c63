#pragma once

#include <deque>

#include "modules/copy_engine/copy_planner.h"

namespace gputlm {

/// The device memory that the most recent copies accessed, as far back as it can still be in an L2.
/// The warming of the L2 with untimed accesses is deferred until something depends on it, so that
/// the accesses that later ones would evict cost nothing.
class CopyHistory {
 public:
  /// It retains the copies that passed the last `capacity` bytes through an L2.
  explicit CopyHistory(Bytes capacity) : capacity_(capacity) {}

  /// Both take the `size` bytes at job.offset.
  void add_segment(const CopyJob& job, Bytes size, bool is_timed);
  bool overlaps(const CopyJob& job, Bytes size) const;
  /// Leaves the L2s as if the untimed segments had been timed.
  void warm_caches();

 private:
  struct Interval {
    Address begin = 0;
    Address end = 0;
  };
  struct Entry {
    Interval source;  // Virtual addresses; empty unless the side is device memory.
    Interval destination;
    Bytes footprint;
    std::vector<CopyPorts::Range> deferred_ranges{};
  };

  static Entry make_entry(const CopyJob& job, Bytes size);

  Bytes capacity_;
  std::deque<Entry> entries_;  // Oldest first.
  Bytes footprint_ = 0;        // Of all entries.
  bool has_deferred_ranges_ = false;
};

/// The bytes of cache lines that `size` bytes of `copy` occupy on one side.
Bytes get_cache_footprint(const CopyMessage& copy, Bytes size);
/// A copy within a GPU passes twice its footprint through that GPU's L2.
inline unsigned count_sides_in_one_l2(const CopyMessage& copy) {
  return copy.from.side == copy.to.side ? 2 : 1;
}

}  // namespace gputlm
