#include "platforms/tools/compare/results.h"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "modules/common/error.h"
#include "modules/common/error_location.h"
#include "modules/common/join.h"
#include "modules/common/os/files.h"
#include "modules/common/text.h"
#include "platforms/tools/json/json.h"
#include "platforms/tools/report/metrics.h"

namespace gputlm::compare {
namespace fs = std::filesystem;
namespace {

using nlohmann::json;

constexpr Bytes kLargestFile = 4 * kGiB;
constexpr const char* kStatisticsLayout = "a statistics file";
constexpr const char* kSweepLayout = "a sweep's results";
constexpr const char* kDirectoryLayout = "a directory of results";

void add_numbers(Numbers& numbers, const json& object) {
  for (const auto& [name, value] : object.items()) {
    if (value.is_number()) numbers.emplace(name, value);
  }
}

std::string kind_of(const std::string& mode, const std::set<std::string>& isas, bool sampled) {
  return fmt::format("{}, {}, from {}", mode, sampled ? "sampled" : "in full",
                     isas.empty() ? "no kernel" : join_items(isas, " and "));
}

/// The spelling of a number cannot tell: tools such as jq rewrite 1.0 as 1.
bool is_ratio(const std::string& name) {
  static const std::set<std::string> ratio_names = [] {
    std::set<std::string> names;
    for (const Metric& metric : metrics()) {
      if (!metric.is_count()) names.emplace(metric.name);
    }
    return names;
  }();
  return ratio_names.count(name) != 0;
}

/// Counts add up over launches, and ratios are weighted by cycles.
void add_kernels(Run& run, const json& kernels) {
  std::map<std::string, std::map<std::string, std::pair<double, double>>> means;
  const auto short_name = [](const json& kernel) -> std::string {
    // A build without libiberty leaves very long names mangled.
    return demangle(kernel.value("demangled_name", kernel.at("name")));
  };
  std::map<std::string, std::set<json>> overloads;
  for (const json& kernel : kernels) overloads[short_name(kernel)].insert(kernel["name"]);
  for (const json& kernel : kernels) {
    const std::string name = overloads[short_name(kernel)].size() == 1
                                 ? short_name(kernel)
                                 : kernel["name"].get<std::string>();
    Numbers& numbers = run.parts[name];
    ++numbers["launches"];
    run.kernel_isas[name].insert(kernel.at("isa").get<std::string>());
    run.timed_launches[fmt::format("{} on device {}, stream {}", name, kernel.value("device", 0),
                                   kernel.value("stream", std::uint64_t{0}))]
        .push_back(!kernel.value("untimed", false));
    // Only --time-only uses this method, which identifies it in a file that has no "method".
    if (kernel.contains("estimate") && kernel["estimate"].at("method") == "beginning")
      run.is_time_only = true;
    for (const char* key : {"cycles", "warp_instructions", "thread_instructions"})
      numbers[key] += kernel.at(key).get<double>();
    const double weight = std::max(kernel.at("cycles").get<double>(), 1.0);
    for (const auto& [key, value] : kernel.at("metrics").items()) {
      if (!value.is_number()) continue;
      if (!is_ratio(key)) {
        numbers[key] += value.get<double>();
        continue;
      }
      auto& [sum, weights] = means[name][key];
      numbers[key] = (sum += value.get<double>() * weight) / (weights += weight);
    }
  }
}

Run run_of_statistics(const json& statistics) {
  if (statistics.value("partial", false))
    throw InputError("its run is partial, and so cannot be compared");
  std::set<std::string> isas;
  bool sampled = statistics.at("totals").value("sampled", false);
  for (const json& kernel : statistics.at("kernels")) {
    isas.insert(kernel.at("isa").get<std::string>());
    sampled |= kernel.at("sampled").get<bool>();
  }
  Run run{kind_of(statistics.value("mode", "timed"), isas, sampled)};
  if (statistics.at("totals").value("untimed", false)) run.kind += ", with untimed launches";
  for (const auto& [section, keys] : statistics.at("config").items()) {
    for (const auto& [key, value] : keys.items())
      run.config[fmt::format("{}.{}", section, key)] =
          value.is_string() ? value.get<std::string>() : format_sorted_json(value);
  }
  add_kernels(run, statistics.at("kernels"));
  if (statistics.contains("exit_status")) run.exit_status = statistics["exit_status"].get<int>();
  if (statistics.contains("method"))
    run.is_time_only = statistics["method"].at("time_only").get<bool>();
  const json& totals = statistics.at("totals");
  Numbers& whole = run.parts[kWholeRun];
  add_numbers(whole, totals);
  add_numbers(whole, totals.value("counters", json::object()));
  for (const char* cost : {"energy_nj", "area_mm2"}) {
    if (totals.contains(cost)) whole[cost] = totals[cost].at("total");
  }
  return run;
}

void add_sweep(Runs& runs, const std::string& prefix, const json& sweep) {
  for (const json& result : sweep.at("runs")) {
    std::string name = prefix + result.at("workload").get<std::string>();
    for (const auto& [key, value] : result.at("settings").items())
      name += fmt::format(" {}={}", key, value.get<std::string>());
    if (result.at("status") == "not run")
      throw InputError("its sweep is partial, and so cannot be compared");
    Run& run = runs[name];
    run.config["fixed keys"] = format_sorted_json(sweep.at("fixed"));
    if (result["status"] != "ok") {
      run.failure = result["status"];
      continue;
    }
    run.kind = kind_of("a sweep of the " + sweep.at("measure").get<std::string>(), result.at("isa"),
                       result.at("sampled"));
    if (result.contains("timed")) {
      run.kind += ", with --timed " +
                  join_items(result["timed"].get<std::set<std::string>>(), " and ", "'{}'");
    }
    if (result.value("profiler_api", false)) run.kind += ", with --profiler-api";
    if (result["isa"].size() > 1 && result.contains("ptx_kernels")) {
      std::set<std::string>& names = run.ptx_kernels.emplace();
      for (const json& kernel : result["ptx_kernels"])
        names.insert(kernel.at("name").get<std::string>());
    }
    add_numbers(run.parts[kWholeRun], result);
    add_numbers(run.parts[kWholeRun], result.at("metrics"));
  }
}

/// Returns the file's layout, or an empty string if it is JSON of some other kind.
std::string add_file(Runs& runs, const std::string& name, const fs::path& path,
                     bool takes_statistics = true) {
  const std::string text = read_file(path, kLargestFile);
  return located(path.string(), [&] {
    try {
      const json file = parse_sorted_json(text);
      const bool is_sweep = file.contains("sweep_schema");
      if (!is_sweep && !(takes_statistics && file.contains("schema") && file.contains("kernels")))
        return "";
      if (const json& schema = file[is_sweep ? "sweep_schema" : "schema"]; schema != 1)
        throw InputError(fmt::format("its schema is {}; this version of gputlm reads only schema 1",
                                     format_sorted_json(schema)));
      is_sweep ? add_sweep(runs, name.empty() ? "" : name + ": ", file)
               : void(runs[name] = run_of_statistics(file));
      return is_sweep ? kSweepLayout : kStatisticsLayout;
    } catch (const json::exception& error) {
      throw InputError(error.what());
    }
  });
}

/// Returns the directory's layout.
std::string add_directory(Runs& runs, const fs::path& directory, const fs::path& relative) {
  // Beside a sweep's results is its cache, whose files come and go.
  if (fs::exists(directory / "results.json") &&
      !add_file(runs, relative, directory / "results.json", false).empty())
    return kSweepLayout;
  for (const fs::directory_entry& entry : fs::directory_iterator(directory)) {
    const fs::path name = relative / entry.path().filename();
    if (entry.is_directory() && !entry.is_symlink()) add_directory(runs, entry, name);
    if (entry.is_regular_file() && name.extension() == ".json") add_file(runs, name, entry);
  }
  return kDirectoryLayout;
}

}  // namespace

Results read_results(const fs::path& path) {
  Results results;
  std::error_code ignored;
  results.layout = fs::is_directory(path, ignored) ? add_directory(results.runs, path, "")
                                                   : add_file(results.runs, "", path);
  if (results.runs.empty())
    throw InputError(
        fmt::format("'{}' holds neither statistics nor a sweep's results", path.string()));
  return results;
}

std::vector<fs::path> list_result_files(const fs::path& path) {
  std::vector<fs::path> files{path};
  std::error_code ignored;
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(
           path, fs::directory_options::skip_permission_denied, ignored)) {
    if (entry.path().extension() == ".json") files.push_back(entry.path());
  }
  return files;
}

}  // namespace gputlm::compare
