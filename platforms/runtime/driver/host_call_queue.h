#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <vector>

#include "modules/command_processor/commands.h"

namespace gputlm {

/// Host functions that run when their streams have reached them. Calls that become due together
/// run in submission order.
class HostCallQueue {
 public:
  /// `get_signal_count` must change whenever a call may have become due.
  explicit HostCallQueue(std::function<std::uint64_t()> get_signal_count);

  /// Once `is_due` holds for this call and the earlier ones of `stream`, each run_due_calls
  /// invokes `run` until it returns true.
  void add(QueueId stream, std::function<bool()> is_due, std::function<bool()> run);
  /// Reentrant: a call may let another thread use the driver, which then runs the remaining calls.
  void run_due_calls();
  bool is_empty() const {
    return pending_calls_.empty() && due_calls_.empty() && unfinished_calls_.empty();
  }

 private:
  struct Call {
    std::function<bool()> is_due;
    std::function<bool()> run;
    std::uint64_t sequence_number;
  };

  bool collect_due_calls();

  std::function<std::uint64_t()> get_signal_count_;
  std::map<QueueId, std::deque<Call>> pending_calls_;  // No queue in it is empty.
  std::deque<Call> due_calls_;
  std::vector<Call> unfinished_calls_;
  std::uint64_t call_count_ = 0;
  std::uint64_t searched_signal_count_ = 0;  // At the last search of pending_calls_.
};

}  // namespace gputlm
