#include "modules/common/os/child_process.h"

#include <fcntl.h>
#include <gmock/gmock.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <cstring>

#include "modules/common/error.h"
#include "modules/common/os/blocked_signals.h"
#include "modules/common/os/descendants.h"
#include "modules/common/os/scratch_file.h"

namespace gputlm::test {
namespace {

using namespace std::chrono_literals;
using Isolation = ChildProcess::Isolation;

ProgramInvocation make_shell_invocation(const std::string& script) {
  return {"/bin/sh", {"sh", "-c", script}};
}

int get_message_length(const std::exception& error) { return std::strlen(error.what()); }

/// A shell with one child. Both run until they are killed, and the constructor waits for the child
/// to start.
class ShellWithChild {
 public:
  ShellWithChild(const std::string& prologue, Isolation isolation) {
    int pipe_ends[2];
    EXPECT_EQ(pipe2(pipe_ends, O_CLOEXEC), 0);
    ProgramInvocation shell = make_shell_invocation(prologue + "sleep 60 & echo; wait");
    shell.redirections = {{STDOUT_FILENO, pipe_ends[1]}};
    process = ChildProcess::spawn(shell, isolation);
    close(pipe_ends[1]);
    output_ = pipe_ends[0];
    EXPECT_EQ(read_byte(), 1);
  }
  ShellWithChild(const ShellWithChild&) = delete;
  ShellWithChild& operator=(const ShellWithChild&) = delete;
  ~ShellWithChild() { close(output_); }

  /// Returns 0 once both processes have terminated.
  ssize_t read_byte() const {
    char byte = 0;
    return read(output_, &byte, 1);
  }

  std::optional<ChildProcess> process;

 private:
  int output_;
};

TEST(ChildProcess, DecodesExitCodesAndSignals) {
  EXPECT_TRUE(ChildProcess::spawn(make_shell_invocation("exit 0")).wait()->is_success());
  const ExitStatus exited = *ChildProcess::spawn(make_shell_invocation("exit 137")).wait();
  EXPECT_FALSE(exited.is_success());
  EXPECT_EQ(exited.get_code(), 137);
  EXPECT_EQ(exited.get_signal(), 0);
  const ExitStatus killed = *ChildProcess::spawn(make_shell_invocation("kill -KILL $$")).wait();
  EXPECT_EQ(killed.get_code(), 137);
  EXPECT_EQ(killed.get_signal(), SIGKILL);
}

TEST(ChildProcess, SpawnAndExecutePassArgumentsEnvironmentAndRedirections) {
  setenv("KEPT", "kept", 1);
  setenv("KEPT_NOT", "removed", 1);
  for (const bool uses_spawn : {true, false}) {
    ScratchFile input;
    input.write(0, "input\n", 6);
    ScratchFile output;
    output.write(0, "contents that must be truncated", 31);
    const auto get_path = [](const ScratchFile& file) {
      return std::filesystem::path("/proc/self/fd") / std::to_string(file.descriptor());
    };
    const ProgramInvocation shell{
        "/bin/sh",
        {"sh", "-c", R"(read line; echo "$1,$line,$KEPT,$KEPT_NOT"; echo error >&2)", "sh", "a b"},
        {{STDIN_FILENO, get_path(input)},
         {STDOUT_FILENO, get_path(output)},
         {STDERR_FILENO, STDOUT_FILENO}},
        {"KEPT_NOT"}};
    const ChildProcess child =
        uses_spawn
            ? ChildProcess::spawn(shell)
            : ChildProcess::fork([&]() -> int { execute_program(shell); }, get_message_length);
    EXPECT_TRUE(child.wait()->is_success());
    EXPECT_EQ(output.contents(), "a b,input,kept,\nerror\n");
  }
}

TEST(ChildProcess, AMissingProgramOrFileIsAnInputError) {
  const ProgramInvocation missing{"/dev/null/program", {"program"}};
  const auto throws_error = [](const char* message) {
    return testing::ThrowsMessage<InputError>(testing::HasSubstr(message));
  };
  EXPECT_THAT([&] { ChildProcess::spawn(missing); }, throws_error("run '/dev/null/program'"));
  EXPECT_THAT([&] { execute_program(missing); }, throws_error("run '/dev/null/program'"));
  const Redirection redirection{STDIN_FILENO, std::filesystem::path("/dev/null/input")};
  EXPECT_THAT([&] { redirect_descriptor(redirection); }, throws_error("open '/dev/null/input'"));
}

TEST(ChildProcess, AForkedChildExitsWithTheResultOfItsBodyOrErrorHandler) {
  EXPECT_EQ(ChildProcess::fork([] { return 7; }, get_message_length).wait()->get_code(), 7);
  const auto throw_error = []() -> int { throw InputError("12345"); };
  EXPECT_EQ(ChildProcess::fork(throw_error, get_message_length).wait()->get_code(), 5);
}

TEST(ChildProcess, WaitReturnsNoStatusIfSigchldIsIgnored) {
  const sighandler_t previous_handler = std::signal(SIGCHLD, SIG_IGN);
  EXPECT_FALSE(ChildProcess::spawn(make_shell_invocation("exit 1")).wait());
  std::signal(SIGCHLD, previous_handler);
}

TEST(ChildProcess, KillingAnIsolatedProcessGroupKillsTheDescendants) {
  const ShellWithChild shell("", Isolation::kProcessGroup);
  EXPECT_EQ(getpgid(shell.process->get_id()), shell.process->get_id());
  EXPECT_FALSE(shell.process->try_wait());
  const pid_t grandchild = list_descendants().at(1);
  EXPECT_EQ(getpgid(grandchild), shell.process->get_id());
  shell.process->kill_process_group();
  EXPECT_EQ(shell.process->wait()->get_signal(), SIGKILL);
  EXPECT_EQ(shell.read_byte(), 0);
}

TEST(Descendants, TerminationEscalatesToSigkillAndSkipsExcludedSubtrees) {
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  const ShellWithChild excluded("", Isolation::kNone);
  const std::vector<pid_t> excluded_ids = list_descendants();
  EXPECT_THAT(excluded_ids, testing::ElementsAre(excluded.process->get_id(), testing::_));
  const ShellWithChild ignoring("trap '' TERM; ", Isolation::kNone);
  terminate_descendants(SIGTERM, 500ms, getppid(), {excluded.process->get_id()});
  EXPECT_EQ(list_descendants(), excluded_ids);
  terminate_descendants(SIGTERM, 60s, getppid());
  EXPECT_THAT(list_descendants(), testing::IsEmpty());
}

TEST(BlockedSignals, ReceivesSignalsSynchronouslyAndLeavesIgnoredOnesIgnored) {
  std::signal(SIGUSR2, SIG_IGN);
  const BlockedSignals signals{SIGUSR1, SIGUSR2};
  std::raise(SIGUSR2);
  EXPECT_EQ(signals.wait_for_termination(0ms), 0);
  std::raise(SIGUSR1);
  EXPECT_EQ(signals.wait_for_child_or_termination(0ms), SIGUSR1);

  // A spawned program does not inherit the mask.
  const ChildProcess child = ChildProcess::spawn({"/bin/sleep", {"sleep", "60"}});
  child.send_signal(SIGUSR1);
  EXPECT_EQ(signals.wait_for_signal()->si_signo, SIGCHLD);
  const ReapedChild reaped = reap_any_child().value();
  EXPECT_EQ(reaped.id, child.get_id());
  EXPECT_EQ(reaped.status.get_signal(), SIGUSR1);

  std::raise(SIGUSR1);
  signals.discard_pending_signals();
  signals.restore_previous_state();
  sigset_t mask{};
  sigprocmask(SIG_SETMASK, nullptr, &mask);
  EXPECT_EQ(sigismember(&mask, SIGUSR1), 0);
}

}  // namespace
}  // namespace gputlm::test
