#pragma once

#include <cmath>

#include "modules/common/types.h"

namespace gputlm {

/// A unit's own clock. A GPU keeps time in the cycles of its SMs, and this converts to those, so
/// that a further clock costs no events. Crossing between domains takes no time of its own.
class ClockDomain {
 public:
  /// A frequency of zero is the SMs'.
  ClockDomain(Hertz own, Hertz of_sms)
      : ratio_(own == 0 ? 1 : static_cast<double>(own) / static_cast<double>(of_sms)) {}

  /// To the nearest of the SMs' cycles.
  Cycles latency(Cycles own) const { return std::llround(static_cast<double>(own) / ratio_); }
  /// For each of the SMs' cycles.
  double rate(std::uint64_t per_own_cycle) const {
    return static_cast<double>(per_own_cycle) * ratio_;
  }

 private:
  double ratio_;
};

}  // namespace gputlm
