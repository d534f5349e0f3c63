#include "modules/isa/ptx/decoder.h"

#include <fmt/core.h>

#include <algorithm>

#include "modules/common/error.h"
#include "modules/common/text.h"
#include "modules/isa/ptx/special_registers.h"
#include "modules/isa/semantics/lane_functions.h"
#include "modules/isa/semantics/semantics.h"

namespace gputlm::isa::ptx {
namespace {

constexpr std::string_view kComponents[] = {"x", "y", "z", "w", "4", "5", "6", "7"};

Words first_words(const std::vector<Operand>& words, unsigned first, unsigned count) {
  Words part;
  for (unsigned i = 0; i < count; ++i) part.push_back(words[first + i]);
  return part;
}

}  // namespace

Decoder::Decoder(const Instruction& instruction, const Module& module, Builder& builder,
                 Symbols& names)
    : out(builder),
      symbols(names),
      modifiers(instruction.modifiers),
      instruction_(instruction),
      module_(module) {}

void Decoder::decode(Handler handler) {
  const auto line_of = [this](SourceLine place) {
    const auto file = module_.source_files.find(place.file);
    return file == module_.source_files.end() ? Origin::Line{}
                                              : Origin::Line{file->second, place.line};
  };
  out.begin_instruction({instruction_.text,
                         {module_.file, instruction_.line},
                         line_of(instruction_.source),
                         line_of(instruction_.inlined_at)},
                        instruction_.guard ? source(*instruction_.guard, kPred)[0] : kTrue);
  handler(*this);
  if (!modifiers.empty()) refuse(fmt::format("modifier .{}", modifiers.front()));
  if (operands_used_ < operand_count())
    malformed(
        fmt::format("too many operands: found {}, expected {}", operand_count(), operands_used_));
  out.end_instruction();
}

unsigned Decoder::require_one_of(ModifierList::Choices choices) {
  const std::optional<unsigned> choice = take_one_of(choices);
  if (!choice) refuse(ModifierList::describe_missing(choices));
  return *choice;
}

ScalarType Decoder::take_type() {
  std::optional<ScalarType> type;
  modifiers.take_if([&type](std::string_view modifier) {
    type = ScalarType::named(modifier);
    return type.has_value();
  });
  if (!type) refuse("missing or unknown type");
  return *type;
}

std::optional<Rounding> Decoder::take_rounding() {
  const auto choice = take_one_of({"rn", "rz", "rm", "rp"});
  return choice ? std::optional(static_cast<Rounding>(*choice)) : std::nullopt;
}

const Expression& Decoder::operand(unsigned index) {
  if (index >= operand_count())
    malformed(fmt::format("too few operands: found {}, expected at least {}", operand_count(),
                          index + 1));
  operands_used_ = std::max(operands_used_, index + 1);
  return instruction_.operands[index];
}

Word Decoder::literal(unsigned index) {
  if (operand(index).kind != Expression::kInteger)
    malformed(fmt::format("expected an integer constant as operand {}", index + 1));
  return static_cast<Word>(operand(index).value);
}

Words Decoder::source(const Expression& expression, ScalarType type) {
  if (expression.is_literal()) {
    if (type.is_predicate()) return expression.value != 0 ? kTrue : !kTrue;
    return out.immediate(expression.bits_as(type), type.words());
  }
  if (expression.kind != Expression::kName) malformed("expected a register or a constant");
  const Symbol* symbol = symbols.find(expression.name);
  if (symbol != nullptr && symbol->space() == StateSpace::kRegister) {
    Words words = register_of(expression, *symbol, type);
    words.shrink_to(type.words());
    if (expression.value == 0) return words;
    if (!type.is_integer() || (type.bits != 32 && type.bits != 64))
      refuse(
          fmt::format("an offset from register '{}'; expected a 32-bit or 64-bit integer operand",
                      expression.name));
    return out.compute(Opcode::kAdd, type.words() == 2 ? Type::kU64 : Type::kU32,
                       {words, out.immediate(expression.value, type.words())}, type.words());
  }
  if (type.is_predicate() && expression.name == "%is_explicit_cluster") {
    return out.compute(Opcode::kCompare, Type::kU32,
                       {out.constant({Constant::Kind::kHasClusters}), immediate(0),
                        immediate(expression.negated ? kEqual : kGreater)});
  }
  if (type.is_predicate() || type.bits > 64)
    malformed(fmt::format("'{}' is not a declared register", expression.name));
  const std::optional<Address> function =
      symbol == nullptr ? symbols.function_address(expression.name) : std::nullopt;
  Words words = symbol != nullptr ? address_of(*symbol, expression.value)
                : function        ? out.immediate(*function, 2)
                                  : read_predefined_name(expression);
  if (words.size() < type.words()) words.push_back(immediate(0));
  words.shrink_to(type.words());
  return words;
}

Words Decoder::read_predefined_name(const Expression& expression) {
  const std::string_view name = expression.name;
  if (name == "%reserved_smem_offset_1") return immediate(symbols.reserved_shared());
  if (assumes_32_lanes(name)) require_32_lanes();
  if (const std::optional<Words> value = read_special_register(out, name, expression.component))
    return *value;
  if (is_unsupported_special_register(name)) refuse(fmt::format("special register {}", name));
  if (symbols.is_undefined(name))
    refuse(fmt::format("'{}' is not defined in any PTX of the program", name));
  malformed(fmt::format("'{}' is not declared", name));
}

Words Decoder::result(const Expression& expression, ScalarType type) {
  if (expression.name == "_") {
    return out.temporaries(type.words(), type.is_predicate() ? File::kPredicate : File::kRegister);
  }
  if (register_bits(expression, type) > 32 * type.words()) {
    malformed(fmt::format("register '{}' has {} bits, and is wider than the {}-bit result",
                          expression.name, register_bits(expression, type), type.bits));
  }
  return register_of(expression, *symbols.find(expression.name), type);
}

unsigned Decoder::register_bits(const Expression& expression, ScalarType type) {
  if (expression.name == "_") return type.bits;
  if (expression.kind != Expression::kName || expression.negated || expression.value != 0) {
    malformed("the result must be a register");
  }
  const Symbol* symbol = symbols.find(expression.name);
  if (symbol == nullptr || symbol->space() != StateSpace::kRegister) {
    malformed(fmt::format("'{}' is not a declared register", expression.name));
  }
  const Declaration& declared = *symbol->declaration;
  return declared.type.bits * (expression.component.empty() ? declared.vector_width : 1);
}

void Decoder::assign(const Expression& expression, ScalarType type, const Words& value) {
  if (register_bits(expression, type) <= 32 * type.words())
    return out.copy(result(expression, type), value);
  refuse_unless(type.words() == 1);
  const Words wide = result(expression, kB64);
  if (type.is_signed()) {
    out.emit(Opcode::kShiftRight, Type::kS32, wide[1], {value, immediate(31)});
  } else {
    out.copy(wide[1], immediate(0));
  }
  out.copy(wide[0], value);
}

Words Decoder::register_of(const Expression& expression, const Symbol& symbol,
                           ScalarType type) const {
  const Declaration& declared = *symbol.declaration;
  Words words;
  if (expression.component.empty()) {
    // A whole vector register can be moved as one value, if its elements fill their words.
    refuse_unless(declared.vector_width == 1 ||
                  (declared.type.bits >= 32 && symbol.words.size() == type.words()));
    words = first_words(symbol.words, 0, symbol.words.size());
  } else {
    const std::size_t found = expression.component.size() == 1
                                  ? std::string_view("xyzw4567rgba").find(expression.component)
                                  : std::string_view::npos;
    if (found == std::string_view::npos || found % 8 >= declared.vector_width) {
      malformed(fmt::format("'{}' has no component '{}'", expression.name, expression.component));
    }
    words = first_words(symbol.words, found % 8 * declared.type.words(), declared.type.words());
  }
  if (declared.type.is_predicate() != type.is_predicate() || words.size() < type.words() ||
      (expression.negated && !type.is_predicate())) {
    malformed(fmt::format("register '{}' has the wrong type; expected {}", expression.name,
                          type.is_predicate()
                              ? "a predicate"
                              : fmt::format("at least {} bits, not negated", type.bits)));
  }
  words[0].negated = expression.negated;
  return words;
}

std::vector<Expression> Decoder::elements(const Expression& expression, unsigned count) {
  if (expression.kind == Expression::kVector) {
    if (expression.items.size() != count)
      malformed(
          fmt::format("expected {} elements in braces, found {}", count, expression.items.size()));
    return expression.items;
  }
  std::vector<Expression> parts(count, expression);
  if (count == 1) return parts;
  if (count > std::size(kComponents) || expression.kind != Expression::kName) {
    malformed(fmt::format("expected {} elements in braces", count));
  }
  for (unsigned i = 0; i < count; ++i) parts[i].component = kComponents[i];
  return parts;
}

const Symbol* Decoder::variable(const Expression& expression) {
  const Symbol* symbol =
      expression.kind == Expression::kName ? symbols.find(expression.name) : nullptr;
  return symbol != nullptr && symbol->space() != StateSpace::kRegister ? symbol : nullptr;
}

Words Decoder::address_of(const Symbol& variable, std::uint64_t addend) {
  if (!variable.words.empty()) refuse("the address of a call's argument or of a returned value");
  if (variable.frame) {
    return {out.compute(Opcode::kAdd, Type::kU32,
                        {*variable.frame, immediate(variable.offset + addend)})[0],
            immediate(0)};
  }
  Words address = out.immediate(variable.offset + addend, 2);
  if (variable.is_dynamic_shared())
    address[0] = out.constant({Constant::Kind::kDynamicSharedStart, static_cast<Word>(addend)});
  if (variable.space() == StateSpace::kShared && out.kernel().has_ranks_in_addresses) {
    const Words rank = out.compute(Opcode::kReadSpecial, Type::kU32, {});
    out.last().set_variant(Special::kClusterRank);
    address[0] = out.compute(Opcode::kMultiplyAdd, Type::kU32,
                             {rank, immediate(bit(kSharedOffsetBits)), address[0]})[0];
  }
  return address;
}

Builder::LabelId Decoder::label(unsigned index) {
  const auto found = symbols.find_label(operand(index).name);
  if (!found) malformed(fmt::format("there is no label '{}'", operand(index).name));
  return *found;
}

Words Decoder::extend(const Words& value, ScalarType type) {
  if (!type.is_integer() || type.bits >= 32) return value;
  if (value[0].file == File::kConstant) {
    const Constant known = out.kernel().constants[value[0].index];
    if (known.kind == Constant::Kind::kImmediate) {
      const Word bits = known.value & low_bits(type.bits);
      return immediate(type.is_signed() ? semantics::sign_extend(bits, type.bytes()) : bits);
    }
  }
  return unpack(*this, value, 0, type);
}

MicroOp& Decoder::emit(Opcode opcode, ScalarType type, const Words& results,
                       std::initializer_list<Words> sources) {
  MicroOp& op = out.emit(opcode, machine_type(type), results, sources);
  refuse_unless(find_lane_function(op) != nullptr);
  return op;
}

Type Decoder::machine_type(ScalarType type) const {
  refuse_unless(!type.is_predicate() && type.bits <= 64);
  if (type.is_signed()) return type.bits == 64 ? Type::kS64 : Type::kS32;
  if (type.is_integer()) return type.bits == 64 ? Type::kU64 : Type::kU32;
  if (type.kind == ScalarType::kBFloat) return Type::kBF16;
  if (type.is_half()) return type.packed ? Type::kF16x2 : Type::kF16;
  return type.bits == 64 ? Type::kF64 : Type::kF32;
}

void Decoder::refuse(std::string_view reason) const {
  throw SimulationError(fmt::format("{}:{}: unsupported instruction '{}'{}{}", module_.file,
                                    instruction_.line, instruction_.spelling(),
                                    reason.empty() ? "" : ": ", reason));
}

void Decoder::require_32_lanes() const {
  if (out.kernel().warp_size != 32) {
    refuse(fmt::format("kernel {} assumes warps of 32 lanes, but sm.warp_size is {}",
                       demangle(out.kernel().name), out.kernel().warp_size));
  }
}

void Decoder::malformed(std::string_view reason) const {
  throw InputError(fmt::format("{}:{}: in '{}': {}", module_.file, instruction_.line,
                               instruction_.spelling(), reason));
}

Words pack(Decoder& decoder, const std::vector<Operand>& elements, unsigned bits) {
  if (bits >= 32 || elements.size() == 1) {
    Words words;
    for (const Operand element : elements) words.push_back(element);
    return words;
  }
  constexpr Word kJoinLowBytes = 0x0040;
  std::vector<Operand> joined;
  for (std::size_t i = 0; i < elements.size(); i += 2) {
    const Operand selectors = decoder.immediate(bits == 8 ? kJoinLowBytes : kJoinLowHalves);
    joined.push_back(decoder.out.compute(Opcode::kPermuteBytes, Type::kU32,
                                         {elements[i], elements[i + 1], selectors})[0]);
  }
  return pack(decoder, joined, 2 * bits);
}

Operand unpack(Decoder& decoder, const Words& packed, unsigned index, ScalarType type) {
  const unsigned first_byte = index * type.bytes() % sizeof(Word);
  constexpr Word kZeroByte = 4;
  constexpr Word kSignOf = 8;
  const Word fill = type.is_signed() ? kSignOf | (first_byte + type.bytes() - 1) : kZeroByte;
  Word selectors = 0;
  for (unsigned i = 0; i < sizeof(Word); ++i)
    selectors |= (i < type.bytes() ? first_byte + i : fill) << 4 * i;
  return decoder.out.compute(Opcode::kPermuteBytes, Type::kU32,
                             {packed[index * type.bytes() / sizeof(Word)], decoder.immediate(0),
                              decoder.immediate(selectors)})[0];
}

}  // namespace gputlm::isa::ptx
