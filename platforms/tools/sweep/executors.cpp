#include "platforms/tools/sweep/executors.h"

#include <fmt/core.h>
#include <sched.h>
#include <unistd.h>

#include <list>
#include <map>

#include "modules/common/error.h"
#include "modules/common/os/child_process.h"
#include "modules/common/os/files.h"
#include "platforms/runtime/session/session.h"
#include "platforms/tools/cli/process/executable.h"
#include "platforms/tools/sweep/output_names.h"
#include "platforms/tools/sweep/run_job.h"

namespace gputlm::sweep {
namespace fs = std::filesystem;
namespace {

/// Slurm's default limit.
constexpr std::size_t kLargestArray = 1000;
/// Paths come as its arguments, so none is ever read as shell code.
constexpr const char* kSlurmScript =
    "#!/bin/sh\nexec \"$1\" sweep-task \"$2\" \"$SLURM_ARRAY_TASK_ID\" \"$3\"\n";

unsigned usable_cores() {
  cpu_set_t cores;
  return sched_getaffinity(0, sizeof(cores), &cores) == 0 ? CPU_COUNT(&cores) : 1;
}

std::string array_name(const fs::path& directory) {
  return fmt::format("gputlm-{:08x}", fs::hash_value(directory) & low_bits(32));
}

/// That of a sweep which was killed too.
void cancel_arrays(const fs::path& directory, bool even_running) {
  std::vector<std::string> command{"scancel", "--me", "--name=" + array_name(directory)};
  if (!even_running) command.emplace_back("--state=PENDING");
  // A missing scancel is reported by the child, and does not stop the sweep.
  const auto run_scancel = [&]() -> int { execute_program({find_program("scancel"), command}); };
  ChildProcess::fork(run_scancel, report_error).wait();
}

/// For a file name pattern of sbatch.
std::string escape_percent_signs(const std::string& path) {
  std::string pattern;
  for (const char character : path) pattern.append(character == '%' ? 2 : 1, character);
  return pattern;
}

std::vector<std::string> sbatch_command(const Execution& execution, const Limits& limits,
                                        const fs::path& directory, std::size_t tasks) {
  std::vector<std::string> command{
      "sbatch",
      "--parsable",
      "--wait",
      "--job-name=" + array_name(directory),
      "--chdir=" + directory.string(),
      "--output=" + escape_percent_signs(directory) + "/%A_%a.log",
      fmt::format("--array=0-{}{}", tasks - 1,
                  execution.at_once ? fmt::format("%{}", *execution.at_once) : "")};
  // With some to spare, so that it is our limits that end a run, and record why.
  if (limits.memory)
    command.push_back(fmt::format("--mem={}M", (*limits.memory + *limits.memory / 4) / kMiB + 64));
  if (limits.milliseconds)
    command.push_back(fmt::format(
        "--time={}",
        ceil_div(*limits.milliseconds * ceil_div(execution.jobs.size(), tasks), 60'000) + 2));
  return command;
}

}  // namespace

int execute_here(const Execution& execution) {
  const BlockedSignals signals = block_sweep_signals();
  const unsigned at_once = execution.at_once.value_or(usable_cores());
  struct RunningJob {
    ChildProcess process;
    const fs::path* job;
  };
  std::map<pid_t, RunningJob> running;
  int stop = 0;
  bool is_broken = false;
  for (auto next = execution.jobs.begin();;) {
    for (; stop == 0 && !is_broken && next != execution.jobs.end() && running.size() < at_once;
         ++next) {
      // It outlives a sweep that is killed, so that no work is lost.
      const ChildProcess process = ChildProcess::fork(
          [&] { return run_job(*next, execution.submission) != 0 ? 1 : 0; }, report_error);
      running.emplace(process.get_id(), RunningJob{process, &*next});
    }
    if (running.empty()) return stop;
    if (const int signal = signals.wait_for_child_or_termination(std::chrono::seconds(1))) {
      stop = signal;
      for (const auto& [id, entry] : running) entry.process.send_signal(signal);
    }
    while (const std::optional<ReapedChild> child = reap_any_child()) {
      // A shell that has exec'd gputlm may have left it other children.
      if (const auto entry = running.extract(child->id))
        is_broken |= !execution.collect_outcome(*entry.mapped().job);
    }
  }
}

int execute_on_slurm(const Execution& execution, const Limits& limits,
                     const fs::path& output_directory, const std::vector<std::string>& options) {
  const fs::path script = output_directory / kSlurmScriptName;
  const fs::path array_id = output_directory / kSlurmArrayIdName;
  const fs::path directory = script.parent_path();
  const fs::path sbatch = find_program("sbatch");
  if (directory.string().find('\\') != std::string::npos)
    throw InputError(fmt::format("Slurm cannot write to '{}', since the path contains a backslash",
                                 directory.string()));
  fs::create_directories(directory);
  cancel_arrays(directory, false);
  // A task of an earlier sweep may just be starting, and needs its own list.
  const fs::path list = directory / fmt::format("jobs-{}-{}.json", std::time(nullptr), getpid());
  write_job_list(list, execution.submission, execution.jobs);
  replace_file(array_id, "");
  replace_file(script, kSlurmScript);
  const std::size_t tasks = std::min(execution.jobs.size(), kLargestArray);
  std::vector<std::string> command = sbatch_command(execution, limits, directory, tasks);
  command.insert(command.end(), options.begin(), options.end());
  command.insert(command.end(), {script, own_program(), list, std::to_string(tasks)});

  const BlockedSignals signals = block_sweep_signals();
  const ChildProcess submitter =
      ChildProcess::spawn({sbatch, command, {{STDOUT_FILENO, array_id}}});
  std::list<fs::path> waiting(execution.jobs.begin(), execution.jobs.end());
  int stop = 0;
  bool has_ended = false;
  while (!waiting.empty() && !has_ended && stop == 0) {
    stop = signals.wait_for_child_or_termination(std::chrono::milliseconds(500 + waiting.size()));
    has_ended = submitter.try_wait().has_value();
    waiting.remove_if(std::cref(execution.collect_outcome));
  }
  if (!has_ended) {
    submitter.send_signal(SIGTERM);
    submitter.wait();
  }
  cancel_arrays(directory, stop != 0);
  if (stop != 0 || waiting.empty()) return stop;
  if (fs::is_empty(array_id))
    throw InputError("sbatch did not accept the job array: it printed no job ID");
  fmt::print(stderr, "gputlm: some tasks have left no outcome; their logs are in {}\n",
             directory.string());
  return stop;
}

int run_listed_jobs(const fs::path& list, std::size_t first, std::size_t step) {
  auto [submission, jobs] = read_job_list(list);
  int signal = 0;
  for (std::size_t index = first; index < jobs.size() && signal == 0; index += step)
    signal = run_job(jobs[index], submission);
  return signal;
}

}  // namespace gputlm::sweep
