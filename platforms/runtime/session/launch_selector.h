#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "platforms/system/launch_choice.h"
#include "platforms/tools/report/launch_ranges.h"

namespace gputlm {

class Driver;
struct RunOptions;

/// Finds the NVTX ranges of each launch of a driver, and selects the launches that are timed or
/// captured, as --timed, --profiler-api and --capture-at say.
class LaunchSelector {
 public:
  /// Installs its hooks in `driver`. `options` must outlive it.
  LaunchSelector(const RunOptions& options, Driver& driver);
  LaunchSelector(const LaunchSelector&) = delete;
  LaunchSelector& operator=(const LaunchSelector&) = delete;

  void set_profiler_started(bool is_started) { is_profiler_started_ = is_started; }
  LaunchRanges& get_launch_ranges() { return launch_ranges_; }
  /// Returns a line for each option that has selected no launch.
  std::string format_warnings() const;

 private:
  const RangePath& get_range_path(std::uint64_t number);
  bool is_timed(const isa::Kernel& kernel, std::uint64_t number);

  const RunOptions& options_;
  LaunchChoice timed_;
  LaunchChoice captured_;
  bool is_profiler_started_ = false;
  bool has_profiled_launch_ = false;
  /// By launch number, until the launch is queued. Other threads may launch meanwhile.
  std::map<std::uint64_t, RangePath> pending_paths_;
  LaunchRanges launch_ranges_;
};

}  // namespace gputlm
