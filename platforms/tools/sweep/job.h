// A job is one run, in a directory named for the hash of its config, arguments and declared inputs:
//   job.json, config.toml        what to run, written by the sweep
//   stdout, stderr, stats.json   written by the run
//   dependencies.json            what the run accessed; see dependencies.h
//   outcome.json                 written last, and atomically
// Whoever runs it holds a lock there, so concurrent sweeps and executors run it once.
#pragma once

#include "platforms/tools/json/json.h"
#include "platforms/tools/sweep/file_state.h"
#include "platforms/tools/sweep/plan.h"

namespace gputlm::sweep {

/// One workload at one point. Several may share a job.
struct Run {
  const Workload* workload;
  const Settings* point;
  std::filesystem::path job;  // Empty if the point is impossible.
  std::string error{};        // Why it is.
};

/// A cached failure is valid while these are unchanged.
struct RunLimits {
  std::uint64_t milliseconds;
  Bytes memory;
  std::string ulimit_digest;

  Json to_json() const;
};

/// What all jobs of one `gputlm sweep` command share.
struct Submission {
  /// Unique. An outcome that cannot be cached is valid for this submission only.
  std::string id;
  std::string environment_digest;
  RunLimits limits;
  DigestCache digests{};
};

Submission make_submission(const Limits& limits, const std::vector<std::string>& sbatch_options);

/// What the tasks of a Slurm job array run.
struct JobList {
  Submission submission;
  std::vector<std::filesystem::path> jobs;
};
// Both throw InputError.
void write_job_list(const std::filesystem::path& path, const Submission& submission,
                    const std::vector<std::filesystem::path>& jobs);
JobList read_job_list(const std::filesystem::path& path);

/// Decides whether outcomes are valid for a submission. It checks identical dependency records
/// once, so it must not outlive a run.
class OutcomeValidator {
 public:
  explicit OutcomeValidator(Submission& submission) : submission_(submission) {}
  /// Returns why `job` must run again, or "" if `outcome`, its outcome.json, is valid.
  std::string explain_rerun(const std::filesystem::path& job, const Json& outcome);

 private:
  Submission& submission_;
  std::map<std::string, std::string> reasons_;  // By the checksum of the record.
};

/// The jobs of a sweep, and the outcomes that it has so far.
class Jobs {
 public:
  /// Finds each run's directory in `cache`, and prepares those that have no valid outcome. With
  /// `retries_failures`, only a success is valid.
  Jobs(const Plan& plan, const std::filesystem::path& cache, Submission& submission,
       bool retries_failures);

  const std::vector<Run>& get_runs() const { return runs_; }
  const std::vector<std::filesystem::path>& get_pending() const { return pending_; }
  /// The number of cached outcomes that were invalid, by the reason.
  const std::map<std::string, std::size_t>& get_rerun_counts() const { return rerun_counts_; }

  /// Loads the outcome of a pending job. Returns false if it has no valid one yet.
  bool collect_outcome(const std::filesystem::path& job);
  /// Null if there is none.
  Json get_outcome(const std::filesystem::path& job) const;
  /// For a job that has an outcome: "ok" or its error, and the reason if it was not cached.
  std::string describe_outcome(const std::filesystem::path& job) const;

 private:
  Submission& submission_;
  std::vector<Run> runs_;
  std::vector<std::filesystem::path> pending_;
  std::map<std::string, std::size_t> rerun_counts_;
  /// As JSON text. Another sweep that shares the cache may replace the files.
  std::map<std::filesystem::path, std::string> outcomes_;
};

/// Changes whenever one of the files is written.
std::string hash_timestamps(const std::vector<std::filesystem::path>& files);

}  // namespace gputlm::sweep
