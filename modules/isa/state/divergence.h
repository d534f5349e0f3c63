#pragma once

#include <cstdint>
#include <vector>

#include "modules/common/types.h"

namespace gputlm::isa {

/// Where each lane of a warp is in the program, under independent thread scheduling.
///
/// A divergent branch parts the lanes into splits and sets a convergence barrier. One split runs
/// until it must wait, then another takes over. Barriers are only a preference: they give way
/// when they would keep a thread from making progress.
class Divergence {
 public:
  enum class Wait : std::uint8_t { kNone, kConvergence, kMembers, kBlock };
  struct Split {
    std::uint32_t pc;
    Wait wait;
    LaneMask lanes;
    LaneMask members;  // For kMembers.
  };

  static constexpr unsigned kNoName = ~0U;

  void start(LaneMask lanes);

  std::uint32_t pc() const { return pc_; }
  LaneMask active() const { return active_; }
  LaneMask alive() const { return alive_; }
  bool diverged() const { return !others_.empty(); }
  bool finished() const { return alive_ == 0; }
  /// Every lane that has not exited has reached a block barrier.
  bool at_block_barrier() const { return active_ == 0 && alive_ != 0; }
  /// No lane can ever run again: each waits for members that are waiting elsewhere.
  bool deadlocked() const {
    return at_block_barrier() && diverged() && lanes_waiting(Wait::kBlock) != alive_;
  }
  /// The splits that are not running. None for a converged warp, even at a block barrier.
  const std::vector<Split>& others() const { return others_; }

  void advance() { jump(pc_ + 1); }
  void jump(std::uint32_t pc) {
    pc_ = pc;
    if (!barriers_.empty()) settle();
  }

  /// For a warp that never diverges: where it goes on, even from a block barrier.
  void go_to(std::uint32_t pc) { pc_ = pc; }

  /// The `taken` lanes go to `target`, the rest fall through, and all meet at `reconvergence`.
  void branch(LaneMask taken, std::uint32_t target, std::uint32_t reconvergence);
  /// Each of `lanes` goes to its own target, and the other active lanes fall through.
  void scatter(LaneMask lanes, const std::uint32_t* targets, std::uint32_t reconvergence);
  /// The active lanes will wait for each other at `pc`. Machine code gives the barrier a name.
  void expect_at(std::uint32_t pc, unsigned name = kNoName);
  /// The newest barrier of that name no longer expects `lanes`.
  void excuse(unsigned name, LaneMask lanes);
  /// The `lanes` will execute the current instruction again, later.
  void defer(LaneMask lanes);
  void exit(LaneMask lanes);
  /// Lets other splits run, because this one may be waiting for something they provide. It was
  /// `idle` if its last turn changed nothing.
  void yield(bool idle);
  /// A turn in which the split sleeps counts as idle.
  void note_sleep();

  /// Whether all `members` are active, or waiting for members themselves. Those that wait at this
  /// instruction become active. If some are missing, this split waits and another runs.
  bool gather(LaneMask members);
  /// Sends on the members that waited at other instructions, which have now been executed.
  void dismiss(LaneMask members);

  void enter_block_barrier();
  void leave_block_barrier();

 private:
  struct Barrier {
    std::uint32_t pc;
    unsigned name;
    LaneMask expected;
  };

  void settle();
  void park(Wait wait, LaneMask members = 0);
  void resume();
  void release_satisfied();
  bool abandon_convergence();
  void absorb(Wait wait, LaneMask among);
  LaneMask lanes_waiting(Wait wait) const;

  std::uint32_t pc_ = 0;
  unsigned yields_ = 0;
  LaneMask active_ = 0;
  LaneMask alive_ = 0;
  std::vector<Barrier> barriers_;
  /// A converged warp waits at a block barrier with no split: it only has no active lane.
  std::vector<Split> others_;
};

}  // namespace gputlm::isa
