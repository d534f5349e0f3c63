#pragma once

#include <functional>
#include <string_view>

#include "interconnect/kernel/time_base.h"
#include "platforms/config/config.h"
#include "platforms/gpu/counter_totals.h"

namespace gputlm {

class Gpu;

/// A GPU's counters over some cycles: one launch, or several added up.
struct Sample {
  const Config& config;
  /// Zero for a unit that is not there.
  std::function<std::uint64_t(std::string_view)> counter;
  Cycles cycles;
  std::uint64_t warp_instructions = 0;

  double operator[](std::string_view key) const { return static_cast<double>(counter(key)); }
  double nanoseconds() const {
    return static_cast<double>(TimeBase(config.gpu.clock).get_duration(cycles)) / kNanosecond;
  }
};

/// `values` must outlive it.
Sample sample_of(const Gpu& gpu, const CounterTotals::Values& values, Cycles cycles,
                 std::uint64_t warp_instructions);

}  // namespace gputlm
