#include "platforms/runtime/loader/tool_process.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstring>
#include <optional>

#include "modules/common/error.h"
#include "modules/common/os/child_process.h"
#include "modules/common/os/files.h"
#include "platforms/runtime/session/session.h"

namespace gputlm::code {
namespace {

using namespace std::chrono_literals;

constexpr Bytes kMaxOutputBytes = 4 * kGiB;
constexpr std::chrono::milliseconds kPollInterval = 100ms;

/// A shell supervises the tool, in a process group of their own. It reports the exit status on the
/// socket at descriptor 3, because the program may ignore SIGCHLD or reap our child. It kills the
/// group when we acknowledge the status, or when the socket closes because we have died.
constexpr const char* kSupervisorScript =
    R"({ "$@" <&4 3<&- 4<&-; echo $? >&3; } & read acknowledgement <&3 && wait; kill -s KILL 0)";
constexpr int kChildDescriptorCount = 5;

void check_system_call(bool succeeded) {
  if (!succeeded) throw InputError(fmt::format("cannot start a process: {}", std::strerror(errno)));
}

/// Owns a descriptor, renumbered so that it cannot collide with the child's descriptors even if the
/// program has closed its standard streams.
class Descriptor {
 public:
  explicit Descriptor(int original) {
    check_system_call(original >= 0);
    number_ = fcntl(original, F_DUPFD_CLOEXEC, kChildDescriptorCount);
    close(original);
    check_system_call(number_ >= 0);
  }
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor() { close(number_); }

  int get_number() const { return number_; }

 private:
  int number_;
};

Descriptor create_memory_file() { return Descriptor(memfd_create("gputlm-tool", MFD_CLOEXEC)); }

void write_memory_file(const Descriptor& file, std::string_view bytes) {
  for (std::size_t offset = 0; offset < bytes.size();) {
    const ssize_t count = pwrite(file.get_number(), &bytes[offset], bytes.size() - offset,
                                 static_cast<off_t>(offset));
    check_system_call(count > 0);
    offset += count;
  }
}

std::string read_memory_file(const Descriptor& file) {
  return read_file(fmt::format("/proc/self/fd/{}", file.get_number()), kMaxOutputBytes);
}

/// `descriptors[i]` becomes the child's descriptor i.
ChildProcess spawn_supervisor(const std::vector<std::string>& command,
                              const std::vector<int>& descriptors) {
  ProgramInvocation shell{"/bin/sh", {"sh", "-c", kSupervisorScript, "gputlm"}};
  shell.arguments.insert(shell.arguments.end(), command.begin(), command.end());
  shell.redirections.resize(descriptors.size());
  for (std::size_t index = 0; index < descriptors.size(); ++index) {
    shell.redirections[index].descriptor = static_cast<int>(index);
    shell.redirections[index].source = descriptors[index];
  }
  // The tool must not load the libraries that are injected into the simulated program.
  shell.removed_variables = {"LD_PRELOAD", "LD_AUDIT"};
  return ChildProcess::spawn(shell, ChildProcess::Isolation::kProcessGroup);
}

/// Returns false on timeout. The time is counted in poll intervals, so that time during which this
/// process is suspended does not count.
bool wait_until_readable(const Descriptor& socket, std::chrono::seconds timeout) {
  using Clock = std::chrono::steady_clock;
  pollfd request{socket.get_number(), POLLIN, 0};
  for (Clock::duration elapsed{}; elapsed < timeout;) {
    const Session::Simulating signal_check;  // Its destructor acts on a pending SIGINT or SIGTERM.
    const Clock::time_point start = Clock::now();
    if (poll(&request, 1, kPollInterval.count()) > 0) return true;
    elapsed += std::min<Clock::duration>(Clock::now() - start, kPollInterval);
  }
  return false;
}

}  // namespace

ToolResult run_tool(const std::filesystem::path& tool, const std::vector<std::string>& arguments,
                    std::string_view input, std::chrono::seconds timeout) {
  const Descriptor input_file = create_memory_file();
  const Descriptor output_file = create_memory_file();
  const Descriptor diagnostics_file = create_memory_file();
  write_memory_file(input_file, input);
  int sockets[2];
  check_system_call(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets) == 0);
  const Descriptor socket(sockets[0]);
  auto child_socket = std::make_unique<Descriptor>(sockets[1]);
  // A name without a directory would be looked up on PATH.
  std::vector<std::string> command{std::filesystem::absolute(tool).string()};
  command.insert(command.end(), arguments.begin(), arguments.end());
  const ChildProcess supervisor = spawn_supervisor(
      command, {input_file.get_number(), output_file.get_number(), diagnostics_file.get_number(),
                child_socket->get_number(), input_file.get_number()});
  child_socket.reset();

  const bool has_finished = wait_until_readable(socket, timeout);
  char status_text[8] = {};
  const bool has_status =
      has_finished && read(socket.get_number(), status_text, sizeof(status_text) - 1) > 0;
  if (!has_status || send(socket.get_number(), "\n", 1, MSG_NOSIGNAL) != 1)
    supervisor.kill_process_group();
  supervisor.wait();
  if (!has_finished) {
    throw InputError(fmt::format("{} exceeded its timeout of {} s (GPUTLM_TOOL_TIMEOUT)",
                                 tool.filename().string(), timeout.count()));
  }
  return {has_status ? std::stoi(status_text) : 128 + SIGKILL, read_memory_file(output_file),
          read_memory_file(diagnostics_file)};
}

}  // namespace gputlm::code
