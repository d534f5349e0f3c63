#include "modules/common/os/blocked_signals.h"

#include <algorithm>
#include <ctime>

namespace gputlm {
namespace {

/// Returns the one of `signals` that was received, or 0 after `timeout`.
int receive_signal(const sigset_t& signals, std::chrono::milliseconds timeout) {
  const timespec limit{timeout.count() / 1000, timeout.count() % 1000 * 1'000'000L};
  return std::max(sigtimedwait(&signals, nullptr, &limit), 0);
}

}  // namespace

BlockedSignals::BlockedSignals(std::initializer_list<int> termination_signals)
    : previous_child_handler_(std::signal(SIGCHLD, SIG_DFL)) {
  sigaddset(&signals_, SIGCHLD);
  for (const int signal : termination_signals) {
    struct sigaction current {};
    if (sigaction(signal, nullptr, &current) == 0 && current.sa_handler != SIG_IGN)
      sigaddset(&signals_, signal);
  }
  sigprocmask(SIG_BLOCK, &signals_, &previous_mask_);
}

std::optional<siginfo_t> BlockedSignals::wait_for_signal() const {
  siginfo_t info{};
  return sigwaitinfo(&signals_, &info) > 0 ? std::optional(info) : std::nullopt;
}

int BlockedSignals::wait_for_child_or_termination(std::chrono::milliseconds timeout) const {
  const int signal = receive_signal(signals_, timeout);
  return signal == SIGCHLD ? 0 : signal;
}

int BlockedSignals::wait_for_termination(std::chrono::milliseconds timeout) const {
  sigset_t termination_signals = signals_;
  sigdelset(&termination_signals, SIGCHLD);
  return receive_signal(termination_signals, timeout);
}

void BlockedSignals::discard_pending_signals() const {
  while (receive_signal(signals_, std::chrono::milliseconds::zero()) != 0) {
  }
}

void BlockedSignals::restore_previous_state() const {
  std::signal(SIGCHLD, previous_child_handler_);
  sigprocmask(SIG_SETMASK, &previous_mask_, nullptr);
}

void BlockedSignals::unblock_signals() const { sigprocmask(SIG_UNBLOCK, &signals_, nullptr); }

}  // namespace gputlm
