#include "modules/isa/state/block.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "modules/isa/state/warp.h"

namespace gputlm::isa {

void Block::start(const Launch& launch, std::uint64_t index, unsigned sm) {
  launch_ = &launch;
  index_ = index;
  position_ = launch.shape().position_of(index);
  sm_ = sm;
  live_warps_ = launch.warps_per_block();
  aborted_ = false;
  retired = {};
  warps_.clear();
  barriers_.fill({});
  spare_registers = 0;
  rank_ = index % launch.blocks_per_cluster();
  has_ranks_ = launch.blocks_per_cluster() > 1 && launch.kernel().has_ranks_in_addresses;
  arrivals_told_ = 0;
  arrivals_heard_.fill(0);
}

unsigned Block::join(Warp& warp) {
  warps_.push_back(&warp);
  return warps_.size() - 1;
}

Block::WarpMask Block::on_stopped(Warp& warp) {
  WarpMask released = 0;
  if (warp.flow.finished()) {
    --live_warps_;
    for (unsigned i = 0; i < kBarriers && waiting_warps_ != 0; ++i) {
      if (barriers_[i].waiting != 0) released |= release_if_complete(barriers_[i]);
    }
  } else if (warp.flow.deadlocked()) {
    throw Fault(Fault::kDeadlock,
                "deadlock: the threads of a warp wait for each other\n" + describe_waits());
  } else if (warp.arrival.barrier == kClusterBarrier) {
    warp.cluster_arrivals += warp.arrival.waits ? 0 : 1;
    if (warp.arrival.waits) {
      waiting_for_cluster_ |= bit(warp.index_in_block());
      return release_from_cluster();
    }
    warp.leave_barrier(0);
    return bit(warp.index_in_block());
  } else {
    Barrier& barrier = barriers_[warp.arrival.barrier];
    ++barrier.arrived;
    barrier.expected = warp.arrival.warps;
    barrier.votes += warp.arrival.votes;
    if (warp.arrival.waits) {
      barrier.waiting |= bit(warp.index_in_block());
      ++waiting_warps_;
    } else {
      warp.leave_barrier(0);
      released = bit(warp.index_in_block());
    }
    released |= release_if_complete(barrier);
  }
  if (waiting_warps_ == live_warps_ && live_warps_ != 0) {
    throw Fault(
        Fault::kDeadlock,
        "deadlock: every warp of a block waits at a barrier that cannot fill\n" + describe_waits());
  }
  return released;
}

Block::WarpMask Block::abort() {
  aborted_ = true;
  WarpMask released = 0;
  for (Barrier& barrier : barriers_) released |= release(barrier);
  return released | release_from_cluster();
}

bool Block::concerns_cluster(const Warp& warp) const {
  return warp.flow.finished() ? launch_->shape().has_clusters() || waiting_for_cluster_ != 0
                              : warp.arrival.barrier == kClusterBarrier;
}

/// A warp that has exited counts as having arrived ever after.
std::optional<std::uint32_t> Block::take_cluster_arrivals() {
  std::uint32_t least = ~std::uint32_t{0};
  for (const Warp* warp : warps_) {
    if (!warp->flow.finished()) least = std::min(least, warp->cluster_arrivals);
  }
  return std::exchange(arrivals_told_, least) != least ? std::optional(least) : std::nullopt;
}

Block::WarpMask Block::hear(unsigned rank, std::uint32_t arrivals) {
  arrivals_heard_[rank] = arrivals;
  return release_from_cluster();
}

Block::WarpMask Block::release_from_cluster() {
  const std::uint32_t phases = *std::min_element(
      arrivals_heard_.begin(), arrivals_heard_.begin() + launch_->blocks_per_cluster());
  WarpMask released = 0;
  for (const unsigned index : SetBits(waiting_for_cluster_)) {
    if (warps_[index]->cluster_arrivals > phases && !aborted_) continue;
    warps_[index]->leave_barrier(0);
    released |= bit(index);
  }
  waiting_for_cluster_ &= ~released;
  return released;
}

Block::WarpMask Block::release_if_complete(Barrier& barrier) {
  return barrier.arrived < (barrier.expected != 0 ? barrier.expected : live_warps_)
             ? 0
             : release(barrier);
}

Block::WarpMask Block::release(Barrier& barrier) {
  const Barrier complete = std::exchange(barrier, {});
  for (const unsigned index : SetBits(complete.waiting)) {
    warps_[index]->leave_barrier(complete.votes);
    --waiting_warps_;
  }
  return complete.waiting;
}

bool Block::was_stuck() {
  bool stuck = !std::exchange(has_moved_, false) && !finished() && bulk_copies_under_way == 0;
  for (Warp* warp : warps_) {
    if (!warp->flow.finished()) stuck &= warp->spin.was_stuck(warp->flow.at_block_barrier());
  }
  return stuck;
}

std::string Block::describe_waits() const {
  std::string text;
  for (std::size_t first = 0, end = 0; first < warps_.size(); first = end) {
    const std::string wait = describe_wait(*warps_[first]);
    while (end < warps_.size() && describe_wait(*warps_[end]) == wait) ++end;
    text += fmt::format("  block ({},{},{}), {}: {}\n", position_.x, position_.y, position_.z,
                        end == first + 1 ? fmt::format("warp {}", first)
                                         : fmt::format("warps {}-{}", first, end - 1),
                        wait);
  }
  text.pop_back();
  return text;
}

std::string Block::describe_wait(const Warp& warp) const {
  if (warp.flow.finished()) return "exited";
  const Kernel& kernel = launch_->kernel();
  std::vector<std::string> parts;
  if (warp.flow.active() != 0) {
    parts.push_back(warp.last_poll == nullptr ? "running"
                                              : "polling with " + kernel.describe(*warp.last_poll));
  }
  std::vector<Divergence::Split> splits = warp.flow.others();
  if (splits.empty() && warp.flow.at_block_barrier())
    splits.push_back({warp.flow.pc(), Divergence::Wait::kBlock, warp.flow.alive(), 0});
  for (const Divergence::Split& split : splits) {
    const std::string lanes = splits.size() > 1 || warp.flow.active() != 0
                                  ? fmt::format("lanes {:#x} ", split.lanes)
                                  : "";
    if (split.wait == Divergence::Wait::kMembers) {
      parts.push_back(fmt::format("{}waiting for lanes {:#x} in {}", lanes,
                                  split.members & ~split.lanes,
                                  kernel.describe(kernel.ops[split.pc])));
    } else if (split.wait == Divergence::Wait::kBlock && warp.arrival.barrier >= kBarriers) {
      parts.push_back(fmt::format("{}waiting for its {} in {}", lanes,
                                  warp.arrival.barrier == kClusterBarrier ? "cluster" : "warpgroup",
                                  kernel.describe(kernel.ops[split.pc - 1])));
    } else if (split.wait == Divergence::Wait::kBlock) {
      parts.push_back(fmt::format("{}waiting at barrier {}, which has {} of {} warps, in {}", lanes,
                                  warp.arrival.barrier, barriers_[warp.arrival.barrier].arrived,
                                  warp.arrival.warps != 0 ? warp.arrival.warps : live_warps_,
                                  kernel.describe(kernel.ops[split.pc - 1])));
    }
  }
  std::string text;
  for (const std::string& part : parts) text += (text.empty() ? "" : "; ") + part;
  return text;
}

}  // namespace gputlm::isa
