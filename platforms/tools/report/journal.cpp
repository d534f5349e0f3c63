#include "platforms/tools/report/journal.h"

#include <fmt/core.h>

#include <chrono>
#include <nlohmann/json.hpp>

#include "platforms/gpu/gpu.h"
#include "platforms/runtime/driver/driver.h"
#include "platforms/system/platform.h"
#include "platforms/tools/report/range_totals.h"
#include "platforms/tools/report/report_json.h"
#include "platforms/tools/report/run_facts.h"
#include "platforms/tools/report/sample.h"

namespace gputlm {

std::string journal_entry(const Gpu& gpu, const KernelRecord& record, Mode mode,
                          const RangePath& ranges) {
  const bool is_timed = mode == Mode::kTimed && record.estimate.method != Estimate::kUntimed;
  const Sample sample =
      sample_of(gpu, record.counters, record.cycles(), record.retired.warp_instructions);
  Json json = launch_json(gpu, record);
  if (!is_timed && mode == Mode::kTimed) json["untimed"] = true;
  if (!ranges.empty()) json["ranges"] = list_range_names(ranges);
  json["cycles"] = sample.cycles;
  json["warp_instructions"] = record.retired.warp_instructions;
  json["thread_instructions"] = record.retired.thread_instructions;
  json["metrics"] =
      is_timed ? with_metrics(counters_json(gpu, record.counters), sample) : Json::object();
  return fmt::format("kernel {} {} {} {}\n", sample.cycles, record.retired.warp_instructions,
                     format_json(json["end_ns"]), format_json(json));
}

std::string journal_closing(const Platform& platform, const RunFacts& facts) {
  Json counters = Json::object();
  Json kernel_counters = Json::object();
  Cycles longest = 0;
  Cycles in_kernels = 0;
  std::chrono::duration<double> host_time{};
  for (const Gpu* gpu : platform.parts.gpus) {
    add_counters(counters, counters_json(*gpu, gpu->counters().read()));
    add_counters(kernel_counters, counters_json(*gpu, gpu->in_kernels().counters));
    longest = std::max(longest, gpu->in_kernels().cycles);
    host_time = std::max<decltype(host_time)>(host_time, gpu->in_kernels().host_time);
    in_kernels += gpu->in_kernels().cycles;
  }
  const Json json{{"partial", facts.partial},
                  {"refused_launches", platform.parts.driver->refused_launches()},
                  {"time_ns", nanoseconds(facts.simulated_time)},
                  {"peak", facts.peak_resident_bytes},
                  {"worker_jobs", facts.worker_job_count},
                  {"untimed_copy_bytes", facts.untimed_copy_bytes},
                  {"kernel_seconds", host_time.count()},
                  {"counters", counters},
                  {"longest_in_kernels", longest},
                  {"in_kernels", in_kernels},
                  {"kernel_counters", kernel_counters},
                  {"links", links_json(platform.parts.fabric)}};
  return format_range_lines(sum_by_range(platform, facts.launch_ranges)) + "closing " +
         format_json(json) + "\n";
}

std::vector<std::string_view> journal_lines(std::string_view journal, std::string_view kind) {
  std::vector<std::string_view> found;
  // A line that its process did not finish writing is left out.
  for (std::size_t start = 0, end = 0; (end = journal.find('\n', start)) != std::string_view::npos;
       start = end + 1) {
    const std::string_view line = journal.substr(start, end - start);
    if (line.substr(0, line.find(' ')) == kind)
      found.push_back(line.substr(std::min(line.size(), kind.size() + 1)));
  }
  return found;
}

}  // namespace gputlm
