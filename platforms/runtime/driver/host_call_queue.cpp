#include "platforms/runtime/driver/host_call_queue.h"

#include <algorithm>
#include <utility>

namespace gputlm {

HostCallQueue::HostCallQueue(std::function<std::uint64_t()> get_signal_count)
    : get_signal_count_(std::move(get_signal_count)) {}

void HostCallQueue::add(QueueId stream, std::function<bool()> is_due, std::function<bool()> run) {
  pending_calls_[stream].push_back({std::move(is_due), std::move(run), call_count_++});
}

void HostCallQueue::run_due_calls() {
  for (Call& call : std::exchange(unfinished_calls_, {})) due_calls_.push_back(std::move(call));
  while (!due_calls_.empty() || collect_due_calls()) {
    Call call = std::move(due_calls_.front());
    due_calls_.pop_front();
    if (!call.run()) unfinished_calls_.push_back(std::move(call));
  }
}

/// Returns whether any call is due.
bool HostCallQueue::collect_due_calls() {
  const std::uint64_t signal_count = get_signal_count_();
  if (std::exchange(searched_signal_count_, signal_count) == signal_count) return false;
  for (auto entry = pending_calls_.begin(); entry != pending_calls_.end();) {
    std::deque<Call>& calls = entry->second;
    for (; !calls.empty() && calls.front().is_due(); calls.pop_front())
      due_calls_.push_back(std::move(calls.front()));
    entry = calls.empty() ? pending_calls_.erase(entry) : std::next(entry);
  }
  std::sort(due_calls_.begin(), due_calls_.end(),
            [](const Call& a, const Call& b) { return a.sequence_number < b.sequence_number; });
  return !due_calls_.empty();
}

}  // namespace gputlm
