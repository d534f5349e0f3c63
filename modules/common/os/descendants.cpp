#include "modules/common/os/descendants.h"

#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <map>
#include <sstream>
#include <string>
#include <thread>

#include "modules/common/os/child_process.h"

namespace gputlm {
namespace {

constexpr std::chrono::milliseconds kPollInterval{20};

std::multimap<pid_t, pid_t> read_children_by_parent() {
  std::multimap<pid_t, pid_t> children_by_parent;
  for (const pid_t process : list_process_ids()) {
    // The format is "PID (NAME) STATE PARENT ...", where NAME can hold any character.
    std::string text;
    std::getline(std::ifstream("/proc/" + std::to_string(process) + "/stat"), text, '\0');
    char state = 0;
    pid_t parent = 0;
    if (std::istringstream(text.substr(text.rfind(')') + 1)) >> state >> parent)
      children_by_parent.emplace(parent, process);
  }
  return children_by_parent;
}

}  // namespace

std::vector<pid_t> list_process_ids() {
  std::vector<pid_t> ids;
  std::error_code ignored;
  for (const auto& entry : std::filesystem::directory_iterator("/proc", ignored)) {
    const auto id = static_cast<pid_t>(std::strtol(entry.path().filename().c_str(), nullptr, 10));
    if (id > 0) ids.push_back(id);
  }
  return ids;
}

std::vector<pid_t> list_descendants(const std::vector<pid_t>& excluded) {
  siginfo_t ignored{};
  const bool has_children = waitid(P_ALL, 0, &ignored, WEXITED | WNOHANG | WNOWAIT) == 0;
  if (!has_children) return {};
  const std::multimap<pid_t, pid_t> children_by_parent = read_children_by_parent();
  std::vector<pid_t> processes{getpid()};
  for (std::size_t index = 0; index < processes.size(); ++index) {
    for (auto [child, end] = children_by_parent.equal_range(processes[index]); child != end;
         ++child) {
      if (std::count(excluded.begin(), excluded.end(), child->second) == 0)
        processes.push_back(child->second);
    }
  }
  return {processes.begin() + 1, processes.end()};
}

void send_signal(const std::vector<pid_t>& processes, int signal) {
  for (const pid_t process : processes) kill(process, signal);
}

void terminate_descendants(int signal, std::chrono::milliseconds timeout, pid_t parent,
                           const std::vector<pid_t>& excluded) {
  const auto deadline = std::chrono::steady_clock::now() + timeout;
  send_signal(list_descendants(excluded), signal);
  while (true) {
    while (reap_any_child()) {
    }
    const std::vector<pid_t> remaining = list_descendants(excluded);
    const auto now = std::chrono::steady_clock::now();
    if (remaining.empty() || now > deadline + timeout) return;
    if (signal == SIGKILL || now > deadline || getppid() != parent) send_signal(remaining, SIGKILL);
    std::this_thread::sleep_for(kPollInterval);
  }
}

}  // namespace gputlm
