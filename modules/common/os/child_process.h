// Starting programs and child processes, and waiting for them.
#pragma once

#include <sys/types.h>

#include <exception>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <variant>
#include <vector>

namespace gputlm {

/// How a process terminated.
class ExitStatus {
 public:
  /// `wait_status` is the status of a terminated process, as waitpid returns it.
  explicit ExitStatus(int wait_status) : wait_status_(wait_status) {}

  bool is_success() const { return wait_status_ == 0; }
  /// The signal that terminated the process, or 0 if it exited.
  int get_signal() const;
  /// The exit code as a shell reports it: 128 + N after signal N.
  int get_code() const;

 private:
  int wait_status_;
};

struct Redirection {
  int descriptor;
  /// An open descriptor to duplicate, or a file. The file is opened for reading if `descriptor` is
  /// standard input, and is otherwise created or truncated.
  std::variant<int, std::filesystem::path> source;
};

struct ProgramInvocation {
  std::filesystem::path program;            // It is not searched for on PATH.
  std::vector<std::string> arguments;       // argv, including argv[0].
  std::vector<Redirection> redirections{};  // Applied in order.
  /// The program inherits all environment variables but these.
  std::vector<std::string> removed_variables{};
};

/// Applies `redirection` to this process. Throws InputError.
void redirect_descriptor(const Redirection& redirection);

/// Replaces this process with the program, or throws InputError.
[[noreturn]] void execute_program(const ProgramInvocation& invocation);

/// A child of this process. Destroying the object neither kills nor reaps the child.
class ChildProcess {
 public:
  enum class Isolation {
    kNone,
    kProcessGroup,  // A new process group, and the default disposition of every signal.
  };
  /// Reports an exception in the child, and returns the child's exit code.
  using ErrorHandler = int (*)(const std::exception&);

  /// Starts the program with no signal blocked. It copies no memory and runs no atfork handler, so
  /// it is safe in a multithreaded process. Throws InputError.
  static ChildProcess spawn(const ProgramInvocation& invocation,
                            Isolation isolation = Isolation::kNone);
  /// Forks a child that runs `body`, flushes stdio, and exits with the result without running exit
  /// handlers. Throws SimulationError.
  static ChildProcess fork(const std::function<int()>& body, ErrorHandler handle_error);

  pid_t get_id() const { return id_; }

  /// Blocks until the child terminates, and reaps it. Returns nullopt if it was reaped elsewhere,
  /// as it is when this process ignores SIGCHLD.
  std::optional<ExitStatus> wait() const;
  /// Reaps the child if it has terminated. Returns nullopt if it is still running.
  std::optional<ExitStatus> try_wait() const;

  void send_signal(int signal) const;
  /// Sends SIGKILL to the process group that the child leads, and so to the descendants in it.
  void kill_process_group() const;

 private:
  explicit ChildProcess(pid_t id) : id_(id) {}

  pid_t id_;
};

struct ReapedChild {
  pid_t id;
  ExitStatus status;
};
/// Reaps any one child that has terminated, without blocking. Returns nullopt if there is none.
std::optional<ReapedChild> reap_any_child();

}  // namespace gputlm
