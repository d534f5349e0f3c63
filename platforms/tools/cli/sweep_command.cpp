#include <fmt/core.h>

#include <chrono>

#include "modules/common/error.h"
#include "platforms/tools/cli/commands.h"
#include "platforms/tools/cli/options.h"
#include "platforms/tools/sweep/executors.h"
#include "platforms/tools/sweep/output_directory.h"
#include "platforms/tools/sweep/output_names.h"
#include "platforms/tools/sweep/results.h"

namespace gputlm::cli {
namespace fs = std::filesystem;
namespace {

constexpr std::size_t kMaxRerunReasons = 5;

/// Prints what is left to run and why, and a line for each job that ends.
class Progress {
 public:
  explicit Progress(const sweep::Jobs& jobs) : jobs_(jobs), total_(jobs.get_pending().size()) {
    for (const sweep::Run& run : jobs.get_runs()) runs_.try_emplace(run.job, &run);
    fmt::print(stderr, "gputlm: runs in the sweep: {}; left to simulate: {}\n",
               jobs.get_runs().size(), total_);
    std::size_t reason_count = 0;
    for (const auto& [reason, count] : jobs.get_rerun_counts()) {
      if (++reason_count <= kMaxRerunReasons)
        fmt::print(stderr, "gputlm: rerunning {}: {}\n", count, reason);
    }
  }

  void print_outcome(const fs::path& job) {
    const sweep::Run& run = *runs_.at(job);
    std::string name = run.workload->name;
    for (const auto& [key, value] : *run.point) name += fmt::format(" {}={}", key, value);
    const double seconds =
        std::chrono::duration<double>(std::chrono::steady_clock::now() - began_).count();
    ++done_;
    fmt::print(stderr, "[{}/{}, {:.0f} s left] {}: {}\n", done_, total_,
               seconds * static_cast<double>(total_ - done_) / static_cast<double>(done_), name,
               jobs_.describe_outcome(job));
  }

 private:
  const sweep::Jobs& jobs_;
  std::map<fs::path, const sweep::Run*> runs_;
  std::size_t total_;
  std::size_t done_ = 0;
  std::chrono::steady_clock::time_point began_ = std::chrono::steady_clock::now();
};

void print_summary(const sweep::Results& results, const fs::path& page) {
  std::string text;
  for (const auto& [status, count] : results.status_counts)
    text += fmt::format("{} {}, ", count, status);
  fmt::print(stderr, "gputlm: {}in {}\n", text, page.string());
  if (results.ptx_run_count != 0)
    fmt::print(stderr, "gputlm: runs with kernels timed from PTX: {}\n", results.ptx_run_count);
  if (results.status_counts.count("failed") != 0)
    fmt::print(stderr, "gputlm: a workload's failure is cached too; --retry-failed reruns it\n");
}

sweep::Plan read_plan_or_retire_results(const fs::path& path,
                                        const sweep::OutputDirectory& output) {
  try {
    return sweep::read_plan(path);
  } catch (const std::exception&) {
    if (output.has_results_of(path.stem())) output.retire_results();
    throw;
  }
}

}  // namespace

int sweep_command(const std::vector<std::string>& words) {
  std::string out;
  std::string cache;
  std::string executor = "local";
  std::vector<std::string> slurm_options;
  int at_once = 0;
  bool retries = false;
  Options options("Usage: gputlm sweep SWEEP.toml --out DIR [options]");
  options.add_value("out", "DIR", out,
                    "Output directory; repeating the command resumes an interrupted sweep");
  options.add_value("jobs,j", "N", at_once,
                    "Maximum concurrent runs (default: one per core, or Slurm's limit)");
  options.add_value("cache", "DIR", cache,
                    "Directory of cached runs, which sweeps can share (default: runs/ in --out)");
  options.add_flag("retry-failed", retries, "Repeat the runs whose failure is cached");
  options.add_value("executor", "local|slurm", executor,
                    "Run on this host (local, the default), or as a Slurm job array");
  options.add_list("sbatch", "OPTION", slurm_options,
                   "Pass OPTION to sbatch, as in --sbatch=--partition=short; may be repeated");
  if (!options.parse(words)) return 0;
  if (options.get_operands().size() != 1 || out.empty())
    throw InputError("gputlm sweep needs a sweep file, and --out DIR");
  if (executor != "local" && executor != "slurm")
    throw InputError(fmt::format("--executor is local or slurm, not '{}'", executor));
  if (executor != "slurm" && !slurm_options.empty())
    throw InputError("--sbatch needs --executor slurm");
  if (at_once < 0) throw InputError(fmt::format("--jobs is {}; it cannot be negative", at_once));

  const fs::path directory = fs::absolute(out).lexically_normal();
  const fs::path cache_directory = cache.empty() ? directory / "runs" : fs::absolute(cache);
  const sweep::OutputDirectory output(directory);
  const sweep::Plan plan = read_plan_or_retire_results(options.get_operands()[0], output);
  output.require_safe_outputs(plan, cache_directory);
  output.create();
  output.retire_results();
  sweep::Submission submission = sweep::make_submission(plan.limits, slurm_options);
  sweep::Jobs jobs(plan, cache_directory, submission, retries);
  // These remain if the sweep is killed, and `gputlm compare` refuses them.
  if (!jobs.get_pending().empty()) output.write_results(sweep::format_results(plan, jobs));
  Progress progress(jobs);
  const sweep::Execution execution{jobs.get_pending(),
                                   at_once != 0 ? std::optional<unsigned>(at_once) : std::nullopt,
                                   submission, [&](const fs::path& job) {
                                     const bool has_outcome = jobs.collect_outcome(job);
                                     if (has_outcome) progress.print_outcome(job);
                                     return has_outcome;
                                   }};
  const int signal =
      executor == "local" || jobs.get_pending().empty()
          ? sweep::execute_here(execution)
          : sweep::execute_on_slurm(execution, plan.limits, directory, slurm_options);
  const sweep::Results results = sweep::format_results(plan, jobs);
  output.write_results(results);
  print_summary(results, directory / sweep::kPageName);
  output.remove_retired_results();
  const bool is_complete = results.status_counts.size() == results.status_counts.count("ok");
  return signal != 0 ? 128 + signal : is_complete ? 0 : 1;
}

int sweep_task_command(const std::vector<std::string>& words) {
  if (words.size() != 3)
    throw InputError(
        "sweep-task is internal to --executor slurm; expected JOB_LIST TASK_INDEX TASK_COUNT");
  const int signal =
      sweep::run_listed_jobs(words[0], parse_quantity(words[1], Unit::kCount),
                             std::max<std::size_t>(parse_quantity(words[2], Unit::kCount), 1));
  return signal != 0 ? 128 + signal : 0;
}

}  // namespace gputlm::cli
