// The processes of one run, in a session of their own, traced with ptrace so that their inputs are
// recorded. This needs no privileges, and covers statically linked programs.
#pragma once

#include <functional>

#include "modules/common/os/child_process.h"
#include "platforms/tools/sweep/system_calls.h"

namespace gputlm::sweep {

/// The calling process must have no other children while one exists.
class ProcessTree {
 public:
  /// Forks the root process, which runs `body`. If `is_traced` is false or the host does not permit
  /// tracing, the processes run untraced, and the run is rejected in `recorder`.
  ProcessTree(const std::function<int()>& body, DependencyRecorder& recorder, bool is_traced);
  ProcessTree(const ProcessTree&) = delete;
  ProcessTree& operator=(const ProcessTree&) = delete;
  /// Kills the processes that remain.
  ~ProcessTree();

  /// Handles stops and exits without blocking. Returns true if more may be pending; otherwise the
  /// next one raises SIGCHLD.
  bool handle_events();
  void kill_processes() const;

  /// Of the root process; nullopt until it has terminated.
  std::optional<ExitStatus> get_exit_status() const { return exit_status_; }
  /// Resident, since a GPU's memory is a large mapping that is sparsely used.
  Bytes measure_resident_bytes() const;
  /// The peak of the largest process, once the root has ended. Zero if it is not known.
  Bytes get_peak_process_bytes() const { return peak_process_bytes_; }
  /// Whether a process cannot work under the tracer, so that the run must restart without it.
  bool conflicts_with_tracer() const { return conflicts_with_tracer_; }

 private:
  struct Tracee {
    pid_t parent = 0;
    bool has_killed_child = false;  // SIGKILL has ended one of its children.
    std::optional<SystemCall> pending_call;
  };

  std::vector<pid_t> list_processes() const;
  void handle_stop(pid_t id, int status);
  void expect_group_kill(pid_t group);
  void handle_exit(pid_t id, ExitStatus status);

  DependencyRecorder& recorder_;
  ChildProcess root_;
  std::map<pid_t, Tracee> tracees_;  // By thread ID.
  std::optional<ExitStatus> exit_status_;
  Bytes peak_process_bytes_ = 0;
  bool has_filter_ = false;
  bool conflicts_with_tracer_ = false;
};

}  // namespace gputlm::sweep
