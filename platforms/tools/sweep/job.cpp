#include "platforms/tools/sweep/job.h"

#include <dlfcn.h>
#include <fmt/core.h>
#include <unistd.h>

#include <cstring>
#include <nlohmann/json.hpp>
#include <random>
#include <set>

#include "modules/common/error.h"
#include "modules/common/os/files.h"
#include "modules/common/os/percent_encoding.h"
#include "platforms/config/config_file.h"
#include "platforms/runtime/loader/digest.h"
#include "platforms/runtime/loader/toolkit.h"
#include "platforms/tools/cli/process/executable.h"
#include "platforms/tools/sweep/cache_file.h"
#include "platforms/tools/sweep/dependencies.h"
#include "platforms/tools/sweep/environment.h"
#include "platforms/tools/sweep/output_names.h"

namespace gputlm::sweep {
namespace fs = std::filesystem;
namespace {

constexpr std::uint64_t kDefaultMilliseconds = std::uint64_t{24} * 3'600'000;
constexpr Bytes kDefaultMemory = 16 * kGiB;

std::string hash_contents(const std::vector<fs::path>& files, DigestCache& digests) {
  std::string text;
  for (const fs::path& path : files) {
    const FileState state = get_file_state(path);
    if (access(path.c_str(), R_OK) != 0)
      throw InputError(fmt::format("cannot read '{}': {}", path.string(), std::strerror(errno)));
    text += state.is_regular ? digests.get_digest(path, state) : state.metadata;
  }
  return digest_of(text);
}

std::vector<fs::path> list_simulator_files(const Plan& plan) {
  Dl_info model{};
  dladdr(reinterpret_cast<void*>(&load_config), &model);
  std::vector<fs::path> files{own_program(), model.dli_fname, runtime_directory() / "libcuda.so.1"};
  files.insert(files.end(), plan.plugins.begin(), plan.plugins.end());
  for (const char* name : {"nvdisasm", "nvlink", "ptxas"}) {
    if (const auto tool = code::find_tool(name); tool && plan.isa != "ptx") files.push_back(*tool);
  }
  return files;
}

/// What all the jobs of a workload share.
struct Template {
  std::string hash;
  Json description;
};

Template make_template(const Plan& plan, const Workload& workload, DigestCache& digests) {
  std::vector<std::string> arguments;
  if (!workload.is_trace) arguments.push_back("--isa=" + plan.isa);
  if (plan.samples) arguments.emplace_back("--sample");
  for (const std::string& launches : workload.timed) arguments.push_back("--timed=" + launches);
  if (workload.uses_profiler_api) arguments.emplace_back("--profiler-api");
  for (const std::string& plugin : plan.plugins) arguments.push_back("--plugin=" + plugin);
  if (plan.limits.cycles) arguments.push_back(fmt::format("--max-cycles={}", *plan.limits.cycles));
  arguments.insert(arguments.end(), workload.arguments.begin(), workload.arguments.end());
  std::vector<fs::path> files = list_simulator_files(plan);
  files.insert(files.end(), workload.files.begin(), workload.files.end());
  const Json description{{"directory", encode_bytes(fs::current_path().native())},
                         {"arguments", encode_paths({arguments.begin(), arguments.end()})},
                         {"files", encode_paths(files)},
                         {"timestamps", hash_timestamps(files)},
                         {"dumps", encode_paths(workload.dumps)}};
  const Json names{description["directory"], description["arguments"],
                   encode_paths(workload.files)};
  return {digest_of(hash_contents(files, digests) + format_json(names)), description};
}

}  // namespace

std::string hash_timestamps(const std::vector<fs::path>& files) {
  std::string times;
  std::error_code ignored;
  for (const fs::path& file : files)
    times += fmt::format("{} {},", fs::file_size(file, ignored),
                         fs::last_write_time(file, ignored).time_since_epoch().count());
  return digest_of(times);
}

Submission make_submission(const Limits& limits, const std::vector<std::string>& sbatch_options) {
  std::random_device random;
  return {fmt::format("{:08x}{:08x}", random(), random()),
          hash_environment(sbatch_options),
          {limits.milliseconds.value_or(kDefaultMilliseconds),
           limits.memory.value_or(kDefaultMemory), hash_resource_limits()}};
}

Json RunLimits::to_json() const {
  return {{"milliseconds", milliseconds}, {"memory", memory}, {"ulimit", ulimit_digest}};
}

void write_job_list(const fs::path& path, const Submission& submission,
                    const std::vector<fs::path>& jobs) {
  write_cache_file(path, {{"submission", submission.id},
                          {"environment", submission.environment_digest},
                          {"limits", submission.limits.to_json()},
                          {"jobs", encode_paths(jobs)}});
}

JobList read_job_list(const fs::path& path) {
  const Json list = require_cache_file(path);
  const Json& limits = list["limits"];
  return {{list["submission"],
           list["environment"],
           {limits["milliseconds"], limits["memory"], limits["ulimit"]}},
          decode_paths(list["jobs"])};
}

std::string OutcomeValidator::explain_rerun(const fs::path& job, const Json& outcome) {
  if (outcome.is_null()) return "there is no intact outcome";
  if (outcome["submission"] == submission_.id) return "";
  if (outcome.contains("not_cached")) return outcome["not_cached"];
  if (outcome["environment"] != submission_.environment_digest)
    return "the environment has changed";
  if (outcome["status"] != "ok" && outcome["limits"] != submission_.limits.to_json())
    return "the limits have changed";
  const std::string checksum = outcome["dependencies"];
  if (const auto known = reasons_.find(checksum); known != reasons_.end()) return known->second;
  const Json record = read_cache_file(job / "dependencies.json");
  if (record.is_null() || record["checksum"] != checksum)
    return "there is no intact dependency record";
  try {
    const std::optional<fs::path> path = find_changed_dependency(record, submission_.digests);
    std::string reason = path ? fmt::format("'{}' has changed", path->string()) : "";
    if (std::error_code ignored; path && fs::is_directory(*path, ignored))
      reason += "; if runs create files in that directory, write them to a subdirectory";
    return reasons_[checksum] = reason;
  } catch (const std::runtime_error& error) {
    return error.what();
  }
}

Jobs::Jobs(const Plan& plan, const fs::path& cache, Submission& submission, bool retries_failures)
    : submission_(submission) {
  std::vector<Template> templates;
  for (const Workload& workload : plan.workloads)
    templates.push_back(make_template(plan, workload, submission.digests));
  fs::create_directories(cache);
  replace_file(cache / kMarkerName, "");
  OutcomeValidator validator(submission);
  std::set<fs::path> seen;
  for (const Settings& point : plan.points) {
    std::string machine;
    std::string error;
    try {
      const Config config = plan.config_of(point);
      config.validate();
      machine = to_toml(config);
    } catch (const InputError& impossible) {
      error = impossible.what();
    }
    for (std::size_t i = 0; i < templates.size(); ++i) {
      const fs::path job =
          error.empty() ? cache / digest_of(templates[i].hash + machine) : fs::path();
      runs_.push_back({&plan.workloads[i], &point, job, error});
      if (job.empty() || !seen.insert(job).second) continue;
      const Json outcome = read_cache_file(job / "outcome.json");
      const std::string reason = validator.explain_rerun(job, outcome);
      if (reason.empty() && (outcome["status"] == "ok" || !retries_failures)) {
        outcomes_[job] = format_json(outcome);
        continue;
      }
      fs::create_directories(job);
      // Any other outcome stays until it is replaced, since a concurrent sweep may be waiting for
      // it.
      if (outcome.contains("dependencies") &&
          outcome["environment"] == submission.environment_digest)
        fs::remove(job / "outcome.json");
      if (!outcome.is_null() && !reason.empty()) ++rerun_counts_[reason];
      replace_file(job / "config.toml", machine);
      write_cache_file(job / "job.json", templates[i].description);
      pending_.push_back(job);
    }
  }
}

bool Jobs::collect_outcome(const fs::path& job) {
  const Json outcome = read_cache_file(job / "outcome.json");
  if (!OutcomeValidator(submission_).explain_rerun(job, outcome).empty()) return false;
  outcomes_[job] = format_json(outcome);
  // Local jobs that start later inherit the digests.
  if (const Json record = read_cache_file(job / "dependencies.json"); !record.is_null())
    load_digests(record, submission_.digests);
  return true;
}

Json Jobs::get_outcome(const fs::path& job) const {
  const auto outcome = outcomes_.find(job);
  return outcome != outcomes_.end() ? parse_json(outcome->second) : Json();
}

std::string Jobs::describe_outcome(const fs::path& job) const {
  const Json outcome = get_outcome(job);
  std::string text = outcome[outcome["status"] == "ok" ? "status" : "error"];
  if (outcome.contains("warning"))
    text += fmt::format(" (warning: {})", outcome.value("warning", ""));
  if (outcome.contains("not_cached"))
    text += fmt::format(" (not cached: {})", outcome.value("not_cached", ""));
  return text;
}

}  // namespace gputlm::sweep
