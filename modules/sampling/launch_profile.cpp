#include "modules/sampling/launch_profile.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <map>

namespace gputlm {
namespace {

constexpr std::uint64_t kMaxProbeInstructions = 64'000'000;
constexpr Bytes kGranule = PageTable::kGranuleBytes;

/// Any prefix of this sequence is spread evenly over the grid, and no row length is in phase
/// with it.
std::uint64_t select_cluster(std::uint64_t probe_index, std::uint64_t cluster_count) {
  constexpr double kGoldenRatio = 0.6180339887498949;
  const double position = std::fmod(0.5 + to_double(probe_index) * kGoldenRatio, 1);
  return static_cast<std::uint64_t>(position * to_double(cluster_count));
}

/// Attributes each granule to the nearest pointer at or below it, and takes the lowest and the
/// highest granule of a pointer as the bounds of its range.
class FootprintBuilder {
 public:
  /// Any aligned word of the parameters may be a pointer, also in a structure or a tensor map.
  explicit FootprintBuilder(const isa::Launch& launch) {
    const std::vector<Byte>& parameters = launch.parameters();
    for (Bytes offset = 0; offset + sizeof(Address) <= parameters.size();
         offset += sizeof(Address)) {
      Address word = 0;
      std::memcpy(&word, &parameters[offset], sizeof(word));
      if (PageTable::covers(word)) indices_.emplace(word - word % kGranule, indices_.size());
    }
    indices_.emplace(launch.local_memory(0), indices_.size());
    indices_.emplace(0, indices_.size());
    bounds_.resize(2 * indices_.size());
  }

  void add_granule(const ClusterProber::Granule& granule) {
    const std::size_t pointer = std::prev(indices_.upper_bound(granule.address))->second;
    Bounds& bounds = bounds_[2 * pointer + (granule.use.written_lines != 0 ? 1 : 0)];
    bounds.begin = std::min(bounds.begin, granule.address);
    bounds.end = std::max(bounds.end, granule.address + kGranule);
    bounds.is_read |= granule.use.is_read;
    bounds.bytes += granule.count_line_bytes();
  }

  /// `scale` is the number of clusters that each probe represents.
  Footprint build_footprint(double scale) const {
    Footprint footprint;
    for (std::size_t index = 0; index < bounds_.size(); ++index) {
      const Bounds& bounds = bounds_[index];
      if (bounds.bytes == 0) continue;
      const double coverage =
          to_double(bounds.bytes) * scale / to_double(bounds.end - bounds.begin);
      footprint.push_back({bounds.begin, bounds.end, index % 2 == 1, std::min(1.0, coverage),
                           std::max(1.0, coverage), bounds.is_read});
    }
    return footprint;
  }

 private:
  struct Bounds {
    Address begin = ~Address{0};
    Address end = 0;
    Bytes bytes = 0;
    bool is_read = false;
  };
  std::map<Address, std::size_t> indices_;  // Of the pointers, in the order of the parameters.
  std::vector<Bounds> bounds_;
};

}  // namespace

std::optional<LaunchProfile> profile_launch(const Grid& grid, ClusterProber& prober) {
  constexpr std::uint64_t kClustersPerProbe = 64;
  constexpr double kMaxProbedWork = 100'000;
  const std::uint64_t cluster_count = grid.get_cluster_count();
  const std::uint64_t max_probe_count =
      std::min(cluster_count, std::clamp<std::uint64_t>(cluster_count / kClustersPerProbe, 3, 8));
  FootprintBuilder builder(grid.launch);
  LaunchProfile probed;
  std::uint64_t probe_count = 0;
  for (; probe_count < max_probe_count && (probe_count < 2 || probed.get_work() < kMaxProbedWork);
       ++probe_count) {
    const std::uint64_t cluster = probe_count < 2 ? probe_count * (cluster_count - 1)
                                                  : select_cluster(probe_count - 2, cluster_count);
    const auto probe = prober.probe_cluster(grid, cluster, kMaxProbeInstructions);
    if (!probe) return std::nullopt;
    probed.retired += probe->retired;
    probed.written_bytes += to_double(probe->written_bytes);
    for (const ClusterProber::Granule& granule : probe->granules) {
      builder.add_granule(granule);
      probed.traffic_bytes += to_double(granule.count_line_bytes());
    }
  }
  const double scale = to_double(cluster_count) / to_double(probe_count);
  return LaunchProfile{builder.build_footprint(scale), scale_counts(probed.retired, scale),
                       probed.traffic_bytes * scale, probed.written_bytes * scale};
}

std::optional<InstructionEstimate> estimate_instructions(const Grid& grid,
                                                         const KernelTraits& traits,
                                                         ClusterProber& prober) {
  constexpr std::uint64_t kMinProbeCount = 32;
  constexpr std::uint64_t kClustersPerProbe = 8;
  constexpr std::uint64_t kMaxProbeCount = 256;
  const std::uint64_t cluster_count = grid.get_cluster_count();
  const std::uint64_t probe_count =
      std::clamp(cluster_count / kClustersPerProbe,
                 std::clamp<std::uint64_t>(cluster_count, 2, kMinProbeCount), kMaxProbeCount);
  isa::Retired probed;
  std::vector<double> progress;
  // Clusters that are all equal need no further probes.
  const auto has_converged = [&] {
    return progress.size() >= kMinProbeCount && estimate_mean(progress).error == 0;
  };
  while (progress.size() < probe_count && !has_converged() &&
         (progress.size() < 2 || probed.warp_instructions < kMaxProbeInstructions / 2)) {
    const auto probe = prober.probe_cluster(grid, select_cluster(progress.size(), cluster_count),
                                            kMaxProbeInstructions);
    if (!probe) return std::nullopt;
    probed += probe->retired;
    progress.push_back(to_double(traits.get_progress(probe->retired)));
  }
  const Approximation mean = estimate_mean(progress);
  if (mean.value == 0) return std::nullopt;
  return InstructionEstimate{
      scale_counts(probed, to_double(cluster_count) / to_double(progress.size())),
      mean.error / mean.value, *std::max_element(progress.begin(), progress.end()) / mean.value};
}

}  // namespace gputlm
