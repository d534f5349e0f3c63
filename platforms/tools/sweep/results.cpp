#include "platforms/tools/sweep/results.h"

#include <limits>
#include <nlohmann/json.hpp>

#include "platforms/tools/report/metrics.h"
#include "platforms/tools/report/pages/assets.h"
#include "platforms/tools/report/pages/page.h"
#include "platforms/tools/sweep/job.h"

namespace gputlm::sweep {
namespace {

constexpr int kSchema = 1;

Json result_of(const Plan& plan, const Jobs& jobs, const Run& run) {
  const Config config = plan.config_of(*run.point);
  Json result{
      {"workload", run.workload->name}, {"settings", Json::object()}, {"numbers", Json::object()}};
  for (const std::string& key : plan.keys) {
    result["settings"][key] = key == kExtends ? plan.base_of(*run.point) : config.param(key).text();
    if (key != kExtends && !config.param(key).is_choice())
      result["numbers"][key] = config.param(key).value();
  }
  Json outcome = run.job.empty() ? Json{{"status", "impossible"}, {"error", run.error}}
                                 : jobs.get_outcome(run.job);
  if (outcome.is_null()) outcome = {{"status", "not run"}, {"error", ""}};
  if (outcome["status"] == "ok" && plan.measures_kernels &&
      outcome["totals"]["in_kernels"]["time_ns"] == 0)
    outcome = {{"status", "failed"},
               {"error", R"(no kernel ran; for copies alone, set measure = "run")"}};
  result.update(
      {{"status", outcome["status"]}, {"error", outcome["error"]}, {"job", run.job.filename()}});
  if (outcome["status"] != "ok") return result;
  const Json& totals = outcome["totals"];
  const Json& in_kernels = totals["in_kernels"];
  result.update({{"isa", outcome["isa"]},
                 {"ptx_kernels", outcome["ptx_kernels"]},
                 {"sampled", outcome["sampled"]},
                 {"launches", outcome["launches"]},
                 {"time_ns", plan.measures_kernels ? in_kernels["time_ns"] : totals["time_ns"]},
                 {"energy_nj", plan.measures_kernels ? in_kernels["metrics"]["energy_nj"]
                                                     : totals["energy_nj"]["total"]},
                 {"area_mm2", totals["area_mm2"]["total"].get<double>() *
                                  static_cast<double>(config.system.gpus)},
                 {"metrics", in_kernels["metrics"]}});
  if (!run.workload->timed.empty()) result["timed"] = run.workload->timed;
  if (run.workload->uses_profiler_api) result["profiler_api"] = true;
  for (const char* key : {"warning", "ranges"}) {
    if (outcome.contains(key)) result[key] = outcome[key];
  }
  return result;
}

/// Marks the runs that no other of their workload beats on both time and `cost`.
void mark_front(Json& runs, const char* cost, const char* mark) {
  std::map<std::string, std::multimap<std::pair<double, double>, Json*>> cheapest_first;
  for (Json& run : runs) {
    if (run["status"] == "ok")
      cheapest_first[run["workload"]].emplace(std::pair<double, double>(run[cost], run["time_ns"]),
                                              &run);
  }
  for (const auto& [workload, own] : cheapest_first) {
    std::pair<double, double> best{0, std::numeric_limits<double>::infinity()};
    for (const auto& [place, run] : own) {
      if (place.second < best.second) best = place;
      (*run)[mark] = place == best;
    }
  }
}

/// A list of instruction sets or of kernels, as one value.
std::string join_names(const Json& list) {
  std::string text;
  for (const Json& item : list)
    text +=
        (text.empty() ? "" : " + ") + (item.is_object() ? item["name"] : item).get<std::string>();
  return text;
}

std::string cell_of(const Json& value) {
  if (value.is_array()) return cell_of(join_names(value));
  if (!value.is_string()) return value.is_null() ? "" : format_json(value);
  std::string text = value;
  // A spreadsheet would take it for a formula.
  if (text.find_first_of("=+-@\t\r") == 0) text.insert(0, "'");
  if (text.find_first_of("\",;\r\n") == std::string::npos) return text;
  std::string quoted = "\"";
  for (const char character : text) quoted.append(character == '"' ? 2 : 1, character);
  return quoted + '"';
}

Json results_of(const Plan& plan, const Jobs& jobs) {
  Json all = Json::array();
  for (const Run& run : jobs.get_runs()) all.push_back(result_of(plan, jobs, run));
  mark_front(all, "energy_nj", "pareto_energy");
  mark_front(all, "area_mm2", "pareto_area");
  return {{"sweep_schema", kSchema},
          {"name", plan.name},
          {"measure", plan.measures_kernels ? "kernels" : "run"},
          {"fixed", plan.fixed},
          {"keys", plan.keys},
          {"runs", std::move(all)}};
}

struct CsvColumn {
  const char* object;  // The member of a row that holds the value, or null for the row itself.
  std::string key;
};

/// The workload, the keys that vary, `names`, the metrics that are ratios, and `last_names`.
std::vector<CsvColumn> list_columns(const Plan& plan, std::initializer_list<const char*> names,
                                    std::initializer_list<const char*> last_names) {
  std::vector<CsvColumn> columns{{nullptr, "workload"}};
  for (const std::string& key : plan.keys) columns.push_back({"settings", key});
  for (const char* name : names) columns.push_back({nullptr, name});
  for (const Metric& metric : metrics()) {
    if (!metric.is_count()) columns.push_back({"metrics", metric.name});
  }
  for (const char* name : last_names) columns.push_back({nullptr, name});
  return columns;
}

std::string format_csv(const std::vector<CsvColumn>& columns, const Json& rows) {
  std::string csv;
  const auto add_row = [&](const auto& get_value) {
    for (const CsvColumn& column : columns)
      csv += cell_of(get_value(column)) + (&column == &columns.back() ? "\n" : ",");
  };
  add_row([](const CsvColumn& column) { return column.key; });
  for (const Json& row : rows) {
    add_row([&](const CsvColumn& column) {
      if (column.object != nullptr && !row.contains(column.object)) return Json();
      const Json& object = column.object != nullptr ? row[column.object] : row;
      return object.contains(column.key) ? object[column.key] : Json();
    });
  }
  return csv;
}

std::string format_runs_csv(const Plan& plan, const Json& runs) {
  return format_csv(
      list_columns(plan,
                   {"status", "time_ns", "energy_nj", "area_mm2", "pareto_energy", "pareto_area"},
                   {"sampled", "job", "error", "isa", "ptx_kernels"}),
      runs);
}

std::string format_ranges_csv(const Plan& plan, const Json& runs) {
  Json rows = Json::array();
  for (const Json& run : runs) {
    for (Json row : run.value("ranges", Json::array())) {
      row.update({{"workload", run["workload"]},
                  {"settings", run["settings"]},
                  {"job", run["job"]},
                  {"range", row["path"]},
                  {"energy_nj", row["metrics"].value("energy_nj", Json())}});
      rows.push_back(std::move(row));
    }
  }
  if (rows.empty()) return "";
  return format_csv(list_columns(plan, {"range", "time_ns", "launches", "depth", "energy_nj"},
                                 {"untimed_launches", "sampled", "overlapped", "job"}),
                    rows);
}

}  // namespace

Results format_results(const Plan& plan, const Jobs& jobs) {
  const Json json = results_of(plan, jobs);
  Results results{format_json(json, 1) + "\n", format_runs_csv(plan, json["runs"]),
                  format_ranges_csv(plan, json["runs"]), pages::page(pages::kSweep, json)};
  for (const Json& run : json["runs"]) {
    ++results.status_counts[run["status"]];
    if (run["status"] == "ok" && !run["ptx_kernels"].empty()) ++results.ptx_run_count;
  }
  return results;
}

}  // namespace gputlm::sweep
