#include "platforms/tools/report/statistics.h"

#include <fmt/core.h>

#include <cmath>
#include <nlohmann/json.hpp>
#include <sstream>

#include "platforms/tools/report/journal.h"
#include "platforms/tools/report/range_totals.h"
#include "platforms/tools/report/report_json.h"
#include "platforms/tools/report/sample.h"

namespace gputlm {
namespace {

constexpr int kSchema = 1;

std::string indented(const Json& json) {
  std::string text;
  for (const char letter : format_json(json, 1))
    text.append(1, letter).append(letter == '\n' ? " " : "");
  return text;
}

/// What the processes of a run come to.
struct Totals {
  Cycles kernel_cycles = 0;
  double error_cycles = 0;
  std::uint64_t instructions = 0;
  std::uint64_t timed_instructions = 0;
  double last_end = 0;
  double time = 0;
  double kernel_seconds = 0;
  Bytes peak = 0;
  std::uint64_t worker_job_count = 0;
  Bytes untimed_copy_bytes = 0;
  int unfinished = 0;
  bool is_sampled = false;
  bool has_untimed = false;
  std::uint64_t refused_launches = 0;
  Json counters = Json::object();
  Json links = Json::array();
  Cycles longest_in_kernels = 0;
  Cycles in_kernels = 0;  // Summed over GPUs.
  Json kernel_counters = Json::object();

  void add(const Json& closing) {
    unfinished -= closing["partial"] ? 0 : 1;
    refused_launches += closing["refused_launches"].get<std::uint64_t>();
    time += closing["time_ns"].get<double>();
    kernel_seconds += closing["kernel_seconds"].get<double>();
    peak = std::max(peak, closing["peak"].get<Bytes>());
    worker_job_count += closing["worker_jobs"].get<std::uint64_t>();
    untimed_copy_bytes += closing["untimed_copy_bytes"].get<Bytes>();
    add_counters(counters, closing["counters"]);
    longest_in_kernels += closing["longest_in_kernels"].get<Cycles>();
    in_kernels += closing["in_kernels"].get<Cycles>();
    add_counters(kernel_counters, closing["kernel_counters"]);
    for (std::size_t i = 0; i < closing["links"].size(); ++i) {
      const Json& link = closing["links"][i];
      i < links.size() ? add_counters(links[i]["counters"], link["counters"])
                       : links.push_back(link);
    }
  }

  Json json(const Config& config, Mode mode) const {
    Json totals{{"time_ns", std::max(time, last_end)},
                {"kernel_cycles", kernel_cycles},
                {"warp_instructions", instructions},
                {"refused_launches", refused_launches},
                {"counters", counters}};
    if (is_sampled || untimed_copy_bytes != 0) totals["sampled"] = true;
    if (is_sampled) {
      totals["kernel_cycles_error"] =
          error_cycles / std::max(1.0, static_cast<double>(kernel_cycles));
    }
    if (untimed_copy_bytes != 0) totals["untimed_copy_bytes"] = untimed_copy_bytes;
    if (has_untimed) totals["untimed"] = true;
    if (mode != Mode::kTimed || counters.empty()) return totals;
    const TimeBase time_base(config.gpu.clock);
    const Cycles cycles = time_base.round_to_cycles(time * kNanosecond);
    totals["energy_nj"] = breakdown_json(
        energy_of(make_sample(config, counters, cycles * config.system.gpus, timed_instructions)));
    totals["area_mm2"] = breakdown_json(area_of(config));
    totals["in_kernels"] = {
        {"time_ns", nanoseconds(time_base.get_duration(longest_in_kernels))},
        {"metrics", with_metrics(kernel_counters, make_sample(config, kernel_counters, in_kernels,
                                                              timed_instructions))}};
    return totals;
  }
};

void append_item(std::string& list, std::string_view item) {
  list.append(list.empty() ? "\n  " : ",\n  ").append(item);
}

}  // namespace

Statistics statistics_from(const std::string& journal, const Config& config,
                           const RunOutcome& outcome) {
  Totals totals;
  totals.unfinished = static_cast<int>(journal_lines(journal, "opening").size());
  std::string kernels;
  for (const std::string_view line : journal_lines(journal, "kernel")) {
    Cycles cycles = 0;
    std::uint64_t instructions = 0;
    std::istringstream(std::string(line.substr(0, line.find('{')))) >> cycles >> instructions >>
        totals.last_end;
    if (const std::size_t start = line.find(R"("estimate":{)"); start != std::string_view::npos) {
      const std::size_t open = line.find('{', start);
      const Json estimate = parse_json(line.substr(open, line.find('}', open) + 1 - open));
      totals.is_sampled = true;
      totals.error_cycles += estimate["error"].get<double>() * static_cast<double>(cycles);
    }
    const bool is_untimed = line.find(R"("untimed":true)") != std::string_view::npos;
    totals.has_untimed |= is_untimed;
    totals.timed_instructions += is_untimed ? 0 : instructions;
    totals.kernel_cycles += cycles;
    totals.instructions += instructions;
    append_item(kernels, line.substr(line.find('{')));
  }
  for (const std::string_view line : journal_lines(journal, "closing"))
    totals.add(parse_json(line));
  std::string links;
  for (const Json& link : totals.links) append_item(links, format_json(link));
  std::string profiles;
  for (const std::string_view line : journal_lines(journal, "profile")) append_item(profiles, line);
  if (!profiles.empty()) profiles = " \"profiles\": [" + profiles + "\n ],\n";
  std::string ranges;
  for (const Json& range : make_ranges_json(journal, config))
    append_item(ranges, format_json(range));
  if (!ranges.empty()) ranges = " \"ranges\": [" + ranges + "\n ],\n";
  const Json host{{"wall_seconds", outcome.wall_seconds},
                  {"kernel_seconds", totals.kernel_seconds},
                  {"peak_rss_bytes", totals.peak},
                  {"worker_jobs", totals.worker_job_count}};
  Json method{{"sample", outcome.timing != Timing::kAll},
              {"time_only", outcome.timing == Timing::kSampleOnly},
              {"timed", outcome.timed_launches}};
  if (outcome.uses_profiler_api) method["profiler_api"] = true;
  const bool partial = totals.unfinished != 0 || (outcome.exit_status != 0 && kernels.empty());
  return {fmt::format("{{\n \"schema\": {},\n \"partial\": {},\n \"exit_status\": {},\n \"mode\": "
                      "\"{}\",\n \"method\": {},\n \"config\": "
                      "{},\n \"kernels\": [{}\n ],\n{} \"links\": [{}\n ],\n \"totals\": {},\n "
                      "\"host\": {}\n}}\n",
                      kSchema, partial, outcome.exit_status,
                      outcome.mode == Mode::kTimed ? "timed" : "functional", format_json(method),
                      indented(config_json(config)), kernels, ranges + profiles, links,
                      indented(totals.json(config, outcome.mode)), indented(host)),
          partial};
}

double sum_kernel_nanoseconds(const std::string& journal) {
  double sum = 0;
  for (const std::string_view line : journal_lines(journal, "kernel")) {
    const Json kernel = parse_json(line.substr(line.find('{')));
    sum += kernel["end_ns"].get<double>() - kernel["start_ns"].get<double>();
  }
  return sum;
}

}  // namespace gputlm
