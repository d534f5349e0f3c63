#include "modules/sm/coprocessor_port.h"

#include <algorithm>
#include <utility>

namespace gputlm {

CoprocessorPort::CoprocessorPort(FunctionalUnitList& list, Stall stall_reason,
                                 UnitInitiator<CoprocessorMessage>& socket,
                                 LoadStoreUnit& load_store_unit, SubCoreGroup& group)
    : FunctionalUnitPort(list, stall_reason),
      socket_(socket),
      load_store_unit_(load_store_unit),
      client_id_(load_store_unit.add_client(*this)),
      group_(group) {
  socket.on_message = [this](CoprocessorMessage& message) { on_message(message); };
}

CoprocessorMessage CoprocessorPort::begin_instruction(WarpSlot& slot, std::uint32_t pc,
                                                      const isa::MicroOp& op, Cycles cycle) {
  const Token token{begin_operation({&slot, pc, true}), slot.subcore->get_index()};
  CoprocessorMessage start{CoprocessorMessage::kStart, cycle, bit_cast<std::uint64_t>(token)};
  start.op = &op;
  start.warp = &slot.warp;
  return start;
}

void CoprocessorPort::start_sample(WarpSlot& slot, std::uint32_t pc, const isa::MicroOp& op,
                                   LaneMask lanes, Cycles cycle) {
  CoprocessorMessage start = begin_instruction(slot, pc, op, cycle);
  start.lanes = lanes;
  send_start(start);
  slot.subcore->set_pipe_free_at(isa::Pipe::kTexture, kNever);
}

void CoprocessorPort::start_ray_query(WarpSlot& slot, std::uint32_t pc,
                                      const isa::WarpAccess& access, Cycles cycle) {
  CoprocessorMessage start = begin_instruction(slot, pc, *access.op, cycle);
  start.access = &access;
  send_start(start);
}

void CoprocessorPort::send_start(const CoprocessorMessage& start) {
  try {
    send(start);
  } catch (const isa::Fault&) {
    cancel_operation(bit_cast<Token>(start.token).operation);
    throw;
  }
}

void CoprocessorPort::send(CoprocessorMessage message) {
  socket_.send(message);
  set_next_event(std::max(message.next_event, message.cycle));
}

void CoprocessorPort::advance(Cycles cycle) { send({CoprocessorMessage::kAdvance, cycle}); }

void CoprocessorPort::on_message(CoprocessorMessage& message) {
  const auto token = bit_cast<Token>(message.token);
  switch (message.kind) {
    case CoprocessorMessage::kLoad: return forward_load(get_operation(token.operation), message);
    case CoprocessorMessage::kTaken:
      return group_.subcores[token.subcore]->release_pipe(isa::Pipe::kTexture, message.cycle);
    default: complete_operation(token.operation, message.cycle, message.done_at, message.fault);
  }
}

void CoprocessorPort::forward_load(const Operation& operation, CoprocessorMessage& request) {
  if (load_store_unit_.is_blocked()) {
    request.is_refused = has_refused_load_ = true;
    return;
  }
  const WarpSlot& slot = *operation.slot;
  L1Message load = load_store_unit_.make_access(slot, operation.pc, *request.access, request.cycle);
  load.token = LoadStoreUnit::make_token(client_id_, slot.warp.slot(), request.request);
  load_store_unit_.send(load);
  request.done_at = load.done_at;
  if (load.outside == 0) return;
  load_fault_ = isa::outside_fault(*request.access, load.outside);
  load_fault_->lane.reset();  // The lanes of the unit's load are not the warp's.
  request.fault = &*load_fault_;
}

void CoprocessorPort::on_access_completed(unsigned /*warp_slot*/, std::uint32_t tag,
                                          const L1Message& completion) {
  CoprocessorMessage loaded{CoprocessorMessage::kLoaded, completion.cycle, 0, tag};
  loaded.done_at = completion.done_at;
  send(loaded);
}

void CoprocessorPort::on_l1_unblocked(Cycles cycle) {
  if (std::exchange(has_refused_load_, false)) set_next_event(cycle);
}

}  // namespace gputlm
