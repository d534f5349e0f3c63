#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <vector>

#include "modules/common/os/thread_team.h"
#include "modules/common/preload_queue.h"

namespace gputlm {

/// Runs one window of each of many independent units, on a team of host threads if there is one.
///
/// A unit's state leaves the host's cache between two of its windows. So the units of one job form
/// a software pipeline: while one runs, the state of the next few is preloaded, each at a different
/// level of indirection.
class PreloadPipeline {
 public:
  /// `threads` must outlive the pipeline, unless it is null.
  explicit PreloadPipeline(ThreadTeam* threads)
      : threads_(threads), queues_(threads != nullptr ? threads->get_thread_count() : 1) {}

  /// For each index below `count`, calls `add_fixed_state(index, queue)`, then
  /// `preload(index, level, queue)` for each of `kLevelCount` levels, and then `run(index, queue)`,
  /// which steps the queue and must not throw. All calls for one index are on one thread.
  template <unsigned kLevelCount = kPreloadLevels, typename AddFixedState, typename Preload,
            typename Run>
  void run_units(std::size_t count, AddFixedState add_fixed_state, Preload preload, Run run) {
    const std::size_t job_count = std::min(queues_.size(), count);
    next_serial_index_ = claims_.total_count = claims_.front_count = claims_.back_count = 0;
    const auto run_job = [&](unsigned job) {
      // The job that starts first must not take all of a few units into its pipeline.
      std::size_t remaining_quota = ceil_div(count, job_count) + count / (4 * job_count);
      PreloadQueue& queue = queues_[job];
      std::array<std::size_t, kLevelCount + 2> stages;  // The unit in each, newest first.
      stages.fill(kNoUnit);
      std::size_t active_count = 0;
      do {
        std::copy_backward(stages.begin(), stages.end() - 1, stages.end());
        stages.front() = remaining_quota != 0 ? claim_unit(job, count) : kNoUnit;
        for (unsigned level = kLevelCount; level-- != 0;) {
          if (stages[level + 1] != kNoUnit) preload(stages[level + 1], level, queue);
        }
        if (stages.front() != kNoUnit) {
          add_fixed_state(stages.front(), queue);
          ++active_count;
          --remaining_quota;
        }
        if (stages.back() != kNoUnit) {
          run(stages.back(), queue);
          --active_count;
        }
        queue.flush();
      } while (active_count != 0);
    };
    if (job_count == 1) run_job(0);
    if (job_count > 1) threads_->run(job_count, run_job);
  }

 private:
  static constexpr std::size_t kNoUnit = ~std::size_t{0};
  struct alignas(kHostLineBytes) JobQueue : PreloadQueue {};
  struct alignas(kHostLineBytes) Claims {
    std::atomic<std::size_t> total_count;
    std::atomic<std::size_t> front_count;
    std::atomic<std::size_t> back_count;
  };

  /// Jobs claim one unit at a time, which balances their load. They do so from opposite ends, so
  /// that a unit tends to stay with its thread.
  std::size_t claim_unit(unsigned job, std::size_t count) {
    if (queues_.size() == 1) return next_serial_index_ < count ? next_serial_index_++ : kNoUnit;
    if (claims_.total_count++ >= count) return kNoUnit;
    return job % 2 == 0 ? claims_.front_count++ : count - 1 - claims_.back_count++;
  }

  ThreadTeam* threads_;
  std::vector<JobQueue> queues_;
  std::size_t next_serial_index_ = 0;  // With one thread, which needs no atomic operation.
  Claims claims_{};
};

}  // namespace gputlm
