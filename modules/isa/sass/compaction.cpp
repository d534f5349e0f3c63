#include "modules/isa/sass/compaction.h"

#include <algorithm>
#include <numeric>

namespace gputlm::isa::sass {
namespace {

enum List { kSources, kResults };

/// Calls `visit(Operand&)` for each register in that list, of the op and of its steps.
template <List kList, typename Visitor>
void for_each_register(MicroOp& op, Visitor visit) {
  const auto if_register = [&](Operand& operand) {
    if (operand.file == File::kRegister) visit(operand);
  };
  kList == kSources ? for_each_source(op, if_register) : for_each_result(op, if_register);
  for (MicroOp& step : op.steps) for_each_register<kList>(step, visit);
}

}  // namespace

void compact(Kernel& kernel) {
  std::vector<std::uint32_t> is_used(kernel.registers);
  const auto mark = [&](const Operand& row) { is_used[row.index] = 1; };
  for (MicroOp& op : kernel.ops) for_each_register<kSources>(op, mark);
  for (MicroOp& op : kernel.ops) {
    const auto is_unread = [&](const MicroOp& part) {
      return part.opcode == Opcode::kMove && is_used[part.results[0].index] == 0;
    };
    if (!is_unread(op) || !std::all_of(op.steps.begin(), op.steps.end(), is_unread)) continue;
    op.opcode = Opcode::kNop;
    op.results = {};
    op.steps.clear();
    op.steps_before = 0;
  }
  for (MicroOp& op : kernel.ops) for_each_register<kResults>(op, mark);

  std::vector<std::uint32_t> rows(is_used.size() + 1);
  std::partial_sum(is_used.begin(), is_used.end(), rows.begin() + 1);
  const auto renumber = [&](Operand& row) { row.index = rows[row.index]; };
  for (MicroOp& op : kernel.ops) {
    for_each_register<kSources>(op, renumber);
    for_each_register<kResults>(op, renumber);
  }
  kernel.hidden_registers = rows[kernel.hidden_registers];
  kernel.registers = rows.back();
}

}  // namespace gputlm::isa::sass
