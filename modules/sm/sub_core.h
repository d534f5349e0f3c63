#pragma once

#include <algorithm>
#include <array>
#include <memory>
#include <vector>

#include "interconnect/tlm/unit_socket.h"
#include "modules/sm/fetch.h"
#include "modules/sm/issue_turns.h"
#include "modules/sm/register_banks.h"
#include "modules/sm/sm_config.h"
#include "modules/sm/sm_stats.h"
#include "modules/sm/warp_slot.h"
#include "modules/warp_scheduler/warp_selector.h"

namespace gputlm {

/// The sub-cores of one SM, and what they share.
struct SubCoreGroup {
  /// Call it in a module's constructor, since it creates sockets. The configs must outlive it.
  SubCoreGroup(const SmConfig& sm_config, const FetchConfig& fetch_config);
  void list_fixed_state(PreloadQueue& queue) const;
  /// See SubCore::expect_issue.
  void expect_issue(unsigned warp_slot);

  const SmConfig& config;
  isa::PipeTimings pipes;
  std::vector<std::unique_ptr<SubCore>> subcores;
  bool reports_cache_events = false;  // A scheduler has asked for the L1's hits and misses.
  IssueTurns turns;
  SmStats stats;
  SchedulerStats scheduler_stats;
  PipeStats pipe_stats;
  Fetch fetch;
};

/// One partition of an SM: its pipes, register banks and queue to the L1. It tells its warp
/// scheduler when each warp is ready, and charges each cycle without an issue to a stall reason.
class SubCore {
 public:
  static constexpr unsigned kMaxWarps = 64;

  UnitInitiator<SchedulerMessage> to_scheduler;

  SubCore(SubCoreGroup& group, unsigned index);
  unsigned get_index() const { return index_; }
  /// Optional. `selector` belongs to the scheduler on to_scheduler. It is then called directly for
  /// kReady and kSelect, unless the socket has an observer when a warp is admitted.
  void bind_selector(WarpSelector& selector) { bound_selector_ = &selector; }

  /// For a warp that has just started.
  void admit_warp(WarpSlot& slot, unsigned index_in_subcore, Cycles cycle);
  void notify_scheduler(SchedulerMessage::Kind kind, WarpSlot& slot, Cycles cycle,
                        const CacheEvent* event = nullptr);
  /// Tells the scheduler when the warp's next instruction can issue, or marks the warp as blocked.
  void update_warp_readiness(WarpSlot& slot);
  /// The same for the warp that has just issued. finish_issue follows.
  void prepare_next_issue(WarpSlot& slot);
  /// Ends a wait that is not for a register.
  void wake_warp(WarpSlot& slot, Wait until);
  /// One outstanding part of the results of `op` has arrived.
  void complete_result_part(WarpSlot& slot, const isa::MicroOp& op, Wait done);

  /// Asks the scheduler which warp issues in `cycle`. Null if there is none.
  WarpSlot* select_warp(Cycles cycle);
  /// Charges the warp's wait, and occupies dispatch port `port`, the pipes and the register banks
  /// for `op`. Returns when its results are ready, unless another unit produces them.
  Wait occupy_pipes(WarpSlot& slot, const isa::MicroOp& op, Cycles cycle, unsigned port);
  /// Whether the warp's next instruction can also issue in `cycle`, on another dispatch port.
  bool can_dual_issue(WarpSlot& slot, Cycles cycle);
  /// Follows the last issue of `cycle`, or a select_warp that returned null. Returns the cycle
  /// of the sub-core's next turn.
  Cycles finish_issue(Cycles cycle);

  /// For a pipe whose unit decides its occupancy. After kNever, call release_pipe.
  void set_pipe_free_at(isa::Pipe pipe, Cycles cycle) {
    pipe_free_at_[index_of(pipe)] = cycle;
    if (selector_ != nullptr) selector_->discard_plan();
  }
  void release_pipe(isa::Pipe pipe, Cycles cycle);

  /// Returns the cycle at which the memory instruction issued in `cycle` reaches the L1.
  Cycles enter_memory_queue(const isa::MicroOp& op, Cycles cycle);
  /// The L1 or the cluster network starts one of that instruction's accesses at `started_at`.
  void leave_memory_queue(Cycles started_at);
  /// While the L1 is blocked, no memory instruction issues.
  void set_l1_blocked(bool is_blocked, Cycles cycle);

  /// Stall accounting starts at `cycle`, when the SM gets its first block.
  void start_charging(Cycles cycle) { charged_until_ = cycle; }
  /// Each earlier cycle has been counted as an issue or a stall.
  Cycles get_charged_until() const { return charged_until_; }
  /// Charges the idle cycles before `cycle` to a resident warp, or else to Stall::kNoWarp.
  void charge_idle_cycles(Cycles cycle);

  void list_fixed_state(PreloadQueue& queue) const;
  /// A hint that this warp may issue in the next window, although it is blocked now.
  void expect_issue(unsigned index_in_subcore) { expected_warps_ |= bit(index_in_subcore); }
  /// Adds the slots of those warps, and of the warps that are ready before `end`.
  void preload_slots(Cycles end, PreloadQueue& queue);
  /// Follows preload_slots, and adds what the next instruction of each of its warps uses.
  void preload_operands(Cycles end, PreloadQueue& queue);
  /// Whether its tensor core has been busy shortly before `cycle`, which predicts that it will be.
  bool is_tensor_core_active(Cycles cycle) const {
    constexpr Cycles kIdleCycles = 256;
    const Cycles free_at = pipe_free_at_[index_of(isa::Pipe::kTensor)];
    return free_at != 0 && free_at + kIdleCycles > cycle;
  }

 private:
  static constexpr unsigned kMemoryPipe = index_of(isa::Pipe::kMemory);

  static Stall get_pipe_stall(isa::Pipe pipe) {
    return pipe == isa::Pipe::kMemory ? Stall::kMemoryQueue : Stall::kPipeBusy;
  }
  void fetch_lines(WarpSlot& slot, const isa::MicroOp& op);
  void request_turn(const WarpSlot& slot, isa::Pipe pipe);
  void send_ready(const WarpSlot& slot, isa::Pipe pipe);
  unsigned send_select(Cycles cycle);
  void share_fp64_pipe();
  void charge_stall(const WarpSlot* slot, Stall reason, Cycles until);
  void charge_warp_wait(const WarpSlot& slot, isa::Pipe pipe, Cycles until);

  WarpSelector* bound_selector_ = nullptr;
  WarpSelector* selector_ = nullptr;  // Null while messages go through to_scheduler.
  SubCoreGroup& group_;
  unsigned index_;
  bool is_l1_blocked_ = false;
  Cycles issue_free_at_ = 0;
  Cycles charged_until_ = 0;
  isa::PipesFreeAt pipe_free_at_{};
  Cycles memory_queue_free_at_ = 0;  // The memory pipe's pipe_free_at_ while the L1 is not blocked.
  Cycles memory_send_at_ = 0;        // When the queue can send its next instruction to the L1.
  RegisterBanks banks_;
  std::vector<Cycles> memory_start_cycles_;  // A ring of when the L1 started the last accesses.
  std::size_t memory_ring_index_ = 0;
  std::uint64_t expected_warps_ = 0;  // Only for preloading.
  std::array<WarpSlot*, kMaxWarps> warps_{};
};

// These run for every instruction, and are inline for speed.

[[gnu::always_inline]] inline WarpSlot* SubCore::select_warp(Cycles cycle) {
  const unsigned warp =
      selector_ != nullptr ? selector_->select_warp(cycle, pipe_free_at_) : send_select(cycle);
  return warp == SchedulerMessage::kNoWarp ? nullptr : warps_[warp];
}

[[gnu::always_inline]] inline Cycles SubCore::finish_issue(Cycles cycle) {
  if (selector_ == nullptr) return std::max(group_.turns.get(index_), issue_free_at_);
  return selector_->plan_next_issue(std::max(cycle + 1, issue_free_at_), pipe_free_at_);
}

[[gnu::always_inline]] inline void SubCore::prepare_next_issue(WarpSlot& slot) {
  const isa::MicroOp& op = slot.warp.next_op();
  const bool needs_constants = (op.constant_line != 0) & (op.constant_line != slot.constant_line);
  if ((op.code_line != slot.code_line) | needs_constants) fetch_lines(slot, op);
  const Wait wait = slot.scoreboard.wait_for(op, later(slot.not_before, slot.fetched));
  slot.is_blocked = wait.is_open_ended();
  slot.stall_reason = wait.reason();
  if (slot.is_blocked) return;
  slot.warp.preload_operands(op);
  slot.ready_at = wait.until();
  group_.stats.stalls[wait.reason()] += slot.ready_at - slot.idle_since;
  selector_ != nullptr ? selector_->set_ready(slot.index_in_subcore, op.cost.pipe, slot.ready_at)
                       : send_ready(slot, op.cost.pipe);
}

[[gnu::always_inline]] inline void SubCore::charge_stall(const WarpSlot* slot, Stall reason,
                                                         Cycles until) {
  const Cycles cycle_count = std::max(until, charged_until_) - charged_until_;
  charged_until_ += cycle_count;
  group_.scheduler_stats.stalls[reason] += cycle_count;
  if (slot != nullptr && slot->counts != nullptr)
    slot->counts[slot->warp.flow.pc()].stalls[static_cast<unsigned>(reason)] += cycle_count;
}

/// For a warp whose ready_at is known, and whose next instruction needs `pipe`.
[[gnu::always_inline]] inline void SubCore::charge_warp_wait(const WarpSlot& slot, isa::Pipe pipe,
                                                             Cycles until) {
  charge_stall(&slot, slot.stall_reason, std::min(slot.ready_at, until));
  charge_stall(&slot, get_pipe_stall(pipe), std::min(pipe_free_at_[index_of(pipe)], until));
  charge_stall(&slot, Stall::kHeld, until);
}

[[gnu::always_inline]] inline Wait SubCore::occupy_pipes(WarpSlot& slot, const isa::MicroOp& op,
                                                         Cycles cycle, unsigned port) {
  constexpr unsigned kSfuPipe = index_of(isa::Pipe::kSfu);
  SubCoreGroup& group = group_;
  const isa::Cost& cost = op.cost;
  const unsigned pipe = index_of(cost.pipe);
  // Since the warp became ready, it has waited first for the pipe and then for the scheduler.
  const Cycles eligible_at = std::max(slot.ready_at, pipe_free_at_[pipe]);
  group.stats.stalls[get_pipe_stall(cost.pipe)] += eligible_at - slot.ready_at;
  group.stats.stall_not_selected += cycle - eligible_at;
  charge_warp_wait(slot, cost.pipe, cycle);

  isa::occupy(group.pipes, cost, cycle, pipe_free_at_);
  if (cost.pipe == isa::Pipe::kFp64) share_fp64_pipe();
  Cycles start = cycle;
  if (cost.sfu_issues != 0) {
    const isa::PipeTiming sfu = group.pipes[kSfuPipe];
    start = std::max(cycle, pipe_free_at_[kSfuPipe]);
    pipe_free_at_[kSfuPipe] = start + cost.sfu_issues * sfu.interval;
    start += cost.sfu_issues * sfu.latency;
    group.pipe_stats.issues[kSfuPipe] += cost.sfu_issues;
  }

  const unsigned issue_count = cost.issues + cost.sfu_issues;
  group.stats.issue_cycles += port == 0 ? issue_count : issue_count - 1;
  group.pipe_stats.issues[pipe] += cost.issues;
  charged_until_ = issue_free_at_ = slot.idle_since = cycle + issue_count;
  slot.not_before = {cycle + std::max<Cycles>(issue_count, op.control.stall), Stall::kDependency};
  if (op.control.reads_banks) {
    if (const Cycles conflict_cycles = banks_.read(op.control, slot.index_in_subcore, cycle))
      charge_stall(&slot, Stall::kRegisterBank, issue_free_at_ += conflict_cycles);
  }
  if (op.opcode == isa::Opcode::kLoadConstant) {
    const Fetch::Load load = group.fetch.load_constants(op, slot.warp, cycle);
    pipe_free_at_[pipe] = std::max(pipe_free_at_[pipe], load.free_at);
    return {load.done_at, Stall::kConstant};
  }
  const isa::PipeTiming& timing = group.pipes[pipe];
  return {start + std::max(cost.depth * timing.latency,
                           (cost.issues - 1U) * timing.interval + timing.latency),
          Stall::kDependency};
}

/// The queue accepts an instruction each cycle; sm.memory_lanes limits the rate of sending.
inline Cycles SubCore::enter_memory_queue(const isa::MicroOp& op, Cycles cycle) {
  const Cycles sent_at = std::max(cycle, memory_send_at_);
  memory_send_at_ = sent_at + op.cost.passes() * group_.pipes[kMemoryPipe].interval;
  memory_queue_free_at_ = pipe_free_at_[kMemoryPipe] = cycle + op.cost.issues + op.cost.sfu_issues;
  return sent_at;
}

/// The queue has a free entry once its oldest instruction has been started.
inline void SubCore::leave_memory_queue(Cycles started_at) {
  memory_start_cycles_[memory_ring_index_++] = started_at;
  memory_ring_index_ *= memory_ring_index_ != memory_start_cycles_.size() ? 1 : 0;
  memory_queue_free_at_ = std::max(memory_queue_free_at_, memory_start_cycles_[memory_ring_index_]);
  if (!is_l1_blocked_) pipe_free_at_[kMemoryPipe] = memory_queue_free_at_;
}

}  // namespace gputlm
