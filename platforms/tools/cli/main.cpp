// The gputlm command.
#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <string>
#include <vector>

#include "modules/common/error.h"
#include "modules/common/text.h"
#include "platforms/runtime/session/session.h"
#include "platforms/tools/cli/commands.h"
#include "platforms/tools/cli/standard_output.h"

namespace {

constexpr const char* kUsage = R"(gputlm: a SystemC model of a GPU that runs CUDA programs

Usage:
  gputlm run [options] -- PROGRAM [ARGS...]   run a CUDA program, or a script that starts one
  gputlm run [options] LAUNCH.toml            run PTX or a cubin from a launch file
  gputlm run [options] kernelslist.g          replay an Accel-Sim trace
  gputlm sweep SWEEP.toml --out DIR           run workloads on many configurations, and plot them
  gputlm compare OLD NEW                      check statistics for regressions against tolerances
  gputlm occupancy --block THREADS [options]  compute the blocks per SM and the limiting resource
  gputlm validate [--gpu PRESET] [FILE...]    compare microbenchmarks with real GPUs' measurements
  gputlm config list                          list the presets
  gputlm config show [PRESET|FILE] [options]  print every key's value as TOML
  gputlm config keys                          list every key with its range and description
  gputlm config counters                      list the counters and metrics in the statistics
  gputlm config area [PRESET|FILE]            estimate the die area of each unit

"gputlm COMMAND --help" lists the options.
)";

int dispatch(const std::vector<std::string>& words) {
  using namespace gputlm;
  if (words.empty()) {
    std::fputs(kUsage, stderr);
    return 2;
  }
  const std::string& command = words[0];
  const std::vector<std::string> rest(words.begin() + 1, words.end());
  if (command == "run") return cli::run_command(rest);
  if (command == "config") return cli::config_command(rest);
  if (command == "sweep") return cli::sweep_command(rest);
  if (command == "sweep-task") return cli::sweep_task_command(rest);
  if (command == "compare") return cli::compare_command(rest);
  if (command == "occupancy") return cli::occupancy_command(rest);
  if (command == "validate") return cli::validate_command(rest);
  if (command == "--version") {
    fmt::print("gputlm {}\n", GPUTLM_VERSION);
  } else if (command == "--help" || command == "-h" || command == "help") {
    fmt::print(kUsage);
  } else {
    throw InputError(
        fmt::format("unknown command '{}'{}", command,
                    did_you_mean(command, {"run", "config", "sweep", "compare", "occupancy",
                                           "validate", "--help", "--version"})));
  }
  return 0;
}

/// If a standard descriptor is closed, the next file opened would take its number and its output.
/// The placeholder fails on use, as a closed descriptor does, and programs do not inherit it.
void reserve_standard_descriptors() {
  for (const int descriptor : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (fcntl(descriptor, F_GETFD) < 0) open("/dev/null", O_PATH | O_CLOEXEC);
  }
}

int dispatch_and_report_errors(const std::vector<std::string>& words) {
  try {
    const int status = dispatch(words);
    gputlm::cli::flush_standard_output();
    return status;
  } catch (const std::filesystem::filesystem_error& error) {
    return gputlm::report_error(gputlm::InputError(
        fmt::format("'{}': {}", error.path1().string(), error.code().message())));
  } catch (const std::exception& error) {
    return gputlm::report_error(error);
  }
}

}  // namespace

// The SystemC library wants this, but its main would print a banner before calling it.
extern "C" __attribute__((visibility("default"))) int sc_main(int argc, char* argv[]) {
  reserve_standard_descriptors();
  const std::vector<std::string> words(argv + 1, argv + argc);
  const int status = dispatch_and_report_errors(words);
  // These simulate in other processes, which destroy the static objects of plugins. The unused
  // copies in this process must not be destroyed too, or they would overwrite that output.
  if (!words.empty() && (words[0] == "run" || words[0] == "validate" || words[0] == "sweep")) {
    std::fflush(stdout);
    std::_Exit(status);
  }
  return status;
}

int main(int argc, char* argv[]) { return sc_main(argc, argv); }
