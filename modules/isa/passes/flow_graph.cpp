#include "modules/isa/passes/flow_graph.h"

namespace gputlm::isa::passes {
namespace {

bool ends_block(const MicroOp& op) {
  return op.opcode == Opcode::kBranch || op.opcode == Opcode::kIndirectBranch ||
         op.opcode == Opcode::kReturn || op.opcode == Opcode::kExit || op.opcode == Opcode::kTrap;
}

}  // namespace

FlowGraph::FlowGraph(const std::vector<MicroOp>& ops) : block_of(ops.size()) {
  std::vector<bool> is_target(ops.size());
  for (const MicroOp& op : ops) {
    if (op.opcode == Opcode::kBranch) is_target[op.target] = true;
  }
  for (std::uint32_t pc = 0; pc < ops.size(); ++pc) {
    if (pc == 0 || is_target[pc] || ends_block(ops[pc - 1])) blocks.push_back({pc, pc, {}, {}});
    blocks.back().end = pc + 1;
    block_of[pc] = blocks.size() - 1;
  }
  for (std::uint32_t from = 0; from < blocks.size(); ++from) {
    const auto connect = [&](std::uint32_t to) {
      blocks[from].successors.push_back(to);
      blocks[to].predecessors.push_back(from);
    };
    const MicroOp& last = ops[blocks[from].end - 1];
    if (!ends_block(last) || !(last.guard == kTrue)) connect(from + 1);
    if (last.opcode == Opcode::kBranch) connect(block_of[last.target]);
    for (std::uint32_t entry = 1; last.opcode == Opcode::kIndirectBranch && entry <= last.offset;
         ++entry)
      connect(from + entry);
  }
}

}  // namespace gputlm::isa::passes
