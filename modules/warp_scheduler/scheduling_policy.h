#pragma once

#include "modules/common/origin.h"
#include "modules/common/policy.h"
#include "modules/isa/state/warp.h"
#include "modules/warp_scheduler/warp_ranks.h"
#include "modules/warp_scheduler/warp_scheduler_config.h"

namespace gputlm {

/// Chooses among the warps of one scheduler that could issue. Bit n of a mask stands for warp n.
class SchedulingPolicy : public Policy {
 public:
  static constexpr const char* kKind = WarpSchedulerConfig::kPolicyKind;
  static constexpr unsigned kNoWarp = ~0U;

  /// `warp` has just been launched, or yields in a polling loop: it is now the youngest. `state`
  /// tells its next op, its PC and its block from now until on_exit.
  virtual void admit(unsigned warp, const isa::Warp& state) = 0;
  /// `eligible` is not empty, and the warp returned does issue. After kNoWarp the policy is asked
  /// again in the next cycle; four million of those in a row are taken for a deadlock.
  virtual unsigned choose(std::uint64_t eligible, Cycles cycle) = 0;
  virtual void on_exit(unsigned /*warp*/) {}

  /// Optional, for speed; asked once. For a policy that always chooses the eligible warp with the
  /// lowest rank. The scheduler may then offer `choose` only that warp. `admit` must set the
  /// warp's rank, and only `admit` and `choose` may change ranks.
  virtual const WarpRanks* get_ranks() const { return nullptr; }

  /// Asked once, since the events cost time.
  virtual bool watches_cache() const { return false; }
  /// The L1 has done this for `warp`.
  virtual void on_cache_event(unsigned /*warp*/, const CacheEvent& /*event*/) {}
};

/// The first of `warps`, which is not empty, from number `from` on and then round again.
inline unsigned next_in_turn(std::uint64_t warps, unsigned from) {
  const std::uint64_t later = from < 64 ? warps & ~low_bits(from) : 0;
  return lowest_bit(later != 0 ? later : warps);
}

}  // namespace gputlm
