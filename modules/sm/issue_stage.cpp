#include "modules/sm/issue_stage.h"

#include <algorithm>
#include <utility>

#include "modules/isa/execution/step.h"

namespace gputlm {

/// One instruction while it issues. It is the machine on which isa::step runs.
class IssueStage::Instruction {
 public:
  Instruction(IssueStage& stage, SubCore& subcore, WarpSlot& slot, Cycles cycle)
      : stage_(stage),
        subcore_(subcore),
        slot_(slot),
        op_(slot.warp.next_op()),
        pc_(slot.warp.flow.pc()),
        cycle_(cycle) {}

  /// Returns whether the warp's next instruction takes the next dispatch port.
  [[gnu::always_inline]] bool issue(unsigned port) {
    if (slot_.counts != nullptr) record_profile();
    result_ = subcore_.occupy_pipes(slot_, op_, cycle_, port);
    if (op_.cost.pipe == isa::Pipe::kMemory) started_at_ = subcore_.enter_memory_queue(op_, cycle_);
    isa::Warp& warp = slot_.warp;
    try {
      if (warp.block().aborted()) return exit_warp(), false;
      isa::step(op_, warp, *this);
      if (op_.opcode == isa::Opcode::kShuffle)
        send_to_l1({L1Message::kShuffle, cycle_}, Stall::kSharedMemory);
      reserve_results();
      if (warp.flow.active() == 0) return stage_.stop_warp(slot_, cycle_), false;
    } catch (const isa::Fault& fault) {
      return handle_fault(fault), false;
    }
    if (warp.flow.pc() != pc_ + 1) handle_taken_branch();
    if (port + 1 < stage_.config_.dispatch_ports && subcore_.can_dual_issue(slot_, cycle_)) {
      slot_.ready_at = cycle_;
      return true;
    }
    subcore_.prepare_next_issue(slot_);
    return false;
  }

  // The interface of isa::step.

  void access(const isa::WarpAccess& access) {
    if (access.space == isa::Space::kCluster) {
      pending_part_count_ += op_.writes.empty() ? 0 : 1;
      return leave_memory_queue(
          get_units().cluster.access_remote_shared(slot_, access, started_at_));
    }
    send_to_l1(get_units().load_store_unit.make_access(slot_, pc_, access, cycle_),
               access.space == isa::Space::kShared ? Stall::kSharedMemory : Stall::kGlobalMemory);
  }
  void fence() {
    get_units().functional_units.invalidate(cycle_);
    send_to_l1({L1Message::kFence, cycle_}, Stall::kGlobalMemory);
    slot_.not_before = pending_part_count_ != 0 ? Wait(kNever, Stall::kGlobalMemory)
                                                : stage_.get_fence_end(op_, result_.until());
  }
  void copy_async(const isa::MicroOp& op, const isa::Warp& /*warp*/, LaneMask lanes) {
    AsyncCopyTracker& copies = get_units().async_copies;
    isa::WarpAccess load;
    const AsyncCopyTracker::CopyId id = copies.start_copy(slot_, op, lanes, load);
    if (load.lanes != 0) {
      L1Message message = get_units().load_store_unit.make_access(slot_, pc_, load, cycle_);
      send_with_token(message, Stall::kGlobalMemory, copies.get_token(slot_, id));
    }
    if (pending_part_count_ == 0) copies.finish_copy(slot_, id, cycle_);
  }
  void copy_bulk(const isa::BulkCopy& copy) {
    if (!stage_.ports_.tma)
      throw SimulationError("a bulk copy needs a tensor memory accelerator, but tma.width is 0");
    stage_.ports_.tma->start_copy(slot_, pc_, copy, started_at_);
  }
  void sample(const isa::MicroOp& op, isa::Warp& /*warp*/, LaneMask lanes) {
    CoprocessorPort* const port = stage_.ports_.texture_unit.get();
    if (port == nullptr)
      throw SimulationError("SM " + std::to_string(slot_.block->block.sm()) +
                            " has no texture unit");
    port->start_sample(slot_, pc_, op, lanes, cycle_);
    add_pending_part(*port);
  }
  void trace(const isa::WarpAccess& access, isa::Warp& /*warp*/) {
    CoprocessorPort* const port = stage_.ports_.rt_core.get();
    if (port == nullptr)
      throw isa::Fault(isa::Fault::kIllegalAddress, "this GPU has no RT core (rt.ray_slots is 0)");
    port->start_ray_query(slot_, pc_, access, cycle_);
    add_pending_part(*port);
  }
  void multiply(const isa::MicroOp& op, isa::Warp& /*warp*/) {
    TensorPort& port = stage_.get_tensor_port(subcore_.get_index());
    const Cycles done_at = port.start_mma(slot_, pc_, op, cycle_);
    if (done_at == kNever) return add_pending_part(port);
    result_ = {done_at, Stall::kDependency};
  }
  void use_group(isa::AsyncGroup use, unsigned allowed_count) {
    switch (use) {
      case isa::AsyncGroup::kCommit: return slot_.copy_groups.commit();
      case isa::AsyncGroup::kCommitProducts: return slot_.wgmma_groups.commit();
      case isa::AsyncGroup::kWait:
        return delay_warp({slot_.copy_groups.wait(allowed_count), Stall::kGlobalMemory});
      case isa::AsyncGroup::kWaitForProducts:
        return delay_warp({slot_.wgmma_groups.wait(allowed_count), Stall::kDependency});
    }
  }
  void system_call(const isa::MicroOp& op, isa::Warp& warp, LaneMask lanes) {
    BlockMessage call{BlockMessage::kSystemCall, cycle_};
    call.warp = &warp;
    call.op = &op;
    call.lanes = lanes;
    get_units().reports.push(call);
    slot_.not_before = {kNever, Stall::kSleep};
  }
  void sleep(Word nanoseconds) {
    constexpr Word kMaxNanoseconds = 1'000'000;  // PTX's limit.
    const Picoseconds duration = std::min(nanoseconds, kMaxNanoseconds) * kNanosecond;
    delay_warp({cycle_ + get_units().clock.cycles_in(duration), Stall::kSleep});
  }
  std::uint64_t read(isa::Timer timer) const {
    if (timer == isa::Timer::kCycles) return cycle_;
    return get_units().clock.to_picoseconds(cycle_) / kNanosecond;
  }

 private:
  const Units& get_units() const { return stage_.units_; }
  void delay_warp(Wait wait) { slot_.not_before = later(slot_.not_before, wait); }

  void record_profile() const {
    InstructionCounts& counts = slot_.counts[pc_];
    const LaneMask lanes = slot_.warp.flow.active() & slot_.warp.predicate(op_.guard);
    ++counts.executed;
    counts.threads += lanes == low_bits(32) ? 32 : count_bits(lanes);
    if (!get_units().on_issue) return;
    const unsigned issue_count = op_.cost.issues + op_.cost.sfu_issues;
    get_units().on_issue(
        {slot_.warp, cycle_, issue_count, slot_.idle_since, slot_.ready_at, slot_.stall_reason});
  }

  void add_pending_part(const FunctionalUnitPort& port) {
    pending_reason_ = port.get_stall_reason();
    ++pending_part_count_;
  }

  void leave_memory_queue(Cycles accepted_at) {
    started_at_ = std::max(started_at_, accepted_at);
    subcore_.leave_memory_queue(started_at_);
  }

  void send_to_l1(L1Message message, Stall reason) {
    send_with_token(message, reason,
                    LoadStoreUnit::make_token(stage_.client_id_, slot_.warp.slot(), pc_));
  }
  void send_with_token(L1Message& message, Stall reason, std::uint64_t token) {
    message.token = token;
    get_units().load_store_unit.send(message);
    leave_memory_queue(message.started_at);
    if (message.done_at == kNever) {
      ++pending_part_count_;
      ++slot_.block->outstanding_access_count;
    } else {
      result_ = later(result_, Wait(message.done_at + started_at_ - message.started_at, reason));
    }
    if (message.outside != 0) throw isa::outside_fault(*message.access, message.outside);
  }

  [[gnu::always_inline]] void reserve_results() {
    Scoreboard& scoreboard = slot_.scoreboard;
    pending_part_count_ != 0
        ? scoreboard.reserve_for_memory(op_, pending_part_count_, pending_reason_)
        : scoreboard.reserve(op_, result_);
    const isa::Control& control = op_.control;
    if (control.write_counter != isa::Control::kNoCounter)
      scoreboard.raise(control.write_counter, result_, pending_part_count_);
    if (control.read_counter != isa::Control::kNoCounter)
      scoreboard.raise(control.read_counter,
                       {started_at_ + stage_.config_.operand_latency, Stall::kDependency});
  }

  void handle_taken_branch() {
    delay_warp({cycle_ + stage_.config_.branch_latency, Stall::kBranch});
    // A polling warp becomes the youngest, so that it cannot starve the warp that it waits for.
    if (op_.polls) subcore_.notify_scheduler(SchedulerMessage::kAdmit, slot_, cycle_);
  }

  /// Even a deadlocked block ends, so that the GPU can be reset.
  [[gnu::cold]] void handle_fault(const isa::Fault& fault) {
    CtaManager& cta_manager = get_units().cta_manager;
    cta_manager.report_fault(slot_, op_, fault, cycle_);
    const bool had_exited = slot_.warp.flow.finished();
    reserve_results();
    cta_manager.abort_block(*slot_.block, cycle_);
    if (!had_exited && (!fault.ends_simulation() || slot_.warp.flow.active() == 0)) exit_warp();
  }

  void exit_warp() {
    slot_.warp.flow.start(0);
    stage_.stop_warp(slot_, cycle_);
  }

  IssueStage& stage_;
  SubCore& subcore_;
  WarpSlot& slot_;
  const isa::MicroOp& op_;
  std::uint32_t pc_;
  Cycles cycle_;
  Cycles started_at_ = cycle_;  // When it leaves the memory queue, if it enters that.
  Wait result_;
  unsigned pending_part_count_ = 0;  // Completions that its results still need.
  Stall pending_reason_ = Stall::kGlobalMemory;
};

IssueStage::IssueStage(const Units& units, Ports ports)
    : units_(units),
      config_(units.group.config),
      client_id_(units.load_store_unit.add_client(*this)),
      ports_(std::move(ports)) {}

void IssueStage::issue_until(Cycles cycle, Cycles end, PreloadQueue& preloads) {
  SubCoreGroup& group = units_.group;
  const LoadStoreUnit& load_store_unit = units_.load_store_unit;
  const FunctionalUnitList& functional_units = units_.functional_units;
  for (IssueTurns::Turn turn = group.turns.next();
       turn.cycle < std::max(cycle + 1, std::min({end, load_store_unit.get_next_event(),
                                                  functional_units.get_next_event()}));) {
    cycle = turn.cycle;
    SubCore& subcore = *group.subcores[turn.subcore];
    preloads.step();
    if (WarpSlot* const slot = subcore.select_warp(cycle)) {
      for (unsigned port = 0; Instruction(*this, subcore, *slot, cycle).issue(port);) ++port;
    }
    turn = group.turns.set_and_find_next(turn.subcore, subcore.finish_issue(cycle));
  }
}

/// The warp has exited or reached a barrier.
void IssueStage::stop_warp(WarpSlot& slot, Cycles cycle) const {
  BlockSlot& block = *slot.block;
  const bool has_exited = slot.warp.flow.finished();
  const bool concerns_cluster = block.block.concerns_cluster(slot.warp);
  units_.cta_manager.stop_warp(slot, cycle);
  if (concerns_cluster) units_.cluster.send_barrier_arrival(block, cycle);
  if (has_exited) units_.cta_manager.retire_if_done(block, cycle);
}

Wait IssueStage::get_fence_end(const isa::MicroOp& fence, Cycles local_writes_done_at) const {
  const bool is_system_scope = fence.as<isa::FenceScope>() == isa::FenceScope::kSystem;
  return {std::max(local_writes_done_at, units_.cluster.get_writes_done_at()) +
              (is_system_scope ? config_.system_fence_latency.value() : 0),
          Stall::kGlobalMemory};
}

void IssueStage::on_access_completed(unsigned warp_slot, std::uint32_t pc,
                                     const L1Message& completion) {
  WarpSlot& slot = units_.cta_manager.get_warp(warp_slot);
  const isa::MicroOp& op = slot.warp.op_at(pc);
  if (op.opcode == isa::Opcode::kFence) {
    slot.subcore->wake_warp(slot, get_fence_end(op, completion.done_at));
  } else {
    slot.subcore->complete_result_part(slot, op, {completion.done_at, Stall::kGlobalMemory});
  }
  units_.cta_manager.end_access(*slot.block, completion.cycle);
}

}  // namespace gputlm
