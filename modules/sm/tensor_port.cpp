#include "modules/sm/tensor_port.h"

#include <fmt/core.h>

#include <algorithm>

namespace gputlm {

TensorPort::TensorPort(FunctionalUnitList& list, LoadStoreUnit& load_store_unit,
                       unsigned subcore_index)
    : FunctionalUnitPort(list, Stall::kDependency),
      socket(fmt::format("to_tensor_core{}", subcore_index).c_str()),
      load_store_unit_(load_store_unit) {
  socket.on_message = [this](const TensorMessage& done) {
    complete_operation(done.token, done.cycle, done.done_at, nullptr);
  };
}

Cycles TensorPort::start_mma(WarpSlot& slot, std::uint32_t pc, const isa::MicroOp& op,
                             Cycles cycle) {
  TensorMessage message{&op, &slot.warp, cycle, 0, 0};
  const isa::Product& product = op.products[0];
  const bool is_wgmma = product.form == isa::Product::kWarpgroup;
  if (is_wgmma) {
    // The warps of a warpgroup share one read of B.
    const Bytes bytes =
        (product.a_is_shared ? product.a_bytes() : 0) + product.b_bytes() / isa::kWarpsInGroup;
    const L1Message read = load_store_unit_.access_shared_bulk(*slot.block, bytes, cycle);
    message.shared = read.shared;
    message.operands_at = read.done_at;
  }
  message.token = get_next_operation_id();
  socket.send(message);
  slot.subcore->set_pipe_free_at(isa::Pipe::kTensor, message.free_at);
  if (message.done_at != kNever) {
    if (is_wgmma) slot.wgmma_groups.add_timed_operation(message.done_at);
    return message.done_at;
  }
  // Only wgmma.wait_group guards the accumulators of a wgmma.
  const bool writes_registers = !is_wgmma && !op.writes.empty();
  begin_operation({&slot, pc, writes_registers, is_wgmma ? &slot.wgmma_groups : nullptr});
  set_next_event(std::max(message.next_event, cycle + 1));
  return writes_registers ? kNever : cycle + 1;
}

void TensorPort::list_fixed_state(PreloadQueue& queue) const {
  list_base_members(queue);
  socket.list_fixed_state(queue);
}

void TensorPort::preload_operands(const WarpSlot& slot, PreloadQueue& queue) {
  constexpr std::size_t kLookaheadOps = 4;
  constexpr std::size_t kMaxAccumulatorRows = 8;  // A wgmma prefetches the rest as it runs.
  const isa::Warp& warp = slot.warp;
  const std::size_t end =
      std::min(warp.flow.pc() + kLookaheadOps, warp.block().launch().kernel().ops.size());
  bool has_wgmma = false;
  for (std::size_t pc = warp.flow.pc(); pc < end; ++pc) {
    if (pc != warp.flow.pc()) slot.scoreboard.preload_entries(warp.op_at(pc), queue);
    if (warp.op_at(pc).opcode != isa::Opcode::kMatrixMultiply) continue;
    if (has_wgmma) continue;  // The next one issues only when the tensor core has room.
    const isa::Product& product = warp.op_at(pc).products[0];
    for (const isa::Operand word : product.a) queue.add(warp.row(word), kLineBytes);
    for (const isa::Operand word : product.b) queue.add(warp.row(word), kLineBytes);
    for (std::size_t index = 0; index < std::min(product.c.size(), kMaxAccumulatorRows); ++index)
      queue.add(warp.row(product.c[index]), kLineBytes);
    has_wgmma = product.form == isa::Product::kWarpgroup;
    if (has_wgmma) queue.add(&slot.wgmma_groups, sizeof(AsyncGroups));
  }
}

void TensorPort::advance(Cycles cycle) {
  TensorMessage message{nullptr, nullptr, cycle, 0, 0};
  message.kind = TensorMessage::kAdvance;
  socket.send(message);
  set_next_event(std::max(message.next_event, cycle + 1));
}

}  // namespace gputlm
