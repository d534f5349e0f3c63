#include "modules/sm/sub_core.h"

#include <fmt/core.h>

#include <utility>

#include "modules/sm/tensor_port.h"

namespace gputlm {

SubCoreGroup::SubCoreGroup(const SmConfig& sm_config, const FetchConfig& fetch_config)
    : config(sm_config),
      pipes(sm_config.pipe_timings()),
      turns(sm_config.subcores),
      fetch(fetch_config, sm_config.subcores) {
  for (unsigned index = 0; index < config.subcores; ++index)
    subcores.push_back(std::make_unique<SubCore>(*this, index));
}

void SubCoreGroup::list_fixed_state(PreloadQueue& queue) const {
  queue.add(this, reinterpret_cast<const char*>(&fetch) - reinterpret_cast<const char*>(this) + 1);
  queue.add_members(subcores.front(), subcores.back());
  fetch.list_fixed_state(queue);
  for (const auto& subcore : subcores) subcore->list_fixed_state(queue);
}

void SubCoreGroup::expect_issue(unsigned warp_slot) {
  const unsigned subcore_count = subcores.size();
  subcores[warp_slot % subcore_count]->expect_issue(warp_slot / subcore_count);
}

SubCore::SubCore(SubCoreGroup& group, unsigned index)
    : to_scheduler(fmt::format("to_scheduler{}", index).c_str()),
      group_(group),
      index_(index),
      memory_start_cycles_(group.config.memory_queue) {}

void SubCore::list_fixed_state(PreloadQueue& queue) const {
  const unsigned warp_count = ceil_div(group_.config.max_warps, group_.config.subcores);
  queue.add_members(selector_, warps_[warp_count - 1]);
  queue.add_members(memory_start_cycles_.front(), memory_start_cycles_.back());
  if (bound_selector_ != nullptr) bound_selector_->list_fixed_state(warp_count, queue);
}

void SubCore::preload_slots(Cycles end, PreloadQueue& queue) {
  if (selector_ != nullptr) expected_warps_ |= selector_->find_ready_warps(end);
  for (const unsigned warp : SetBits(expected_warps_)) warps_[warp]->preload_fields(queue);
}

void SubCore::preload_operands(Cycles end, PreloadQueue& queue) {
  for (const unsigned warp : SetBits(std::exchange(expected_warps_, 0))) {
    if (!warps_[warp]->is_running()) continue;
    warps_[warp]->preload_operands(queue);
    if (is_tensor_core_active(end)) TensorPort::preload_operands(*warps_[warp], queue);
  }
}

void SubCore::admit_warp(WarpSlot& slot, unsigned index_in_subcore, Cycles cycle) {
  selector_ = to_scheduler.on_reply ? nullptr : bound_selector_;
  if (bound_selector_ != nullptr) bound_selector_->discard_plan();
  warps_[index_in_subcore] = &slot;
  slot.subcore = this;
  slot.index_in_subcore = index_in_subcore;
  slot.not_before = {cycle, Stall::kDependency};
  slot.code_line = isa::kNoPc;
  slot.constant_line = 0;
  slot.idle_since = cycle;
  notify_scheduler(SchedulerMessage::kAdmit, slot, cycle);
  update_warp_readiness(slot);
}

void SubCore::notify_scheduler(SchedulerMessage::Kind kind, WarpSlot& slot, Cycles cycle,
                               const CacheEvent* event) {
  SchedulerMessage message{kind, {}, slot.index_in_subcore, cycle, nullptr, 0, &slot.warp, event};
  to_scheduler.send(message);
  group_.reports_cache_events |= message.wants_cache_events;
}

/// A warp buffers one line of instructions and one of constants, and requests the next ones as
/// soon as it has issued.
void SubCore::fetch_lines(WarpSlot& slot, const isa::MicroOp& op) {
  if (op.code_line != slot.code_line) {
    slot.code_line = op.code_line;
    slot.fetched = {group_.fetch.instructions(index_, slot.block->block.launch(), op.code_line,
                                              slot.idle_since),
                    Stall::kFetch};
  }
  if (op.constant_line == 0 || op.constant_line == slot.constant_line) return;
  slot.constant_line = op.constant_line;
  const Cycles decoded_at = std::max(slot.idle_since, slot.fetched.until());
  const Cycles arrives_at =
      group_.fetch.constants(slot.block->block.launch(), op.constant_line, decoded_at);
  if (arrives_at > decoded_at) slot.fetched = {arrives_at, Stall::kConstant};
}

void SubCore::update_warp_readiness(WarpSlot& slot) {
  prepare_next_issue(slot);
  if (!slot.is_blocked) request_turn(slot, slot.warp.next_op().cost.pipe);
}

void SubCore::request_turn(const WarpSlot& slot, isa::Pipe pipe) {
  const Cycles cycle = std::max({slot.ready_at, issue_free_at_, pipe_free_at_[index_of(pipe)]});
  group_.turns.no_later_than(index_, cycle);
  if (selector_ != nullptr) selector_->add_to_plan(slot.index_in_subcore, cycle);
}

void SubCore::send_ready(const WarpSlot& slot, isa::Pipe pipe) {
  SchedulerMessage ready{
      SchedulerMessage::kReady, pipe, slot.index_in_subcore, slot.ready_at, nullptr, 0};
  to_scheduler.send(ready);
  request_turn(slot, pipe);
}

unsigned SubCore::send_select(Cycles cycle) {
  SchedulerMessage select{SchedulerMessage::kSelect, {}, 0, cycle, &pipe_free_at_, 0};
  to_scheduler.send(select);
  group_.turns.set(index_, select.retry_at);
  return select.warp;
}

void SubCore::wake_warp(WarpSlot& slot, Wait until) {
  slot.not_before = later(until, Wait(slot.idle_since, until.reason()));
  if (slot.is_blocked) update_warp_readiness(slot);
}

void SubCore::complete_result_part(WarpSlot& slot, const isa::MicroOp& op, Wait done) {
  slot.scoreboard.complete_part(op, done);
  if (slot.is_blocked) update_warp_readiness(slot);
}

bool SubCore::can_dual_issue(WarpSlot& slot, Cycles cycle) {
  const isa::MicroOp& next = slot.warp.next_op();
  fetch_lines(slot, next);
  return std::max(slot.not_before.until(), issue_free_at_) == cycle + 1 &&
         pipe_free_at_[index_of(next.cost.pipe)] <= cycle &&
         slot.scoreboard.wait_for(next, slot.fetched).until() <= cycle;
}

void SubCore::share_fp64_pipe() {
  constexpr unsigned kFp64Pipe = index_of(isa::Pipe::kFp64);
  const unsigned first = index_ - index_ % group_.config.fp64_sharing;
  const unsigned end = std::min(first + group_.config.fp64_sharing, group_.subcores.size());
  for (unsigned index = first; index < end; ++index)
    group_.subcores[index]->set_pipe_free_at(isa::Pipe::kFp64, pipe_free_at_[kFp64Pipe]);
}

void SubCore::release_pipe(isa::Pipe pipe, Cycles cycle) {
  set_pipe_free_at(pipe, cycle);
  group_.turns.no_later_than(index_, std::max(cycle, issue_free_at_));
}

void SubCore::set_l1_blocked(bool is_blocked, Cycles cycle) {
  is_l1_blocked_ = is_blocked;
  if (is_blocked) return set_pipe_free_at(isa::Pipe::kMemory, kNever);
  release_pipe(isa::Pipe::kMemory, std::max(memory_queue_free_at_, cycle));
}

void SubCore::charge_idle_cycles(Cycles cycle) {
  // Slots are first used in the order of their indices, so those that follow a null are null.
  for (const WarpSlot* slot : warps_) {
    if (slot == nullptr || charged_until_ >= cycle) break;
    if (!slot->is_running()) continue;
    if (slot->warp.flow.active() == 0) charge_stall(slot, Stall::kBarrier, cycle);
    if (slot->is_blocked) charge_stall(slot, slot->stall_reason, cycle);
    if (charged_until_ < cycle) charge_warp_wait(*slot, slot->warp.next_op().cost.pipe, cycle);
  }
  charge_stall(nullptr, Stall::kNoWarp, cycle);
}

}  // namespace gputlm
