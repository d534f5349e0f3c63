#pragma once

#include <initializer_list>
#include <optional>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "modules/isa/ir/modifier_list.h"
#include "modules/isa/ptx/builder.h"
#include "modules/isa/ptx/symbols.h"
#include "modules/isa/ptx/syntax.h"
#include "modules/isa/semantics/lane_modifiers.h"

namespace gputlm::isa::ptx {

class Decoder;
using Handler = void (*)(Decoder&);
using Handlers = std::unordered_map<std::string_view, Handler>;

/// One PTX instruction on its way to micro-ops. A handler takes the modifiers it understands;
/// any that it leaves get the instruction refused, so none is ever silently ignored.
///
/// An 8- or 16-bit value lives in the low bits of a word, and the rest of that word is undefined.
class Decoder {
 public:
  Decoder(const Instruction& instruction, const Module& module, Builder& builder, Symbols& symbols);
  void decode(Handler handler);

  // Modifiers.
  bool take(std::string_view modifier) { return modifiers.take(modifier); }
  /// The index in `choices` of the modifier that comes first.
  std::optional<unsigned> take_one_of(ModifierList::Choices choices) {
    return modifiers.take_one_of(choices);
  }
  unsigned require_one_of(ModifierList::Choices choices);
  ScalarType take_type();
  std::optional<Rounding> take_rounding();

  // Operands.
  unsigned operand_count() const { return instruction_.operands.size(); }
  const Expression& operand(unsigned index);
  /// An integer that must be written out.
  Word literal(unsigned index);
  Words source(unsigned index, ScalarType type) { return source(operand(index), type); }
  Words source(const Expression& expression, ScalarType type);
  /// The same, with a narrow integer extended to fill its word.
  Words extended_source(unsigned index, ScalarType type) {
    return extend(source(index, type), type);
  }
  Words result(unsigned index, ScalarType type) { return result(operand(index), type); }
  Words result(const Expression& expression, ScalarType type);
  /// How many bits the register has, which loads and conversions let exceed their type's.
  unsigned register_bits(const Expression& expression, ScalarType type);
  /// Writes `value`, which already fills its words, to a register that may be wider still.
  void assign(const Expression& expression, ScalarType type, const Words& value);
  /// The `count` elements of {a, b, ...} or of a vector register. One element stands for itself.
  std::vector<Expression> elements(const Expression& expression, unsigned count);
  /// The variable in memory that the expression names, or null.
  const Symbol* variable(const Expression& expression);
  Words address_of(const Symbol& variable, std::uint64_t addend);
  Builder::LabelId label(unsigned index);

  Words extend(const Words& value, ScalarType type);
  Operand immediate(Word value) { return out.immediate(value); }
  /// Appends a lane-wise op, or refuses the instruction if the opcode has no form for `type`.
  MicroOp& emit(Opcode opcode, ScalarType type, const Words& results,
                std::initializer_list<Words> sources);
  Type machine_type(ScalarType type) const;

  /// Valid PTX, perhaps, but not supported.
  [[noreturn]] void refuse(std::string_view reason = {}) const;
  void refuse_unless(bool supported) const {
    if (!supported) refuse();
  }
  void require_32_lanes() const;
  [[noreturn]] void malformed(std::string_view reason) const;

  Builder& out;
  Symbols& symbols;
  ModifierList modifiers;

 private:
  Words register_of(const Expression& expression, const Symbol& symbol, ScalarType type) const;
  /// For a name that is not declared.
  Words read_predefined_name(const Expression& expression);

  const Instruction& instruction_;
  const Module& module_;

  unsigned operands_used_ = 0;
};

void add_arithmetic_handlers(Handlers& handlers);
void add_bit_handlers(Handlers& handlers);
void add_comparison_handlers(Handlers& handlers);
void add_conversion_handlers(Handlers& handlers);
void add_memory_handlers(Handlers& handlers);
void add_control_handlers(Handlers& handlers);
void add_call_handlers(Handlers& handlers);
void add_collective_handlers(Handlers& handlers);
void add_async_handlers(Handlers& handlers);
void add_atomic_handlers(Handlers& handlers);
void add_wmma_handlers(Handlers& handlers);
void add_mma_handlers(Handlers& handlers);
void add_cluster_handlers(Handlers& handlers);
void add_tensor_map_handlers(Handlers& handlers);
void add_texture_handlers(Handlers& handlers);

/// The forms of other instructions that belong with clusters or bulk copies.
void lower_bulk_copy(Decoder& d);
void lower_cluster_barrier(Decoder& d);
void emit_group(Decoder& d, AsyncGroup use, std::uint64_t groups_left = 0);

/// Elements of `bits` each, every one in the low bits of its own word, packed densely; and back.
Words pack(Decoder& decoder, const std::vector<Operand>& elements, unsigned bits);
Operand unpack(Decoder& decoder, const Words& packed, unsigned index, ScalarType type);

}  // namespace gputlm::isa::ptx
