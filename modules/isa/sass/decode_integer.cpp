// Integer arithmetic.
#include "modules/isa/sass/decoder.h"

namespace gputlm::isa::sass {
namespace {

Type take_signedness(Decoder& d) {
  return d.take_one_of({"U32", "S32"}) == 0U ? Type::kU32 : Type::kS32;
}

/// The result, and the carries that follow it.
Words result_and_carries(Decoder& d) {
  Words results = d.arguments.take_result();
  while (d.arguments.next_is_predicate()) {
    if (const std::optional<Operand> carry = d.arguments.take_optional_predicate_result())
      results.push_back(*carry);
  }
  return results;
}

/// As in the hardware, a negated term is inverted and brings a carry, which matters if it is zero.
void emit_with_carries(Decoder& d, const Words& results, const std::vector<Source>& terms,
                       Words carries) {
  Words words;
  for (const Source& term : terms) {
    words.push_back(term.negated || term.inverted ? d.flip(term.words[0], ~Word{0})
                                                  : term.words[0]);
    if (term.negated) carries.push_back(kTrue);
  }
  d.refuse_unless(carries.size() <= 2);
  while (words.size() < 3) words.push_back(d.zero());
  while (carries.size() < 2) carries.push_back(!kTrue);
  d.emit(Opcode::kAddThreeWithCarries, Type::kU32, results, {words, carries});
}

void emit_sum(Decoder& d, const Words& results, const std::vector<Source>& terms,
              const Words& carries = {}) {
  Words added;
  Words subtracted;
  bool inverts = false;
  for (const Source& term : terms) {
    d.refuse_unless(!term.absolute && term.suffix.empty());
    inverts |= term.inverted;
    if (!d.is(term.words[0], 0)) (term.negated ? subtracted : added).push_back(term.words[0]);
  }
  if (results.size() > 1 || !carries.empty() || inverts)
    return emit_with_carries(d, results, terms, carries);
  if (added.empty()) added.push_back(d.zero());
  constexpr Opcode kByCount[] = {Opcode::kMove, Opcode::kAdd, Opcode::kAddThree};
  const Opcode opcode = kByCount[added.size() - 1];
  if (subtracted.empty()) return (void)d.emit(opcode, Type::kU32, results, {added});
  Words total = added.size() == 1 ? added : d.compute(opcode, Type::kU32, {added});
  for (unsigned i = 0; i + 1 < subtracted.size(); ++i)
    total = d.compute(Opcode::kSubtract, Type::kU32, {total, subtracted[i]});
  d.emit(Opcode::kSubtract, Type::kU32, results, {total, subtracted.back()});
}

Words take_carries(Decoder& d) {
  Words carries;
  for (const bool extended = d.take("X"); extended && d.arguments.has_next();)
    carries.push_back(d.arguments.take_predicate());
  return carries;
}

void add_three(Decoder& d) {
  if (d.take("64")) {
    const Words result = d.arguments.take_result(2);
    const auto term = [&d] {
      const Source given = d.arguments.take_source(2);
      d.refuse_unless(!given.inverted && !given.absolute);
      return given.negated
                 ? d.compute(Opcode::kSubtract, Type::kU64, {d.zero(), d.zero(), given.words}, 2)
                 : given.words;
    };
    const Words partial = d.compute(Opcode::kAdd, Type::kU64, {term(), term()}, 2);
    return (void)d.emit(Opcode::kAdd, Type::kU64, result, {partial, term()});
  }
  const Words results = result_and_carries(d);
  const std::vector<Source> terms{d.arguments.take_source(), d.arguments.take_source(),
                                  d.arguments.take_source()};
  emit_sum(d, results, terms, take_carries(d));
}

/// IMAD.WIDE, and IMAD.HI, which keeps only the upper word of the same sum.
void multiply_add_wide(Decoder& d, bool keeps_low, Type type) {
  Words results = keeps_low ? d.arguments.take_result(2)
                            : Words(d.temporaries(1)[0], d.arguments.take_result()[0]);
  const std::optional<Operand> carry_out = d.arguments.take_optional_predicate_result();
  const Words factors{d.integer(), d.integer()};
  const Source addend = d.arguments.take_source(2);
  const Words carries = take_carries(d);
  if (!carry_out && carries.empty() && !addend.negated && !addend.inverted)
    return (void)d.emit(Opcode::kMultiplyAddWide, type, results, {factors, addend.words});

  const Words product = d.compute(Opcode::kMultiplyAddWide, type, {factors, d.zero(), d.zero()}, 2);
  const Operand carry = d.temporary_predicate();
  emit_with_carries(d, {results[0], carry},
                    {{product[0]}, {addend.words[0], addend.negated, addend.inverted}}, carries);
  emit_with_carries(d, carry_out ? Words(results[1], *carry_out) : results[1],
                    {{product[1]}, {addend.words[1], false, addend.negated || addend.inverted}},
                    carry);
}

void multiply_add(Decoder& d) {
  const Type type = take_signedness(d);
  if (const auto wide = d.take_one_of({"WIDE", "HI"}))
    return multiply_add_wide(d, wide == 0U, type);
  d.ignore({"MOV", "IADD", "SHL"});  // These only tell the reader what it amounts to.
  const Words results = d.arguments.take_result();
  const Operand a = d.integer();
  const Operand b = d.integer();
  const Source addend = d.arguments.take_source();
  const Words carries = take_carries(d);
  const bool is_zero = d.is(a, 0) || d.is(b, 0);
  if (!is_zero && !d.is(b, 1) && carries.empty() && !addend.negated && !addend.inverted)
    return (void)d.emit(Opcode::kMultiplyAdd, Type::kU32, results, {a, b, addend.words});
  const Words product = is_zero      ? d.zero()
                        : d.is(b, 1) ? a
                                     : d.compute(Opcode::kMultiply, Type::kU32, {a, b});
  emit_sum(d, results, {{product}, addend}, carries);
}

/// LEA: a shifted left, plus b. With .HI it is the upper word of a pair that is shifted.
void shift_add(Decoder& d) {
  const bool is_high = d.take("HI");
  const bool extends_sign = d.take("SX32");
  const Words results = result_and_carries(d);
  Source a = d.arguments.take_source();
  const Source b = d.arguments.take_source();
  const Words upper = is_high && !extends_sign ? d.arguments.take_plain_source(1) : d.zero();
  const auto amount = static_cast<Word>(d.arguments.take(Argument::kInteger).value & 31);
  const Words carries = take_carries(d);
  const bool is_plain = !a.negated && !a.inverted && !b.negated && !b.inverted;
  if (is_plain && !is_high && results.size() == 1 && carries.empty()) {
    d.emit(Opcode::kMultiplyAdd, Type::kU32, results, {a.words, d.immediate(bit(amount)), b.words});
    return;
  }
  a.words = extends_sign
                ? d.compute(Opcode::kShiftRight, Type::kS32, {a.words, d.immediate(32 - amount)})
            : is_high ? d.compute(Opcode::kFunnelLeft, Type::kU32,
                                  {a.words, upper, d.immediate(amount), d.immediate(31)})
                      : d.compute(Opcode::kShiftLeft, Type::kU32, {a.words, d.immediate(amount)});
  emit_sum(d, results, {a, b}, carries);
}

void absolute(Decoder& d) {
  const Words result = d.arguments.take_result();
  d.emit(Opcode::kAbsolute, Type::kS32, result, {d.arguments.take_plain_source(1)});
}

Type take_packed_type(Decoder& d) {
  const std::optional<unsigned> packed = d.take_one_of({"S16x2", "U16x2", "16x2"});
  return !packed ? take_signedness(d) : packed == 0U ? Type::kS16x2 : Type::kU16x2;
}

bool is_pair(Type type) { return type == Type::kS16x2 || type == Type::kU16x2; }

void add_packed(Decoder& d) {
  const Type type = take_packed_type(d);
  const Words result = d.arguments.take_result();
  if (!is_pair(type))
    return emit_sum(d, result, {d.arguments.take_source(), d.arguments.take_source()});
  const auto term = [&]() -> Words {
    const Source source = d.arguments.take_source();
    d.refuse_unless(!source.absolute && !source.inverted && source.suffix.empty());
    if (!source.negated) return source.words;
    return d.compute(Opcode::kAdd, type, {d.flip(source.words[0], ~Word{0}), d.immediate(0x10001)});
  };
  d.emit(Opcode::kAdd, type, result, {term(), term()});
}

/// VIMNMX on pairs, with a predicate for each half that says whether the first source won.
void extremum_and_winners(Decoder& d, Type type, const Words& result) {
  const Operand winners[] = {d.arguments.take_predicate_result(),
                             d.arguments.take_predicate_result()};
  const Words values{d.integer(), d.integer()};
  const Words best = d.temporaries(1);
  emit_extremum(d, make_op(Opcode::kMinimum, type, best, {values}), d.arguments.take_predicate());
  const Operand changed = d.compute(Opcode::kXor, Type::kU32, {best, values[0]})[0];
  for (unsigned half = 0; half < 2; ++half) {
    d.emit(Opcode::kCompare, Type::kU32, winners[half],
           {d.keep(changed, Word{0xffff} << 16 * half), d.zero(), d.immediate(kEqual)});
  }
  d.move(result, best);
}

/// IMNMX and VIMNMX, and the forms that first combine two sources into one.
void extremum(Decoder& d) {
  const Type type = take_packed_type(d);
  const Words result = d.arguments.take_result();
  if (d.arguments.next_is_predicate() && is_pair(type))
    return extremum_and_winners(d, type, result);
  const bool adds = d.mnemonic() == "VIADDMNMX";
  Words values{d.integer(), d.integer()};
  const Words third = adds || d.mnemonic() == "VIMNMX3" ? d.integer() : Words();
  const Operand least = d.arguments.take_predicate();
  const std::uint8_t flags = d.take("RELU") ? kRelu : 0;
  if (!third.empty()) {
    const Words first = d.temporaries(1);
    if (adds) {
      d.emit(Opcode::kAdd, type, first, {values});
    } else {
      emit_extremum(d, make_op(Opcode::kMinimum, type, first, {values}), least);
    }
    values = {first[0], third[0]};
  }
  MicroOp op = make_op(Opcode::kMinimum, type, result, {values});
  op.variant = flags;
  emit_extremum(d, op, least);
}

void dot_product(Decoder& d) {
  const bool is_four = d.require_one_of({"4A", "2A"}) == 0;
  const bool upper = !is_four && d.require_one_of({"HI", "LO"}) == 0;
  const bool a_signed = d.require_one_of({"S8", "U8", "S16", "U16"}) % 2 == 0;
  const Words result = d.arguments.take_result();
  MicroOp& op = d.emit(
      is_four ? Opcode::kDotProduct4 : Opcode::kDotProduct2, a_signed ? Type::kS32 : Type::kU32,
      result, {d.arguments.take_plain_source(1), d.arguments.take_plain_source(1), d.integer()});
  op.source_type = d.require_one_of({"S8", "U8"}) == 0 ? Type::kS32 : Type::kU32;
  op.variant = upper ? kUpperHalf : 0;
}

void add_difference(Decoder& d) {
  const Words result = d.arguments.take_result();
  d.emit(Opcode::kAddDifference, take_signedness(d), result,
         {d.arguments.take_plain_source(1), d.arguments.take_plain_source(1),
          d.arguments.take_plain_source(1)});
}

void byte_differences(Decoder& d) {
  VideoControl control{static_cast<Word>(VideoOp::kDifference), 0, 8, 15};
  control.a_signed = control.b_signed = !d.take("U8");
  control.accumulates = d.take("ACC");
  const Words result = d.arguments.take_result();
  d.emit(Opcode::kVideo, Type::kU32, result,
         {d.arguments.take_plain_source(1), d.arguments.take_plain_source(1),
          d.arguments.take_plain_source(1), d.immediate(bit_cast<Word>(control))});
}

}  // namespace

void emit_extremum(Decoder& d, MicroOp minimum, Operand least) {
  const Words result = minimum.results[0];
  const auto emit_as = [&](Opcode opcode, const Words& to) {
    minimum.opcode = opcode;
    minimum.results[0] = to[0];
    d.emit(opcode, {}, {}, {}) = minimum;
    return to;
  };
  if (!least.is_variable())
    return (void)emit_as(least == kTrue ? Opcode::kMinimum : Opcode::kMaximum, result);
  d.emit(Opcode::kSelect, Type::kU32, result,
         {emit_as(Opcode::kMinimum, d.temporaries(1)), emit_as(Opcode::kMaximum, d.temporaries(1)),
          least});
}

void add_integer_handlers(Handlers& handlers) {
  handlers.insert({{"IADD3", add_three},
                   {"IMAD", multiply_add},
                   {"LEA", shift_add},
                   {"IABS", absolute},
                   {"VIADD", add_packed},
                   {"IMNMX", extremum},
                   {"VIMNMX", extremum},
                   {"VIMNMX3", extremum},
                   {"VIADDMNMX", extremum},
                   {"IDP", dot_product},
                   {"VABSDIFF", add_difference},
                   {"VABSDIFF4", byte_differences}});
}

}  // namespace gputlm::isa::sass
