#include "modules/sampling/wave_sampler.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace gputlm {

bool is_sensitive_to_block_order(const Grid& grid, const LaunchProfile& profile, Bytes l2_size) {
  constexpr double kMinSharerCount = 2;
  double shared_bytes = 0;
  for (const AddressRange& range : profile.footprint)
    shared_bytes += range.sharer_count >= kMinSharerCount ? range.get_accessed_bytes() : 0;
  const double wave_bytes =
      profile.traffic_bytes * to_double(grid.wave_size) / to_double(grid.get_block_count());
  return std::min(shared_bytes, wave_bytes) > to_double(l2_size) / 2;
}

std::uint64_t WaveSampler::take_gap(std::uint64_t next_block, Cycles cycle,
                                    const TimedTotals& timed) {
  if (next_block != next_sample_block_) return 0;
  if (std::exchange(is_settling_, false)) {
    settling_.cycles += cycle - gap_start_.cycles;
    settling_.progress += timed.progress - gap_start_.progress;
    next_sample_block_ += interval_blocks_;
    return 0;
  }
  if (cycles_per_progress_.get_sample_count() == 0)
    plan_gaps(timed.work / std::max(1.0, to_double(timed.block_count)) * to_double(wave_size_));
  cycles_per_progress_.add_sample(cycle - settling_.cycles, timed.progress - settling_.progress);
  progress_per_block_.add_sample(timed.progress, timed.block_count);
  if (remaining_gap_count_ == 0) return 0;
  --remaining_gap_count_;
  is_settling_ = settling_waves_ != 0;
  gap_start_ = {cycle, timed.progress};
  next_sample_block_ +=
      gap_blocks_ + (is_settling_ ? settling_waves_ * wave_size_ : interval_blocks_);
  skipped_counts_.push_back(0);
  return gap_blocks_;
}

/// A timed interval is long enough for its time to exceed the noise, and a gap is at least as long.
/// A large grid gets longer intervals: progress counts only when a block retires, which biases the
/// rate of short intervals if the blocks grow or shrink along the grid.
void WaveSampler::plan_gaps(double work_per_wave) {
  constexpr double kMinIntervalWorkPerSm = 4000;
  constexpr double kMaxIntervalWorkPerSm = 24'000;
  constexpr std::uint64_t kWavesPerTimedWave = 3;
  constexpr std::uint64_t kMaxGapCount = 8;
  constexpr std::uint64_t kMinGapCount = 3;
  const std::uint64_t wave_count = block_count_ / wave_size_;
  const std::uint64_t steady_waves =
      wave_count - std::min<std::uint64_t>(wave_count, kWarmupWaveCount + 1);
  const auto count_waves = [&](double work_per_sm) {
    return static_cast<std::uint64_t>(
        std::ceil(work_per_sm * sm_count_ / std::max(work_per_wave, 1.0)));
  };
  const std::uint64_t interval_waves =
      std::clamp(steady_waves / (kMaxGapCount * kWavesPerTimedWave),
                 count_waves(kMinIntervalWorkPerSm), count_waves(kMaxIntervalWorkPerSm));
  const std::uint64_t timed_waves = settling_waves_ + interval_waves;
  const std::uint64_t gap_count = std::min(kMaxGapCount, steady_waves / (2 * timed_waves));
  if (gap_count < kMinGapCount) return;
  remaining_gap_count_ = gap_count;
  interval_blocks_ = interval_waves * wave_size_;
  gap_blocks_ = (steady_waves / gap_count - timed_waves) * wave_size_;
}

/// The interval after a gap starts by retiring the wave before the gap, so that interval and the
/// next one enclose the gap.
double WaveSampler::estimate_skipped_progress() const {
  const std::size_t last_sample = progress_per_block_.get_sample_count() - 1;
  double progress = 0;
  for (std::size_t gap = 0; gap < skipped_counts_.size(); ++gap) {
    progress += to_double(skipped_counts_[gap]) *
                progress_per_block_.get_ratio(gap, std::min(gap + 2, last_sample));
  }
  return progress;
}

Approximation WaveSampler::estimate_cycles(double executed_progress) const {
  const Approximation rate = cycles_per_progress_.estimate_ratio();
  const Approximation block = progress_per_block_.estimate_ratio();
  const double skipped_progress = estimate_skipped_progress();
  const double progress = executed_progress + skipped_progress + to_double(settling_.progress);
  const double progress_error = skipped_progress * block.error / std::max(1.0, block.value);
  // A trend may belong to the position in the grid, which the intervals represent. It may also be
  // blocks that slowly leave lock step, which they would have done early in a fully timed launch.
  // That changes the rate by a few percent.
  constexpr double kMaxTransient = 0.05;
  const double transient =
      std::min(2 * cycles_per_progress_.get_trend(), kMaxTransient * rate.value);
  // The settling waves are charged at the rate too, in place of the time that they took.
  return {std::max(0.0, rate.value * progress - to_double(settling_.cycles)),
          std::hypot(std::max(rate.error, transient) * progress, rate.value * progress_error)};
}

}  // namespace gputlm
