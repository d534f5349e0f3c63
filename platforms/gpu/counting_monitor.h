#pragma once

#include <functional>

#include "interconnect/kernel/clock.h"
#include "interconnect/verification/transaction_monitor.h"

namespace gputlm {

/// Calls a function for each transaction that completes on a socket.
class CountingMonitor : public TransactionMonitor {
 public:
  explicit CountingMonitor(std::function<void(const Record&)> count) : count_(std::move(count)) {}

  void on_response(const Record& record) override { count_(record); }
  /// For how long the target withheld END_REQ.
  static Picoseconds get_stall_time(const Record& record) {
    return record.accepted > record.requested ? to_picoseconds(record.accepted - record.requested)
                                              : 0;
  }

 private:
  std::function<void(const Record&)> count_;
};

}  // namespace gputlm
