#pragma once

#include <cstdint>
#include <initializer_list>
#include <vector>

#include "modules/isa/ir/constant_pool.h"
#include "modules/isa/passes/code.h"
#include "modules/isa/target/tensor_rules.h"

namespace gputlm::isa::ptx {

using passes::kFirstArgument;
using passes::kReturnAddress;
using passes::kStackAlignment;
using passes::kStackPointer;

/// Collects a kernel's micro-ops on virtual registers, and its constants.
class Builder : public ConstantPool {
 public:
  using LabelId = std::uint32_t;

  Builder(Kernel& kernel, const TensorRules& rules) : ConstantPool(kernel), tensor(rules) {}

  /// A variable of the source program.
  Operand new_variable(File file);
  /// Register `index` of those through which functions call each other.
  Operand pinned(unsigned index);
  unsigned pinned_count() const { return pinned_count_; }
  /// Registers that are written and read within one source instruction.
  Words temporaries(unsigned count, File file = File::kRegister);
  /// The register that holds the carry flag of extended-precision arithmetic, as 0 or 1.
  Operand carry();

  /// What is emitted from now on stands for one source instruction under `guard`.
  void begin_instruction(const Origin& origin, Operand guard);
  void end_instruction();
  void set_guard(Operand guard) { guard_ = guard; }

  /// Appends an op under the current guard. The reference lasts until the next one.
  MicroOp& emit(Opcode opcode, Type type, const Words& results,
                std::initializer_list<Words> sources);
  MicroOp& emit(MicroOp op);
  /// Appends an op that yields `words` temporaries.
  Words compute(Opcode opcode, Type type, std::initializer_list<Words> sources, unsigned words = 1);
  /// Rounds a word up to a multiple of `alignment`, which is a power of two.
  Operand align_up(Operand value, Word alignment);
  MicroOp& last() { return code_.ops.back(); }
  void copy(const Words& to, const Words& from);

  LabelId new_label();
  void place(LabelId label) { labels_[label] = code_.ops.size(); }
  /// Ends one function's code with an exit, turns labels into positions, and starts the next.
  passes::Code finish();

  const TensorRules& tensor;

 private:
  passes::Code code_;
  std::vector<std::uint32_t> labels_;
  std::size_t instruction_start_ = 0;
  std::vector<Operand> pinned_;  // In this function.
  unsigned pinned_count_ = 0;
  Operand guard_ = kTrue;
  Operand carry_ = kTrue;  // Until it is first needed.
};

}  // namespace gputlm::isa::ptx
