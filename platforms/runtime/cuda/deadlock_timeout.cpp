#include "platforms/runtime/cuda/deadlock_timeout.h"

#include <thread>
#include <utility>

#include "modules/isa/state/fault.h"
#include "platforms/runtime/cuda/api_error.h"

namespace gputlm::cuda {
namespace {

constexpr std::chrono::milliseconds kRetryDelay{1};

}  // namespace

DeadlockTimeout::DeadlockTimeout(GpuIndex gpu_count, Probes probes)
    : gpu_count_(gpu_count), probes_(std::move(probes)) {}

bool DeadlockTimeout::extend_blocking_wait() {
  if (probes_.is_callback_running()) {
    std::this_thread::sleep_for(kRetryDelay);
    return true;
  }
  if (!probes_.has_other_threads()) return false;
  const TimePoint now = probes_.get_wall_time();
  const TimePoint previous_check = std::exchange(last_blocking_check_, now);
  if (now - previous_check > 2 * kTimeout) blocking_stall_start_ = now;  // A new stall.
  std::this_thread::sleep_for(kRetryDelay);
  if (now - blocking_stall_start_ < kTimeout) return true;
  if (gpu_count_ == 1) return false;
  if (previous_check - blocking_stall_start_ < kTimeout)
    warn("the GPUs wait for work from another thread; after 10 minutes that counts as a deadlock");
  return now - blocking_stall_start_ < kMultiGpuTimeout;
}

void DeadlockTimeout::record_unfinished_query() {
  if (++polling_.query_count - polling_.last_checked_query < polling_.check_interval) return;
  polling_.last_checked_query = polling_.query_count;
  const std::optional<std::string> deadlock = probes_.find_deadlock();
  if (!deadlock || probes_.is_callback_running()) {
    // Each warp must complete an iteration of its loop between two checks.
    polling_.check_interval += polling_.check_interval / 4;
    return polling_.stall_start.reset();
  }
  const TimePoint now = probes_.get_wall_time();
  if (!polling_.stall_start) {
    polling_.stall_start = now;
    polling_.first_stalled_query = polling_.query_count;
  }
  const auto duration = now - *polling_.stall_start;
  if (duration < kTimeout ||
      polling_.query_count - polling_.first_stalled_query < kMinStalledQueries)
    return;
  if (duration < kMultiGpuTimeout && gpu_count_ > 1 && probes_.has_other_threads()) return;
  throw isa::Fault(isa::Fault::kDeadlock, *deadlock);
}

}  // namespace gputlm::cuda
