#pragma once

#include <array>
#include <cstdint>

namespace gputlm {

/// How the cycle count of a launch was obtained. doc/sampling.md describes the methods.
struct Estimate {
  enum Method : std::uint8_t { kInFull, kUntimed, kWaves, kBeginning, kRepeated };
  static constexpr std::array<const char*, 5> kMethodNames{"in_full", "untimed", "waves",
                                                           "beginning", "repeated"};

  Method method = kInFull;
  double timed_share = 1;  // The fraction of the launch's instructions that were timed.
  double error = 0;        // As a fraction of the launch's cycles.
  /// For kRepeated: the timed launch whose counters stand for this launch's.
  std::uint64_t source_launch_id = 0;

  bool is_sampled() const { return method >= kWaves; }
};

}  // namespace gputlm
