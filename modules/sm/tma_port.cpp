#include "modules/sm/tma_port.h"

namespace gputlm {

TmaPort::TmaPort(FunctionalUnitList& list, UnitInitiator<TmaMessage>& socket,
                 LoadStoreUnit& load_store_unit, ClusterInterface& cluster)
    : FunctionalUnitPort(list, Stall::kGlobalMemory),
      socket_(socket),
      load_store_unit_(load_store_unit),
      cluster_(cluster) {
  socket.on_message = [this](TmaMessage& message) { on_message(message); };
}

void TmaPort::start_copy(WarpSlot& slot, std::uint32_t pc, const isa::BulkCopy& copy,
                         Cycles cycle) {
  const bool is_store = copy.form().route == isa::BulkForm::kStore;
  const OperationId id =
      begin_operation({&slot, pc, false, is_store ? &slot.copy_groups : nullptr});
  ++slot.block->block.bulk_copies_under_way;
  send({TmaMessage::kStart, cycle, id, &copy, load_store_unit_.get_origin(slot, pc)});
}

void TmaPort::send(TmaMessage message) {
  socket_.send(message);
  set_next_event(message.next_event);
}

void TmaPort::on_message(TmaMessage& message) {
  if (message.kind == TmaMessage::kWake) return wake_at(message.cycle);
  BlockSlot& block = *get_operation(message.token).slot->block;
  switch (message.kind) {
    case TmaMessage::kRead:
      message.shared =
          load_store_unit_.access_shared_bulk(block, message.bytes, message.cycle).shared;
      break;
    case TmaMessage::kDeposit:
      cluster_.deposit_to_ranks(block, message.copy->ranks(), *message.deposit, message.cycle);
      break;
    default:
      --block.block.bulk_copies_under_way;
      block.block.note_progress();
      complete_operation(message.token, message.cycle, message.cycle + 1, message.fault);
  }
}

}  // namespace gputlm
