#include "platforms/runtime/session/launch_selector.h"

#include <fmt/core.h>
#include <unistd.h>

#include <utility>

#include "platforms/runtime/driver/driver.h"
#include "platforms/runtime/launch_file/capture.h"
#include "platforms/runtime/session/range_tracker.h"
#include "platforms/runtime/session/run_options.h"

namespace gputlm {

LaunchSelector::LaunchSelector(const RunOptions& options, Driver& driver)
    : options_(options),
      timed_(options.timed),
      captured_(options.capture.empty() ? std::vector<std::string>()
                                        : std::vector{options.captured}) {
  if (options.timing != Timing::kAll || !options.timed.empty() || options.uses_profiler_api) {
    driver.timing_of = [this](const Driver::Launch& launch, std::uint64_t number) {
      return is_timed(*launch.function.kernel, number) ? options_.timing : Timing::kNone;
    };
  }
  driver.on_launch_queued = [this](std::uint64_t number, QueueId queue) {
    launch_ranges_.add_submission(queue, get_range_path(number));
    pending_paths_.erase(number);
  };
  driver.on_fault_cleared = [this] { launch_ranges_.discard_submissions(); };
  if (options.capture.empty()) return;
  driver.around_launch = [this, &driver](const Driver::Launch& launch, std::uint64_t number,
                                         const std::function<void()>& submit) {
    const RangePath& path = get_range_path(number);
    if (captured_.unused().empty() || !captured_.takes(*launch.function.kernel, number, path))
      return submit();
    launch_file::capture(driver, launch, submit, options_.capture);
  };
}

const RangePath& LaunchSelector::get_range_path(std::uint64_t number) {
  const auto [entry, is_new] = pending_paths_.try_emplace(number);
  if (is_new) entry->second = RangeTracker::get_instance().get_path(gettid(), getpid());
  return entry->second;
}

bool LaunchSelector::is_timed(const isa::Kernel& kernel, std::uint64_t number) {
  if (options_.uses_profiler_api && !is_profiler_started_) return false;
  has_profiled_launch_ = true;
  return options_.timed.empty() || timed_.takes(kernel, number, get_range_path(number));
}

std::string LaunchSelector::format_warnings() const {
  std::string warnings;
  for (const std::string& word : timed_.unused()) {
    warnings += fmt::format("gputlm: warning: --timed '{}' matches no launch{}\n", word,
                            options_.uses_profiler_api ? " that --profiler-api selects" : "");
  }
  for (const std::string& word : captured_.unused())
    warnings += fmt::format("gputlm: warning: --capture-at '{}' matches no launch\n", word);
  if (options_.uses_profiler_api && !has_profiled_launch_)
    warnings +=
        "gputlm: warning: --profiler-api matches no launch: none is between cudaProfilerStart and "
        "cudaProfilerStop\n";
  return warnings;
}

}  // namespace gputlm
