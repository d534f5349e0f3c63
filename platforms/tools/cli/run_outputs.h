#pragma once

#include "platforms/tools/cli/earlier_results.h"
#include "platforms/tools/cli/workload.h"

namespace gputlm::cli {

/// The result files of a run. An empty path is not written.
struct ResultPaths {
  std::filesystem::path statistics;
  std::filesystem::path report;
  std::filesystem::path timeline;
  std::filesystem::path record;
  std::filesystem::path waveform;

  std::vector<OutputFile> list_outputs() const;
};

/// Adds the outputs that the command line names to `files`.
void add_outputs(FileUsage& files, const RunOptions& options, const ResultPaths& paths);

/// Adds the workload's files to `files`. Throws InputError if an output conflicts with one of
/// them, or would replace a file that is not an earlier output.
void require_safe_outputs(FileUsage& files, const RunOptions& options, const ResultPaths& paths,
                          const Workload& workload);

/// Runs a workload, writes its results, and returns the exit status.
int run_and_write_outputs(RunOptions options, const ResultPaths& paths, const Workload& workload,
                          const std::string& workload_name);

}  // namespace gputlm::cli
