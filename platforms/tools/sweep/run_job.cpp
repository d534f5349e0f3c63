#include "platforms/tools/sweep/run_job.h"

#include <fmt/core.h>
#include <sys/file.h>
#include <unistd.h>

#include <chrono>
#include <cstring>
#include <memory>
#include <nlohmann/json.hpp>

#include "modules/common/error.h"
#include "modules/common/os/child_process.h"
#include "modules/common/os/percent_encoding.h"
#include "platforms/tools/cli/process/executable.h"
#include "platforms/tools/sweep/cache_file.h"
#include "platforms/tools/sweep/environment.h"
#include "platforms/tools/sweep/job.h"
#include "platforms/tools/sweep/outcome.h"
#include "platforms/tools/sweep/process_tree.h"

namespace gputlm::sweep {
namespace fs = std::filesystem;
namespace {

constexpr std::chrono::milliseconds kPollInterval{200};
constexpr double kPollSeconds = std::chrono::duration<double>(kPollInterval).count();

struct RunResult {
  ExitStatus exit_status{0};
  int stop_signal = 0;  // One that this process has received.
  bool is_timed_out = false;
  Bytes peak_bytes = 0;
  double seconds = 0;
};

[[noreturn]] void execute_run(const fs::path& job, const Json& description,
                              const BlockedSignals& signals) {
  std::vector<std::string> command{own_program(),       "run",     "--gpu",
                                   job / "config.toml", "--stats", job / "stats.json"};
  for (const Json& argument : description["arguments"]) command.push_back(decode_bytes(argument));
  signals.unblock_signals();
  remove_session_state();
  execute_program({command[0],
                   command,
                   {{STDIN_FILENO, fs::path("/dev/null")},
                    {STDOUT_FILENO, job / "stdout"},
                    {STDERR_FILENO, job / "stderr"}}});
}

/// Waits for the root of `tree`, and enforces `limits`. Returns nothing if the run must restart
/// without the tracer.
std::optional<RunResult> supervise_run(ProcessTree& tree, const RunLimits& limits,
                                       const BlockedSignals& signals) {
  const auto start_time = std::chrono::steady_clock::now();
  RunResult result;
  for (double next_poll_seconds = 0;;) {
    const bool has_more_events = tree.handle_events();
    result.seconds =
        std::chrono::duration<double>(std::chrono::steady_clock::now() - start_time).count();
    if (tree.get_exit_status()) break;
    if (tree.conflicts_with_tracer()) return std::nullopt;
    result.stop_signal = signals.wait_for_child_or_termination(
        has_more_events ? std::chrono::milliseconds::zero() : kPollInterval);
    if (result.stop_signal != 0) return result;
    if (result.seconds < next_poll_seconds) continue;
    next_poll_seconds = result.seconds + kPollSeconds;
    result.is_timed_out = result.seconds * 1000 > static_cast<double>(limits.milliseconds);
    // The first poll would measure the copy of this process that the root is before its execve.
    if (result.seconds >= kPollSeconds)
      result.peak_bytes = std::max(result.peak_bytes, tree.measure_resident_bytes());
    if (result.is_timed_out || result.peak_bytes > limits.memory) tree.kill_processes();
  }
  result.exit_status = *tree.get_exit_status();
  result.peak_bytes = std::max(result.peak_bytes, tree.get_peak_process_bytes());
  // A scheduler that cancels a job signals all of its processes, and that is no outcome.
  if (!result.exit_status.is_success())
    result.stop_signal = signals.wait_for_termination(kPollInterval / 4);
  return result;
}

/// Rejects the run in `recorder` if the host has decided its outcome.
Json classify_result(const fs::path& job, const RunResult& result, const RunLimits& limits,
                     DependencyRecorder& recorder) {
  if (!result.exit_status.is_success() && result.is_timed_out) {
    return make_failure("out of time", "the run exceeded limits.time of " +
                                           format_quantity(limits.milliseconds, Unit::kWallTime));
  }
  if (result.peak_bytes > limits.memory) {
    return make_failure("out of memory", "the run exceeded limits.memory of " +
                                             format_quantity(limits.memory, Unit::kBytes));
  }
  Json outcome = make_outcome(job, result.exit_status);
  if (const std::string cause = detect_host_failure(job, result.exit_status, outcome);
      !cause.empty())
    recorder.reject(cause);
  recorder.check_free_space(job);
  return outcome;
}

}  // namespace

BlockedSignals block_sweep_signals() { return BlockedSignals({SIGINT, SIGTERM, SIGHUP}); }

int run_job(const fs::path& job, Submission& submission) {
  const BlockedSignals signals = block_sweep_signals();
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> lock(
      std::fopen((job / "lock").c_str(), "ae"), std::fclose);
  while (lock == nullptr || flock(fileno(lock.get()), LOCK_EX | LOCK_NB) != 0) {
    if (errno != EWOULDBLOCK)
      throw InputError(fmt::format("cannot lock '{}': {}", job.string(), std::strerror(errno)));
    if (const int signal = signals.wait_for_child_or_termination(kPollInterval)) return signal;
  }
  if (OutcomeValidator(submission)
          .explain_rerun(job, read_cache_file(job / "outcome.json"))
          .empty())
    return 0;
  const Json description = require_cache_file(job / "job.json");
  fs::current_path(decode_bytes(description["directory"]));
  const auto require_same_files = [&] {
    if (hash_timestamps(decode_paths(description["files"])) != description["timestamps"])
      throw InputError("a program or an input has changed during the sweep; start it again");
  };
  require_same_files();
  // An outcome that is valid for another sweep must not be cached with this run's files.
  fs::remove(job / "dependencies.json");
  fs::remove(job / "stats.json");

  std::vector<fs::path> ignored_paths = decode_paths(description["dumps"]);
  ignored_paths.push_back(job);
  DependencyRecorder recorder(submission.digests, ignored_paths);
  const auto run = [&](bool is_traced) {
    ProcessTree tree([&]() -> int { execute_run(job, description, signals); }, recorder, is_traced);
    return supervise_run(tree, submission.limits, signals);
  };
  std::optional<RunResult> result = run(true);
  if (!result) {
    recorder.reject("it runs a debugger, LeakSanitizer or a set-user-ID program");
    result = run(false);
  }
  if (result->stop_signal != 0) return result->stop_signal;
  require_same_files();

  Json outcome = classify_result(job, *result, submission.limits, recorder);
  const Json record = recorder.finalize_record();
  outcome.update({{"limits", submission.limits.to_json()},
                  {"wall_seconds", result->seconds},
                  {"submission", submission.id},
                  {"environment", submission.environment_digest}});
  if (recorder.get_rejection().empty()) {
    outcome["dependencies"] = write_cache_file(job / "dependencies.json", record);
  } else {
    outcome["not_cached"] = recorder.get_rejection();
  }
  write_cache_file(job / "outcome.json", outcome);
  return 0;
}

}  // namespace gputlm::sweep
