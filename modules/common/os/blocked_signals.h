#pragma once

#include <chrono>
#include <csignal>
#include <initializer_list>
#include <optional>

namespace gputlm {

/// Blocks SIGCHLD and termination signals, so that a process that supervises children can receive
/// them synchronously. They stay blocked after the object is destroyed.
class BlockedSignals {
 public:
  /// Those of `termination_signals` that the process ignores stay ignored. SIGCHLD gets its default
  /// disposition, so that the exit status of a child is not discarded.
  BlockedSignals(std::initializer_list<int> termination_signals);

  /// Returns the next blocked signal, or nullopt if a handler has interrupted the wait.
  std::optional<siginfo_t> wait_for_signal() const;
  /// Both return the termination signal received, or 0. The first also returns on SIGCHLD.
  int wait_for_child_or_termination(std::chrono::milliseconds timeout) const;
  int wait_for_termination(std::chrono::milliseconds timeout) const;

  void discard_pending_signals() const;
  /// Restores the signal mask and the disposition of SIGCHLD from before the constructor.
  void restore_previous_state() const;
  /// Unblocks the signals, even if they were blocked before the constructor.
  void unblock_signals() const;

 private:
  sighandler_t previous_child_handler_;
  sigset_t previous_mask_{};
  sigset_t signals_{};
};

}  // namespace gputlm
