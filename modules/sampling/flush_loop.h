#pragma once

#include <optional>
#include <vector>

#include "modules/sampling/cluster_prober.h"
#include "modules/sampling/kernel_traits.h"
#include "modules/sampling/measurement.h"

namespace gputlm {

/// Recognises an autotuner's loop, which flushes the L2 before each trial of a kernel, in a run
/// without sampling. A flush reads no data and leaves nothing of the L2's previous contents. So its
/// time repeats, and so does that of an identical launch that follows it each time.
class FlushLoop {
 public:
  struct Plan {
    /// Whether the launch may be part of a loop. Its end must then be recorded.
    bool is_tracked = false;
    std::optional<Measurement> reused_measurement{};
    bool warms_caches = true;
  };

  /// A launch is timed `timed_count` times before its time is reused; 0 means always. `prober`
  /// must outlive the object.
  FlushLoop(std::uint64_t timed_count, Bytes l2_size, ClusterProber& prober)
      : timed_count_(timed_count), l2_size_(l2_size), prober_(prober) {}

  Plan plan_launch(const Grid& grid, const KernelTraits& traits, bool is_only_grid);
  /// Call for any other command that changes the L2's contents.
  void interrupt_loop() { state_ = {}; }
  void record_measurement(const isa::Launch& launch, const Measurement& measurement);
  /// Invalidates the measurement if `retired` differs from it, or if `accessed_bytes` differs by
  /// more than 10% from that of the previous reuse.
  void record_reuse(const isa::Launch& launch, const isa::Retired& retired, Bytes accessed_bytes);

 private:
  struct State {
    bool is_flush = false;       // The latest launch was a flush, and has been timed often enough.
    bool is_l2_flushed = false;  // The L2 is as a flush left it, so a reused launch leaves it so.
  };
  /// The launches of a kernel and shape since its parameters last changed.
  struct Series {
    std::vector<Byte> parameters;
    Measurement measurement;
    std::uint64_t measurement_count = 0;
    unsigned granted_reuse_count = 0;
    unsigned remaining_reuse_count = 0;
    std::optional<Bytes> accessed_bytes;
  };

  bool overwrites_l2(const Grid& grid);

  std::uint64_t timed_count_;
  Bytes l2_size_;
  ClusterProber& prober_;
  State state_;
  ShapeTable<Series> series_;
};

}  // namespace gputlm
