#include "platforms/tools/sweep/environment.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <fnmatch.h>
#include <sys/resource.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <filesystem>
#include <set>

#include "modules/common/text.h"
#include "platforms/runtime/loader/digest.h"

namespace gputlm::sweep {
namespace fs = std::filesystem;
namespace {

// clang-format off
/// Set by shells, terminals and logins. Runs do not get them. A name that a workload could use
/// for a parameter is listed as NAME=VALUE, and matches only the values that a session gives it.
constexpr const char* kSessionVariables[] = {
    "_", "SHLVL", "PWD", "OLDPWD", "PS1", "PROMPT_COMMAND", "LS_COLORS",
    "TERM=[a-zA-Z]*", "TERMCAP", "COLORTERM", "TERM_PROGRAM", "TERM_PROGRAM_VERSION", "TERM_SESSION_ID",
    "WINDOWID", "TMUX", "TMUX_PANE", "STY=[0-9]*.*", "GPG_TTY", "GNOME_TERMINAL_*", "KONSOLE_*",
    "KITTY_*", "ALACRITTY_*", "WEZTERM_*", "ITERM_*", "VSCODE_*", "WT_SESSION", "SHELL_SESSION_ID",
    "SSH_CLIENT", "SSH_CONNECTION", "SSH_TTY", "SSH_AGENT_PID", "XDG_SESSION_*", "XDG_VTNR",
    "MOTD_SHOWN", "JOURNAL_STREAM", "SYSTEMD_EXEC_PID"};

/// Runs get these, but they are not hashed: the addresses of services (a run that connects to one
/// is not cached), the identity of an enclosing Slurm job, and the settings of the toolkit's cache.
constexpr const char* kUnhashedVariables[] = {
    "SSH_AUTH_SOCK", "DISPLAY=*:*", "WAYLAND_DISPLAY", "XAUTHORITY", "DBUS_SESSION_BUS_ADDRESS",
    "SESSION_MANAGER", "KRB5CCNAME", "WSL_INTEROP", "SLURM_JOB_ID", "SLURM_JOBID",
    "SLURM_ARRAY_JOB_ID", "SLURM_*NODELIST", "SLURMD_NODENAME", "SLURM_TASK_PID",
    "SLURM_JOB_*_TIME", "SLURM_SUBMIT_HOST", "SLURM_TOPOLOGY_ADDR", "SLURM_RESTART_COUNT",
    "SLURM_*_PORT", "GPUTLM_CACHE", "GPUTLM_CACHE_SIZE"};
// clang-format on

std::string get_name(std::string_view variable) { return std::string(take_until(variable, "=")); }

template <typename Patterns>
bool matches_any(const Patterns& patterns, const std::string& variable) {
  return std::any_of(std::begin(patterns), std::end(patterns), [&](const char* pattern) {
    const bool has_value = std::strchr(pattern, '=') != nullptr;
    return fnmatch(pattern, (has_value ? variable : get_name(variable)).c_str(), 0) == 0;
  });
}

bool is_session_variable(const std::string& variable) {
  const std::string name = get_name(variable);
  // GNU screen and systemd each set both variables of a pair.
  return matches_any(kSessionVariables, variable) ||
         (name == "WINDOW" && std::getenv("STY") != nullptr) ||
         (name == "INVOCATION_ID" && std::getenv("SYSTEMD_EXEC_PID") != nullptr);
}

bool is_unhashed_variable(const std::string& variable) {
  utsname host{};
  uname(&host);
  return matches_any(kUnhashedVariables, variable) ||
         variable == std::string("HOSTNAME=") + host.nodename;
}

std::set<std::string> list_variables() {
  std::set<std::string> variables;
  for (char** variable = environ; *variable != nullptr; ++variable) variables.emplace(*variable);
  return variables;
}

}  // namespace

std::string hash_environment(const std::vector<std::string>& sbatch_options) {
  std::string text;
  for (const std::string& variable : list_variables()) {
    if (!is_session_variable(variable) && !is_unhashed_variable(variable)) text += variable + '\0';
  }
  // The value of such an option may be the next word.
  if (std::any_of(sbatch_options.begin(), sbatch_options.end(), [](const std::string& option) {
        return starts_with(option, "--exp") || starts_with(option, "--get-user-env");
      })) {
    for (const std::string& option : sbatch_options) text += option + '\0';
  }
  return digest_of(text);
}

std::string hash_resource_limits() {
  std::string text;
  for (const auto resource : {RLIMIT_AS, RLIMIT_DATA, RLIMIT_STACK, RLIMIT_FSIZE, RLIMIT_CPU,
                              RLIMIT_NOFILE, RLIMIT_NPROC, RLIMIT_MEMLOCK}) {
    rlimit limit{};
    getrlimit(resource, &limit);
    text += fmt::format("{} ", limit.rlim_cur);
  }
  return digest_of(text);
}

void remove_session_state() {
  // Whether a variable is the session's can depend on another, so all are classified first.
  std::vector<std::string> names;
  for (const std::string& variable : list_variables()) {
    if (is_session_variable(variable)) names.push_back(get_name(variable));
  }
  for (const std::string& name : names) unsetenv(name.c_str());
  setenv("PWD", fs::current_path().c_str(), 1);
  setenv("TERM", "xterm", 0);  // Scripts that call tput fail without one.
  for (const fs::directory_entry& entry : fs::directory_iterator("/proc/self/fd")) {
    if (const int descriptor = std::stoi(entry.path().filename()); descriptor > STDERR_FILENO)
      fcntl(descriptor, F_SETFD, FD_CLOEXEC);
  }
}

}  // namespace gputlm::sweep
