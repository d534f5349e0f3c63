#pragma once

#include <algorithm>
#include <array>
#include <memory>

#include "modules/common/preload_queue.h"
#include "modules/isa/target/issue_rules.h"
#include "modules/warp_scheduler/scheduling_policy.h"

namespace gputlm {

/// The logic of a warp scheduler: when each warp is ready, for which pipe, and the policy that
/// chooses among the eligible ones. Each query scans the waiting warps. They are few, so that is
/// faster than a sorted queue, whose branches the host cannot predict.
///
/// If the policy has ranks, one scan finds both the cycle and the warp of the next issue. That
/// plan only saves time: without a valid one, select_warp offers the policy all eligible warps.
class WarpSelector {
 public:
  static constexpr unsigned kMaxWarps = WarpRanks::kMaxWarps;
  static constexpr unsigned kNoWarp = SchedulingPolicy::kNoWarp;

  explicit WarpSelector(std::unique_ptr<SchedulingPolicy> policy);
  SchedulingPolicy& get_policy() const { return *policy_; }

  /// From `cycle` on, `warp` can issue to `pipe`.
  void set_ready(unsigned warp, isa::Pipe pipe, Cycles cycle) {
    ready_at_[warp] = cycle;
    pipes_[warp] = pipe;
    waiting_warps_ |= bit(warp);
  }
  void remove_warp(unsigned warp);

  /// Returns the first cycle from `first_cycle` on in which a warp is eligible, or kNever. The
  /// caller must then report each change of a warp or a pipe, with one of the next two.
  Cycles plan_next_issue(Cycles first_cycle, const isa::PipesFreeAt& pipe_free_at) {
    if (ranks_ == nullptr || first_cycle >= kMaxPlannedCycle) {
      discard_plan();
      return std::max(first_cycle, find_first_eligible_cycle(pipe_free_at));
    }
    plan_ = find_minimum(~Plan{0}, [&](std::size_t warp) {
      return make_plan(warp, std::max(first_cycle, get_eligible_at(warp, pipe_free_at)));
    });
    return get_planned_cycle() < 2 * kMaxPlannedCycle ? get_planned_cycle() : kNever;
  }
  /// After a set_ready, for a warp that can issue from `cycle` on.
  void add_to_plan(unsigned warp, Cycles cycle) {
    if (plan_ != kNoPlan) plan_ = std::min(plan_, make_plan(warp, cycle));
  }
  void discard_plan() { plan_ = kNoPlan; }

  /// The first cycle in which a warp is eligible, which may be in the past; or kNever.
  Cycles find_first_eligible_cycle(const isa::PipesFreeAt& pipe_free_at) const {
    return find_minimum(kNever,
                        [&](std::size_t warp) { return get_eligible_at(warp, pipe_free_at); });
  }
  /// The warp that issues in `cycle`, or kNoWarp. It is not ready again until the next set_ready.
  unsigned select_warp(Cycles cycle, const isa::PipesFreeAt& pipe_free_at) {
    if (plan_ == kNoPlan || get_planned_cycle() != cycle)
      return select_among_all(cycle, pipe_free_at);
    const unsigned warp = plan_ % kMaxWarps;
    if (const unsigned choice = policy_->choose(bit(warp), cycle); choice != warp)
      throw_ineligible(choice, bit(warp), cycle);
    waiting_warps_ &= ~bit(warp);
    discard_plan();
    return warp;
  }
  /// The mask of the warps that are ready before `end`.
  std::uint64_t find_ready_warps(Cycles end) const {
    return find_warps([&](std::size_t warp) { return ready_at_[warp] < end; });
  }

  /// Adds what is used for the first `warp_count` warps.
  void list_fixed_state(unsigned warp_count, PreloadQueue& queue) const;

 private:
  /// From the top: the cycle before an issue, and the key of the warp's rank. So the lowest is the
  /// next issue. kNever overflows to all ones, and real cycles from kMaxPlannedCycle on might.
  using Plan = std::uint64_t;
  static constexpr Plan kNoPlan = 0;
  static constexpr unsigned kCycleShift = WarpRanks::kKeyBits;
  static constexpr Cycles kMaxPlannedCycle = bit(62 - kCycleShift);

  Cycles get_eligible_at(std::size_t warp, const isa::PipesFreeAt& pipe_free_at) const {
    const Cycles ready_at = ready_at_[warp];
    const Cycles free_at = pipe_free_at[index_of(pipes_[warp])];
    return ready_at < free_at ? free_at : ready_at;
  }
  template <typename Predicate>
  std::uint64_t find_warps(Predicate predicate) const {
    std::uint64_t warps = 0;
    for (const unsigned warp : SetBits(waiting_warps_))
      warps |= static_cast<std::uint64_t>(predicate(warp)) << warp;
    return warps;
  }
  template <typename Function>
  std::uint64_t find_minimum(std::uint64_t initial, Function get_value) const {
    std::uint64_t minimum = initial;
    for (const unsigned warp : SetBits(waiting_warps_))
      minimum = std::min(minimum, get_value(warp));
    return minimum;
  }
  Plan make_plan(std::size_t warp, Cycles cycle) const {
    return ((cycle - 1) << kCycleShift) + ranks_->get_key(warp);
  }
  Cycles get_planned_cycle() const { return (plan_ >> kCycleShift) + 1; }
  unsigned select_among_all(Cycles cycle, const isa::PipesFreeAt& pipe_free_at);
  [[noreturn]] static void throw_ineligible(unsigned warp, std::uint64_t eligible, Cycles cycle);

  std::unique_ptr<SchedulingPolicy> policy_;
  const WarpRanks* ranks_;
  Plan plan_ = kNoPlan;
  std::uint64_t waiting_warps_ = 0;  // From their set_ready until they are selected.
  unsigned refusal_count_ = 0;       // Since the policy last chose a warp.
  std::array<isa::Pipe, kMaxWarps> pipes_{};
  std::array<Cycles, kMaxWarps> ready_at_{};
};

}  // namespace gputlm
