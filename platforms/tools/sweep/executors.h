#pragma once

#include <functional>

#include "platforms/tools/sweep/job.h"

namespace gputlm::sweep {

struct Execution {
  const std::vector<std::filesystem::path>& jobs;
  std::optional<unsigned> at_once;
  Submission& submission;
  /// Returns whether the job has an outcome. It is not called again for a job that has one.
  std::function<bool(const std::filesystem::path&)> collect_outcome;
};

// Each returns the signal that has interrupted it, or zero. Jobs may be left with no outcome.

int execute_here(const Execution& execution);
/// As one job array, whose files go below `output_directory`. All nodes must see the same file
/// system.
int execute_on_slurm(const Execution& execution, const Limits& limits,
                     const std::filesystem::path& output_directory,
                     const std::vector<std::string>& options);

/// What a task of that array runs: the jobs of the file `list` whose positions are `first`, and
/// each `step` on.
int run_listed_jobs(const std::filesystem::path& list, std::size_t first, std::size_t step);

}  // namespace gputlm::sweep
