#include "modules/sampling/truncation_sampler.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "modules/sampling/wave_sampler.h"

namespace gputlm {
namespace {

/// The launch is truncated once its error is kMaxError. Beyond kRelaxationWorkPerSm, the limit
/// grows in proportion to the timed work, so that every launch ends.
constexpr double kMaxError = 0.02;
constexpr double kRelaxationWorkPerSm = 2 * TruncationSampler::kMinWorkPerSm;
constexpr std::size_t kSamplesPerSnapshot = 8;

/// How the GPU's progress between two snapshots was divided.
struct ProgressShares {
  std::vector<double> by_age;  // Among the blocks of the fullest SMs, oldest first.
  double of_fullest_sm = 0;    // The mean share of one such SM.
};

template <typename Snapshot>
ProgressShares compare_snapshots(const Snapshot& before, const Snapshot& after) {
  std::size_t max_block_count = 0;
  for (const auto& [sm, blocks] : after) max_block_count = std::max(max_block_count, blocks.size());
  std::vector<double> by_age(max_block_count);
  double total = 0;
  double fullest_sm_count = 0;
  for (const auto& [sm, blocks] : after) {
    const auto old_blocks = before.find(sm);
    if (old_blocks == before.end()) continue;
    std::vector<double> increments;
    for (const auto& [index, progress] : blocks) {
      const auto old = old_blocks->second.find(index);
      if (old != old_blocks->second.end()) increments.push_back(to_double(progress - old->second));
    }
    total += std::accumulate(increments.begin(), increments.end(), 0.0);
    // Where a block was replaced, the others changed their rank.
    if (increments.size() != max_block_count) continue;
    std::transform(by_age.begin(), by_age.end(), increments.begin(), by_age.begin(), std::plus<>());
    ++fullest_sm_count;
  }
  if (by_age.empty() || by_age.front() == 0)
    return {std::vector<double>(std::max<std::size_t>(1, max_block_count), 1),
            1 / std::max(1.0, to_double(after.size()))};
  return {by_age, std::accumulate(by_age.begin(), by_age.end(), 0.0) / fullest_sm_count / total};
}

}  // namespace

double get_drain_factor(const std::vector<double>& rates, std::uint64_t block_count) {
  // Earlier waves run at full throughput, and need not be simulated.
  constexpr std::uint64_t kMaxWaveCount = 4;
  const std::uint64_t slot_count = rates.size();
  std::uint64_t unstarted_count =
      std::min(block_count, kMaxWaveCount * slot_count + block_count % slot_count);
  const double throughput = std::accumulate(rates.begin(), rates.end(), 0.0);
  double time = to_double(block_count - unstarted_count) / throughput;
  std::vector<double> remaining;  // The fraction of each resident block, oldest first.
  while (unstarted_count != 0 || !remaining.empty()) {
    for (; unstarted_count != 0 && remaining.size() < slot_count; --unstarted_count)
      remaining.push_back(1);
    std::size_t first = 0;
    for (std::size_t age = 1; age < remaining.size(); ++age) {
      if (remaining[age] * rates[first] < remaining[first] * rates[age]) first = age;
    }
    const double step = remaining[first] / rates[first];
    for (std::size_t age = 0; age < remaining.size(); ++age) remaining[age] -= step * rates[age];
    remaining.erase(remaining.begin() + static_cast<std::ptrdiff_t>(first));
    time += step;
  }
  return time * throughput / to_double(block_count);
}

std::optional<TruncationSampler> TruncationSampler::plan_launch(const Grid& grid,
                                                                const KernelTraits& traits,
                                                                const LaunchProfile& profile,
                                                                unsigned sm_count,
                                                                ClusterProber& prober) {
  // `waves` times up to this many, and observes the whole grid.
  constexpr double kMaxTimedWaveCount = 11;
  constexpr double kMaxWavesWorkPerSm = 5 * kMinWorkPerSm;
  constexpr double kMaxImbalance = 1.05;
  const double work_per_sm = profile.get_work() / sm_count;
  const double wave_count = to_double(grid.get_block_count()) / to_double(grid.wave_size);
  const bool has_many_waves = wave_count >= WaveSampler::kMinWaveCount;
  if (traits.has_dependent_blocks || work_per_sm < 2 * kMinWorkPerSm ||
      (has_many_waves && work_per_sm / wave_count * kMaxTimedWaveCount <= kMaxWavesWorkPerSm))
    return std::nullopt;
  const auto instructions = estimate_instructions(grid, traits, prober);
  // With few waves of unequal blocks, the longest blocks determine the time.
  if (!instructions || (!has_many_waves && instructions->imbalance > kMaxImbalance))
    return std::nullopt;
  return TruncationSampler(traits, profile, *instructions, sm_count);
}

TruncationSampler::TruncationSampler(const KernelTraits& traits, const LaunchProfile& profile,
                                     const InstructionEstimate& instructions, unsigned sm_count)
    : traits_(traits),
      profile_(profile),
      instructions_(instructions),
      progress_(to_double(traits.get_progress(instructions.retired))),
      sm_count_(sm_count) {}

std::optional<Approximation> TruncationSampler::add_sample(
    const Grid& grid, Cycles cycle, const std::vector<isa::Block*>& resident_blocks) {
  timed_ = grid.timed_retired;
  for (const isa::Block* block : resident_blocks) timed_ += block->retired;
  cycles_per_progress_.add_sample(cycle, traits_.get_progress(timed_));
  accesses_per_progress_.add_sample(timed_.steady, traits_.get_progress(timed_));
  const double work_per_sm = get_timed_share() * profile_.get_work() / sm_count_;
  if (cycles_per_progress_.get_sample_count() % kSamplesPerSnapshot != 0 || is_too_late())
    return std::nullopt;
  Snapshot snapshot;
  for (const isa::Block* block : resident_blocks)
    snapshot[block->sm()][block->index()] = traits_.get_progress(block->retired);
  if (work_per_sm >= kMinWorkPerSm && !previous_snapshot_.empty()) {
    const Approximation remaining = estimate_remaining_cycles(grid, cycle, snapshot);
    const double total_cycles = to_double(cycle - grid.start_cycle) + remaining.value;
    const double max_error = kMaxError * std::max(1.0, work_per_sm / kRelaxationWorkPerSm);
    if (remaining.error <= max_error * total_cycles) return remaining;
  }
  previous_snapshot_ = std::move(snapshot);
  return std::nullopt;
}

Approximation TruncationSampler::estimate_remaining_cycles(const Grid& grid, Cycles cycle,
                                                           const Snapshot& snapshot) const {
  const std::size_t sample_count = cycles_per_progress_.get_sample_count();
  const Approximation rate = cycles_per_progress_.estimate_ratio(sample_count / 2);
  const double timed_progress = get_timed_share() * progress_;
  const double remaining_progress = progress_ - timed_progress;
  const double balanced_cycles = rate.value * remaining_progress;

  // The SMs with one block more than the others finish last, unless the memory system is the limit.
  const double block_count = to_double(grid.get_block_count());
  const double blocks_per_sm = std::ceil(block_count / sm_count_);
  const ProgressShares shares = compare_snapshots(previous_snapshot_, snapshot);
  const bool is_single_wave = grid.get_block_count() <= grid.wave_size;
  const double sm_share = is_single_wave ? shares.of_fullest_sm : 1.0 / sm_count_;
  const double sm_cycles = rate.value * progress_ * blocks_per_sm / block_count / sm_share;
  const double imbalance_cycles = std::max(0.0, sm_cycles - rate.value * progress_);
  const double drain_cycles =
      sm_cycles * (get_drain_factor(shares.by_age, static_cast<std::uint64_t>(blocks_per_sm)) - 1);

  // Until blocks have been replaced, the rate lacks the cost of starting one. That cost is at most
  // what the first wave lost, and nothing if other blocks hide it.
  const double startup_cycles = std::abs(to_double(cycle - grid.start_cycle - grid.setup_cycles) -
                                         rate.value * timed_progress);
  const double restart_cycles =
      grid.finished_count >= 2 * grid.wave_size
          ? 0
          : startup_cycles * (std::ceil(block_count / to_double(grid.wave_size)) - 1);

  // The rate may still be changing, as the caches fill or the blocks drift apart.
  const double trend = cycles_per_progress_.get_trend(sample_count / 2);
  // Both are upper bounds, which assume that the other blocks never speed up.
  const double bounded_cycles = (drain_cycles + restart_cycles) / 3;
  double variance = 0;
  for (const double error :
       {std::max(rate.error, trend) * remaining_progress, bounded_cycles, imbalance_cycles / 2,
        rate.value * progress_ * instructions_.error, balanced_cycles * estimate_mix_error(grid)})
    variance += error * error;
  return {balanced_cycles + imbalance_cycles + bounded_cycles, std::sqrt(variance)};
}

/// The fraction of the remaining work that is unlike the observed part: accesses and products at
/// another rate. Those are the progress itself in a kernel that polls, for which the stores stand
/// in until a wave has ended.
double TruncationSampler::estimate_mix_error(const Grid& grid) const {
  const std::size_t sample_count = accesses_per_progress_.get_sample_count();
  const double remaining_share = 1 - get_timed_share();
  const double expected_accesses =
      accesses_per_progress_.get_ratio(sample_count / 2, sample_count - 1) * remaining_share *
      progress_;
  const double unexpected_accesses = std::abs(to_double(instructions_.retired.steady) -
                                              to_double(timed_.steady) - expected_accesses);
  const double unobserved_lines = traits_.has_polling_loop && grid.finished_count < grid.wave_size
                                      ? profile_.written_bytes / kLineBytes
                                      : 0;
  return std::min(1.0, std::max(unexpected_accesses, unobserved_lines) * kWorkPerLine /
                           (profile_.get_work() * remaining_share));
}

/// The functional probes of a kernel that polls count other polls than timed execution does.
isa::Retired TruncationSampler::estimate_retired() const {
  return traits_.has_polling_loop ? scale_counts(timed_, 1 / get_timed_share())
                                  : instructions_.retired;
}

}  // namespace gputlm
