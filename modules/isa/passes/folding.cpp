// Removes what the chip never issues: parameter loads, copies, address casts and dead code.
#include "modules/isa/passes/folding.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "modules/isa/passes/flow_graph.h"
#include "modules/isa/passes/liveness.h"

namespace gputlm::isa::passes {
namespace {

std::vector<std::vector<std::uint32_t>> find_writers(const Code& code) {
  std::vector<std::vector<std::uint32_t>> writers(code.variables.size());
  for (std::uint32_t pc = 0; pc < code.ops.size(); ++pc) {
    for_each_result(code.ops[pc], [&](Operand result) { writers[result.index].push_back(pc); });
  }
  return writers;
}

bool has_no_side_effects(const MicroOp& op) { return op.opcode < Opcode::kNop; }

}  // namespace

void fold_away(MicroOp& op) {
  MicroOp nop;
  nop.instructions = op.instructions;
  nop.origin = op.origin;
  nop.cost.pipe = Pipe::kControl;
  op = nop;
}

void turn_returns_into_exits(Code& code) {
  for (MicroOp& op : code.ops) {
    if (op.opcode != Opcode::kBranch) continue;
    const MicroOp& target = code.ops[op.target];
    if (target.opcode != Opcode::kExit || !(target.guard == kTrue) || target.includes_return)
      continue;
    op.includes_return = target.instructions != 0;
    op.opcode = Opcode::kExit;
    op.target = kNoPc;
  }
}

std::vector<bool> find_fixed_variables(const Code& code) {
  const auto writers = find_writers(code);
  const std::vector<LiveRange> ranges = find_live_ranges(code);
  std::vector<bool> fixed(code.variables.size());
  for (std::size_t index = 0; index < fixed.size(); ++index)
    fixed[index] = !code.variables[index].pinned && writers[index].size() == 1 &&
                   !is_live_at_entry(ranges[index]);
  return fixed;
}

void fold_copies(Code& code) {
  const std::vector<bool> fixed = find_fixed_variables(code);
  const auto is_fixed = [&](Operand operand) {
    return !operand.is_variable() || fixed[operand.index];
  };

  std::vector<Operand> original(code.variables.size(), kTrue);  // kTrue where it is no copy.
  const auto resolve = [&](Operand& use) {
    while (use.file == File::kRegister && !(original[use.index] == kTrue))
      use = original[use.index];
  };
  for (MicroOp& op : code.ops) {
    if (op.opcode != Opcode::kMove || !is_fixed(op.results[0]) || !is_fixed(op.sources[0]))
      continue;
    resolve(op.sources[0]);
    if (op.sources[0] == op.results[0]) continue;  // Only in unreachable code.
    original[op.results[0].index] = op.sources[0];
    fold_away(op);
  }
  for (MicroOp& op : code.ops) for_each_use(op, resolve);
}

void remove_dead_code(Code& code) {
  const auto writers = find_writers(code);
  std::vector<std::uint32_t> reads(code.variables.size());
  for (const MicroOp& op : code.ops) for_each_use(op, [&](Operand use) { ++reads[use.index]; });
  const auto unread = [&](Operand result) {
    return reads[result.index] == 0 && !code.variables[result.index].pinned;
  };

  std::vector<std::uint32_t> suspects(code.ops.size());
  std::iota(suspects.begin(), suspects.end(), 0);
  while (!suspects.empty()) {
    MicroOp& op = code.ops[suspects.back()];
    suspects.pop_back();
    if (op.opcode == Opcode::kShuffle && unread(op.results.back())) op.results.shrink_to(1);
    while (op.opcode == Opcode::kSample && op.results.size() > 1 && unread(op.results.back()))
      op.results.shrink_to(op.results.size() - 1);
    if (!std::all_of(op.results.begin(), op.results.end(), unread)) continue;
    if (op.opcode == Opcode::kAtomic) {
      op.results.shrink_to(0);  // The warp need not wait for it.
      op.polls = false;
    }
    if (!has_no_side_effects(op)) continue;
    for_each_use(op, [&](Operand use) {
      if (--reads[use.index] == 0)
        suspects.insert(suspects.end(), writers[use.index].begin(), writers[use.index].end());
    });
    fold_away(op);
  }
}

void remove_nops(Code& code) {
  const FlowGraph graph(code.ops);
  std::vector<MicroOp> kept;
  std::vector<std::uint32_t> new_begin;  // By block.
  for (const FlowGraph::Block& block : graph.blocks) {
    new_begin.push_back(kept.size());
    std::uint32_t uncounted = 0;
    for (std::uint32_t pc = block.begin; pc < block.end; ++pc) {
      const MicroOp& op = code.ops[pc];
      uncounted += op.instructions;
      const bool only_carrier =
          pc + 1 == block.end && kept.size() == new_begin.back() && uncounted != 0;
      if (op.opcode == Opcode::kNop && !only_carrier) continue;
      kept.push_back(op);
      kept.back().instructions = std::exchange(uncounted, 0);
    }
    if (uncounted != 0) kept.back().instructions += uncounted;
  }
  for (MicroOp& op : kept) {
    if (op.opcode == Opcode::kBranch) op.target = new_begin[graph.block_of[op.target]];
  }
  code.ops = std::move(kept);
}

}  // namespace gputlm::isa::passes
