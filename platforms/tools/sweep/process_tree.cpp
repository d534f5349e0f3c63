#include "platforms/tools/sweep/process_tree.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstring>
#include <fstream>

#include "modules/common/error.h"
#include "modules/common/os/descendants.h"
#include "platforms/runtime/session/session.h"

namespace gputlm::sweep {
namespace {

constexpr long kTraceOptions = PTRACE_O_TRACESECCOMP | PTRACE_O_TRACESYSGOOD | PTRACE_O_TRACEEXEC |
                               PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK | PTRACE_O_TRACECLONE |
                               PTRACE_O_EXITKILL;
constexpr int kSystemCallStop = SIGTRAP | 0x80;
/// Bounds the time between two checks of the limits.
constexpr int kMaxEventsPerCall = 64;

/// The signals by which the kernel enforces a lack of disk space, or a resource limit.
bool is_host_signal(int signal) {
  return signal == SIGBUS || signal == SIGXFSZ || signal == SIGXCPU;
}

pid_t get_event_thread(pid_t tracee) {
  unsigned long message = 0;
  ptrace(PTRACE_GETEVENTMSG, tracee, nullptr, &message);
  return static_cast<pid_t>(message);
}

ChildProcess start_root_process(const std::function<int()>& body, DependencyRecorder& recorder,
                                bool is_traced) {
  int pipe_ends[2];
  if (pipe2(pipe_ends, O_CLOEXEC) != 0)
    throw SimulationError(fmt::format("cannot create a pipe: {}", std::strerror(errno)));
  const auto run_root = [&] {
    setsid();
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    close(pipe_ends[1]);
    // The parent writes a byte if it has attached.
    if (char byte = 0; read(pipe_ends[0], &byte, 1) == 1) install_system_call_filter();
    return body();
  };
  const ChildProcess root = ChildProcess::fork(run_root, report_error);
  if (is_traced && (ptrace(PTRACE_SEIZE, root.get_id(), nullptr, kTraceOptions) != 0 ||
                    write(pipe_ends[1], "", 1) != 1))
    recorder.reject(fmt::format("ptrace is not available: {}", std::strerror(errno)));
  close(pipe_ends[0]);
  close(pipe_ends[1]);
  return root;
}

}  // namespace

ProcessTree::ProcessTree(const std::function<int()>& body, DependencyRecorder& recorder,
                         bool is_traced)
    : recorder_(recorder), root_(start_root_process(body, recorder, is_traced)) {
  tracees_[root_.get_id()];
}

ProcessTree::~ProcessTree() {
  kill_processes();
  int status = 0;
  // A process that was being forked meanwhile reports its first stop.
  for (pid_t id = 0; (id = waitpid(-1, &status, __WALL)) > 0;) {
    if (WIFSTOPPED(status)) kill(id, SIGKILL);
  }
}

std::vector<pid_t> ProcessTree::list_processes() const {
  std::vector<pid_t> processes;
  for (const pid_t id : list_process_ids()) {
    if (tracees_.count(id) != 0 || getsid(id) == root_.get_id()) processes.push_back(id);
  }
  return processes;
}

void ProcessTree::kill_processes() const {
  root_.kill_process_group();
  for (const auto& [id, tracee] : tracees_) kill(id, SIGKILL);
  send_signal(list_processes(), SIGKILL);
}

Bytes ProcessTree::measure_resident_bytes() const {
  Bytes page_count = 0;
  for (const pid_t id : list_processes()) {
    Bytes mapped_pages = 0;
    Bytes resident_pages = 0;
    std::ifstream(fmt::format("/proc/{}/statm", id)) >> mapped_pages >> resident_pages;
    page_count += resident_pages;
  }
  return page_count * getpagesize();
}

bool ProcessTree::handle_events() {
  for (int count = 0; count < kMaxEventsPerCall && !exit_status_ && !conflicts_with_tracer_;
       ++count) {
    int status = 0;
    rusage usage{};
    const pid_t id = wait4(-1, &status, WNOHANG | __WALL, &usage);
    if (id <= 0) return false;
    if (WIFSTOPPED(status)) {
      handle_stop(id, status);
      continue;
    }
    handle_exit(id, ExitStatus(status));
    if (id != root_.get_id()) continue;
    exit_status_ = ExitStatus(status);
    if (!has_filter_) recorder_.reject("seccomp filters are not available");
    // ru_maxrss includes the copy of this process that the root was before its execve.
    rusage own_usage{};
    getrusage(RUSAGE_SELF, &own_usage);
    if (usage.ru_maxrss > own_usage.ru_maxrss) peak_process_bytes_ = usage.ru_maxrss * kKiB;
  }
  return true;
}

void ProcessTree::handle_stop(pid_t id, int status) {
  Tracee& tracee = tracees_[id];
  const int signal = WSTOPSIG(status);
  long delivered_signal = 0;
  __ptrace_request request = PTRACE_CONT;
  try {
    switch (status >> 16) {
      case PTRACE_EVENT_SECCOMP:
        has_filter_ = true;
        conflicts_with_tracer_ = tracee.pending_call.emplace(id, recorder_).conflicts_with_tracer();
        if (conflicts_with_tracer_) return;
        if (const pid_t group = tracee.pending_call->get_killed_group()) expect_group_kill(group);
        if (tracee.pending_call->needs_result()) request = PTRACE_SYSCALL;
        break;
      case PTRACE_EVENT_FORK:
      case PTRACE_EVENT_VFORK:
        // The child may have been reported, and have ended, before this event.
        if (const pid_t child = get_event_thread(id); child > 0 && kill(child, 0) == 0)
          tracees_[child].parent = id;
        break;
      case PTRACE_EVENT_CLONE: break;
      case PTRACE_EVENT_EXEC:
        // A thread that calls execve takes the ID of its process.
        if (const pid_t thread = get_event_thread(id); thread != id) tracees_.erase(thread);
        record_mapped_files(id, recorder_);
        break;
      case PTRACE_EVENT_STOP:
        if (signal != SIGTRAP) request = PTRACE_LISTEN;  // Stopped by job control.
        break;
      default:
        if (signal == kSystemCallStop) {
          if (tracee.pending_call) tracee.pending_call->record_result();
          break;
        }
        delivered_signal = signal;
        if (is_host_signal(signal))
          recorder_.reject(fmt::format("a process received a signal: {}", strsignal(signal)));
    }
  } catch (const std::exception& error) {
    recorder_.reject(error.what());
  }
  ptrace(request, id, nullptr, delivered_signal);
}

/// A run that kills one of its own process groups is cleaning up, which is no host failure.
void ProcessTree::expect_group_kill(pid_t group) {
  for (auto& [id, tracee] : tracees_) {
    if (getpgid(id) == group) tracee.parent = 0;
  }
}

void ProcessTree::handle_exit(pid_t id, ExitStatus status) {
  const auto parent = tracees_.find(tracees_[id].parent);
  // A process that exits after its child was killed, as by the OOM killer, may have hidden that.
  // This excludes the processes that the root kills when the run ends.
  if (status.get_signal() == SIGKILL && parent != tracees_.end())
    parent->second.has_killed_child = true;
  if (status.get_signal() == 0 && tracees_[id].has_killed_child && id != root_.get_id())
    recorder_.reject("a process was killed by SIGKILL");
  tracees_.erase(id);
}

}  // namespace gputlm::sweep
