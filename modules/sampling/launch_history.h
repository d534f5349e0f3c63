#pragma once

#include <array>
#include <optional>
#include <vector>

#include "modules/sampling/kernel_traits.h"
#include "modules/sampling/lru_stack.h"
#include "modules/sampling/measurement.h"

namespace gputlm {

/// The code IDs of the launches before a launch, the most recent last.
using CodeHistory = std::array<std::uint32_t, 3>;

/// What is known of a launch before it runs, besides its kernel and shape.
struct LaunchFeatures {
  KernelTraits traits{};
  /// These three come from its profile, and are zero or empty if it has none.
  double progress = 0;
  double work = 0;
  CacheState cache_state{};
  CodeHistory previous_code_ids{};
};

/// The `repeated` method. Launches of one kernel and shape whose features are similar form a
/// group. Once the mean time of a group's timed launches is known precisely enough, the next ones
/// reuse it, and the group is timed again at growing intervals.
class LaunchHistory {
 public:
  struct Prediction {
    /// The latest of the group, with the expected time and the error of that.
    Measurement measurement;
    /// The launch's progress over that of `measurement`, if the profiles predict it exactly.
    std::optional<double> scale;
  };

  explicit LaunchHistory(unsigned sm_count) : sm_count_(sm_count) {}

  /// Consumes one reuse. Returns nullopt if `launch` must be timed.
  std::optional<Prediction> predict_launch(const isa::Launch& launch,
                                           const LaunchFeatures& features);
  void record_measurement(const isa::Launch& launch, const LaunchFeatures& features,
                          const Measurement& measurement);
  /// For a predicted launch that was executed. Resets its group if `retired` is unexpected.
  void record_reuse(const isa::Launch& launch, const LaunchFeatures& features,
                    const isa::Retired& retired);

 private:
  struct Sample {
    Measurement measurement;
    LaunchFeatures features;
    double position;  // Among the launches of its group.
  };
  struct Group {
    LaunchFeatures features;  // Of its first launch.
    std::vector<Sample> samples{};
    Measurement expected{};  // At the position of the latest sample.
    double slope = 0;        // Of the cycles, per launch. Zero unless it is significant.
    double launch_count = 0;
    bool has_cold_sample = true;  // samples[0] is the group's first launch.
    bool has_predictable_counts = true;
    unsigned granted_reuse_count = 0;
    unsigned remaining_reuse_count = 0;
  };

  /// The groups of one kernel and shape.
  struct GroupSet {
    std::vector<Group> groups;
    double timed_work = 0;
  };

  double get_distance(const LaunchFeatures& first, const LaunchFeatures& second) const;
  double get_relaxation(const GroupSet& set) const;
  Group& get_group(GroupSet& set, const LaunchFeatures& features) const;
  static void check_counts(Group& group, const LaunchFeatures& features,
                           const Measurement& measurement);
  static void fit_samples(Group& group);

  unsigned sm_count_;
  ShapeTable<GroupSet> group_sets_;
};

}  // namespace gputlm
