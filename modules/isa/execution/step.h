// Executes one micro-op of one warp. The timed SM and functional mode both run kernels with this.
#pragma once

#include <cstdint>

#include "modules/isa/graphics/ray_query.h"
#include "modules/isa/memory/address_generator.h"
#include "modules/isa/memory/bulk_copy.h"
#include "modules/isa/semantics/collective.h"
#include "modules/isa/state/warp.h"

namespace gputlm::isa {

void execute_steps_before(const MicroOp& op, Warp& warp, LaneMask lanes);

namespace detail {

void execute_steps_after(const MicroOp& op, Warp& warp, LaneMask lanes);
/// An op that changes the flow may have a predicate beside its guard, as its last source.
inline LaneMask lanes_where_true(const MicroOp& op, const Warp& warp, LaneMask lanes) {
  const bool has_one = !op.sources.empty() && op.sources.back().file == File::kPredicate;
  return has_one ? lanes & warp.predicate(op.sources.back()) : lanes;
}
void branch(const MicroOp& op, Warp& warp, LaneMask lanes);
/// kIndirectBranch, kJump, kCall and kReturn.
void jump_by_lane(const MicroOp& op, Warp& warp, LaneMask lanes);
void enter_barrier(const MicroOp& op, Warp& warp, LaneMask lanes);
void exit_lanes(const MicroOp& op, Warp& warp, LaneMask lanes);
void write_clock(const MicroOp& op, Warp& warp, LaneMask lanes, std::uint64_t time);

/// An access either asks again for what it asked before, or may be what another warp waits for.
inline void note_access(const MicroOp& op, Warp& warp) {
  if (op.polls) warp.last_poll = &op;
  if (op.opcode != Opcode::kLoad && (op.accumulates || !op.polls)) warp.spin.note_progress();
}

/// For an op that is not lane-wise.
template <typename Machine>
[[gnu::noinline]] void execute_on(Machine& machine, const MicroOp& op, Warp& warp, LaneMask lanes) {
  if (!op.polls && (op.cost.pipe == Pipe::kMemory || op.cost.pipe == Pipe::kTensor))
    ++warp.block().retired.steady;
  if (op.steps_before != 0) execute_steps_before(op, warp, lanes);
  switch (op.opcode) {
    case Opcode::kLoad:
    case Opcode::kStore:
    case Opcode::kAtomic:
      note_access(op, warp);
      AddressGenerator(op, warp, lanes)
          .for_each([&](const WarpAccess& part) { machine.access(part); },
                    [&](const WarpAccess& part) {
                      if (use_ray_window(part, warp)) machine.trace(part, warp);
                    });
      break;
    case Opcode::kBranch: return branch(op, warp, lanes);
    case Opcode::kIndirectBranch:
    case Opcode::kJump:
    case Opcode::kCall:
    case Opcode::kReturn: return jump_by_lane(op, warp, lanes);
    case Opcode::kExpectLanes: warp.flow.expect_at(op.reconvergence, op.variant); break;
    case Opcode::kExcuseLanes:
      warp.flow.excuse(op.variant, lanes_where_true(op, warp, lanes));
      break;
    case Opcode::kExit: return exit_lanes(op, warp, lanes);
    case Opcode::kBarrier: return enter_barrier(op, warp, lanes);
    case Opcode::kFence: machine.fence(); break;
    case Opcode::kMatrixMultiply: machine.multiply(op, warp); break;
    case Opcode::kCopyAsync: machine.copy_async(op, warp, lanes); break;
    case Opcode::kCopyBulk:
      warp.spin.note_progress();
      for (const unsigned lane : SetBits(BulkCopy::issuers(op, warp, lanes)))
        machine.copy_bulk(BulkCopy(op, warp, lane));
      break;
    case Opcode::kSample: machine.sample(op, warp, lanes); break;
    case Opcode::kAsyncGroup: machine.use_group(op.as<AsyncGroup>(), op.offset); break;
    case Opcode::kSystemCall:
      warp.spin.note_progress();
      machine.system_call(op, warp, lanes);
      break;
    case Opcode::kSleep:
      warp.flow.note_sleep();
      machine.sleep(warp.row(op.sources[0])[lowest_bit(lanes)]);
      break;
    case Opcode::kReadClock: write_clock(op, warp, lanes, machine.read(op.as<Timer>())); break;
    case Opcode::kTrap: throw Fault(Fault::kTrap, "a trap was executed", lowest_bit(lanes));
    default: execute_collective(op, warp, lanes);
  }
  if (!op.steps.empty()) execute_steps_after(op, warp, lanes);
  warp.flow.advance();
}

template <typename Machine>
[[gnu::always_inline]] inline void execute(const MicroOp& op, Warp& warp, Machine& machine) {
  if (op.synchronises && warp.flow.diverged() &&
      !warp.flow.gather(members_of(op, warp, warp.flow.active() & warp.predicate(op.guard)))) {
    return;
  }
  const LaneMask active = warp.flow.active();
  // Most ops have no guard, and then spare the host a cache miss for the predicates.
  const LaneMask lanes = op.guard == kTrue ? active : active & warp.predicate(op.guard);
  warp.block().retired += {op.instructions, std::uint64_t{op.instructions} *
                                                (active == low_bits(32) ? 32 : count_bits(active))};
  if (lanes != 0) {
    if (op.execute == nullptr) return execute_on(machine, op, warp, lanes);
    op.execute(op, warp, lanes);
  }
  warp.flow.advance();
}

}  // namespace detail

/// Afterwards the warp has a next op, or has no active lane; see Block::on_stopped.
/// Throws a Fault. `Machine` provides:
///   void access(const WarpAccess&);
///   void fence();
///   void multiply(const MicroOp&, Warp&);
///   void copy_async(const MicroOp&, Warp&, LaneMask);
///   void copy_bulk(const BulkCopy&);
///   void sample(const MicroOp&, Warp&, LaneMask);
///   void trace(const WarpAccess&, Warp&);
///   void use_group(AsyncGroup, unsigned groups_left);
///   void system_call(const MicroOp&, Warp&, LaneMask);
///   void sleep(Word nanoseconds);
///   std::uint64_t read(Timer);
template <typename Machine>
inline void step(const MicroOp& op, Warp& warp, Machine& machine) {
  detail::execute(op, warp, machine);
  if (warp.playback != nullptr) warp.playback->advance(warp);
}

}  // namespace gputlm::isa
