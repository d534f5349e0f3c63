// Comparison and selection.
#include <utility>

#include "modules/isa/ptx/lane_lowering.h"

namespace gputlm::isa::ptx {
namespace {

/// What setp and set have in common.
struct Comparison {
  explicit Comparison(Decoder& d)
      : type(d.take_type()),
        relation(d.immediate(take_relation(d))),
        logic(d.take_one_of({"and", "or", "xor"})),
        flushes(d.take("ftz")),
        a(d.extended_source(1, type)),
        b(d.extended_source(2, type)) {}

  void emit(Decoder& d, const Words& result, std::uint8_t flags = 0) const {
    MicroOp& op = d.emit(Opcode::kCompare, type, result, {a, b, relation});
    op.flush_subnormals = flushes;
    op.variant = flags;
  }
  Operand compute(Decoder& d, std::uint8_t flags = 0) const {
    const Words result = d.out.temporaries(1, File::kPredicate);
    emit(d, result, flags);
    return result[0];
  }
  /// Applies the optional .and, .or or .xor with the fourth operand.
  Operand combine(Decoder& d, Operand outcome) const {
    if (!logic) return outcome;
    const Words combined =
        d.out.compute(Opcode::kPredicateLogic, Type::kU32, {outcome, d.source(3, kPred)});
    d.out.last().set_variant(*logic);
    return combined[0];
  }

  ScalarType type;
  Operand relation;
  std::optional<unsigned> logic;
  bool flushes;
  Words a;
  Words b;
};

void set_predicate(Decoder& d) {
  const Comparison comparison(d);
  const Expression& target = d.operand(0);
  if (target.kind != Expression::kPair) {
    if (!comparison.logic) return comparison.emit(d, d.result(0, kPred));
    return d.assign(target, kPred, comparison.combine(d, comparison.compute(d)));
  }
  const Operand outcome = comparison.compute(d);
  const Operand other = comparison.type.packed ? comparison.compute(d, kUpperHalf) : !outcome;
  Words values{comparison.combine(d, outcome), comparison.combine(d, other)};
  Words results{d.result(target.items[0], kPred)[0], d.result(target.items[1], kPred)[0]};
  // Both copies run under the guard, so one that overwrites it must come last.
  if (results[0].index == d.out.last().guard.index) {
    std::swap(results[0], results[1]);
    std::swap(values[0], values[1]);
  }
  d.out.copy(results, values);
}

void emit_select(Decoder& d, const Words& result, const Words& a, const Words& b,
                 const Words& condition) {
  for (unsigned i = 0; i < result.size(); ++i)
    d.emit(Opcode::kSelect, kB32, result[i], {a[i], b[i], condition});
}

/// What set gives for true: 1.0, or all ones.
Word true_value(ScalarType type) {
  if (type.is_integer()) return ~Word{0};
  if (!type.is_half()) return bit_cast<Word>(1.0F);
  const Word one = type.kind == ScalarType::kBFloat ? round_to_bfloat(1) : round_to_half(1);
  return type.packed ? one << 16 | one : one;
}

void set(Decoder& d) {
  const ScalarType to = d.take_type();
  const Comparison comparison(d);
  d.refuse_unless(to.bits == 16 || to.bits == 32);
  const Operand yes = d.immediate(true_value(to));
  const Operand no = d.immediate(0);
  if (!comparison.type.packed) {
    d.refuse_unless(!to.packed);
    return emit_select(d, d.result(0, to), yes, no, comparison.combine(d, comparison.compute(d)));
  }
  d.refuse_unless(to == comparison.type || (to.is_integer() && to.bits == 32));
  const auto value_if = [&](Operand outcome) {
    if (!comparison.logic) return outcome == kTrue ? yes : no;
    return d.out.compute(Opcode::kSelect, Type::kU32, {yes, no, comparison.combine(d, outcome)})[0];
  };
  d.emit(Opcode::kCompareHalves, comparison.type, d.result(0, to),
         {comparison.a, comparison.b, comparison.relation, value_if(kTrue), value_if(!kTrue)})
      .flush_subnormals = comparison.flushes;
}

void select(Decoder& d) {
  const ScalarType type = d.take_type();
  d.refuse_unless(!type.is_predicate());
  emit_select(d, d.result(0, type), d.source(1, type), d.source(2, type), d.source(3, kPred));
}

void select_by_sign(Decoder& d) {
  const ScalarType type = d.take_type();
  const ScalarType tested = d.take_type();
  d.refuse_unless(!type.is_predicate() && (tested == kF32 || tested == kS32));
  const Words condition = d.out.temporaries(1, File::kPredicate);
  d.emit(Opcode::kCompare, tested, condition,
         {d.source(3, tested), d.immediate(0), d.immediate(kGreater | kEqual)})
      .flush_subnormals = d.take("ftz");
  emit_select(d, d.result(0, type), d.source(1, type), d.source(2, type), condition);
}

void test_class(Decoder& d) {
  constexpr Word kClasses[] = {kNormal | kSubnormal, kInfinite, kNormal | kSubnormal | kInfinite,
                               kNotANumber,          kNormal,   kSubnormal};
  const unsigned test =
      d.require_one_of({"finite", "infinite", "number", "notanumber", "normal", "subnormal"});
  const ScalarType type = d.take_type();
  d.emit(Opcode::kClassify, type, d.result(0, kPred),
         {d.source(1, type), d.immediate(kClasses[test])});
}

}  // namespace

Word take_relation(Decoder& d) {
  constexpr Word kOrdered[] = {kEqual,         kLess | kGreater, kLess,
                               kLess | kEqual, kGreater,         kGreater | kEqual};
  if (const auto r = d.take_one_of({"eq", "ne", "lt", "le", "gt", "ge"})) return kOrdered[*r];
  if (const auto r = d.take_one_of({"lo", "ls", "hi", "hs"})) return kOrdered[*r + 2];
  if (const auto r = d.take_one_of({"equ", "neu", "ltu", "leu", "gtu", "geu"}))
    return kOrdered[*r] | kUnordered;
  return d.require_one_of({"num", "nan"}) == 0 ? kLess | kEqual | kGreater : kUnordered;
}

void add_comparison_handlers(Handlers& handlers) {
  handlers.insert({
      {"setp", set_predicate},
      {"set", set},
      {"selp", select},
      {"slct", select_by_sign},
      {"testp", test_class},
  });
}

}  // namespace gputlm::isa::ptx
