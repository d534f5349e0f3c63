#include "modules/isa/execution/step.h"

#include <fmt/core.h>

namespace gputlm::isa {

void execute_steps_before(const MicroOp& op, Warp& warp, LaneMask lanes) {
  for (unsigned i = 0; i < op.steps_before; ++i) op.steps[i].execute(op.steps[i], warp, lanes);
}

}  // namespace gputlm::isa

namespace gputlm::isa::detail {
namespace {

std::uint32_t target_of(const MicroOp& op, const Warp& warp, unsigned lane) {
  if (op.sources.empty()) return op.target;
  const Word value = warp.row(op.sources[0])[lane];
  if (op.opcode == Opcode::kReturn) return value;
  if (op.opcode == Opcode::kIndirectBranch) {
    if (value < op.offset) return warp.flow.pc() + 1 + value;
    throw Fault(Fault::kInvalidPc,
                fmt::format("index {} is outside a jump table of {} entries", value, op.offset),
                lane);
  }
  if (op.opcode == Opcode::kJump) {
    const CallTable& code = warp.block().launch().kernel().call_tables[0];
    const Word address = value + op.offset;
    if (const auto found = code.find(address); found != code.end()) return found->second;
    throw Fault(Fault::kInvalidPc,
                fmt::format("jump target {:#x} is not the address of an instruction of the kernel",
                            address),
                lane);
  }
  const CallTable& table = warp.block().launch().kernel().call_tables[op.target];
  const Word high = warp.row(op.sources[1])[lane];
  if (const auto found = table.find(value); found != table.end() && high == 0) return found->second;
  throw Fault(Fault::kInvalidPc,
              fmt::format("{:#x} is not the address of a function with this signature",
                          Address{high} << 32 | value),
              lane);
}

}  // namespace

void execute_steps_after(const MicroOp& op, Warp& warp, LaneMask lanes) {
  for (unsigned i = op.steps_before; i < op.steps.size(); ++i)
    op.steps[i].execute(op.steps[i], warp, lanes);
}

void branch(const MicroOp& op, Warp& warp, LaneMask lanes) {
  warp.flow.branch(lanes_where_true(op, warp, lanes), op.target, op.reconvergence);
  if (!op.polls) return;
  const bool idle = warp.spin.note_poll(op.yields && warp.flow.diverged(),
                                        [&warp] { return warp.fingerprint(); });
  if (op.yields) warp.flow.yield(idle);
}

void jump_by_lane(const MicroOp& op, Warp& warp, LaneMask lanes) {
  lanes = lanes_where_true(op, warp, lanes);
  if (lanes == 0) return warp.flow.advance();
  std::uint32_t targets[kMaxLanes];
  const unsigned first = lowest_bit(lanes);
  const Word* const values = op.opcode == Opcode::kJump ? warp.row(op.sources[0]) : nullptr;
  for (const unsigned lane : SetBits(lanes)) {
    const bool is_known = lane != first && values != nullptr && values[lane] == values[first];
    targets[lane] = is_known ? targets[first] : target_of(op, warp, lane);
  }
  if (op.opcode == Opcode::kCall) warp.broadcast(op.results[0], warp.flow.pc() + 1, lanes);
  // Lanes can leave a recursion one by one, with no branch here to have parted them.
  if (op.opcode != Opcode::kIndirectBranch) warp.flow.expect_at(op.reconvergence);
  warp.flow.scatter(lanes, targets, op.reconvergence);
}

/// Sources, for those with a number: that, a thread count (zero for the whole block), and a
/// predicate to count.
void enter_barrier(const MicroOp& op, Warp& warp, LaneMask lanes) {
  if (const auto use = op.as<BarrierUse>(); use >= BarrierUse::kWarpgroup) {
    warp.arrival = {use == BarrierUse::kWarpgroup
                        ? Block::kBarriers + warp.index_in_block() / kWarpsInGroup
                        : Block::kClusterBarrier,
                    kWarpsInGroup, 0, use != BarrierUse::kArriveInCluster};
    return warp.flow.enter_block_barrier();
  }
  const unsigned lane = lowest_bit(lanes);
  const Word barrier = warp.row(op.sources[0])[lane];
  const Word threads = warp.row(op.sources[1])[lane];
  if (barrier >= Block::kBarriers || threads > kMaxLanes * kMaxLanes) {
    throw Fault(Fault::kIllegalInstruction,
                fmt::format("there is no barrier {} for {} threads; expected a barrier of 0 to {} "
                            "and at most {} threads",
                            barrier, threads, Block::kBarriers - 1, kMaxLanes * kMaxLanes),
                lane);
  }
  warp.arrival.barrier = barrier;
  warp.arrival.warps = ceil_div(threads, warp.width());
  warp.arrival.votes += count_bits(warp.predicate(op.sources[2]) & lanes);
  warp.arrival.waits = op.as<BarrierUse>() == BarrierUse::kWait;
  warp.flow.enter_block_barrier();
}

void exit_lanes(const MicroOp& op, Warp& warp, LaneMask lanes) {
  warp.flow.exit(lanes_where_true(op, warp, lanes));
  // In the source program the lanes would have met at the return and executed it together.
  if (op.includes_return)
    warp.block().retired += {warp.flow.finished() ? 1U : 0U, count_bits(lanes)};
}

void write_clock(const MicroOp& op, Warp& warp, LaneMask lanes, std::uint64_t time) {
  warp.spin.note_progress();
  for (const Operand result : op.results) {
    warp.broadcast(result, static_cast<Word>(time), lanes);
    time >>= 32;
  }
}

}  // namespace gputlm::isa::detail
