#include "modules/isa/ptx/builder.h"

#include <algorithm>
#include <utility>

#include "modules/isa/ptx/costs.h"

namespace gputlm::isa::ptx {

Operand Builder::new_variable(File file) {
  code_.variables.push_back({file, false});
  return {static_cast<std::uint32_t>(code_.variables.size() - 1), file};
}

Operand Builder::pinned(unsigned index) {
  while (pinned_.size() <= index) {
    pinned_.push_back(new_variable(File::kRegister));
    code_.variables.back().pinned = pinned_.size() - 1;
  }
  pinned_count_ = std::max(pinned_count_, index + 1);
  return pinned_[index];
}

Words Builder::temporaries(unsigned count, File file) {
  Words words;
  for (unsigned i = 0; i < count; ++i) {
    words.push_back(new_variable(file));
    code_.variables.back().temporary = true;
  }
  return words;
}

Operand Builder::align_up(Operand value, Word alignment) {
  const Words padded = compute(Opcode::kAdd, Type::kU32, {value, immediate(alignment - 1)});
  return compute(Opcode::kAnd, Type::kU32, {padded, immediate(0 - alignment)})[0];
}

Operand Builder::carry() {
  if (!carry_.is_variable()) carry_ = new_variable(File::kRegister);
  return carry_;
}

void Builder::begin_instruction(const Origin& origin, Operand guard) {
  instruction_start_ = code_.ops.size();
  kernel().origins.push_back(origin);
  guard_ = guard;
}

void Builder::end_instruction() {
  if (code_.ops.size() == instruction_start_) emit(Opcode::kNop, Type::kU32, {}, {});
  code_.ops[instruction_start_].instructions = 1;
}

MicroOp& Builder::emit(Opcode opcode, Type type, const Words& results,
                       std::initializer_list<Words> sources) {
  return emit(make_op(opcode, type, results, sources));
}

MicroOp& Builder::emit(MicroOp op) {
  op.cost = cost_of(op.opcode, op.type);
  op.guard = guard_;
  op.origin = kernel().origins.size() - 1;
  return code_.ops.emplace_back(std::move(op));
}

Words Builder::compute(Opcode opcode, Type type, std::initializer_list<Words> sources,
                       unsigned words) {
  const Words results =
      temporaries(words, yields_predicate(opcode) ? File::kPredicate : File::kRegister);
  emit(opcode, type, results, sources);
  return results;
}

void Builder::copy(const Words& to, const Words& from) {
  for (unsigned i = 0; i < to.size(); ++i) {
    if (to[i].file == File::kPredicate) {
      emit(Opcode::kPredicateLogic, Type::kU32, to[i], {from[i], kTrue}).set_variant(Logic::kAnd);
    } else {
      emit(Opcode::kMove, Type::kU32, to[i], {from[i]});
    }
  }
}

Builder::LabelId Builder::new_label() {
  labels_.push_back(kNoPc);
  return labels_.size() - 1;
}

passes::Code Builder::finish() {
  guard_ = kTrue;
  emit(Opcode::kExit, Type::kU32, {}, {});
  for (MicroOp& op : code_.ops) {
    if (op.opcode == Opcode::kBranch) op.target = labels_[op.target];
  }
  labels_.clear();
  pinned_.clear();
  carry_ = kTrue;
  return std::exchange(code_, {});
}

}  // namespace gputlm::isa::ptx
