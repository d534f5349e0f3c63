#include "platforms/tools/report/activity.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "platforms/tools/report/metrics.h"
#include "platforms/tools/report/report_json.h"
#include "platforms/tools/report/sample.h"

namespace gputlm {
namespace {

constexpr std::size_t kMostSamples = 1024;
constexpr Cycles kFirstInterval = 256;
/// Copies are steady, and long beside kernels.
constexpr Cycles kCopyStretch = 32;
/// After so many with no change it stops, or a simulation that is stuck would never look it.
constexpr unsigned kMostQuietSamples = 12;

constexpr std::array kMetrics{"issue_utilization",  "fp32_utilization", "fp64_utilization",
                              "tensor_utilization", "l1_utilization",   "l2_utilization",
                              "dram_utilization",   "pcie_utilization", "nvlink_utilization"};
/// Those that the metrics need, beside the ports'.
constexpr std::array kCounters{"sm.issue_cycles",      "pipe.fp32",
                               "pipe.multiply",        "pipe.fp64",
                               "tensor.busy_cycles",   "l1.global_wavefronts",
                               "l1.shared_wavefronts", "l2.busy_cycles",
                               "dram.bytes_read",      "dram.bytes_written"};

}  // namespace

Activity::Activity(Gpu& gpu)
    : gpu_(gpu),
      interval_(round_up(kFirstInterval, gpu.config().max_window())),
      ticker_(gpu.clock(), [this](Cycles cycle) { sample(cycle); }) {
  keys_.assign(kCounters.begin(), kCounters.end());
  for (const bool of_nvlink : {false, true}) {
    for (std::string& key : port_counters(gpu.config(), of_nvlink)) keys_.push_back(std::move(key));
  }
  for (const std::string& key : keys_) sources_.push_back(gpu.counters().parts_of(key));
  snapshots_.push_back(snapshot(0));
  gpu.add_observer(*this);
}

Activity::Snapshot Activity::snapshot(Cycles cycle) const {
  gpu_.counters().update_counters();
  Snapshot now{cycle, {}};
  for (const std::vector<const Counter*>& parts : sources_) {
    now.counters.push_back(std::accumulate(
        parts.begin(), parts.end(), std::uint64_t{0},
        [](std::uint64_t sum, const Counter* part) { return sum + part->value(); }));
  }
  return now;
}

void Activity::change(int& count, int by, Cycles cycle) {
  count += by;
  quiet_samples_ = 0;
  wake_after(cycle, interval_);
}

/// In the last cycle of a window, no SM is ahead.
void Activity::wake_after(Cycles cycle, Cycles interval) {
  ticker_.wake_at(round_up(cycle + 2, interval) - 1);
}

void Activity::sample(Cycles cycle) {
  snapshots_.push_back(snapshot(cycle + 1));
  quiet_samples_ =
      snapshots_.back().counters == snapshots_.end()[-2].counters ? quiet_samples_ + 1 : 0;
  if (snapshots_.size() > kMostSamples) {
    for (std::size_t i = 2; i < snapshots_.size(); i += 2)
      snapshots_[i / 2] = std::move(snapshots_[i]);
    snapshots_.resize(kMostSamples / 2 + 1);
    interval_ *= 2;
  }
  // A kernel is quiet during its launch.
  const Cycles wait = interval_ << (quiet_samples_ > 8 ? 4 * (quiet_samples_ - 8) : 0);
  if (kernels_ + copies_ > 0 && quiet_samples_ < kMostQuietSamples)
    wake_after(cycle, kernels_ > 0 ? wait : wait * kCopyStretch);
}

ActivitySeries Activity::compute_series() const {
  std::vector<Snapshot> all = snapshots_;
  if (gpu_.clock().now() > all.back().cycle) all.push_back(snapshot(gpu_.clock().now()));
  std::vector<double> times;
  for (const Snapshot& each : all)
    times.push_back(nanoseconds(gpu_.clock().to_picoseconds(each.cycle)));
  const auto add = [&](ActivitySeries::Utilizations& series, const std::string& name,
                       const auto& share_of) {
    std::vector<double> shares;
    for (std::size_t i = 1; i < all.size(); ++i) {
      const auto counter = [&](std::string_view key) {
        const std::size_t index = std::find(keys_.begin(), keys_.end(), key) - keys_.begin();
        return all[i].counters.at(index) - all[i - 1].counters[index];
      };
      // Work is counted when it is taken, so a short interval can hold more than it can do.
      const double share =
          share_of(Sample{gpu_.config(), counter, all[i].cycle - all[i - 1].cycle});
      shares.push_back(std::round(1000 * std::min(share, 1.0)) / 1000);
    }
    if (std::any_of(shares.begin(), shares.end(), [](double share) { return share != 0; }))
      series.emplace_back(name, std::move(shares));
  };
  ActivitySeries::Utilizations series;
  for (const Metric& metric : metrics()) {
    if (std::find(kMetrics.begin(), kMetrics.end(), std::string_view(metric.name)) !=
        kMetrics.end())
      add(series, metric.resource,
          [&](const Sample& sample) { return metric.compute(sample).value_or(0); });
  }
  ActivitySeries::Utilizations ports;
  for (auto key = keys_.begin() + kCounters.size(); key != keys_.end(); ++key)
    add(ports, key->substr(0, key->find('.')),
        [&](const Sample& sample) { return sample[*key] / kNanosecond / sample.nanoseconds(); });
  return {gpu_.index(), std::move(times), std::move(series), std::move(ports)};
}

}  // namespace gputlm
