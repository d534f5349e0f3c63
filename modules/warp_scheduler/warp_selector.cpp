#include "modules/warp_scheduler/warp_selector.h"

#include <fmt/core.h>

#include "modules/common/error.h"

namespace gputlm {

WarpSelector::WarpSelector(std::unique_ptr<SchedulingPolicy> policy)
    : policy_(std::move(policy)), ranks_(policy_->get_ranks()) {}

void WarpSelector::remove_warp(unsigned warp) {
  waiting_warps_ &= ~bit(warp);
  policy_->on_exit(warp);
}

void WarpSelector::list_fixed_state(unsigned warp_count, PreloadQueue& queue) const {
  queue.add_members(policy_, ready_at_[warp_count - 1]);
  // The size of a policy is not known. Ours start with what they use most.
  queue.add(policy_.get());
  if (ranks_ != nullptr) queue.add_members(ranks_->get_key(0), ranks_->get_key(warp_count - 1));
}

unsigned WarpSelector::select_among_all(Cycles cycle, const isa::PipesFreeAt& pipe_free_at) {
  constexpr unsigned kMaxRefusals = 4'000'000;  // More cycles than a warp can sleep.
  discard_plan();
  const std::uint64_t eligible =
      find_warps([&](std::size_t warp) { return get_eligible_at(warp, pipe_free_at) <= cycle; });
  if (eligible == 0) return kNoWarp;
  const unsigned warp = policy_->choose(eligible, cycle);
  if (warp == kNoWarp) {
    if (++refusal_count_ < kMaxRefusals) return kNoWarp;
    throw SimulationError(
        "deadlock: the scheduling policy has chosen none of its ready warps for 4 million cycles");
  }
  if (warp >= kMaxWarps || (eligible & bit(warp)) == 0) throw_ineligible(warp, eligible, cycle);
  refusal_count_ = 0;
  waiting_warps_ &= ~bit(warp);
  return warp;
}

void WarpSelector::throw_ineligible(unsigned warp, std::uint64_t eligible, Cycles cycle) {
  throw SimulationError(
      fmt::format("cycle {}: the scheduling policy chose warp {}, which is not eligible; the "
                  "eligible mask is {:#x}",
                  cycle, warp, eligible));
}

}  // namespace gputlm
