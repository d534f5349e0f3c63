#include "modules/common/os/child_process.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "modules/common/error.h"
#include "modules/common/text.h"

namespace gputlm {
namespace fs = std::filesystem;
namespace {

constexpr mode_t kFileMode = 0666;

int get_open_flags(const Redirection& redirection) {
  return redirection.descriptor == STDIN_FILENO ? O_RDONLY : O_WRONLY | O_CREAT | O_TRUNC;
}

/// The null-terminated argv and envp of an invocation, which must outlive them.
struct ExecArrays {
  explicit ExecArrays(const ProgramInvocation& invocation) {
    for (const std::string& argument : invocation.arguments)
      arguments.push_back(const_cast<char*>(argument.c_str()));
    arguments.push_back(nullptr);
    const std::vector<std::string>& removed = invocation.removed_variables;
    for (char** variable = environ; variable != nullptr && *variable != nullptr; ++variable) {
      std::string_view assignment = *variable;
      if (std::count(removed.begin(), removed.end(), take_until(assignment, "=")) == 0)
        environment.push_back(*variable);
    }
    environment.push_back(nullptr);
  }

  std::vector<char*> arguments;
  std::vector<char*> environment;
};

[[noreturn]] void throw_cannot_run(const ProgramInvocation& invocation, int error) {
  throw InputError(
      fmt::format("cannot run '{}': {}", invocation.program.string(), std::strerror(error)));
}

/// `id` and `options` are those of waitpid.
std::optional<ReapedChild> reap_child(pid_t id, int options) {
  while (true) {
    int wait_status = 0;
    const pid_t reaped_id = waitpid(id, &wait_status, options);
    if (reaped_id > 0) return ReapedChild{reaped_id, ExitStatus(wait_status)};
    if (reaped_id == 0 || errno != EINTR) return std::nullopt;
  }
}

std::optional<ExitStatus> get_status(const std::optional<ReapedChild>& child) {
  return child ? std::optional(child->status) : std::nullopt;
}

}  // namespace

int ExitStatus::get_signal() const {
  return WIFSIGNALED(wait_status_) ? WTERMSIG(wait_status_) : 0;
}

int ExitStatus::get_code() const {
  return get_signal() != 0 ? 128 + get_signal() : WEXITSTATUS(wait_status_);
}

void redirect_descriptor(const Redirection& redirection) {
  const auto* const path = std::get_if<fs::path>(&redirection.source);
  const int source = path != nullptr
                         ? open(path->c_str(), get_open_flags(redirection) | O_CLOEXEC, kFileMode)
                         : std::get<int>(redirection.source);
  if (source < 0 && path != nullptr)
    throw InputError(fmt::format("cannot open '{}': {}", path->string(), std::strerror(errno)));
  // dup2 does not clear FD_CLOEXEC if both descriptors are the same.
  if (dup2(source, redirection.descriptor) < 0 || fcntl(redirection.descriptor, F_SETFD, 0) < 0) {
    throw InputError(fmt::format("cannot redirect descriptor {} to descriptor {}: {}",
                                 redirection.descriptor, source, std::strerror(errno)));
  }
  if (path != nullptr && source != redirection.descriptor) close(source);
}

void execute_program(const ProgramInvocation& invocation) {
  for (const Redirection& redirection : invocation.redirections) redirect_descriptor(redirection);
  const ExecArrays arrays(invocation);
  execve(invocation.program.c_str(), arrays.arguments.data(), arrays.environment.data());
  throw_cannot_run(invocation, errno);
}

ChildProcess ChildProcess::spawn(const ProgramInvocation& invocation, Isolation isolation) {
  const ExecArrays arrays(invocation);
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  int error = 0;
  for (const Redirection& redirection : invocation.redirections) {
    const auto* const path = std::get_if<fs::path>(&redirection.source);
    error = path != nullptr
                ? posix_spawn_file_actions_addopen(&actions, redirection.descriptor, path->c_str(),
                                                   get_open_flags(redirection), kFileMode)
                : posix_spawn_file_actions_adddup2(&actions, std::get<int>(redirection.source),
                                                   redirection.descriptor);
    if (error != 0) break;
  }
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t signals;
  sigemptyset(&signals);
  posix_spawnattr_setsigmask(&attributes, &signals);
  sigfillset(&signals);
  posix_spawnattr_setsigdefault(&attributes, &signals);
  const int isolation_flags =
      isolation == Isolation::kProcessGroup ? POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGDEF : 0;
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | isolation_flags);
  pid_t id = 0;
  if (error == 0) {
    error = posix_spawn(&id, invocation.program.c_str(), &actions, &attributes,
                        arrays.arguments.data(), arrays.environment.data());
  }
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) throw_cannot_run(invocation, error);
  return ChildProcess(id);
}

ChildProcess ChildProcess::fork(const std::function<int()>& body, ErrorHandler handle_error) {
  std::fflush(nullptr);  // Otherwise both processes would write the buffered output.
  const pid_t id = ::fork();
  if (id < 0)
    throw SimulationError(fmt::format("cannot start a process: {}", std::strerror(errno)));
  if (id > 0) return ChildProcess(id);
  int exit_code = 0;
  try {
    exit_code = body();
  } catch (const std::exception& error) {
    exit_code = handle_error(error);
  }
  std::fflush(nullptr);
  std::_Exit(exit_code);
}

std::optional<ExitStatus> ChildProcess::wait() const { return get_status(reap_child(id_, 0)); }

std::optional<ExitStatus> ChildProcess::try_wait() const {
  return get_status(reap_child(id_, WNOHANG));
}

void ChildProcess::send_signal(int signal) const { kill(id_, signal); }

void ChildProcess::kill_process_group() const { kill(-id_, SIGKILL); }

std::optional<ReapedChild> reap_any_child() { return reap_child(-1, WNOHANG); }

}  // namespace gputlm
