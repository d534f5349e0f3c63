#include "modules/isa/sass/decoder.h"

#include <fmt/core.h>

#include "modules/common/text.h"
#include "modules/isa/sass/mnemonics.h"
#include "modules/isa/semantics/lane_functions.h"

namespace gputlm::isa::sass {
namespace {

/// An instruction of the uniform datapath means what its twin without the U does.
Handler find_handler(std::string_view mnemonic) {
  // Never destroyed: a program's own static destructors may still launch kernels.
  static const Handlers& handlers = *new Handlers([] {
    Handlers all;
    for (const auto add :
         {add_integer_handlers, add_bit_handlers, add_predicate_handlers, add_float_handlers,
          add_conversion_handlers, add_memory_handlers, add_atomic_handlers, add_control_handlers,
          add_warp_handlers, add_matrix_handlers, add_bulk_handlers, add_texture_handlers})
      add(all);
    return all;
  }());
  auto found = handlers.find(mnemonic);
  if (found == handlers.end() && starts_with(mnemonic, "U"))
    found = handlers.find(mnemonic.substr(1));
  return found != handlers.end() ? found->second : nullptr;
}

}  // namespace

Decoder::Decoder(const Site& site, Assembly& assembly)
    : Decoder(site, parse_instruction(site.origin.text), assembly) {}

Decoder::Decoder(const Site& site, Instruction instruction, Assembly& assembly)
    : site(site),
      out(assembly),
      modifiers(std::move(instruction.modifiers)),
      arguments(site, std::move(instruction.arguments), assembly),
      mnemonic_(instruction.mnemonic),
      guard_argument_(instruction.guard) {
  facts.encoding = site.encoding;
}

IssueFacts Decoder::decode() {
  std::string opcode(mnemonic_);
  if (!modifiers.empty()) opcode.append(".").append(modifiers.front());
  const std::optional<Cost> cost = cost_of(opcode);
  const Handler handler = find_handler(mnemonic_);
  if (!cost || handler == nullptr) refuse(fmt::format("unknown opcode {}", mnemonic_));
  cost_ = *cost;
  if (!guard_argument_.is_predicate()) refuse("its guard is not a predicate");
  guard = arguments.resolve_predicate(guard_argument_);

  facts.is_padding = mnemonic() == "NOP" || (guard == !kTrue && cost_.pipe == Pipe::kUniform);
  facts.first_op = out.kernel().ops.size();
  handler(*this);
  if (!modifiers.empty()) refuse(fmt::format("unknown modifier .{}", modifiers.front()));
  if (arguments.has_next()) refuse("too many operands");
  facts.reads = arguments.get_register_reads();
  end_op();
  out.kernel().ops[facts.first_op].instructions = 1;
  facts.last_op = out.kernel().ops.size() - 1;
  return facts;
}

unsigned Decoder::require_one_of(ModifierList::Choices choices) {
  const std::optional<unsigned> position = take_one_of(choices);
  if (!position) refuse(ModifierList::describe_missing(choices));
  return *position;
}

Rounding Decoder::take_rounding() {
  constexpr unsigned kModes = 4;
  return static_cast<Rounding>(
      take_one_of({"RN", "RZ", "RM", "RP", "ROUND", "TRUNC", "FLOOR", "CEIL"}).value_or(0) %
      kModes);
}

Operand Decoder::take_relation() {
  static_assert(kLess == 1 && kEqual == 2 && kGreater == 4 && kUnordered == 8);
  return immediate(require_one_of({"F", "LT", "EQ", "LE", "GT", "NE", "GE", "NUM", "NAN", "LTU",
                                   "EQU", "LEU", "GTU", "NEU", "GEU", "T"}));
}

Operand Decoder::integer() {
  const Source given = arguments.take_source();
  refuse_unless(!given.absolute && given.suffix.empty());
  if (given.negated) return compute(Opcode::kNegate, Type::kS32, {given.words})[0];
  return given.inverted ? flip(given.words[0], ~Word{0}) : given.words[0];
}

Words Decoder::real(Source given, Type type) {
  const bool is_wide = type == Type::kF32 || type == Type::kF64;
  Operand& top = given.words[given.words.size() - 1];
  refuse_unless(!given.inverted && (given.suffix.empty() || !is_wide));
  if (!given.suffix.empty() && !is(top, 0)) {
    const std::string_view halves = given.suffix;
    refuse_unless(halves == "H0_H0" || halves == "H1_H1" || halves == "H1" || halves == "H0_H1");
    const Word selectors = halves == "H0_H0" ? 0x1010 : halves == "H0_H1" ? 0x1032 : 0x3232;
    top = compute(Opcode::kPermuteBytes, Type::kU32, {top, top, immediate(selectors)})[0];
  }
  if (type == Type::kF64 && !out.known(top) && (given.absolute || given.negated)) {
    // An f64 NaN keeps its sign.
    const Words changed = temporaries(2);
    if (given.absolute) emit(Opcode::kAbsolute, type, changed, {given.words});
    if (given.negated)
      emit(Opcode::kNegate, type, changed, {given.absolute ? changed : given.words});
    return changed;
  }
  const Word signs = is_wide ? 0x80000000 : 0x80008000;
  if (given.absolute && given.negated) {
    top = compute(Opcode::kOr, Type::kU32, {top, immediate(signs)})[0];
  } else if (given.absolute || given.negated) {
    top = given.absolute ? keep(top, ~signs) : flip(top, signs);
  }
  return given.words;
}

MicroOp& Decoder::emit(Opcode opcode, Type type, const Words& results,
                       std::initializer_list<Words> sources) {
  return steps_.emplace_back(make_op(opcode, type, results, sources));
}

Words Decoder::compute(Opcode opcode, Type type, std::initializer_list<Words> sources,
                       unsigned words) {
  const Words results = yields_predicate(opcode) ? temporary_predicate() : temporaries(words);
  emit(opcode, type, results, sources);
  return results;
}

// The first hidden register, and the first hidden predicate after kTrue, take what goes to RZ or
// PT.

Words Decoder::temporaries(unsigned count) {
  refuse_unless(temporaries_ + count < Assembly::kHiddenRegisters);
  Words words;
  while (words.size() < count) words.push_back({++temporaries_, File::kRegister});
  return words;
}

Operand Decoder::temporary_predicate() {
  refuse_unless(temporary_predicates_ + 2 < Assembly::kHiddenPredicates);
  return {1 + ++temporary_predicates_, File::kPredicate};
}

void Decoder::move(const Words& to, const Words& from) {
  for (unsigned i = 0; i < to.size(); ++i) emit(Opcode::kMove, Type::kU32, to[i], {from[i]});
}

Operand Decoder::flip(Operand value, Word bits) {
  if (const std::optional<Word> known = out.known(value)) return immediate(*known ^ bits);
  return compute(Opcode::kXor, Type::kU32, {value, immediate(bits)})[0];
}

Operand Decoder::keep(Operand value, Word bits) {
  if (const std::optional<Word> known = out.known(value)) return immediate(*known & bits);
  return compute(Opcode::kAnd, Type::kU32, {value, immediate(bits)})[0];
}

void Decoder::end_op() {
  if (steps_.empty()) emit(Opcode::kNop, Type::kU32, {}, {});
  for (const MicroOp& step : steps_)
    refuse_unless(step.opcode > Opcode::kConvert || find_lane_function(step) != nullptr);
  MicroOp& op = out.kernel().ops.emplace_back(join_steps(std::exchange(steps_, {})));
  op.guard = guard;
  const bool only_controls = op.opcode == Opcode::kAsyncGroup || op.opcode == Opcode::kNop ||
                             op.opcode == Opcode::kBarrier;
  op.cost = only_controls ? Cost{Pipe::kControl} : cost_;
  op.origin = out.kernel().origins.size() - 1;
  temporaries_ = temporary_predicates_ = 0;
}

}  // namespace gputlm::isa::sass
