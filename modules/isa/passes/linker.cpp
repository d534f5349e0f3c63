#include "modules/isa/passes/linker.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "modules/isa/passes/contraction.h"
#include "modules/isa/passes/folding.h"
#include "modules/isa/passes/load_hoisting.h"
#include "modules/isa/passes/load_merging.h"
#include "modules/isa/passes/reconvergence.h"
#include "modules/isa/passes/register_allocator.h"
#include "modules/isa/passes/spilling.h"

namespace gputlm::isa::passes {
namespace {

/// Callers before their callees. Routines that a cycle leads to are missing.
std::vector<std::uint32_t> in_calling_order(const std::vector<Routine>& routines) {
  std::vector<unsigned> callers(routines.size());
  for (const Routine& routine : routines) {
    for (const std::uint32_t callee : routine.callees) ++callers[callee];
  }
  std::vector<std::uint32_t> order{0};
  for (std::size_t i = 0; i < order.size(); ++i) {
    for (const std::uint32_t callee : routines[order[i]].callees) {
      if (--callers[callee] == 0) order.push_back(callee);
    }
  }
  return order;
}

/// Writes the code that saves a function's registers, or restores them, on physical registers.
class Saver {
 public:
  Saver(Kernel& kernel, RegisterCounts first, RegisterCounts end, std::uint32_t origin)
      : kernel_(kernel),
        first_(first),
        registers_(end.registers - first.registers),
        predicates_(end.predicates - first.predicates),
        origin_(origin) {}

  Bytes bytes() const {
    return round_up((registers_ + predicates_) * sizeof(Word), kStackAlignment);
  }

  std::vector<MicroOp> save() {
    for (unsigned i = 0; i < registers_; ++i) access(Opcode::kStore, own_register(i), i);
    for (unsigned i = 0; i < predicates_; ++i) {
      emit(Opcode::kSelect, own_register(0), {immediate(1), immediate(0), own_predicate(i)});
      access(Opcode::kStore, own_register(0), registers_ + i);
    }
    emit(Opcode::kAdd, kStack, {kStack, immediate(bytes())});
    return std::exchange(ops_, {});
  }

  std::vector<MicroOp> restore() {
    emit(Opcode::kSubtract, kStack, {kStack, immediate(bytes())});
    for (unsigned i = 0; i < predicates_; ++i) {
      access(Opcode::kLoad, own_register(0), registers_ + i);
      emit(Opcode::kCompare, own_predicate(i),
           {own_register(0), immediate(0), immediate(kGreater)});
    }
    for (unsigned i = 0; i < registers_; ++i) access(Opcode::kLoad, own_register(i), i);
    return std::exchange(ops_, {});
  }

 private:
  static constexpr Operand kStack{kStackPointer, File::kRegister};

  Operand own_register(unsigned index) const { return {first_.registers + index, File::kRegister}; }
  Operand own_predicate(unsigned index) const {
    return {first_.predicates + index, File::kPredicate};
  }
  Operand immediate(Word value) {
    const auto [known, is_new] = immediates_.try_emplace(value, kernel_.constants.size());
    if (is_new) kernel_.constants.push_back({Constant::Kind::kImmediate, value});
    return {known->second, File::kConstant};
  }

  MicroOp& emit(Opcode opcode, std::optional<Operand> result,
                std::initializer_list<Operand> sources) {
    MicroOp& op = ops_.emplace_back();
    op.opcode = opcode;
    op.origin = origin_;
    if (result) op.results.push_back(*result);
    for (const Operand source : sources) op.sources.push_back(source);
    return op;
  }
  void access(Opcode opcode, Operand value, unsigned slot) {
    ops_.emplace_back(local_word_access(opcode, value, {kStack, immediate(0)}, slot * sizeof(Word)))
        .origin = origin_;
  }

  Kernel& kernel_;
  RegisterCounts first_;
  unsigned registers_;
  unsigned predicates_;
  std::uint32_t origin_;
  std::map<Word, std::uint32_t> immediates_;
  std::vector<MicroOp> ops_;
};

/// A device function ends with its one return and the closing exit.
void save_registers(Routine& routine, Saver saver) {
  std::vector<MicroOp>& ops = routine.code.ops;
  const std::vector<MicroOp> prologue = saver.save();
  const std::vector<MicroOp> epilogue = saver.restore();
  ops.insert(ops.end() - 2, epilogue.begin(), epilogue.end());
  for (MicroOp& op : ops) op.target += op.opcode == Opcode::kBranch ? prologue.size() : 0;
  ops.insert(ops.begin(), prologue.begin(), prologue.end());
}

/// A kernel that is short of registers keeps its loads where they are, and then spills.
void fit_into(unsigned limit, Routine& entry, Kernel& kernel) {
  Code hoisted = entry.code;
  hoist_loads(hoisted);
  if (registers_needed(hoisted) <= limit) {
    entry.code = std::move(hoisted);
    return;
  }
  const Operand zero{static_cast<std::uint32_t>(kernel.constants.size()), File::kConstant};
  kernel.constants.emplace_back();
  entry.frame_bytes += round_up(spill(entry.code, limit, entry.frame_bytes, zero), kStackAlignment);
}

void allocate(std::vector<Routine>& routines, unsigned pinned_registers, Kernel& kernel) {
  std::vector<std::uint32_t> order = in_calling_order(routines);
  const bool recursive = order.size() < routines.size();
  kernel.needs_stack |= recursive;
  order.resize(routines.size());
  if (recursive) std::iota(order.begin(), order.end(), 0);

  std::vector<RegisterCounts> taken(routines.size(), {pinned_registers, 1});
  std::vector<Bytes> stack_below(routines.size());
  for (const std::uint32_t number : order) {
    Routine& routine = routines[number];
    const RegisterCounts end = allocate_registers(routine.code, taken[number]);
    remove_nops(routine.code);
    const Bytes stack_end = stack_below[number] + routine.frame_bytes;
    kernel.registers = std::max(kernel.registers, end.registers);
    kernel.predicates = std::max(kernel.predicates, end.predicates);
    kernel.local_bytes = std::max(kernel.local_bytes, stack_end);
    if (recursive && number != 0)
      save_registers(routine, {kernel, taken[number], end, routine.code.ops.back().origin});
    for (const std::uint32_t callee : routine.callees) {
      stack_below[callee] = std::max(stack_below[callee], stack_end);
      if (!recursive)
        taken[callee] = {std::max(taken[callee].registers, end.registers),
                         std::max(taken[callee].predicates, end.predicates)};
    }
  }
}

}  // namespace

void link(std::vector<Routine> routines, unsigned pinned_registers, const IssueRules& rules,
          Kernel& kernel) {
  const bool may_spill = rules.register_limit && routines.size() == 1 && !kernel.needs_stack;
  bool callees_poll = false;
  for (Routine& routine : routines) {
    turn_returns_into_exits(routine.code);
    fold_copies(routine.code);
    remove_dead_code(routine.code);
    contract_multiply_adds(routine.code);
    merge_shared_loads(routine.code, kernel);
    may_spill ? fit_into(rules.register_limit(kernel), routine, kernel) : hoist_loads(routine.code);
    for (const MicroOp& op : routine.code.ops)
      callees_poll |= op.polls && &routine != routines.data();
  }
  allocate(routines, pinned_registers, kernel);

  std::vector<std::uint32_t> entries;
  for (Routine& routine : routines) {
    for (MicroOp& op : routine.code.ops) op.polls |= callees_poll && op.opcode == Opcode::kCall;
    mark_reconvergence(routine.code);
    const std::uint32_t entry = entries.emplace_back(kernel.ops.size());
    for (MicroOp& op : routine.code.ops) {
      if (op.opcode == Opcode::kBranch) op.target += entry;
      if (op.reconvergence != kNoPc) op.reconvergence += entry;
      op.yields = !rules.in_lock_step;
      kernel.ops.push_back(op);
    }
  }
  for (MicroOp& op : kernel.ops) {
    if (op.opcode == Opcode::kCall && op.sources.empty()) op.target = entries[op.target];
  }
  for (CallTable& table : kernel.call_tables) {
    for (auto& [address, target] : table) target = entries[target];
  }
  kernel.link();
}

}  // namespace gputlm::isa::passes
