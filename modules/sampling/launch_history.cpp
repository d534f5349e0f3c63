#include "modules/sampling/launch_history.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "modules/sampling/launch_profile.h"

namespace gputlm {
namespace {

/// A group's time is reused while the error of its mean is at most this.
constexpr double kMaxMeanError = 0.03;
/// Two times that differ by at most this agree.
constexpr double kCycleTolerance = 0.01;
/// The error that remains when all samples are equal. It stands for the state that neither the
/// groups nor warming capture: TLBs, instruction caches, replicas and the phase of DRAM refresh.
constexpr double kMinError = 0.005;
constexpr std::size_t kMaxSampleCount = 8;
/// In a launch of less work, the latency of one miss is a noticeable part of the time.
constexpr double kShortLaunchWorkPerSm = 10'000;

}  // namespace

/// The work and the DRAM traffic by which two launches differ, as a fraction of the first's work.
/// It is infinite if they cannot share a group.
double LaunchHistory::get_distance(const LaunchFeatures& first,
                                   const LaunchFeatures& second) const {
  constexpr double kProgressTolerance = 0.03;
  constexpr double kMissRatioTolerance = 0.5;
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  const auto& first_ranges = first.cache_state.ranges;
  const auto& second_ranges = second.cache_state.ranges;
  if (get_relative_change(first.progress, second.progress) > kProgressTolerance ||
      first_ranges.size() != second_ranges.size())
    return kInfinity;
  const bool is_short = first.work < kShortLaunchWorkPerSm * sm_count_;
  // The previous kernels stand for the call site and the contents of the instruction caches.
  if (is_short && first.previous_code_ids != second.previous_code_ids) return kInfinity;
  double bytes =
      std::abs(first.cache_state.written_back_bytes - second.cache_state.written_back_bytes);
  for (std::size_t index = 0; index < first_ranges.size(); ++index) {
    const auto [first_bytes, first_ratio] = first_ranges[index];
    const auto [second_bytes, second_ratio] = second_ranges[index];
    if (is_short && std::abs(first_ratio - second_ratio) > kMissRatioTolerance) return kInfinity;
    bytes += std::abs(first_bytes * first_ratio - second_bytes * second_ratio);
  }
  return (bytes / kLineBytes * kWorkPerLine + std::abs(first.work - second.work)) /
         std::max(1.0, first.work);
}

/// The factor on tolerances and intervals. It grows with the work that has been timed, so that
/// costly launches get a larger stated error instead of more measurements.
double LaunchHistory::get_relaxation(const GroupSet& set) const {
  constexpr double kStrictWorkPerSm = 40'000;
  constexpr double kMaxRelaxation = 5;
  return std::clamp(set.timed_work / (kStrictWorkPerSm * sm_count_), 1.0, kMaxRelaxation);
}

/// The nearest group within the tolerance, or else a new one.
LaunchHistory::Group& LaunchHistory::get_group(GroupSet& set,
                                               const LaunchFeatures& features) const {
  constexpr std::size_t kMaxGroupCount = 32;
  constexpr double kMaxDistance = 0.03;
  Group* nearest = nullptr;
  double min_distance = kMaxDistance * get_relaxation(set);
  for (Group& group : set.groups) {
    if (const double distance = get_distance(features, group.features); distance < min_distance) {
      nearest = &group;
      min_distance = distance;
    }
  }
  if (nearest != nullptr) return *nearest;
  if (set.groups.size() == kMaxGroupCount) set.groups.erase(set.groups.begin());
  return set.groups.emplace_back(Group{features});
}

std::optional<LaunchHistory::Prediction> LaunchHistory::predict_launch(
    const isa::Launch& launch, const LaunchFeatures& features) {
  Group& group = get_group(group_sets_.get_value(launch), features);
  if (group.remaining_reuse_count == 0) return std::nullopt;
  --group.remaining_reuse_count;
  const Sample& latest = group.samples.back();
  Prediction prediction{group.expected, {}};
  // The drift may continue, or it may have ended.
  const double drift = group.slope * (++group.launch_count - latest.position) / 2;
  prediction.measurement.cycles += drift;
  prediction.measurement.error += std::abs(drift) / prediction.measurement.cycles;
  // Other work hides a part of the traffic by which the launch differs from all samples.
  double distance = get_distance(features, group.features);
  for (const Sample& sample : group.samples)
    distance = std::min(distance, get_distance(features, sample.features));
  prediction.measurement.error = std::max(prediction.measurement.error, distance / 2);
  if (group.has_predictable_counts && features.progress != 0)
    prediction.scale = features.progress / std::max(1.0, latest.features.progress);
  return prediction;
}

/// Instruction counts that change more than the profiles do depend on data that the probes did not
/// see. If they change much more, the group's samples say nothing of its next launch.
void LaunchHistory::check_counts(Group& group, const LaunchFeatures& features,
                                 const Measurement& measurement) {
  constexpr double kCountTolerance = 0.002;
  if (group.samples.empty()) return;
  const Sample& latest = group.samples.back();
  if (!measurement.has_exact_counts || !latest.measurement.has_exact_counts) return;
  const double unexplained_change =
      get_relative_change(to_double(features.traits.get_progress(measurement.retired)),
                          to_double(features.traits.get_progress(latest.measurement.retired))) -
      2 * get_relative_change(features.progress, latest.features.progress);
  if (unexplained_change > 0) group.has_predictable_counts = false;
  if (unexplained_change <= kCountTolerance) return;
  group.samples.clear();
  group.granted_reuse_count = group.remaining_reuse_count = 0;
}

void LaunchHistory::record_reuse(const isa::Launch& launch, const LaunchFeatures& features,
                                 const isa::Retired& retired) {
  Measurement counts;
  counts.retired = retired;
  check_counts(get_group(group_sets_.get_value(launch), features), features, counts);
}

/// Scales each sample to the setup time and the progress of the latest one.
void LaunchHistory::fit_samples(Group& group) {
  const auto get_progress = [&](const Measurement& measurement) {
    return std::max(1.0, to_double(group.features.traits.get_progress(measurement.retired)));
  };
  Measurement& expected = group.expected = group.samples.back().measurement;
  std::vector<double> cycles;
  std::vector<double> positions;
  for (const Sample& sample : group.samples) {
    const Measurement& measured = sample.measurement;
    const double block_cycles = measured.cycles - to_double(measured.setup_cycles);
    cycles.push_back(to_double(expected.setup_cycles) +
                     block_cycles * get_progress(expected) / get_progress(measured));
    positions.push_back(sample.position);
  }
  Approximation estimate = estimate_mean(cycles);
  group.slope = 0;
  if (cycles.size() > 2) {
    if (const LinearFit fit = fit_line(positions, cycles);
        std::abs(fit.slope.value) > fit.slope.error) {
      estimate = fit.last_value;
      group.slope = fit.slope.value;
    }
  }
  expected.cycles = estimate.value;
  expected.error = estimate.error / std::max(1.0, estimate.value);
}

void LaunchHistory::record_measurement(const isa::Launch& launch, const LaunchFeatures& features,
                                       const Measurement& measurement) {
  constexpr double kFirstReuseCount = 4;
  constexpr double kMaxCost = 8;
  constexpr unsigned kMaxReuseCount = 512;
  GroupSet& set = group_sets_.get_value(launch);
  Group& group = get_group(set, features);
  // Even the shortest launch costs the warming of the caches.
  constexpr double kMinTimedWorkPerSm = 3000;
  set.timed_work += std::max(features.work, kMinTimedWorkPerSm * sm_count_);
  const double relaxation = get_relaxation(set);
  check_counts(group, features, measurement);
  std::vector<Sample>& samples = group.samples;
  const double change =
      samples.empty() ? 1
                      : get_relative_change(measurement.cycles, samples.back().measurement.cycles);
  // A first launch may differ by its misses in the instruction caches and the TLBs.
  if (!samples.empty() && std::exchange(group.has_cold_sample, false) &&
      change > kCycleTolerance * relaxation)
    samples.clear();
  if (samples.size() == kMaxSampleCount) samples.erase(samples.begin());
  samples.push_back({measurement, features, ++group.launch_count});
  if (samples.size() < 2) return;

  fit_samples(group);
  // A long launch is costly to time, and varies less.
  const double cost = features.work / (kShortLaunchWorkPerSm * sm_count_);
  const double growth = change <= kCycleTolerance ? 4 : 2;
  const double first_count = kFirstReuseCount * std::clamp(cost, 1.0, kMaxCost) * relaxation;
  double reuse_count =
      std::clamp<double>(growth * group.granted_reuse_count, first_count, kMaxReuseCount);
  const double max_error = kMaxMeanError * relaxation;
  if (group.slope != 0)
    reuse_count = std::min(reuse_count, max_error * group.expected.cycles / std::abs(group.slope));
  group.granted_reuse_count = group.remaining_reuse_count =
      group.expected.error <= max_error ? static_cast<unsigned>(reuse_count) : 0;
  // A sample that is itself an estimate has the same bias each time.
  group.expected.error = std::max({group.expected.error, measurement.error, kMinError});
}

}  // namespace gputlm
