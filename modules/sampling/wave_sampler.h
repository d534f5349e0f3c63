#pragma once

#include <vector>

#include "modules/sampling/launch_profile.h"

namespace gputlm {

/// A gap's blocks execute one after another, and before the timed blocks of the previous wave have
/// finished. That order changes the hit rate if blocks share data that the L2 cannot hold for long.
bool is_sensitive_to_block_order(const Grid& grid, const LaunchProfile& profile, Bytes l2_size);

/// The `waves` method. It spreads untimed gaps of whole waves evenly over a grid. A wave is the
/// blocks that the GPU holds at once. The GPU stays full across a gap, so the timed intervals
/// between gaps give the steady-state cycles per unit of progress. The first and last waves are
/// always timed.
class WaveSampler {
 public:
  /// A smaller grid has no gaps.
  static constexpr std::uint64_t kMinWaveCount = 9;

  /// Totals over the timed blocks that have retired.
  struct TimedTotals {
    std::uint64_t block_count;
    std::uint64_t progress;
    double work;
  };

  /// With `needs_settling`, the waves on both sides of a gap are timed but do not count for the
  /// rate.
  WaveSampler(std::uint64_t block_count, std::uint64_t wave_size, unsigned sm_count,
              bool needs_settling)
      : block_count_(block_count),
        wave_size_(wave_size),
        sm_count_(sm_count),
        settling_waves_(needs_settling ? 2 : 0) {}

  /// Call whenever the blocks before `next_block` have been dispatched. Returns the number of
  /// blocks from `next_block` on to leave untimed, which is usually zero.
  std::uint64_t take_gap(std::uint64_t next_block, Cycles cycle, const TimedTotals& timed);
  /// `block_count` blocks of the latest gap are not executed.
  void record_skipped_blocks(std::uint64_t block_count) { skipped_counts_.back() += block_count; }
  /// Interpolates the progress of the skipped blocks from the timed blocks around them.
  double estimate_skipped_progress() const;
  /// The time of all gaps, given the progress of their executed blocks.
  Approximation estimate_cycles(double executed_progress) const;

 private:
  static constexpr unsigned kWarmupWaveCount = 2;

  struct Totals {
    Cycles cycles;
    std::uint64_t progress;
  };

  void plan_gaps(double work_per_wave);

  std::uint64_t block_count_;
  std::uint64_t wave_size_;
  unsigned sm_count_;
  std::uint64_t settling_waves_;
  std::uint64_t next_sample_block_ = kWarmupWaveCount * wave_size_;
  std::uint64_t remaining_gap_count_ = 0;
  std::uint64_t gap_blocks_ = 0;
  std::uint64_t interval_blocks_ = 0;          // Timed after each gap and its settling waves.
  std::vector<std::uint64_t> skipped_counts_;  // By gap.
  bool is_settling_ = false;
  Totals gap_start_{};  // When the latest gap was inserted.
  Totals settling_{};   // Over all settling waves.
  RatioEstimator cycles_per_progress_;
  RatioEstimator progress_per_block_;
};

}  // namespace gputlm
