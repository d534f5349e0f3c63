// What a GPU has measured of its launches. Free of SystemC.
#pragma once

#include <chrono>

#include "modules/command_processor/command_observer.h"
#include "platforms/gpu/counter_totals.h"

namespace gputlm {

/// One launch.
struct KernelRecord {
  const isa::Kernel* kernel;
  isa::LaunchShape shape;
  QueueId stream;
  Cycles start;
  Cycles end;
  Cycles setup = 0;  // From `start` to the dispatch of the first block.
  isa::Retired retired{};
  CounterTotals::Values counters{};  // The whole GPU's increments during the launch.
  bool overlapped = false;           // `counters` includes events of concurrent kernels.
  bool partial = false;              // The launch faulted, or has not ended.
  Estimate estimate{};

  /// Zero for a launch that was not timed.
  Cycles cycles() const { return estimate.method == Estimate::kUntimed ? 0 : end - start; }
};

/// Totals over the intervals in which at least one kernel ran, so that overlaps count once.
struct ActiveTotals {
  Cycles cycles = 0;
  CounterTotals::Values counters;
  std::chrono::steady_clock::duration host_time{};
};

}  // namespace gputlm
