#pragma once

#include <deque>
#include <functional>
#include <map>
#include <set>

#include "modules/command_processor/command_ring.h"

namespace gputlm {

/// The command queues of one GPU, one for each stream. The commands of a queue run one at a time
/// and in order. Queues run concurrently, unless a WaitCommand blocks one on another.
class StreamQueues {
 public:
  enum class StartResult {
    kStalled,     // The command stays at the head of its queue.
    kInProgress,  // Its queue is busy until complete_command.
    kCompleted,
  };
  using StartFunction = std::function<StartResult(const CommandRing::Command&)>;

  void push_command(CommandRing::Command command);
  /// Calls `start` for the head of each queue that is neither busy nor blocked, in the order of the
  /// queue IDs, until no more commands start. Returns whether any did.
  bool start_commands(const StartFunction& start);
  void complete_command(QueueId id);

  // For a StartFunction, on the head of queue `id`.
  /// Blocks the queue unless the condition of `wait` holds.
  StartResult start_wait(QueueId id, const WaitCommand& wait);
  /// Returns the cycle at which the head is decoded: `end_cycle` of the first call for it.
  Cycles start_decode(QueueId id, Cycles end_cycle);

  bool has_unstarted_commands() const { return !active_ids_.empty() || !blocked_ids_.empty(); }
  /// False if start_commands cannot start a launch in `cycle`, whatever else it starts first.
  bool may_start_launch(Cycles cycle) const;
  /// Whether a command for which start_decode was called has yet to start.
  bool is_decoding() const;
  /// Commands in progress must still be completed.
  void discard_unstarted_commands();

 private:
  struct Queue {
    std::deque<CommandRing::Command> commands;
    std::uint64_t completed_count = 0;
    bool is_busy = false;
    Cycles decode_end_cycle = kNever;
    /// The queues that are blocked on this one, by the completed_count that they wait for.
    std::multimap<std::uint64_t, QueueId> dependents;
  };

  bool advance_queue(Queue& queue, const StartFunction& start);
  void count_completion(Queue& queue);

  std::map<QueueId, Queue> queues_;
  // Each queue with unstarted commands is in one of these.
  std::set<QueueId> active_ids_;
  std::set<QueueId> blocked_ids_;
};

}  // namespace gputlm
