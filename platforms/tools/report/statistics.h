#pragma once

#include <string>
#include <vector>

#include "modules/command_processor/timing.h"
#include "modules/common/mode.h"

namespace gputlm {

struct Config;

/// How a run was simulated and how it ended, which the journal does not say.
struct RunOutcome {
  Mode mode = Mode::kTimed;
  Timing timing = Timing::kAll;
  std::vector<std::string> timed_launches{};  // The values of --timed.
  int exit_status = 0;
  double wall_seconds = 0;
  bool uses_profiler_api = false;
};

/// The statistics file for a journal, which several processes may have added to.
struct Statistics {
  std::string json;
  bool partial;
};
Statistics statistics_from(const std::string& journal, const Config& config,
                           const RunOutcome& outcome);

/// The sum of the simulated durations of the journal's kernels.
double sum_kernel_nanoseconds(const std::string& journal);

}  // namespace gputlm
