#pragma once

#include <deque>

#include "interconnect/unit_protocols.h"
#include "modules/common/queues.h"

namespace gputlm {

/// An SM's messages to the command processor. Each is due one cycle after its event, and waits here
/// until SystemC's time reaches that cycle.
class ReportQueue {
 public:
  void push(BlockMessage message) {
    ++message.cycle;
    messages_.push(message.cycle, message);
  }
  void push_fault(const isa::Fault& fault, Cycles cycle) {
    BlockMessage message{BlockMessage::kFault, cycle};
    message.fault = &faults_.emplace_back(fault);
    push(message);
  }

  /// kNever if it is empty.
  Cycles get_next_cycle() const { return messages_.next_cycle(); }
  /// Calls `send(BlockMessage&)` for each message that is due by `cycle`.
  template <typename Send>
  void deliver(Cycles cycle, Send send) {
    while (messages_.next_cycle() <= cycle) {
      BlockMessage message = messages_.pop();
      send(message);
      if (message.kind == BlockMessage::kFault) faults_.pop_front();
    }
  }

 private:
  TimedQueue<BlockMessage> messages_;
  std::deque<isa::Fault> faults_;  // What the kFault messages point to.
};

}  // namespace gputlm
