// Comparisons, and the other instructions that make or unmake predicates.
#include "modules/isa/sass/decoder.h"

namespace gputlm::isa::sass {
namespace {

constexpr unsigned kPredicates = 7;

Logic take_logic(Decoder& d) { return static_cast<Logic>(d.require_one_of({"AND", "OR", "XOR"})); }

void emit_logic(Decoder& d, Logic logic, Operand result, Operand a, Operand b) {
  d.emit(Opcode::kPredicateLogic, Type::kU32, result, {a, b}).set_variant(logic);
}

Operand emit_test(Decoder& d, MicroOp test, Operand result) {
  test.results = result;
  d.emit(test.opcode, {}, {}, {}) = std::move(test);
  return result;
}

/// The two results, each of a truth combined with `other`, which either may replace.
struct Conditions {
  explicit Conditions(Decoder& d)
      : logic(take_logic(d)),
        first(d.arguments.take_predicate_result()),
        second(d.arguments.take_optional_predicate_result()) {}

  void emit(Decoder& d, Operand first_truth, Operand second_truth, Operand other) const {
    if (second && second->index == other.index) {
      emit_logic(d, logic, first, first_truth, other);
      return emit_logic(d, logic, *second, second_truth, other);
    }
    if (second) emit_logic(d, logic, *second, second_truth, other);
    emit_logic(d, logic, first, first_truth, other);
  }
  /// The second is for the opposite of `test`.
  void emit(Decoder& d, const MicroOp& test, Operand other) const {
    if (!second) return emit_condition(d, test, logic, other, first);
    const Operand truth = emit_test(d, test, d.temporary_predicate());
    emit(d, truth, !truth, other);
  }

  Logic logic;
  Operand first;
  std::optional<Operand> second;
};

MicroOp real_comparison(Decoder& d, Type type) {
  MicroOp test =
      make_op(Opcode::kCompare, type, {}, {d.real(type), d.real(type), d.take_relation()});
  test.flush_subnormals = d.take("FTZ");
  return test;
}

void compare_integers(Decoder& d) {
  const Conditions conditions(d);
  MicroOp test = make_op(
      Opcode::kCompare, d.take("U32") ? Type::kU32 : Type::kS32, {},
      {d.arguments.take_plain_source(1), d.arguments.take_plain_source(1), d.take_relation()});
  const Operand other = d.arguments.take_predicate();
  if (d.take("EX")) {
    test.opcode = Opcode::kCompareUpperWords;
    test.sources.push_back(d.arguments.take_predicate());
  }
  conditions.emit(d, test, other);
}

void compare_floats(Decoder& d) {
  const Conditions conditions(d);
  const MicroOp test = real_comparison(d, Type::kF32);
  conditions.emit(d, test, d.arguments.take_predicate());
}

/// With .MIN or .MAX, the results say whether that is the first source, and whether it is a NaN.
void compare_doubles(Decoder& d) {
  const Conditions conditions(d);
  const std::optional<unsigned> extremum = d.take_one_of({"MIN", "MAX"});
  if (!extremum) {
    const MicroOp test = real_comparison(d, Type::kF64);
    return conditions.emit(d, test, d.arguments.take_predicate());
  }
  const Words a = d.real(Type::kF64);
  const Words chosen = d.compute(extremum == 0U ? Opcode::kMinimum : Opcode::kMaximum, Type::kF64,
                                 {a, d.real(Type::kF64)}, 2);
  const Words is_first = d.compute(Opcode::kCompare, Type::kU64, {chosen, a, d.immediate(kEqual)});
  const Words is_nan =
      d.compute(Opcode::kCompare, Type::kF64, {chosen, chosen, d.immediate(kUnordered)});
  conditions.emit(d, is_first[0], is_nan[0], d.arguments.take_predicate());
}

/// One result for each half, or with .H_AND the usual two for both halves together.
void compare_halves(Decoder& d) {
  const Conditions conditions(d);
  MicroOp test = real_comparison(d, take_half_type(d));
  const Operand lower = emit_test(d, test, d.temporary_predicate());
  test.variant = kUpperHalf;
  const Operand upper = emit_test(d, test, d.temporary_predicate());
  const bool joins = d.take("H_AND");
  if (joins) emit_logic(d, Logic::kAnd, lower, lower, upper);
  conditions.emit(d, lower, joins ? !lower : upper, d.arguments.take_predicate());
}

void set_float(Decoder& d) {
  const Word if_true = d.take("BF") ? bit_cast<Word>(1.0F) : ~Word{0};
  const Words result = d.arguments.take_result();
  const MicroOp test = real_comparison(d, Type::kF32);
  const Operand truth = d.temporary_predicate();
  emit_condition(d, test, take_logic(d), d.arguments.take_predicate(), truth);
  d.emit(Opcode::kSelect, Type::kU32, result, {d.immediate(if_true), d.zero(), truth});
}

void set_halves(Decoder& d) {
  const Type type = take_half_type(d);
  const Word ones = type == Type::kF16x2 ? 0x3c003c00 : 0x3f803f80;
  const Operand truth = d.immediate(d.take("BF") ? ones : ~Word{0});
  const Words result = d.arguments.take_result();
  MicroOp op = real_comparison(d, type);
  const Logic logic = take_logic(d);
  const Operand other = d.arguments.take_predicate();
  for (const Operand outcome : {kTrue, !kTrue}) {
    const Operand combined = d.temporary_predicate();
    emit_logic(d, logic, combined, outcome, other);
    op.sources.push_back(d.compute(Opcode::kSelect, Type::kU32, {truth, d.zero(), combined})[0]);
  }
  op.opcode = Opcode::kCompareHalves;
  emit_test(d, op, result[0]);
}

void check_division(Decoder& d) {
  const Operand result = d.arguments.take_predicate_result();
  d.emit(Opcode::kCheckDivision, Type::kU32, result, {d.real(Type::kF32), d.real(Type::kF32)});
}

void look_up_predicates(Decoder& d) {
  d.refuse_unless(d.take("LUT"));
  const Operand first = d.arguments.take_predicate_result();
  const std::optional<Operand> second = d.arguments.take_optional_predicate_result();
  Words sources;
  while (sources.size() < 3) {
    if (d.arguments.next_is_predicate()) {
      sources.push_back(d.arguments.take_predicate());
      continue;
    }
    const Source value = d.arguments.take_source();
    d.refuse_unless(value.suffix == "SIGN");
    sources.push_back(
        d.compute(Opcode::kCompare, Type::kS32, {value.words, d.zero(), d.immediate(kLess)})[0]);
  }
  const Words tables{d.arguments.take_plain_source(1)[0], d.arguments.take_plain_source(1)[0]};
  d.emit(Opcode::kPredicateLookUp, Type::kU32, second ? Words(first, *second) : first,
         {sources, tables});
}

/// The bit at which R2P and P2R start, by a suffix from B0 to B3.
unsigned first_bit_of(Decoder& d, std::string_view suffix) {
  d.refuse_unless(suffix.empty() || (suffix.size() == 2 && suffix >= "B0" && suffix <= "B3"));
  return suffix.empty() ? 0 : 8 * (suffix[1] - '0');
}

Register::Kind take_predicate_file(Decoder& d) {
  return d.arguments.take(Argument::kName).name == "PR" ? Register::kPredicate
                                                        : Register::kUniformPredicate;
}

Word take_predicate_mask(Decoder& d) {
  return (d.arguments.has_next() ? d.arguments.take(Argument::kInteger).value : ~0) &
         low_bits(kPredicates);
}

void unpack_predicates(Decoder& d) {
  const Register::Kind file = take_predicate_file(d);
  const Source packed = d.arguments.take_source();
  const unsigned first = first_bit_of(d, packed.suffix);
  const Words masked = d.temporaries(1);
  for (const unsigned number : SetBits(take_predicate_mask(d))) {
    d.emit(Opcode::kAnd, Type::kU32, masked, {packed.words, d.immediate(bit(first + number))});
    d.emit(Opcode::kCompare, Type::kU32, d.out.place_of({file, number}),
           {masked, d.zero(), d.immediate(kGreater)});
  }
}

void pack_predicates(Decoder& d) {
  const unsigned first = 8 * d.take_one_of({"B0", "B1", "B2", "B3"}).value_or(0);
  const Words result = d.arguments.take_result();
  const Register::Kind file = take_predicate_file(d);
  const Words rest = d.arguments.take_plain_source(1);
  const Word mask = take_predicate_mask(d);
  d.emit(Opcode::kAnd, Type::kU32, result, {rest, d.immediate(~(mask << first))});
  const Words one = d.temporaries(1);
  for (const unsigned number : SetBits(mask)) {
    d.emit(Opcode::kSelect, Type::kU32, one,
           {d.immediate(bit(first + number)), d.zero(), d.out.place_of({file, number})});
    d.emit(Opcode::kOr, Type::kU32, result, {result, one});
  }
}

}  // namespace

void emit_condition(Decoder& d, MicroOp test, Logic logic, Operand other, Operand result) {
  if (other == (logic == Logic::kAnd ? kTrue : !kTrue)) {
    emit_test(d, std::move(test), result);
  } else {
    emit_logic(d, logic, result, emit_test(d, std::move(test), d.temporary_predicate()), other);
  }
}

void add_predicate_handlers(Handlers& handlers) {
  handlers.insert({{"ISETP", compare_integers},
                   {"FSETP", compare_floats},
                   {"DSETP", compare_doubles},
                   {"HSETP2", compare_halves},
                   {"FSET", set_float},
                   {"HSET2", set_halves},
                   {"FCHK", check_division},
                   {"PLOP3", look_up_predicates},
                   {"R2P", unpack_predicates},
                   {"R2UP", unpack_predicates},
                   {"P2R", pack_predicates},
                   {"P2UR", pack_predicates}});
}

}  // namespace gputlm::isa::sass
