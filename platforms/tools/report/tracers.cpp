#include "platforms/tools/report/tracers.h"

#include <fmt/core.h>

#include <deque>
#include <nlohmann/json.hpp>

#include "modules/common/text.h"
#include "modules/sm/sm.h"
#include "platforms/gpu/gpu.h"
#include "platforms/runtime/driver/driver.h"
#include "platforms/system/platform.h"
#include "platforms/tools/report/activity.h"
#include "platforms/tools/report/kernel_names.h"
#include "platforms/tools/report/kernel_totals.h"
#include "platforms/tools/report/profile.h"
#include "platforms/tools/report/range_totals.h"
#include "platforms/tools/report/report_json.h"
#include "platforms/tools/report/run_facts.h"
#include "platforms/tools/report/timeline.h"

namespace gputlm {
namespace {

Json make_activity_json(const ActivitySeries& activity) {
  const auto make_object = [](const ActivitySeries::Utilizations& utilizations) {
    Json object = Json::object();
    for (const auto& [name, values] : utilizations) object[name] = values;
    return object;
  };
  return {{"device", activity.device},
          {"ns", activity.times_ns},
          {"series", make_object(activity.units)},
          {"ports", make_object(activity.ports)}};
}

Json kernel_for_report(const KernelTotal& total, const ShortNames& short_names) {
  const Verdict verdict = verdict_on(total);
  const Sample sample = total.sample();
  return {{"name", total.longest->kernel->name},
          {"demangled_name", demangle(total.longest->kernel->name)},
          {"short_name", short_names.at(total.longest->kernel->name)},
          {"identity", identity_of(*total.longest->kernel)},
          {"launches", total.launches},
          {"time_ns", sample.nanoseconds()},
          {"overlapped", total.overlapped},
          {"sampled", total.is_sampled},
          {"timed_share",
           total.timed_instructions / std::max(1.0, static_cast<double>(total.warp_instructions))},
          {"error", total.error / std::max(1.0, static_cast<double>(total.cycles))},
          {"cause", verdict.cause},
          {"advice", verdict.advice},
          {"longest", launch_json(*total.gpu, *total.longest)},
          {"energy_nj", breakdown_json(energy_of(sample))},
          {"metrics", with_metrics(counters_json(*total.gpu, total.counters), sample)}};
}

Json make_report_range_json(const RangeEntry& range, const Config& config,
                            const ShortNames& short_names) {
  const auto to_nanoseconds = [&](Cycles cycles) {
    return nanoseconds(TimeBase(config.gpu.clock).get_duration(cycles));
  };
  const RangeTotal& total = range.value;
  Json kernels = Json::array();
  for (const auto& [name, kernel] : total.own_kernels) {
    kernels.push_back({{"name", short_names.at(name)},
                       {"launches", kernel.launch_count},
                       {"time_ns", to_nanoseconds(kernel.cycles)}});
  }
  return {{"name", range.names.back()},
          {"depth", range.names.size() - 1},
          {"launches", total.launch_count},
          {"untimed_launches", total.launch_count - total.timed.launches},
          {"sampled", total.timed.is_sampled},
          {"time_ns", to_nanoseconds(total.active_cycles)},
          {"metrics", total.timed.launches != 0 ? with_metrics(Json::object(), total.timed.sample())
                                                : Json::object()},
          {"kernels", std::move(kernels)}};
}

}  // namespace

struct Tracers::Parts {
  Profile profile;
  std::deque<Activity> activities;
  std::deque<Timeline> timelines;
};

Tracers::Tracers(const Tracing& wanted, const Platform& platform, unsigned earlier_runs)
    : wanted_(wanted), platform_(platform), parts_(std::make_unique<Parts>()) {
  for (Gpu* gpu : platform.parts.gpus) {
    for (unsigned sm = 0;
         (wanted.profile || wanted.report || wanted.warps_of_sm) && sm < gpu->config().sm.count;
         ++sm) {
      gpu->clock().require_kernel_thread();  // All GPUs share the profile.
      gpu->sm(sm).counts_for = [this](const isa::Kernel& kernel) {
        return parts_->profile.counts_for(kernel);
      };
    }
    if (wanted.report || wanted.timeline) parts_->activities.emplace_back(*gpu);
    const std::size_t index = parts_->timelines.size();
    if (wanted.timeline)
      parts_->timelines.emplace_back(*gpu, earlier_runs, index,
                                     index == 0 ? wanted.warps_of_sm : std::nullopt);
  }
}

Tracers::~Tracers() = default;

std::string Tracers::finish(const RunFacts& facts) {
  std::string lines;
  const ShortNames short_names = make_short_names(platform_);
  std::vector<ActivitySeries> series;
  for (const Activity& activity : parts_->activities) series.push_back(activity.compute_series());
  for (std::size_t i = 0; i < parts_->timelines.size(); ++i) {
    lines +=
        "events " + parts_->timelines[i].finish(series[i], facts.launch_ranges, short_names) + "\n";
    if (parts_->timelines[i].is_cut_short())
      fmt::print(
          stderr,
          "gputlm: warning: the timeline has only the first {} blocks, and events of warps\n",
          Timeline::kMostDetails);
  }
  Json profiles = parts_->profile.json();
  for (std::size_t i = 0; wanted_.profile && i < profiles.size(); ++i)
    lines += "profile " + format_json(profiles[i]) + "\n";
  if (!wanted_.report) return lines;

  Json activities = Json::array();
  for (const ActivitySeries& activity : series) activities.push_back(make_activity_json(activity));
  Json kernels = Json::array();
  std::uint64_t untimed_launches = 0;
  const std::vector<KernelTotal> totals = totals_by_kernel(platform_);
  for (const KernelTotal& total : totals) {
    if (total.is_timed) kernels.push_back(kernel_for_report(total, short_names));
    untimed_launches += total.is_timed ? 0 : total.launches;
  }
  Json ranges = Json::array();
  for (const RangeEntry& range : sum_by_range(platform_, facts.launch_ranges))
    ranges.push_back(make_report_range_json(range, platform_.config, short_names));
  const Json report{{"partial", facts.partial},
                    {"untimed_launches", untimed_launches},
                    {"refused_launches", platform_.parts.driver->refused_launches()},
                    {"time_ns", nanoseconds(facts.simulated_time)},
                    {"kernels", std::move(kernels)},
                    {"library_note", describe_library_kernels(totals)},
                    {"ranges", std::move(ranges)},
                    {"profiles", std::move(profiles)},
                    {"activity", std::move(activities)},
                    {"links", links_json(platform_.parts.fabric)}};
  return lines + "report " + format_json(report) + "\n";
}

}  // namespace gputlm
