#include "modules/isa/ir/kernel.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>
#include <limits>

#include "modules/common/error.h"
#include "modules/isa/execution/step.h"
#include "modules/isa/ir/micro_op.h"
#include "modules/isa/semantics/lane_functions.h"
#include "modules/isa/semantics/semantics.h"
#include "modules/isa/target/arch_traits.h"

namespace gputlm::isa {

namespace {

LaneFunction find_step_function(const MicroOp& step) {
  const LaneFunction function = find_lane_function(step);
  return function != nullptr ? function : execute_collective;
}

void list_entries(const Kernel& kernel, MicroOp& op) {
  const auto add = [&kernel](auto& entries, Operand operand) {
    const bool is_predicate = operand.file == File::kPredicate;
    if (operand.file == File::kConstant ||
        operand.index < (is_predicate ? kernel.hidden_predicates : kernel.hidden_registers))
      return;
    const std::uint16_t entry =
        kFirstOperandEntry + (is_predicate ? 0 : kernel.predicates) + operand.index;
    if (std::count(entries.begin(), entries.end(), entry) == 0) entries.push_back(entry);
  };
  const auto for_each_part = [&op](auto visit) {
    visit(op);
    std::for_each(op.steps.begin(), op.steps.end(), visit);
  };
  add(op.waits, op.guard);
  for_each_part([&](const MicroOp& part) {
    for (const Operand source : part.sources) add(op.waits, source);
  });
  op.source_waits = op.waits.size();
  for (Product& product : op.products) {
    for_each_source(op, [&](Operand source) { add(product.waits, source); });
    // The program itself waits for those of a wgmma.
    const bool is_awaited = product.form != Product::kWarpgroup;
    for (const Operand result : product.d) {
      is_awaited ? (add(op.waits, result), add(op.writes, result)) : add(product.waits, result);
    }
  }
  for_each_part([&](const MicroOp& part) {
    for (const Operand result : part.results) {
      add(op.waits, result);
      add(op.writes, result);
    }
  });
}

void list_preloaded(MicroOp& op) {
  auto* next = op.preloaded.begin();
  const auto add = [&](Operand operand) {
    if (operand.file != File::kRegister ||
        std::find(op.preloaded.begin(), next, operand.index) != next || next == op.preloaded.end())
      return;
    std::fill(next++, op.preloaded.end(), operand.index);
  };
  // A and B were loaded recently, so the accumulators are the likeliest to miss.
  for (const Product& product : op.products) std::for_each(product.c.begin(), product.c.end(), add);
  for_each_source(op, add);
  for (const MicroOp& step : op.steps) for_each_source(step, add);
  if (op.cost.pipe != Pipe::kMemory || op.space == Space::kShared) for_each_result(op, add);
}

/// What the driver says of a launch is at the start of bank 0, and the parameters are further on.
std::uint16_t constant_line_read_by(const Kernel& kernel, const MicroOp& op) {
  // In PTX, the offset of a constant counts from the first parameter.
  const Bytes base =
      kernel.isa == "ptx" ? get_ptx_reference_traits().constant_bank.first_parameter : 0;
  for (const Operand source : op.sources) {
    if (source.file != File::kConstant) continue;
    const Constant& constant = kernel.constants[source.index];
    if (constant.kind == Constant::Kind::kBanked)
      return constant_line_of(constant.value >> 16, constant.value + base);
    if (constant.kind != Constant::Kind::kImmediate && constant.kind != Constant::Kind::kLaneTable)
      return constant_line_of(0, 0);
  }
  std::uint16_t line = 0;
  for (const MicroOp& step : op.steps) line = std::max(line, constant_line_read_by(kernel, step));
  return line;
}

}  // namespace

Kernel::Kernel() = default;
Kernel::Kernel(const Kernel& other) = default;
Kernel::Kernel(Kernel&& other) noexcept = default;
Kernel& Kernel::operator=(const Kernel& other) = default;
Kernel& Kernel::operator=(Kernel&& other) noexcept = default;
Kernel::~Kernel() = default;

Word read_constant(const ConstantBank& bank, Bytes offset, Bytes size, bool sign_extend) {
  Word word = 0;
  offset -= bank.start;
  if (offset < bank.bytes.size())
    std::memcpy(&word, &bank.bytes[offset], std::min(size, bank.bytes.size() - offset));
  return sign_extend ? semantics::sign_extend(word, size) : word;
}

std::size_t Kernel::get_op_count() const { return ops.size(); }

std::string Kernel::describe(const MicroOp& op) const {
  constexpr std::size_t kLongestShown = 100;
  const Origin& origin = origins[op.origin];
  std::string shown;
  for (const char letter : origin.text.substr(0, kLongestShown)) {
    if (letter > ' ' || (!shown.empty() && shown.back() != ' '))
      shown += letter > ' ' ? letter : ' ';
  }
  std::string text =
      isa == "ptx"
          ? fmt::format("'{}' at {}:{}", shown, origin.input.file, origin.input.number)
          : fmt::format("'{}' at {:#x} in {}", shown, origin.input.number, origin.input.file);
  if (origin.source.number != 0)
    text += fmt::format(", from {}:{}", origin.source.file, origin.source.number);
  if (origin.inlined_at.number != 0)
    text += fmt::format(", inlined at {}:{}", origin.inlined_at.file, origin.inlined_at.number);
  return text;
}

void Kernel::link() {
  constexpr unsigned kMaxEntries = std::numeric_limits<std::uint16_t>::max();
  if (scoreboard_entries() > kMaxEntries) {
    throw SimulationError(fmt::format(
        "kernel {}: {} registers and {} predicates need {} scoreboard entries; expected at most {}",
        name, registers, predicates, scoreboard_entries(), kMaxEntries));
  }
  constexpr Bytes kInstructionBytes = 16;
  Bytes offset = 0;
  for (MicroOp& op : ops) {
    op.code_line = offset / kLineBytes;
    offset += (op.cost.issues + op.cost.sfu_issues) * kInstructionBytes;
    op.constant_line = constant_line_read_by(*this, op);
    for (MicroOp& step : op.steps) step.execute = find_step_function(step);
    op.execute = find_lane_function(op);
    if (op.execute != nullptr && !op.steps.empty()) op.execute = execute_steps_before;
    list_entries(*this, op);
    list_preloaded(op);
  }
}

}  // namespace gputlm::isa
