// Running one job, which is the same under every executor.
#pragma once

#include <filesystem>

#include "modules/common/os/blocked_signals.h"

namespace gputlm::sweep {

struct Submission;

/// Blocks SIGCHLD and the signals that interrupt a sweep, for the rest of this process.
BlockedSignals block_sweep_signals();

/// Runs `job` in other processes, within the limits, and records its outcome and dependencies.
/// Returns the signal that has interrupted it, or zero.
int run_job(const std::filesystem::path& job, Submission& submission);

}  // namespace gputlm::sweep
