// Operations on whole predicates and matrices, and those that read the warp's place in the grid or
// its launch's constants.
#include "modules/isa/memory/warp_access.h"
#include "modules/isa/semantics/lane_functions.h"
#include "modules/isa/semantics/semantics.h"
#include "modules/isa/state/warp.h"

namespace gputlm::isa {
namespace {

void predicate_logic(const MicroOp& op, Warp& warp, LaneMask lanes) {
  const LaneMask a = warp.predicate(op.sources[0]);
  const LaneMask b = warp.predicate(op.sources[1]);
  const auto logic = op.as<Logic>();
  warp.set_predicate(op.results[0],
                     logic == Logic::kAnd  ? a & b
                     : logic == Logic::kOr ? a | b
                                           : a ^ b,
                     lanes);
}

/// Sources: three predicates, and a table for each result.
void predicate_look_up(const MicroOp& op, Warp& warp, LaneMask lanes) {
  const auto source = [&](unsigned i) { return static_cast<Word>(warp.predicate(op.sources[i])); };
  const Word a = source(0);
  const Word b = source(1);
  const Word c = source(2);
  for (unsigned i = 0; i < op.results.size(); ++i)
    warp.set_predicate(op.results[i], semantics::look_up_3(a, b, c, *warp.row(op.sources[3 + i])),
                       lanes);
}

/// Whether each of some members that has not exited is active, and has its predicate true.
void has_converged(const MicroOp& op, Warp& warp, LaneMask lanes) {
  const LaneMask members = warp.row(op.sources[1])[lowest_bit(lanes)] & warp.flow.alive();
  const bool converged = (members & ~(lanes & warp.predicate(op.sources[0]))) == 0;
  warp.set_predicate(op.results[0], converged ? lanes : 0, lanes);
}

void load_constant(const MicroOp& op, Warp& warp, LaneMask lanes) {
  const ConstantBank& bank = warp.block().launch().bank(op.variant);
  const Bytes size = std::min<Bytes>(op.access_size, sizeof(Word));
  for (const unsigned lane : SetBits(lanes)) {
    const auto start = static_cast<std::uint16_t>(warp.row(op.sources[0])[lane] + op.offset);
    for (unsigned word = 0; word < op.results.size(); ++word) {
      warp.result_row(op.results[word])[lane] =
          read_constant(bank, start + word * sizeof(Word), size, op.type == Type::kS32);
    }
  }
}

void transpose_matrix(const MicroOp& op, Warp& warp, LaneMask lanes) {
  Word transposed[kMaxLanes];
  transpose_halves(warp.row(op.sources[0]), transposed);
  warp.write(op.results[0], transposed, lanes);
}

/// setmaxnreg. The result, if there is one, is whether the block had that many to spare.
void resize_registers(const MicroOp& op, Warp& warp, LaneMask lanes) {
  unsigned& spare = warp.block().spare_registers;
  const auto wanted = static_cast<unsigned>(op.offset);
  const bool fits = wanted <= spare + warp.granted_registers;
  if (fits) spare += std::exchange(warp.granted_registers, wanted) - wanted;
  if (!fits) warp.last_poll = &op;
  if (!op.results.empty()) warp.set_predicate(op.results[0], fits ? lanes : 0, lanes);
}

void read_special(const MicroOp& op, Warp& warp, LaneMask lanes) {
  const Block& block = warp.block();
  const Operand result = op.results[0];
  switch (op.as<Special>()) {
    case Special::kThreadX:
    case Special::kThreadY:
    case Special::kThreadZ: {
      const std::size_t first_thread = std::size_t{warp.index_in_block()} * warp.width();
      return warp.write(result, block.launch().thread_coordinates(op.variant) + first_thread,
                        lanes);
    }
    case Special::kBlockX: return warp.broadcast(result, block.position().x, lanes);
    case Special::kBlockY: return warp.broadcast(result, block.position().y, lanes);
    case Special::kBlockZ: return warp.broadcast(result, block.position().z, lanes);
    case Special::kLane:
      for (const unsigned lane : SetBits(lanes)) warp.result_row(result)[lane] = lane;
      return;
    case Special::kWarpSlot: return warp.broadcast(result, warp.slot(), lanes);
    case Special::kSm: return warp.broadcast(result, block.sm(), lanes);
    case Special::kActiveMask: return warp.broadcast(result, lanes, lanes);
    case Special::kBarrierCount: return warp.broadcast(result, warp.barrier_votes, lanes);
    case Special::kClusterRank: return warp.broadcast(result, block.rank(), lanes);
  }
}

void nop(const MicroOp& /*op*/, Warp& /*warp*/, LaneMask /*lanes*/) {}

}  // namespace

LaneFunction find_warp_function(Opcode opcode) {
  switch (opcode) {
    case Opcode::kPredicateLogic: return predicate_logic;
    case Opcode::kPredicateLookUp: return predicate_look_up;
    case Opcode::kHasConverged: return has_converged;
    case Opcode::kLoadConstant: return load_constant;
    case Opcode::kTransposeMatrix: return transpose_matrix;
    case Opcode::kResizeRegisters: return resize_registers;
    case Opcode::kReadSpecial: return read_special;
    case Opcode::kNop: return nop;
    default: return nullptr;
  }
}

}  // namespace gputlm::isa
