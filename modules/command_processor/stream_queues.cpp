#include "modules/command_processor/stream_queues.h"

#include <algorithm>
#include <iterator>
#include <utility>

namespace gputlm {

void StreamQueues::push_command(CommandRing::Command command) {
  const QueueId id = command.queue;
  if (blocked_ids_.count(id) == 0) active_ids_.insert(id);
  queues_[id].commands.push_back(std::move(command));
}

bool StreamQueues::start_commands(const StartFunction& start) {
  bool has_started_any = false;
  // A completion in one queue may unblock a queue that the pass has already visited.
  for (bool needs_pass = true; needs_pass;) {
    needs_pass = false;
    for (auto id = active_ids_.begin(); id != active_ids_.end();) {
      Queue& queue = queues_[*id];
      needs_pass |= advance_queue(queue, start);
      const bool is_inactive = queue.commands.empty() || blocked_ids_.count(*id) != 0;
      id = is_inactive ? active_ids_.erase(id) : std::next(id);
    }
    has_started_any |= needs_pass;
  }
  return has_started_any;
}

/// Returns whether a command started.
bool StreamQueues::advance_queue(Queue& queue, const StartFunction& start) {
  bool has_started = false;
  while (!queue.is_busy && !queue.commands.empty()) {
    const StartResult result = start(queue.commands.front());
    if (result == StartResult::kStalled) break;
    queue.commands.pop_front();
    queue.decode_end_cycle = kNever;
    queue.is_busy = result == StartResult::kInProgress;
    if (!queue.is_busy) count_completion(queue);
    has_started = true;
  }
  return has_started;
}

void StreamQueues::complete_command(QueueId id) {
  Queue& queue = queues_[id];
  queue.is_busy = false;
  count_completion(queue);
}

void StreamQueues::count_completion(Queue& queue) {
  const auto end = queue.dependents.upper_bound(++queue.completed_count);
  for (auto dependent = queue.dependents.begin(); dependent != end; ++dependent)
    active_ids_.insert(blocked_ids_.extract(dependent->second));
  queue.dependents.erase(queue.dependents.begin(), end);
}

StreamQueues::StartResult StreamQueues::start_wait(QueueId id, const WaitCommand& wait) {
  Queue& awaited = queues_[wait.queue];
  if (awaited.completed_count >= wait.commands) return StartResult::kCompleted;
  awaited.dependents.emplace(wait.commands, id);
  blocked_ids_.insert(id);
  return StartResult::kStalled;
}

Cycles StreamQueues::start_decode(QueueId id, Cycles end_cycle) {
  Queue& queue = queues_[id];
  return queue.decode_end_cycle = std::min(queue.decode_end_cycle, end_cycle);
}

bool StreamQueues::may_start_launch(Cycles cycle) const {
  return std::any_of(active_ids_.begin(), active_ids_.end(), [this, cycle](QueueId id) {
    const Queue& queue = queues_.at(id);
    const bool is_decoding = queue.decode_end_cycle != kNever && queue.decode_end_cycle > cycle;
    return !queue.is_busy && !is_decoding && queue.commands.front().kind != CommandKind::kCopy;
  });
}

bool StreamQueues::is_decoding() const {
  return std::any_of(active_ids_.begin(), active_ids_.end(),
                     [this](QueueId id) { return queues_.at(id).decode_end_cycle != kNever; });
}

void StreamQueues::discard_unstarted_commands() {
  for (auto& [id, queue] : queues_) {
    queue.commands.clear();
    queue.dependents.clear();
  }
  active_ids_.clear();
  blocked_ids_.clear();
}

}  // namespace gputlm
