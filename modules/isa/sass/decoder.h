#pragma once

#include <initializer_list>
#include <optional>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

#include "modules/isa/ir/micro_op.h"
#include "modules/isa/ir/modifier_list.h"
#include "modules/isa/sass/argument_reader.h"
#include "modules/isa/sass/assembly.h"
#include "modules/isa/sass/issue_facts.h"
#include "modules/isa/sass/site.h"
#include "modules/isa/semantics/lane_modifiers.h"

namespace gputlm::isa::sass {

class Decoder;
using Handler = void (*)(Decoder&);
using Handlers = std::unordered_map<std::string_view, Handler>;

/// Turns one instruction into a micro-op. Its handler takes the modifiers that it knows, and the
/// arguments in order; any that it leaves get the instruction refused, so none is silently ignored.
///
/// What it emits are the micro-op's steps. One of them may be other than lane-wise.
class Decoder {
 public:
  Decoder(const Site& site, Assembly& assembly);
  /// Appends to the kernel's ops. Throws SimulationError for what is not supported.
  IssueFacts decode();

  std::string_view mnemonic() const { return mnemonic_; }
  bool take(std::string_view modifier) { return modifiers.take(modifier); }
  /// The index in `choices` of the modifier that comes first.
  std::optional<unsigned> take_one_of(ModifierList::Choices choices) {
    return modifiers.take_one_of(choices);
  }
  unsigned require_one_of(ModifierList::Choices choices);
  void ignore(ModifierList::Choices choices) { modifiers.remove(choices); }
  Rounding take_rounding();
  /// The outcomes of a comparison for which it is true.
  Operand take_relation();

  /// These take a source and emit the steps that apply its modifiers.
  Operand integer();
  Words real(Type type) { return real(arguments.take_source(type == Type::kF64 ? 2 : 1), type); }
  Words real(Source source, Type type);

  /// The reference lasts until the next one.
  MicroOp& emit(Opcode opcode, Type type, const Words& results,
                std::initializer_list<Words> sources);
  MicroOp& emit(MicroOp op) { return steps_.emplace_back(std::move(op)); }
  Words compute(Opcode opcode, Type type, std::initializer_list<Words> sources, unsigned words = 1);
  MicroOp& last() { return steps_.back(); }
  Words temporaries(unsigned count);
  Operand temporary_predicate();
  void move(const Words& to, const Words& from);
  /// What is emitted from now on is another micro-op.
  void end_op();

  Operand immediate(Word value) { return out.immediate(value); }
  Operand zero() { return immediate(0); }
  bool is(Operand operand, Word value) { return out.known(operand) == value; }
  Operand flip(Operand value, Word bits);
  Operand keep(Operand value, Word bits);

  [[noreturn]] void refuse(std::string_view reason = {}) const { site.throw_unsupported(reason); }
  void refuse_unless(bool supported) const {
    if (!supported) refuse();
  }

  const Site& site;
  Assembly& out;
  ModifierList modifiers;
  ArgumentReader arguments;
  Operand guard = kTrue;
  IssueFacts facts;

 private:
  Decoder(const Site& site, Instruction instruction, Assembly& assembly);

  std::string_view mnemonic_;
  Argument guard_argument_;
  Cost cost_;
  unsigned temporaries_ = 0;
  unsigned temporary_predicates_ = 0;
  std::vector<MicroOp> steps_;
};

void add_integer_handlers(Handlers& handlers);
void add_bit_handlers(Handlers& handlers);
void add_predicate_handlers(Handlers& handlers);
void add_float_handlers(Handlers& handlers);
void add_conversion_handlers(Handlers& handlers);
void add_memory_handlers(Handlers& handlers);
void add_atomic_handlers(Handlers& handlers);
void add_control_handlers(Handlers& handlers);
void add_warp_handlers(Handlers& handlers);
void add_matrix_handlers(Handlers& handlers);
void add_bulk_handlers(Handlers& handlers);
void add_texture_handlers(Handlers& handlers);

/// Emits `minimum` where `least` is true, and the maximum elsewhere.
void emit_extremum(Decoder& d, MicroOp minimum, Operand least);
/// Emits `test`, which has no result yet, and combines what it finds with `other`.
void emit_condition(Decoder& d, MicroOp test, Logic logic, Operand other, Operand result);
/// The type of an instruction on pairs of halves.
Type take_half_type(Decoder& d);

}  // namespace gputlm::isa::sass
