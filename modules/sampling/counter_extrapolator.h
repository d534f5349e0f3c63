#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "modules/common/counter.h"
#include "modules/common/types.h"

namespace gputlm {

/// Measures by how much counters increase per byte of a timed copy, and adds the corresponding
/// events for untimed bytes.
class CounterExtrapolator {
 public:
  using Values = std::vector<std::uint64_t>;
  struct Source {
    std::function<Values()> read;
    /// Receives an index into the result of `read`, and a number of estimated events.
    std::function<void(std::size_t, std::uint64_t)> add_estimate;
  };

  /// All sources must be added before the first measurement.
  void add_source(Source source) { sources_.push_back({std::move(source)}); }
  /// The same for counters that can be incremented directly.
  void add_counters(const std::vector<Counter*>& counters);

  void begin_measurement();
  /// Replaces the rates by those of the `timed_bytes` since begin_measurement. The last
  /// `revised_bytes` that were extrapolated at the old rates are revised to the new ones.
  void end_measurement(Bytes timed_bytes, Bytes revised_bytes);
  void extrapolate(Bytes untimed_bytes);

 private:
  struct Rate {
    double events_per_byte = 0;
    /// Events that have yet to be added. It is negative after a downward revision.
    double balance = 0;
  };
  struct TrackedSource {
    Source source;
    Values start_values{};
    std::vector<Rate> rates{};
  };

  std::vector<TrackedSource> sources_;
};

}  // namespace gputlm
