#include "modules/isa/semantics/collective.h"

#include <vector>

#include "modules/isa/semantics/combine.h"

namespace gputlm::isa {
namespace {

constexpr int kLanes = 32;

/// The first operand of every lane that takes part, whichever instruction it is at.
struct Contributions {
  LaneMask present = 0;
  LaneMask truth = 0;
  const Word* low = nullptr;
  const Word* high = nullptr;
};

Contributions contributions_of(const MicroOp& op, const Warp& warp, LaneMask lanes) {
  if (op.opcode == Opcode::kVote) return {lanes, warp.predicate(op.sources[0]) & lanes};
  return {lanes, 0, warp.row(op.sources[0]), warp.row(op.sources[op.type == Type::kU64 ? 1 : 0])};
}

/// Sources: value, lane or distance, clamp and segment mask, members.
/// Results: value, and optionally whether the source lane was in range.
template <Shuffle kMode>
void shuffle_as(const MicroOp& op, Warp& warp, LaneMask lanes, const Word* values) {
  const Word* selectors = warp.row(op.sources[1]);
  const Word* controls = warp.row(op.sources[2]);
  int from[kLanes];
  bool in_range[kLanes];
  for (int lane = 0; lane < kLanes; ++lane) {
    const int selector = static_cast<int>(selectors[lane] & 31);
    const int segment = static_cast<int>(controls[lane] >> 8 & 31);
    const int bound = (lane & segment) | (static_cast<int>(controls[lane] & 31) & ~segment);
    const int source = kMode == Shuffle::kUp          ? lane - selector
                       : kMode == Shuffle::kDown      ? lane + selector
                       : kMode == Shuffle::kButterfly ? lane ^ selector
                                                      : (lane & segment) | (selector & ~segment);
    in_range[lane] = kMode == Shuffle::kUp ? source >= bound : source <= bound;
    from[lane] = in_range[lane] ? source : lane;
  }
  Word shuffled[kLanes];
  for (int lane = 0; lane < kLanes; ++lane) shuffled[lane] = values[from[lane]];
  warp.write(op.results[0], shuffled, lanes);
  if (op.results.size() == 2) {
    LaneMask mask = 0;
    for (int lane = 0; lane < kLanes; ++lane) mask |= static_cast<LaneMask>(in_range[lane]) << lane;
    warp.set_predicate(op.results[1], mask, lanes);
  }
}

void shuffle(const MicroOp& op, Warp& warp, LaneMask lanes, const Word* values) {
  switch (op.as<Shuffle>()) {
    case Shuffle::kUp: return shuffle_as<Shuffle::kUp>(op, warp, lanes, values);
    case Shuffle::kDown: return shuffle_as<Shuffle::kDown>(op, warp, lanes, values);
    case Shuffle::kButterfly: return shuffle_as<Shuffle::kButterfly>(op, warp, lanes, values);
    case Shuffle::kIndex: return shuffle_as<Shuffle::kIndex>(op, warp, lanes, values);
  }
}

/// What one lane gets: an op's results take whichever of these they have a place for.
struct Answer {
  Word value;
  bool truth;
};

Answer vote(Vote mode, LaneMask group, LaneMask ayes) {
  const LaneMask ballot = ayes & group;
  return {static_cast<Word>(ballot),
          mode == Vote::kAny ? ballot != 0
                             : ballot == group || (mode == Vote::kUniform && ballot == 0)};
}

Answer match(Match mode, unsigned lane, LaneMask group, const Contributions& in) {
  Word equal = 0;
  for (const unsigned other : SetBits(group)) {
    if (in.low[other] == in.low[lane] && in.high[other] == in.high[lane]) equal |= bit(other);
  }
  return {mode == Match::kAny || equal == group ? equal : 0, equal == group};
}

Answer reduce(const MicroOp& op, LaneMask group, const Word* values) {
  Word total = values[lowest_bit(group)];
  for (const unsigned lane : SetBits(group & (group - 1))) {
    total = op.type == Type::kS32 ? combine<std::int32_t>(op.as<AtomicOp>(), total, values[lane])
                                  : combine<Word>(op.as<AtomicOp>(), total, values[lane]);
  }
  return {total, false};
}

/// Groups of lanes with different member masks are answered apart.
void answer(const MicroOp& op, Warp& warp, LaneMask lanes, const Contributions& in) {
  if (op.opcode == Opcode::kWarpBarrier) return;
  if (op.opcode == Opcode::kShuffle) return shuffle(op, warp, lanes, in.low);
  const Word* members = warp.row(op.sources.back());
  Word values[kLanes] = {};
  LaneMask truth = 0;
  LaneMask last_group = 0;
  Answer result{};
  for (const unsigned lane : SetBits(lanes)) {
    const LaneMask group = (members[lane] & in.present) | bit(lane);
    if (op.opcode == Opcode::kMatch) {
      result = match(op.as<Match>(), lane, group, in);
    } else if (group != last_group) {
      result = op.opcode == Opcode::kVote ? vote(op.as<Vote>(), group, in.truth)
                                          : reduce(op, group, in.low);
      last_group = group;
    }
    values[lane] = result.value;
    truth |= result.truth ? bit(lane) : 0;
  }
  for (const Operand place : op.results) {
    place.file == File::kPredicate ? warp.set_predicate(place, truth, lanes)
                                   : warp.write(place, values, lanes);
  }
}

void execute_across_paths(const MicroOp& op, Warp& warp, LaneMask lanes, LaneMask members) {
  std::vector<std::pair<const MicroOp*, LaneMask>> parts{{&op, lanes}};
  for (const Divergence::Split& split : warp.flow.others()) {
    if (split.wait != Divergence::Wait::kMembers || (split.lanes & members) == 0) continue;
    const MicroOp& other = warp.op_at(split.pc);
    if (other.opcode != op.opcode || other.variant != op.variant || other.type != op.type) {
      throw Fault(Fault::kDeadlock,
                  "deadlock: the threads of a warp wait for each other in different operations\n" +
                      warp.block().describe_waits() + "; the rest in " +
                      warp.block().launch().kernel().describe(op));
    }
    parts.emplace_back(&other, split.lanes & warp.predicate(other.guard));
    warp.block().retired +=
        {other.instructions, std::uint64_t{other.instructions} * count_bits(split.lanes)};
  }
  Word low[kLanes] = {};
  Word high[kLanes] = {};
  Contributions all{0, 0, low, high};
  for (const auto& [part, part_lanes] : parts) {
    const Contributions own = contributions_of(*part, warp, part_lanes);
    all.present |= own.present;
    all.truth |= own.truth;
    for (const unsigned lane : SetBits(own.low != nullptr ? part_lanes : 0)) {
      low[lane] = own.low[lane];
      high[lane] = own.high[lane];
    }
  }
  for (const auto& [part, part_lanes] : parts) answer(*part, warp, part_lanes, all);
  warp.flow.dismiss(members);
}

}  // namespace

LaneMask members_of(const MicroOp& op, const Warp& warp, LaneMask lanes) {
  if (op.opcode == Opcode::kMatrixMultiply) return ~LaneMask{0};
  const Word* masks = warp.row(op.sources.back());
  LaneMask members = 0;
  for (const unsigned lane : SetBits(lanes)) members |= masks[lane];
  return members;
}

void execute_collective(const MicroOp& op, Warp& warp, LaneMask lanes) {
  if (op.opcode == Opcode::kWarpBarrier && op.as<WarpBarrier>() == WarpBarrier::kGroupByGroup)
    warp.flow.defer(lanes & ~LaneMask{warp.row(op.sources[0])[lowest_bit(lanes)]} & (lanes - 1));
  if (op.synchronises && warp.flow.diverged()) {
    const LaneMask members = members_of(op, warp, lanes);
    for (const Divergence::Split& split : warp.flow.others()) {
      if ((split.lanes & members) != 0) return execute_across_paths(op, warp, lanes, members);
    }
  }
  answer(op, warp, lanes, contributions_of(op, warp, lanes));
}

}  // namespace gputlm::isa
