#include "modules/isa/state/divergence.h"

#include <algorithm>
#include <utility>

#include "modules/isa/ir/op_variants.h"

namespace gputlm::isa {
namespace {

/// Lanes stop waiting for a polling loop after a few turns in which nothing changed, so a lock held
/// within the warp is soon released. A loop that counts its turns may be waiting too, or may just
/// be long, and is given far more.
constexpr unsigned kPatience = 4096;
constexpr unsigned kIdleTurn = kPatience / 2;

template <typename T, typename Predicate>
void remove_where(std::vector<T>& items, Predicate predicate) {
  items.erase(std::remove_if(items.begin(), items.end(), predicate), items.end());
}

}  // namespace

void Divergence::start(LaneMask lanes) {
  pc_ = 0;
  yields_ = 0;
  active_ = alive_ = lanes;
  others_.clear();
  barriers_.clear();
}

void Divergence::branch(LaneMask taken, std::uint32_t target, std::uint32_t reconvergence) {
  if (taken == 0 || taken == active_) return jump(taken == 0 ? pc_ + 1 : target);
  expect_at(reconvergence);
  // Whichever side is already at the barrier waits there; otherwise the fall-through runs first.
  Split stays{pc_ + 1, Wait::kNone, active_ & ~taken, 0};
  Split leaves{target, Wait::kNone, taken, 0};
  if (stays.pc == reconvergence) std::swap(stays, leaves);
  if (leaves.pc == reconvergence) leaves.wait = Wait::kConvergence;
  others_.push_back(leaves);
  active_ = stays.lanes;
  jump(stays.pc);
}

void Divergence::scatter(LaneMask lanes, const std::uint32_t* targets,
                         std::uint32_t reconvergence) {
  const std::size_t before = others_.size();
  if (lanes != active_) others_.push_back({pc_ + 1, Wait::kNone, active_ & ~lanes, 0});
  while (lanes != 0) {
    Split split{targets[highest_bit(lanes)], Wait::kNone, 0, 0};
    for (const unsigned lane : SetBits(lanes))
      split.lanes |= targets[lane] == split.pc ? bit(lane) : 0;
    lanes &= ~split.lanes;
    others_.push_back(split);
  }
  if (others_.size() > before + 1) expect_at(reconvergence);
  const Split first = others_.back();
  others_.pop_back();
  active_ = first.lanes;
  jump(first.pc);
}

void Divergence::expect_at(std::uint32_t pc, unsigned name) {
  if (pc == kNoPc) return;
  for (Barrier& barrier : barriers_) {
    if (barrier.pc != pc) continue;
    barrier.expected |= active_;
    return;
  }
  barriers_.push_back({pc, name, active_});
}

void Divergence::excuse(unsigned name, LaneMask lanes) {
  const auto newest =
      std::find_if(barriers_.rbegin(), barriers_.rend(), [&](const Barrier& barrier) {
        return barrier.name == name && (barrier.expected & lanes) != 0;
      });
  if (newest != barriers_.rend() && (newest->expected &= ~lanes) == 0)
    barriers_.erase(std::next(newest).base());
}

void Divergence::defer(LaneMask lanes) {
  if (lanes == 0) return;
  others_.push_back({pc_, Wait::kNone, lanes, 0});
  active_ &= ~lanes;
}

void Divergence::exit(LaneMask lanes) {
  active_ &= ~lanes;
  alive_ &= ~lanes;
  for (Barrier& barrier : barriers_) barrier.expected &= ~lanes;
  if (active_ != 0) return advance();
  if (alive_ != 0) resume();
}

void Divergence::yield(bool idle) {
  if (others_.empty() || active_ == 0) return;
  yields_ += idle ? kIdleTurn : 1;
  if (yields_ >= kPatience) {
    yields_ = 0;
    abandon_convergence();
  }
  // The newest split resumes first, so joining at the far end lets all the others run.
  others_.insert(others_.begin(), {pc_, Wait::kNone, active_, 0});
  active_ = 0;
  resume();
}

void Divergence::note_sleep() {
  if (diverged()) yields_ = std::min(yields_ + kIdleTurn, kPatience);
}

bool Divergence::gather(LaneMask members) {
  if ((members & alive_ & ~active_ & ~lanes_waiting(Wait::kMembers)) == 0) {
    absorb(Wait::kMembers, members);
    return true;
  }
  park(Wait::kMembers, members);
  resume();
  return false;
}

void Divergence::dismiss(LaneMask members) {
  for (Split& split : others_) {
    if (split.wait == Wait::kMembers && (split.lanes & members) != 0)
      split = {split.pc + 1, Wait::kNone, split.lanes, 0};
  }
}

void Divergence::enter_block_barrier() {
  ++pc_;
  if (!diverged()) {
    active_ = 0;
    return;
  }
  park(Wait::kBlock);
  if (others_.back().lanes != alive_) resume();
}

void Divergence::leave_block_barrier() {
  if (!diverged()) {
    active_ = alive_;
    yields_ = 0;
    if (barriers_.empty()) return;
    release_satisfied();
    return settle();
  }
  for (Split& split : others_) split.wait = Wait::kNone;
  resume();
}

/// Stops the active split if it has come to a barrier that expects it.
void Divergence::settle() {
  for (const Barrier& barrier : barriers_) {
    if (barrier.pc == pc_ && (barrier.expected & active_) != 0) {
      if (others_.empty()) {
        const std::uint32_t here = pc_;
        return remove_where(barriers_, [here](const Barrier& met) { return met.pc == here; });
      }
      park(Wait::kConvergence);
      return resume();
    }
  }
}

void Divergence::park(Wait wait, LaneMask members) {
  const LaneMask lanes = std::exchange(active_, 0);
  for (Split& split : others_) {
    if (split.pc == pc_ && split.wait == wait && split.members == members) {
      split.lanes |= lanes;
      return;
    }
  }
  others_.push_back({pc_, wait, lanes, members});
}

/// Makes some split active, unless none can run.
void Divergence::resume() {
  release_satisfied();
  const auto runnable = [](const Split& split) { return split.wait == Wait::kNone; };
  auto next = std::find_if(others_.rbegin(), others_.rend(), runnable);
  if (next == others_.rend() && abandon_convergence())
    next = std::find_if(others_.rbegin(), others_.rend(), runnable);
  if (next == others_.rend()) return;
  pc_ = next->pc;
  absorb(Wait::kNone, alive_);
  if (others_.empty()) yields_ = 0;
  settle();
}

void Divergence::release_satisfied() {
  remove_where(barriers_, [this](const Barrier& barrier) {
    const auto waits_here = [&](const Split& split) {
      return split.wait == Wait::kConvergence && split.pc == barrier.pc;
    };
    LaneMask missing = barrier.expected;
    for (const Split& split : others_) missing &= waits_here(split) ? ~split.lanes : missing;
    if (missing != 0) return false;
    for (Split& split : others_) split.wait = waits_here(split) ? Wait::kNone : split.wait;
    return true;
  });
  // Where the last missing member has exited, one split tries its instruction again for all.
  for (Split& split : others_) {
    if (split.wait == Wait::kMembers &&
        (split.members & alive_ & ~lanes_waiting(Wait::kMembers)) == 0)
      split.wait = Wait::kNone;
  }
}

/// Sends on the lanes that wait at the newest barrier that has any. False if there are none.
bool Divergence::abandon_convergence() {
  for (auto barrier = barriers_.rbegin(); barrier != barriers_.rend(); ++barrier) {
    for (Split& split : others_) {
      if (split.wait != Wait::kConvergence || split.pc != barrier->pc) continue;
      split.wait = Wait::kNone;
      barrier->expected &= ~split.lanes;
      return true;
    }
  }
  return false;
}

/// Makes active the splits that wait in this way at the current instruction and have a lane
/// `among`.
void Divergence::absorb(Wait wait, LaneMask among) {
  remove_where(others_, [&](const Split& split) {
    const bool joins = split.wait == wait && split.pc == pc_ && (split.lanes & among) != 0;
    if (joins) active_ |= split.lanes;
    return joins;
  });
}

LaneMask Divergence::lanes_waiting(Wait wait) const {
  LaneMask lanes = 0;
  for (const Split& split : others_) lanes |= split.wait == wait ? split.lanes : 0;
  return lanes;
}

}  // namespace gputlm::isa
