#pragma once

#include <algorithm>
#include <cmath>

#include "modules/common/types.h"

namespace gputlm {

/// One direction of a connection: packets leave one after another at its rate, and arrive after
/// its latency. Time is kept in fractions of a cycle, so any rate is met exactly on average.
class Wire {
 public:
  /// Unlimited and instant.
  Wire() = default;
  /// Within a chip, where even a packet with no data occupies a sector. A rate of zero is
  /// unlimited.
  Wire(Cycles latency, double bytes_per_cycle) : Wire(latency, bytes_per_cycle, kSectorBytes) {}
  /// One that charges just the bytes that it is given.
  static Wire exact(Cycles latency, double bytes_per_cycle) {
    return {latency, bytes_per_cycle, 0};
  }

  Cycles latency() const { return latency_; }
  /// The first cycle in which another packet can start.
  Cycles free_at() const { return free_at_ / kFractions; }

  /// For a stage that packets pass without being stored: returns when this one's turn comes.
  Cycles pass(Cycles cycle, Bytes bytes) {
    const Cycles start = std::max(cycle, free_at());
    send(cycle, bytes);
    return start;
  }

  /// Sends `bytes` no earlier than `cycle`, and returns when the last has arrived.
  Cycles send(Cycles cycle, Bytes bytes) {
    free_at_ =
        std::max(free_at_, cycle * kFractions) + std::max(bytes, min_packet_) * fractions_per_byte_;
    return ceil_div(free_at_, kFractions) + latency_;
  }

 private:
  static constexpr std::uint64_t kFractions = 1 << 18;

  Wire(Cycles latency, double bytes_per_cycle, Bytes min_packet)
      : latency_(latency),
        fractions_per_byte_(bytes_per_cycle == 0 ? 0 : std::llround(kFractions / bytes_per_cycle)),
        min_packet_(min_packet) {}

  Cycles latency_ = 0;
  std::uint64_t fractions_per_byte_ = 0;
  std::uint64_t free_at_ = 0;
  Bytes min_packet_ = 0;
};

}  // namespace gputlm
