// Logic, shifts and bit fields.
#include "modules/isa/ptx/lane_lowering.h"

namespace gputlm::isa::ptx {
namespace {

template <Opcode kOpcode, Logic kLogic>
void emit_logic(Decoder& d, ScalarType type, const Words& a, const Words& b) {
  const Words result = d.result(0, type);
  if (type.is_predicate()) {
    d.out.emit(Opcode::kPredicateLogic, Type::kU32, result, {a, b}).set_variant(kLogic);
    return;
  }
  for (unsigned i = 0; i < type.words(); ++i) d.emit(kOpcode, kB32, result[i], {a[i], b[i]});
}

template <Opcode kOpcode, Logic kLogic>
void logic(Decoder& d) {
  const ScalarType type = d.take_type();
  emit_logic<kOpcode, kLogic>(d, type, d.source(1, type), d.source(2, type));
}

void complement(Decoder& d) {
  const ScalarType type = d.take_type();
  d.refuse_unless(type.bits <= 64);
  const Words ones = type.is_predicate() ? kTrue : d.out.immediate(~std::uint64_t{0}, type.words());
  emit_logic<Opcode::kXor, Logic::kXor>(d, type, d.source(1, type), ones);
}

void logical_not(Decoder& d) {
  const ScalarType type = take_integer_type(d, 16, 64);
  const Words is_zero = d.out.compute(
      Opcode::kCompare, d.machine_type(type),
      {d.extended_source(1, type), d.out.immediate(0, type.words()), d.immediate(kEqual)});
  const Words result = d.result(0, type);
  d.emit(Opcode::kSelect, kB32, result[0], {d.immediate(1), d.immediate(0), is_zero});
  if (type.bits == 64) d.out.copy(result[1], d.immediate(0));
}

/// The first `count` sources, of one word each.
Words word_sources(Decoder& d, unsigned count) {
  Words sources;
  for (unsigned i = 1; i <= count; ++i) sources.push_back(d.source(i, kB32)[0]);
  return sources;
}

void look_up_3(Decoder& d) {
  take_integer_type(d, 32, 32);
  const auto logic = d.take_one_of({"and", "or"});
  const Expression& target = d.operand(0);
  if (logic.has_value() != (target.kind == Expression::kPair))
    d.malformed("a result d|p requires .and or .or, and these modifiers require such a result");
  const Words value = d.result(logic ? target.items[0] : target, kB32);
  d.emit(Opcode::kLookUp3, kB32, value, {word_sources(d, 4)});
  if (!logic) return;
  const Words any =
      d.out.compute(Opcode::kCompare, Type::kU32, {value, d.immediate(0), d.immediate(kGreater)});
  d.out
      .emit(Opcode::kPredicateLogic, Type::kU32, d.result(target.items[1], kPred),
            {any, d.source(5, kPred)})
      .set_variant(*logic);
}

void permute(Decoder& d) {
  // For each mode, the selectors that the four values of the third source stand for.
  take_integer_type(d, 32, 32);
  if (const auto mode = d.take_one_of({"f4e", "b4e", "rc8", "ecl", "ecr", "rc16"})) {
    d.emit(Opcode::kPermuteByTable, kB32, d.result(0, kB32),
           {word_sources(d, 3), d.out.immediate(kPermutationTables[*mode], 2)});
  } else {
    d.emit(Opcode::kPermuteBytes, kB32, d.result(0, kB32), {word_sources(d, 3)});
  }
}

void find_nth_bit(Decoder& d) {
  d.emit(Opcode::kFindNthBit, take_integer_type(d, 32, 32), d.result(0, kB32),
         {word_sources(d, 3)});
}

/// An instruction on words with a .wrap or a .clamp, which becomes a mask for its bit counts.
void emit_wrapping(Decoder& d, Opcode opcode, unsigned sources) {
  const ScalarType type = take_integer_type(d, 32, 32);
  const Word wrap = d.require_one_of({"wrap", "clamp"}) == 0 ? 31 : ~Word{0};
  d.emit(opcode, type, d.result(0, type), {word_sources(d, sources), d.immediate(wrap)});
}
void bit_mask(Decoder& d) { emit_wrapping(d, Opcode::kBitMask, 2); }
void extend_bits(Decoder& d) { emit_wrapping(d, Opcode::kExtendBits, 2); }
void funnel_shift(Decoder& d) {
  const bool left = d.require_one_of({"l", "r"}) == 0;
  emit_wrapping(d, left ? Opcode::kFunnelLeft : Opcode::kFunnelRight, 3);
}

template <Opcode kOpcode>
void shift(Decoder& d) {
  const ScalarType type = take_integer_type(d, 16, 64);
  const Words value =
      kOpcode == Opcode::kShiftRight ? d.extended_source(1, type) : d.source(1, type);
  d.emit(kOpcode, type, d.result(0, type), {value, d.source(2, kB32)});
}

template <Opcode kOpcode>
void count(Decoder& d) {
  const ScalarType type = take_integer_type(d, 32, 64);
  d.emit(kOpcode, type, d.result(0, kB32), {d.source(1, type)});
}

void find_leading_bit(Decoder& d) {
  if (!d.take("shiftamt")) return count<Opcode::kFindLeadingBit>(d);
  const ScalarType type = take_integer_type(d, 32, 64);
  const Words position =
      d.out.compute(Opcode::kFindLeadingBit, d.machine_type(type), {d.source(1, type)});
  // Flipping the low bits subtracts from the top position; "none" must stay all ones.
  const Words flipped =
      d.out.compute(Opcode::kXor, Type::kU32, {position, d.immediate(type.bits - 1)});
  const Words none = d.out.compute(Opcode::kShiftRight, Type::kS32, {position, d.immediate(31)});
  d.emit(Opcode::kOr, kB32, d.result(0, kB32), {flipped, none});
}

void reverse_bits(Decoder& d) {
  const ScalarType type = take_integer_type(d, 32, 64);
  const Words value = d.source(1, type);
  Words reversed;
  for (unsigned i = value.size(); i-- > 0;) {
    reversed.push_back(d.out.compute(Opcode::kReverseBits, Type::kU32, {value[i]})[0]);
  }
  d.assign(d.operand(0), type, reversed);
}

void extract_bits(Decoder& d) {
  const ScalarType type = take_integer_type(d, 32, 64);
  d.emit(Opcode::kExtractBits, type, d.result(0, type),
         {d.source(1, type), d.source(2, kB32), d.source(3, kB32)});
}

void insert_bits(Decoder& d) {
  const ScalarType type = take_integer_type(d, 32, 64);
  d.emit(Opcode::kInsertBits, type, d.result(0, type),
         {d.source(1, type), d.source(2, type), d.source(3, kB32), d.source(4, kB32)});
}

}  // namespace

void add_bit_handlers(Handlers& handlers) {
  handlers.insert({
      {"and", logic<Opcode::kAnd, Logic::kAnd>},
      {"or", logic<Opcode::kOr, Logic::kOr>},
      {"xor", logic<Opcode::kXor, Logic::kXor>},
      {"not", complement},
      {"cnot", logical_not},
      {"lop3", look_up_3},
      {"prmt", permute},
      {"shl", shift<Opcode::kShiftLeft>},
      {"shr", shift<Opcode::kShiftRight>},
      {"shf", funnel_shift},
      {"popc", count<Opcode::kCountOnes>},
      {"clz", count<Opcode::kCountLeadingZeros>},
      {"bfind", find_leading_bit},
      {"fns", find_nth_bit},
      {"bmsk", bit_mask},
      {"szext", extend_bits},
      {"brev", reverse_bits},
      {"bfe", extract_bits},
      {"bfi", insert_bits},
  });
}

}  // namespace gputlm::isa::ptx
