#include "modules/sampling/counter_extrapolator.h"

#include <algorithm>

namespace gputlm {

void CounterExtrapolator::add_counters(const std::vector<Counter*>& counters) {
  add_source({[counters] {
                Values values;
                for (const Counter* counter : counters) values.push_back(counter->value());
                return values;
              },
              [counters](std::size_t index, std::uint64_t count) { *counters[index] += count; }});
}

void CounterExtrapolator::begin_measurement() {
  for (TrackedSource& tracked : sources_) tracked.start_values = tracked.source.read();
}

void CounterExtrapolator::end_measurement(Bytes timed_bytes, Bytes revised_bytes) {
  for (TrackedSource& tracked : sources_) {
    const Values values = tracked.source.read();
    tracked.rates.resize(values.size());
    for (std::size_t i = 0; i < values.size(); ++i) {
      Rate& rate = tracked.rates[i];
      const auto events = static_cast<std::int64_t>(values[i] - tracked.start_values[i]);
      const double events_per_byte = static_cast<double>(events) / static_cast<double>(timed_bytes);
      rate.balance += (events_per_byte - rate.events_per_byte) * static_cast<double>(revised_bytes);
      rate.events_per_byte = events_per_byte;
    }
  }
}

void CounterExtrapolator::extrapolate(Bytes untimed_bytes) {
  for (TrackedSource& tracked : sources_) {
    for (std::size_t i = 0; i < tracked.rates.size(); ++i) {
      Rate& rate = tracked.rates[i];
      rate.balance += rate.events_per_byte * static_cast<double>(untimed_bytes);
      const auto count = static_cast<std::uint64_t>(std::max(rate.balance, 0.0));
      if (count == 0) continue;
      rate.balance -= static_cast<double>(count);
      tracked.source.add_estimate(i, count);
    }
  }
}

}  // namespace gputlm
