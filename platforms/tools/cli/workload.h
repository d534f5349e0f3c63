// What `gputlm run` runs: a launch file, a trace or a program.
#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#include "platforms/tools/cli/file_usage.h"

namespace gputlm {
struct RunOptions;
}

namespace gputlm::cli {

struct Workload {
  /// Simulates it in a child process, and returns the exit status.
  std::function<int(const RunOptions&)> run;
  /// The files that a launch file or a trace names.
  std::vector<std::filesystem::path> input_files{};
  std::vector<std::filesystem::path> dump_files{};
};

// Both add the files that the command line names to `files`, which holds the outputs already. They
// throw InputError for bad usage or a bad file.
Workload load_file_workload(const std::filesystem::path& path, const RunOptions& options,
                            FileUsage& files);
Workload load_program_workload(const std::vector<std::string>& command, FileUsage& files);

}  // namespace gputlm::cli
