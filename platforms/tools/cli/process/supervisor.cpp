#include "platforms/tools/cli/process/supervisor.h"

#include <sys/prctl.h>
#include <unistd.h>

#include <chrono>
#include <csignal>
#include <cstdio>
#include <cstring>
#include <optional>

#include "modules/common/os/blocked_signals.h"
#include "modules/common/os/child_process.h"
#include "modules/common/os/descendants.h"
#include "platforms/runtime/session/session.h"

namespace gputlm {
namespace {

/// Longer than a simulation takes to reach a safe point; see
/// platforms/runtime/session/termination.cpp.
constexpr std::chrono::seconds kTerminationTimeout{6};

std::optional<sighandler_t> inherited_sigpipe_handler;

/// Blocks the signals for the duration of a run.
struct SignalGuard {
  SignalGuard() = default;
  SignalGuard(const SignalGuard&) = delete;
  SignalGuard& operator=(const SignalGuard&) = delete;
  ~SignalGuard() {
    // A repeated signal would stop the caller from writing the results.
    signals.discard_pending_signals();
    signals.restore_previous_state();
  }

  const BlockedSignals signals{SIGINT, SIGTERM, SIGHUP, SIGQUIT};
};

int report_exit_status(ExitStatus status) {
  if (const int signal = status.get_signal())
    std::fprintf(stderr, "gputlm: the run was ended by a signal: %s\n", strsignal(signal));
  return status.get_code();
}

/// The terminal signals the whole process group itself, but a hangup reaches only the session
/// leader.
bool needs_forwarding(const siginfo_t& info) {
  return info.si_signo == SIGHUP || (info.si_signo != SIGCHLD && info.si_code != SI_KERNEL);
}

int supervise(const std::function<int()>& body, pid_t owner, const BlockedSignals& signals) {
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  prctl(PR_SET_PDEATHSIG, SIGCHLD);
  const auto run_workload = [&] {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    signals.restore_previous_state();
    if (inherited_sigpipe_handler) std::signal(SIGPIPE, *inherited_sigpipe_handler);
    return body();
  };
  const ChildProcess workload = ChildProcess::fork(run_workload, report_error);
  bool is_signalled = false;
  while (getppid() == owner) {
    const std::optional<siginfo_t> info = signals.wait_for_signal();
    if (!info) continue;
    is_signalled |= info->si_signo != SIGCHLD;
    // A shell does not pass signals on to the commands of a script.
    if (needs_forwarding(*info)) send_signal(list_descendants(), info->si_signo);
    while (const std::optional<ReapedChild> child = reap_any_child()) {
      if (child->id != workload.get_id()) continue;
      // A workload that exits by itself may leave a daemon behind on purpose.
      if (is_signalled || child->status.get_signal() != 0)
        terminate_descendants(SIGTERM, kTerminationTimeout, owner);
      return report_exit_status(child->status);
    }
  }
  terminate_descendants(SIGKILL, kTerminationTimeout, owner);
  return 128 + SIGKILL;
}

}  // namespace

void ignore_sigpipe() {
  if (!inherited_sigpipe_handler) inherited_sigpipe_handler = std::signal(SIGPIPE, SIG_IGN);
}

int run_supervised(const std::function<int()>& body) {
  // Children inherited through exec, such as that of `> >(tee log)`, are not part of the run.
  const std::vector<pid_t> unrelated = list_descendants();
  const SignalGuard guard;
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  const ChildProcess supervisor = ChildProcess::fork(
      [&, owner = getpid()] { return supervise(body, owner, guard.signals); }, report_error);
  std::optional<ExitStatus> status = supervisor.try_wait();
  for (; !status; status = supervisor.try_wait()) {
    const std::optional<siginfo_t> info = guard.signals.wait_for_signal();
    if (info && needs_forwarding(*info)) supervisor.send_signal(info->si_signo);
  }
  if (status->get_signal() != 0)
    terminate_descendants(SIGKILL, kTerminationTimeout, getppid(), unrelated);
  return report_exit_status(*status);
}

}  // namespace gputlm
