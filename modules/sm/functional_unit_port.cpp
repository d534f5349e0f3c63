#include "modules/sm/functional_unit_port.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

namespace gputlm {

void FunctionalUnitList::advance(Cycles cycle) {
  for (const unsigned index : SetBits(used_ports_)) {
    if (ports_[index]->next_event_ == cycle) ports_[index]->advance(cycle);
  }
}

void FunctionalUnitList::publish(Cycles end) {
  for (const unsigned index : SetBits(used_ports_)) ports_[index]->publish(end);
}

void FunctionalUnitList::invalidate(Cycles cycle) {
  for (const unsigned index : SetBits(used_ports_)) ports_[index]->invalidate(cycle);
}

void FunctionalUnitList::update_next_event() {
  next_event_ = kNever;
  for (const unsigned index : SetBits(used_ports_))
    next_event_ = std::min(next_event_, ports_[index]->next_event_);
}

FunctionalUnitPort::FunctionalUnitPort(FunctionalUnitList& list, Stall stall_reason)
    : list_(list), index_(list.ports_.size()), stall_reason_(stall_reason) {
  if (index_ == FunctionalUnitList::kMaxPorts)
    throw InputError(fmt::format("an SM can have at most {} functional units", index_));
  list.ports_.push_back(this);
}

FunctionalUnitPort::OperationId FunctionalUnitPort::begin_operation(Operation operation) {
  list_.used_ports_ |= bit(index_);
  ++operation.slot->block->outstanding_access_count;
  if (operation.groups != nullptr) operation.group = operation.groups->begin_operation();
  const OperationId id = operations_.take();
  operations_[id] = operation;
  return id;
}

void FunctionalUnitPort::cancel_operation(OperationId id) {
  --operations_[id].slot->block->outstanding_access_count;
  operations_.give_back(id);
}

void FunctionalUnitPort::complete_operation(OperationId id, Cycles cycle, Cycles done_at,
                                            const isa::Fault* fault) {
  const Operation operation = operations_[id];
  operations_.give_back(id);
  CtaManager& cta_manager = list_.cta_manager_;
  WarpSlot& slot = *operation.slot;
  const isa::MicroOp& op = slot.warp.op_at(operation.pc);
  if (fault != nullptr) cta_manager.report_fault(slot, op, *fault, cycle);
  if (operation.writes_registers) {
    // The warp must not continue with results that were never produced.
    if (fault != nullptr) cta_manager.abort_block(*slot.block, cycle);
    slot.subcore->complete_result_part(slot, op, {done_at, stall_reason_});
  }
  if (operation.groups != nullptr) {
    // A wait that issues in the next cycle or later may still precede `done_at`.
    if (done_at > cycle + 1) operation.groups->delay_group(operation.group, done_at);
    if (const auto resume_at = operation.groups->complete_operation(operation.group, done_at))
      slot.subcore->wake_warp(slot, {*resume_at, stall_reason_});
  }
  cta_manager.end_access(*slot.block, cycle);
}

void FunctionalUnitPort::set_next_event(Cycles cycle) {
  if (std::exchange(next_event_, cycle) != cycle) list_.update_next_event();
}

void FunctionalUnitPort::wake_at(Cycles cycle) {
  if (cycle < next_event_) set_next_event(cycle);
  list_.window_ticker_.wake_at(cycle);
}

}  // namespace gputlm
