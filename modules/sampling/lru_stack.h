#pragma once

#include <vector>

#include "modules/sampling/footprint.h"

namespace gputlm {

/// What a launch finds in the L2.
struct CacheState {
  struct RangeState {
    double bytes;
    double miss_ratio;
  };
  std::vector<RangeState> ranges;  // One for each range that it reads.
  double written_back_bytes = 0;   // The dirty data of earlier launches that it evicts.
};

/// Models the L2 as an LRU stack of address ranges. The model never gives a time. It tells which
/// launches start in the same cache state, and it defers the warming for skipped launches until a
/// timed one needs it, by when most of their data would have been evicted.
class LruStack {
 public:
  explicit LruStack(Bytes l2_size) : l2_size_(static_cast<double>(l2_size)) {}

  CacheState get_cache_state(const Footprint& footprint) const;
  /// `is_deferred` means that the real L2 has not seen these accesses.
  void record_accesses(const Footprint& footprint, bool is_deferred);
  bool has_deferred_accesses() const { return has_deferred_accesses_; }
  /// The accesses that bring the real L2 up to date, oldest first.
  Footprint take_deferred_accesses();
  void clear() { *this = LruStack(static_cast<Bytes>(l2_size_)); }

 private:
  struct Entry {
    AddressRange range;
    double dirty_share;
    bool is_deferred;
    bool has_deferred_write;  // Also if the latest access was a read.
  };
  /// The fractions of a range that are in the L2, dirty in it, and dirty by a deferred write.
  struct Residency {
    double resident_share = 0;
    double dirty_share = 0;
    double deferred_write_share = 0;
  };

  double get_miss_ratio(double depth) const;
  Residency get_residency(const AddressRange& range) const;
  void push_range(const AddressRange& range, bool is_deferred);

  double l2_size_;
  std::vector<Entry> entries_;  // The most recently used first.
  bool has_deferred_accesses_ = false;
};

}  // namespace gputlm
