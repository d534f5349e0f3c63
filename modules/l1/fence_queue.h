#pragma once

#include <cstdint>

#include "modules/common/queues.h"

namespace gputlm {

/// The L1's outstanding fences. Each waits for the acknowledgements of the writes that began before
/// it, which may arrive in any order.
class FenceQueue {
 public:
  struct Fence {
    std::uint64_t token;
    bool invalidates_cache;
  };

  /// Returns the write's sequence number.
  std::uint64_t begin_write() {
    ++outstanding_write_count_;
    return next_sequence_number_++;
  }
  /// Returns false, and queues nothing, if no write is outstanding.
  bool try_enqueue(const Fence& fence) {
    if (outstanding_write_count_ == 0) return false;
    entries_.push({fence, next_sequence_number_, outstanding_write_count_});
    return true;
  }
  /// Calls `complete(fence)` for each fence that waited only for this write. It may enqueue more.
  template <typename Complete>
  void acknowledge_write(std::uint64_t sequence_number, Complete complete) {
    --outstanding_write_count_;
    for (std::size_t i = 0; i < entries_.size(); ++i) {
      if (sequence_number < entries_[i].first_later_write) --entries_[i].awaited_write_count;
    }
    while (!entries_.empty() && entries_.front().awaited_write_count == 0)
      complete(entries_.pop().fence);
  }

 private:
  struct Entry {
    Fence fence;
    std::uint64_t first_later_write;
    std::uint64_t awaited_write_count;
  };

  Fifo<Entry> entries_;
  std::uint64_t next_sequence_number_ = 0;
  std::uint64_t outstanding_write_count_ = 0;
};

}  // namespace gputlm
