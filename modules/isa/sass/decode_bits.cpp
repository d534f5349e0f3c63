// Moves, logic, shifts and bit fields.
#include "modules/isa/sass/decoder.h"

namespace gputlm::isa::sass {
namespace {

constexpr Word kAllOnes = ~Word{0};

void move(Decoder& d) {
  const Words result = d.arguments.take_result();
  d.move(result, d.arguments.take_plain_source(1));
  if (d.arguments.has_next()) d.refuse_unless(d.arguments.take(Argument::kInteger).value == 0xf);
}

/// Hopper code keeps a value in its return address register for want of another.
void move_return_address(Decoder& d) {
  d.refuse_unless(d.take("32"));
  const auto half = [&d] {
    constexpr unsigned kUnusedUniform = 64;
    return d.arguments.resolve_registers(
        {Register::kUniform, kUnusedUniform + (d.arguments.take().name == "Rpc.HI")}, 1);
  };
  const Words result = d.arguments.next_is(Argument::kName) ? half() : d.arguments.take_result();
  d.move(result, d.arguments.next_is(Argument::kName) ? half() : d.arguments.take_plain_source(1));
}

void select(Decoder& d) {
  const Words result = d.arguments.take_result();
  const auto source = [&d] {
    return d.mnemonic() == "FSEL" ? d.real(Type::kF32) : d.arguments.take_plain_source(1);
  };
  d.emit(Opcode::kSelect, Type::kU32, result, {source(), source(), d.arguments.take_predicate()});
}

void look_up(Decoder& d) {
  d.refuse_unless(d.take("LUT"));
  const std::optional<Operand> is_nonzero = d.arguments.take_optional_predicate_result();
  const Words result = d.arguments.take_result();
  const Words pair{d.integer(), d.integer()};
  const Operand third = d.integer();
  const auto table = static_cast<Word>(d.arguments.take(Argument::kInteger).value);
  // The commonest tables have quicker ways.
  const Opcode opcode = table == 0xc0   ? Opcode::kAnd
                        : table == 0xfc ? Opcode::kOr
                        : table == 0x3c ? Opcode::kXor
                                        : Opcode::kLookUp3;
  d.emit(opcode, Type::kU32, result, {pair, third, d.immediate(table)});
  const Operand other = d.arguments.take_predicate();
  const Logic logic = d.take("PAND") ? Logic::kAnd : Logic::kOr;
  if (!is_nonzero) return;
  const MicroOp test =
      make_op(Opcode::kCompare, Type::kU32, {}, {result, d.zero(), d.immediate(kLess | kGreater)});
  emit_condition(d, test, logic, other, *is_nonzero);
}

/// SHF shifts a pair, by no more than its type's size, and gives one word of that.
void shift(Decoder& d) {
  const bool left = d.require_one_of({"L", "R"}) == 0;
  const unsigned kind = d.require_one_of({"U32", "S32", "U64", "S64"});
  const bool is_wide = kind >= 2;
  const bool is_signed = kind % 2 != 0;
  const bool upper = d.take("HI");
  const Word wrap = !d.take("W") ? kAllOnes : is_wide ? 63 : 31;
  const Words result = d.arguments.take_result();
  const Operand low = d.arguments.take_plain_source(1)[0];
  Operand amount = d.arguments.take_plain_source(1)[0];
  const Operand high = d.arguments.take_plain_source(1)[0];
  if (!is_wide && left == upper) {
    d.emit(left ? Opcode::kFunnelLeft : Opcode::kFunnelRight, Type::kU32, result,
           {low, high, amount, d.immediate(wrap)});
    return;
  }
  if (wrap != kAllOnes) amount = d.keep(amount, wrap);
  const Opcode opcode = left ? Opcode::kShiftLeft : Opcode::kShiftRight;
  if (!is_wide) {
    d.emit(opcode, is_signed ? Type::kS32 : Type::kU32, result, {left ? low : high, amount});
    return;
  }
  const Operand unwanted = d.temporaries(1)[0];
  d.emit(opcode, is_signed ? Type::kS64 : Type::kU64,
         upper ? Words(unwanted, result[0]) : Words(result[0], unwanted), {low, high, amount});
}

template <Opcode kOpcode>
void bit_field(Decoder& d) {
  const Words result = d.arguments.take_result();
  d.emit(kOpcode, d.take("U32") ? Type::kU32 : Type::kS32, result,
         {d.arguments.take_plain_source(1), d.arguments.take_plain_source(1),
          d.immediate(d.take("W") ? 31 : kAllOnes)});
}

template <Opcode kOpcode>
void of_one_word(Decoder& d) {
  const Words result = d.arguments.take_result();
  d.emit(kOpcode, Type::kU32, result, {d.integer()});
}

void find_leading_one(Decoder& d) {
  const Type type = d.take("U32") ? Type::kU32 : Type::kS32;
  const Words result = d.arguments.take_result();
  d.emit(Opcode::kFindLeadingBit, type, result, {d.integer()});
  if (!d.take("SH")) return;
  // 31 less the position, unless there is none.
  constexpr Word kFirstXorSecondOrThird = 0xbe;
  const Words none = d.compute(Opcode::kShiftRight, Type::kS32, {result, d.immediate(31)});
  d.emit(Opcode::kLookUp3, Type::kU32, result,
         {result, d.immediate(31), none, d.immediate(kFirstXorSecondOrThird)});
}

void permute(Decoder& d) {
  const Words result = d.arguments.take_result();
  const Words low = d.arguments.take_plain_source(1);
  const Words selectors = d.arguments.take_plain_source(1);
  const Words high = d.arguments.take_plain_source(1);
  if (const auto mode = d.take_one_of({"F4E", "B4E", "RC8", "ECL", "ECR", "RC16"})) {
    d.emit(Opcode::kPermuteByTable, Type::kU32, result,
           {low, high, selectors, d.out.immediate(kPermutationTables[*mode], 2)});
  } else {
    d.emit(Opcode::kPermuteBytes, Type::kU32, result, {low, high, selectors});
  }
}

}  // namespace

void add_bit_handlers(Handlers& handlers) {
  handlers.insert({{"MOV", move},
                   {"RPCMOV", move_return_address},
                   {"SEL", select},
                   {"FSEL", select},
                   {"LOP3", look_up},
                   {"SHF", shift},
                   {"SGXT", bit_field<Opcode::kExtendBits>},
                   {"BMSK", bit_field<Opcode::kBitMask>},
                   {"BREV", of_one_word<Opcode::kReverseBits>},
                   {"POPC", of_one_word<Opcode::kCountOnes>},
                   {"FLO", find_leading_one},
                   {"PRMT", permute}});
}

}  // namespace gputlm::isa::sass
