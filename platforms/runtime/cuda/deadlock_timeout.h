#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>

#include "modules/common/bus_map.h"

namespace gputlm::cuda {

/// Decides when GPUs that make no progress are deadlocked. A host thread may still release them,
/// by a launch or a write to mapped memory, so it is given some wall time to do so.
class DeadlockTimeout {
 public:
  using TimePoint = std::chrono::steady_clock::time_point;
  struct Probes {
    std::function<TimePoint()> get_wall_time;
    std::function<bool()> is_callback_running;
    std::function<bool()> has_other_threads;
    /// As Streams::find_deadlock.
    std::function<std::optional<std::string>()> find_deadlock;
  };

  static constexpr std::chrono::seconds kTimeout{5};
  /// With several GPUs, one commonly waits for a kernel that another thread has yet to launch.
  static constexpr std::chrono::seconds kMultiGpuTimeout{600};
  /// A program that seldom polls is doing other work, after which it may release the GPUs.
  static constexpr std::uint64_t kMinStalledQueries = 200;

  DeadlockTimeout(GpuIndex gpu_count, Probes probes);

  /// For a blocking call that finds the GPUs stalled. If it returns true, it has slept for 1 ms.
  bool extend_blocking_wait();
  /// For each query that finds work unfinished. Throws isa::Fault once that is a deadlock.
  void record_unfinished_query();
  /// Restarts the timeout of the queries.
  void record_submission() { polling_ = {}; }

 private:
  /// The queries that have found work unfinished since the last submission.
  struct Polling {
    std::uint64_t query_count = 0;
    std::uint64_t check_interval = 32;
    std::uint64_t last_checked_query = 0;
    /// Since when the GPUs have made no progress, and query_count at that time.
    std::optional<TimePoint> stall_start = std::nullopt;
    std::uint64_t first_stalled_query = 0;
  };

  GpuIndex gpu_count_;
  Probes probes_;
  Polling polling_;
  TimePoint blocking_stall_start_;
  TimePoint last_blocking_check_;
};

}  // namespace gputlm::cuda
