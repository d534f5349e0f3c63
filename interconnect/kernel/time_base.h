#pragma once

#include <cmath>

#include "modules/common/types.h"

namespace gputlm {

/// Converts between the cycles of one clock and time, with a period rounded to whole picoseconds.
/// A unit converts through its Clock, which has one of these. Code without a Clock, such as a
/// report that has only a Config, constructs its own. No other code multiplies or divides by a
/// period.
class TimeBase {
 public:
  explicit TimeBase(Hertz frequency) : period_((kSecond + frequency / 2) / frequency) {}

  /// The time of the edge of `cycle`.
  Picoseconds to_picoseconds(Cycles cycle) const { return cycle * period_; }
  /// The same in seconds, for an estimated `cycle` that may be outside the range of Cycles.
  double to_seconds(double cycle) const { return cycle * (static_cast<double>(period_) / kSecond); }
  /// The length of `cycle_count` cycles.
  Picoseconds get_duration(Cycles cycle_count) const { return cycle_count * period_; }

  /// Rounds up.
  Cycles cycles_in(Picoseconds time) const { return ceil_div(time, period_); }
  Cycles round_to_cycles(double picoseconds) const {
    return std::llround(picoseconds / static_cast<double>(period_));
  }
  /// Converts a rate.
  double per_cycle(double per_second) const {
    return per_second * static_cast<double>(period_) / kSecond;
  }

 private:
  Picoseconds period_;
};

}  // namespace gputlm
