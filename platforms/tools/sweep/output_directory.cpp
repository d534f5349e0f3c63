#include "platforms/tools/sweep/output_directory.h"

#include <fmt/core.h>

#include <algorithm>
#include <fstream>
#include <set>

#include "modules/common/error.h"
#include "modules/common/os/files.h"
#include "platforms/tools/json/json.h"
#include "platforms/tools/sweep/file_state.h"
#include "platforms/tools/sweep/output_names.h"

namespace gputlm::sweep {
namespace fs = std::filesystem;
namespace {

/// The declared inputs, and whatever an argument may name, as in `data` or `--input=data`.
std::set<fs::path> list_inputs(const Plan& plan) {
  std::set<fs::path> inputs(plan.files.begin(), plan.files.end());
  inputs.insert(plan.plugins.begin(), plan.plugins.end());
  for (const Workload& workload : plan.workloads) {
    inputs.insert(workload.files.begin(), workload.files.end());
    for (const std::string& argument : workload.arguments)
      inputs.insert({argument, argument.substr(argument.find('=') + 1)});
  }
  inputs.erase("");
  return inputs;
}

void require_no_overwritten_input(const Plan& plan, const std::set<fs::path>& resolved_outputs,
                                  const fs::path& resolved_cache) {
  std::error_code ignored;
  for (const fs::path& input : list_inputs(plan)) {
    const fs::path resolved = resolve_path(input);
    const fs::path job = resolved.parent_path();
    // A job's config.toml is only ever rewritten with the same contents.
    const bool is_job_output = job.parent_path() == resolved_cache &&
                               fs::exists(job / "job.json", ignored) &&
                               resolved.filename() != "config.toml";
    const bool is_hard_link =
        fs::is_regular_file(input, ignored) && fs::hard_link_count(input, ignored) > 1 &&
        std::any_of(resolved_outputs.begin(), resolved_outputs.end(),
                    [&](const fs::path& output) { return fs::equivalent(input, output, ignored); });
    if (is_job_output || is_hard_link || resolved_outputs.count(resolved) != 0)
      throw InputError(fmt::format("the sweep would overwrite its input '{}'", input.string()));
  }
}

fs::path get_retired_path(fs::path path) { return path += kPreviousSuffix; }

}  // namespace

std::vector<fs::path> OutputDirectory::list_outputs() const {
  std::vector<fs::path> outputs{path_ / kMarkerName, path_ / kSlurmScriptName,
                                path_ / kSlurmArrayIdName};
  for (const char* name : kResultNames)
    outputs.insert(outputs.end(), {path_ / name, get_retired_path(path_ / name)});
  return outputs;
}

void OutputDirectory::require_safe_outputs(const Plan& plan,
                                           const fs::path& cache_directory) const {
  std::set<fs::path> dumps;
  for (const Workload& workload : plan.workloads) {
    for (const fs::path& dump : workload.dumps) dumps.insert(resolve_path(dump));
    for (const fs::path& input : workload.input_directories) {
      if (resolve_path(input) == resolve_path(path_) ||
          resolve_path(input) == resolve_path(cache_directory))
        throw InputError(
            fmt::format("the input directory '{}' cannot be --out or --cache too", input.string()));
    }
  }
  std::set<fs::path> outputs = dumps;
  for (const fs::path& output : list_outputs()) {
    if (std::error_code ignored;
        !outputs.insert(resolve_path(output)).second && !fs::is_other(output, ignored))
      throw InputError(fmt::format("two outputs of the sweep name '{}'", output.string()));
  }
  outputs.insert(resolve_path(cache_directory / kMarkerName));
  require_no_overwritten_input(plan, outputs, resolve_path(cache_directory));
  for (const fs::path& output : list_outputs()) {
    if (fs::exists(output) && !fs::exists(path_ / kMarkerName))
      throw InputError(
          fmt::format("'{}' is not a sweep's, and would be replaced", output.string()));
  }
}

void OutputDirectory::create() const {
  fs::create_directories(path_);
  replace_file(path_ / kMarkerName, "");
}

bool OutputDirectory::has_results_of(const std::string& sweep_name) const {
  std::error_code ignored;
  if (!fs::exists(path_ / kMarkerName, ignored) || !fs::is_regular_file(path_ / kJsonName, ignored))
    return false;
  // The name is among the first lines, and the rest may be large or damaged.
  const std::string expected_line = fmt::format(R"( "name": {},)", quote_json_string(sweep_name));
  std::ifstream file(path_ / kJsonName);
  for (std::string line; std::getline(file, line);) {
    if (line == expected_line) return true;
  }
  return false;
}

void OutputDirectory::retire_results() const {
  for (const char* name : kResultNames) {
    const fs::path path = path_ / name;
    if (!fs::is_regular_file(path)) continue;
    if (fs::is_symlink(path)) {
      // The link stays, and its target may be on another file system.
      fs::copy_file(path, get_retired_path(path), fs::copy_options::overwrite_existing);
      replace_file(path, "");
    } else {
      fs::rename(path, get_retired_path(path));
    }
  }
}

void OutputDirectory::remove_retired_results() const {
  for (const char* name : kResultNames) fs::remove(get_retired_path(path_ / name));
}

void OutputDirectory::write_results(const Results& results) const {
  replace_file(path_ / kCsvName, results.csv);
  if (!results.ranges_csv.empty()) replace_file(path_ / kRangesCsvName, results.ranges_csv);
  replace_file(path_ / kPageName, results.page);
  replace_file(path_ / kJsonName, results.json);
}

}  // namespace gputlm::sweep
