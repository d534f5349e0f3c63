#pragma once

#include <map>
#include <optional>
#include <vector>

#include "modules/sampling/launch_profile.h"

namespace gputlm {

/// The `beginning` method. It observes the first part of a long launch, and predicts the time of
/// the rest once the error of that is small or the observation has cost enough.
class TruncationSampler {
 public:
  /// A launch is timed for at least this much work for each SM of the GPU.
  static constexpr double kMinWorkPerSm = 80'000;

  /// Returns nullopt unless the method applies to `grid`, and suits it better than `waves`.
  static std::optional<TruncationSampler> plan_launch(const Grid& grid, const KernelTraits& traits,
                                                      const LaunchProfile& profile,
                                                      unsigned sm_count, ClusterProber& prober);

  /// Call at regular intervals with the grid's blocks on the SMs. Returns the cycles that the
  /// launch still needs, if it should be truncated now.
  std::optional<Approximation> add_sample(const Grid& grid, Cycles cycle,
                                          const std::vector<isa::Block*>& resident_blocks);
  /// Whether too little of the launch remains to truncate it.
  bool is_too_late() const { return 2 * get_timed_share() > 1; }
  /// As of the latest sample.
  double get_timed_share() const { return to_double(traits_.get_progress(timed_)) / progress_; }
  isa::Retired estimate_retired() const;

 private:
  /// The progress of each resident block, by SM and then by block index, which is by age.
  using Snapshot = std::map<unsigned, std::map<std::uint64_t, std::uint64_t>>;

  TruncationSampler(const KernelTraits& traits, const LaunchProfile& profile,
                    const InstructionEstimate& instructions, unsigned sm_count);
  Approximation estimate_remaining_cycles(const Grid& grid, Cycles cycle,
                                          const Snapshot& snapshot) const;
  double estimate_mix_error(const Grid& grid) const;

  KernelTraits traits_;
  LaunchProfile profile_;
  InstructionEstimate instructions_;
  double progress_;  // Of the whole launch.
  unsigned sm_count_;
  isa::Retired timed_{};
  RatioEstimator cycles_per_progress_;
  RatioEstimator accesses_per_progress_;
  Snapshot previous_snapshot_;
};

/// The time for one SM to run `block_count` equal blocks, over the time at its full throughput.
/// `rates` has the rate of progress of the oldest resident block, of the second oldest, and so on.
/// They are taken to stay the same when the SM runs out of blocks, so this is an upper bound.
double get_drain_factor(const std::vector<double>& rates, std::uint64_t block_count);

}  // namespace gputlm
