#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <utility>

namespace gputlm::isa {

/// Notices a warp that goes round a polling loop while nothing about it changes. If every warp
/// does so for a whole interval, no write can ever come to release them.
class SpinWatch {
 public:
  /// The warp has done something that another might be waiting for, or has read a clock.
  void note_progress() {
    polls_ = repeats_ = 0;
    unbroken_ = false;
  }
  void note_barrier_passed() { moved_ = true; }

  /// Returns whether the warp has been in this state lately. `fingerprint()` digests its registers,
  /// which is slow. Unless the answer is `urgent`, a short wait is not digested, and polls are only
  /// sampled in an interval that has already seen a change.
  template <typename Fingerprint>
  bool note_poll(bool urgent, Fingerprint fingerprint) {
    ++polls_;
    if (!urgent && (polls_ < kPollsIgnored || (!unbroken_ && polls_ % kSamplingPeriod != 0)))
      return false;
    const std::uint32_t state = fingerprint();
    if (std::count(recent_.begin(), recent_.end(), state) != 0) {
      ++repeats_;
      return true;
    }
    recent_[next_++ % recent_.size()] = state;
    repeats_ = 0;
    unbroken_ = false;
    return false;
  }

  /// Ends one interval and begins the next. True if the warp spun, or waited, all through it.
  bool was_stuck(bool at_barrier) {
    const bool spun = std::exchange(repeats_, 0) >= kRepeatsNeeded;
    const bool waited = !std::exchange(moved_, false) && at_barrier;
    return std::exchange(unbroken_, true) && (spun || waited);
  }

 private:
  static constexpr std::uint64_t kPollsIgnored = 16;
  static constexpr std::uint64_t kSamplingPeriod = 61;  // Prime, to visit every state of a loop.
  static constexpr unsigned kRepeatsNeeded = 40;        // More than the splits that take turns.

  std::uint64_t polls_ = 0;
  unsigned repeats_ = 0;
  bool unbroken_ = false;
  bool moved_ = false;
  std::uint8_t next_ = 0;
  std::array<std::uint32_t, 8> recent_{};
};

}  // namespace gputlm::isa
