// What probes of a few clusters predict of a whole launch, before it runs.
#pragma once

#include <optional>

#include "modules/sampling/cluster_prober.h"
#include "modules/sampling/estimators.h"
#include "modules/sampling/footprint.h"
#include "modules/sampling/kernel_traits.h"

namespace gputlm {

/// Work measures the cost of timing a launch, and every threshold of sampling is in its unit. A
/// warp instruction counts as 1, and a line that travels through the memory system as this.
inline constexpr double kWorkPerLine = 8;

/// All values are extrapolated to the whole grid.
struct LaunchProfile {
  /// For each pointer argument, one range that is only read and one that is written, unless empty.
  Footprint footprint;
  isa::Retired retired{};
  double traffic_bytes = 0;  // Counts a line once for each cluster that accesses it.
  double written_bytes = 0;

  double get_work() const {
    return to_double(retired.warp_instructions) + traffic_bytes / kLineBytes * kWorkPerLine;
  }
};

/// Probes the first cluster, the last one and up to six between them. Returns nullopt if a probe
/// fails.
std::optional<LaunchProfile> profile_launch(const Grid& grid, ClusterProber& prober);

/// The instruction counts of a launch, more precise than those of its profile.
struct InstructionEstimate {
  isa::Retired retired{};
  double error = 0;      // Of its progress, as a fraction.
  double imbalance = 1;  // The progress of the longest cluster, over that of the mean cluster.
};

/// Probes up to 256 clusters from across the grid. Returns nullopt if a probe fails.
std::optional<InstructionEstimate> estimate_instructions(const Grid& grid,
                                                         const KernelTraits& traits,
                                                         ClusterProber& prober);

}  // namespace gputlm
