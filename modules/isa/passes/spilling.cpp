// Keeps in local memory the values that are used least for how long they live.
#include "modules/isa/passes/spilling.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

#include "modules/isa/passes/liveness.h"

namespace gputlm::isa::passes {
namespace {

constexpr double kTurnsOfALoop = 8;
constexpr int kDeepestLoop = 6;

/// The registers in use at each point.
std::vector<int> pressure_in(const Code& code, const std::vector<LiveRange>& ranges) {
  std::vector<int> pressure(2 * code.ops.size() + 2);
  for (std::size_t variable = 0; variable < ranges.size(); ++variable) {
    if (code.variables[variable].file != File::kRegister) continue;
    for (const Segment segment : ranges[variable]) {
      ++pressure[segment.begin];
      --pressure[segment.end];
    }
  }
  std::partial_sum(pressure.begin(), pressure.end(), pressure.begin());
  return pressure;
}

struct SpillCandidate {
  std::vector<std::uint32_t> mentions;  // Points.
  double accesses = 0;                  // At a guess.
  bool is_barred = false;
};

std::vector<SpillCandidate> survey(const Code& code) {
  std::vector<int> loops_begun(code.ops.size() + 1);
  for (std::uint32_t pc = 0; pc < code.ops.size(); ++pc) {
    if (code.ops[pc].opcode != Opcode::kBranch || code.ops[pc].target > pc) continue;
    ++loops_begun[code.ops[pc].target];
    --loops_begun[pc + 1];
  }
  std::vector<SpillCandidate> candidates(code.variables.size());
  int depth = 0;
  for (std::uint32_t pc = 0; pc < code.ops.size(); ++pc) {
    const MicroOp& op = code.ops[pc];
    depth += loops_begun[pc];
    const auto mention = [&](Operand variable, std::uint32_t point) -> SpillCandidate& {
      SpillCandidate& candidate = candidates[variable.index];
      candidate.mentions.push_back(point);
      candidate.accesses += std::pow(kTurnsOfALoop, std::min(depth, kDeepestLoop));
      return candidate;
    };
    for_each_use(op, [&](Operand use) { mention(use, 2 * pc + 1); });
    // The store that would follow needs the guard as it was.
    const bool changes_guard =
        std::any_of(op.results.begin(), op.results.end(),
                    [&](Operand result) { return result.index == op.guard.index; });
    for_each_result(
        op, [&](Operand result) { mention(result, 2 * pc + 2).is_barred |= changes_guard; });
  }
  return candidates;
}

/// The variables to spill, each with the number of its word of memory.
std::map<std::uint32_t, unsigned> choose(const Code& code, unsigned limit) {
  const std::vector<LiveRange> ranges = find_live_ranges(code);
  std::vector<int> pressure = pressure_in(code, ranges);
  const std::vector<SpillCandidate> candidates = survey(code);
  std::vector<std::pair<double, std::uint32_t>> by_cost;
  for (std::uint32_t variable = 0; variable < ranges.size(); ++variable) {
    double length = 0;
    for (const Segment segment : ranges[variable]) length += segment.end - segment.begin;
    if (code.variables[variable].file == File::kRegister && length != 0 &&
        !candidates[variable].is_barred)
      by_cost.emplace_back(candidates[variable].accesses / length, variable);
  }
  std::sort(by_cost.begin(), by_cost.end());

  std::map<std::uint32_t, unsigned> words;
  for (const auto& [cost, variable] : by_cost) {
    const std::vector<std::uint32_t>& mentions = candidates[variable].mentions;
    const auto for_each_idle_point = [&, &range = ranges[variable]](auto visit) {
      for (const Segment segment : range) {
        for (std::uint32_t point = segment.begin; point < segment.end; ++point) {
          if (!std::binary_search(mentions.begin(), mentions.end(), point)) visit(pressure[point]);
        }
      }
    };
    bool relieves = false;
    for_each_idle_point([&](int in_use) { relieves |= in_use > static_cast<int>(limit); });
    if (!relieves) continue;
    for_each_idle_point([](int& in_use) { --in_use; });
    words.emplace(variable, words.size());
  }
  return words;
}

}  // namespace

unsigned registers_needed(const Code& code) {
  const std::vector<int> pressure = pressure_in(code, find_live_ranges(code));
  return *std::max_element(pressure.begin(), pressure.end());
}

MicroOp local_word_access(Opcode opcode, Operand value, Words address, Bytes offset) {
  MicroOp op = opcode == Opcode::kLoad ? make_op(opcode, Type::kU32, value, {address})
                                       : make_op(opcode, Type::kU32, {}, {address, value});
  op.space = Space::kLocal;
  op.offset = static_cast<std::int64_t>(offset);
  op.access_size = sizeof(Word);
  op.cost = {Pipe::kMemory};
  return op;
}

Bytes spill(Code& code, unsigned limit, Bytes first_byte, Operand zero) {
  const std::map<std::uint32_t, unsigned> words = choose(code, limit);
  std::vector<MicroOp> ops;
  std::vector<std::uint32_t> moved_to;
  for (MicroOp& op : code.ops) {
    moved_to.push_back(ops.size());
    std::map<std::uint32_t, std::uint32_t> stand_ins;
    std::vector<MicroOp> stores;
    const auto replace = [&](Operand& operand, Opcode access) {
      const auto word = words.find(operand.index);
      if (word == words.end()) return;
      const auto [stand_in, is_new] = stand_ins.try_emplace(operand.index, code.variables.size());
      if (is_new) code.variables.push_back({File::kRegister, true});
      operand.index = stand_in->second;
      if (access == Opcode::kLoad && !is_new) return;
      MicroOp& added =
          (access == Opcode::kLoad ? ops : stores)
              .emplace_back(local_word_access(access, operand, {zero, zero},
                                              first_byte + word->second * sizeof(Word)));
      added.guard = op.guard;
      added.origin = op.origin;
    };
    for_each_use(op, [&](Operand& use) { replace(use, Opcode::kLoad); });
    for_each_result(op, [&](Operand& result) { replace(result, Opcode::kStore); });
    ops.push_back(std::move(op));
    ops.insert(ops.end(), stores.begin(), stores.end());
  }
  for (MicroOp& op : ops) {
    if (op.opcode == Opcode::kBranch) op.target = moved_to[op.target];
  }
  code.ops = std::move(ops);
  return words.size() * sizeof(Word);
}

}  // namespace gputlm::isa::passes
