// Conversions between numeric types. Modifiers name the result's type before the source's.
#include "modules/isa/sass/decoder.h"

namespace gputlm::isa::sass {
namespace {

Type take_float_type(Decoder& d, Type absent = Type::kF32) {
  constexpr Type kTypes[] = {Type::kF16,  Type::kBF16,   Type::kF32,   Type::kF64,
                             Type::kTF32, Type::kE4M3x2, Type::kE5M2x2};
  const auto found = d.take_one_of({"F16", "BF16", "F32", "F64", "TF32", "E4M3", "E5M2"});
  return found ? kTypes[*found] : absent;
}

struct IntegerType {
  Word bits;
  bool is_signed;

  Type word_type() const { return is_signed ? Type::kS32 : Type::kU32; }
};

IntegerType take_integer_type(Decoder& d) {
  constexpr unsigned kS32 = 9;
  const unsigned found =
      d.take_one_of({"U2", "S2", "U4", "S4", "U8", "S8", "U16", "S16", "U32", "S32", "U64", "S64"})
          .value_or(kS32);
  return {Word{2} << found / 2, found % 2 != 0};
}

unsigned words_of(Type type) {
  return type == Type::kF64 || type == Type::kU64 || type == Type::kS64 ? 2 : 1;
}

bool is_half(Type type) { return type == Type::kF16 || type == Type::kBF16; }

MicroOp& emit_conversion(Decoder& d, Type to, Type from, const Words& result, const Words& value,
                         Rounding rounding = Rounding::kNearestEven) {
  MicroOp& op = d.emit(Opcode::kConvert, to, result, {value});
  op.source_type = from;
  op.rounding = rounding;
  return op;
}

/// A half becomes an f32, which holds it exactly, and `type` says so.
Words widened_source(Decoder& d, Type& type) {
  const Words value = d.real(type);
  if (!is_half(type)) return value;
  const Words wide = d.temporaries(1);
  emit_conversion(d, Type::kF32, std::exchange(type, Type::kF32), wide, value);
  return wide;
}

void float_to_float(Decoder& d) {
  const Type to = take_float_type(d);
  Type from = take_float_type(d);
  const Words result = d.arguments.take_result(words_of(to));
  // A NaN keeps its payload on the way to an f64, and would lose it in an intermediate f32.
  const Words value = to == Type::kF64 ? d.real(from) : widened_source(d, from);
  emit_conversion(d, to, from, result, value, d.take_rounding()).flush_subnormals = d.take("FTZ");
}

void round_to_integer(Decoder& d) {
  const Type type = take_float_type(d);
  Type wide = type;
  const Words result = d.arguments.take_result(words_of(type));
  const Words value = widened_source(d, wide);
  MicroOp& op = d.emit(Opcode::kRoundToInteger, wide, result, {value});
  op.rounding = d.take_rounding();
  op.flush_subnormals = d.take("FTZ");
  if (wide != type) emit_conversion(d, type, wide, result, result);
}

void float_to_integer(Decoder& d) {
  const IntegerType to = take_integer_type(d);
  Type from = take_float_type(d);
  const Type type = integer_type(to.bits, to.is_signed);
  // A NaN becomes zero with this, and the compiler uses it just where PTX says that one does.
  d.refuse_unless(d.take("NTZ") == (words_of(type) == 1 && words_of(from) == 1));
  const Words result = d.arguments.take_result(words_of(type));
  const Words value = widened_source(d, from);
  emit_conversion(d, type, from, result, value, d.take_rounding()).flush_subnormals = d.take("FTZ");
}

void integer_to_float(Decoder& d) {
  const Type to = take_float_type(d);
  const IntegerType from = take_integer_type(d);
  const Type type = integer_type(std::max<Word>(from.bits, 32), from.is_signed);
  const Words result = d.arguments.take_result(words_of(to));
  const Source source = d.arguments.take_source(words_of(type));
  const std::string_view part = source.suffix;
  d.refuse_unless(!source.negated && !source.inverted && !source.absolute &&
                  (part.empty() || (part.size() == 2 && from.bits < 32)));
  Words value = source.words;
  if (from.bits < 32) {
    const Word position = part.empty() ? 0 : (part[1] - '0') * (part[0] == 'H' ? 16 : 8);
    value = d.compute(Opcode::kExtractBits, type,
                      {value, d.immediate(position), d.immediate(from.bits)});
  }
  emit_conversion(d, to, type, result, value, d.take_rounding());
}

/// F2FP. What it makes may fill half a word, and the last source then gives the other half.
void pack_floats(Decoder& d) {
  enum Form { kPair, kSingle, kUnpack, kPairAndRest, kSingleAndRest, kUnpackAndRest };
  const unsigned form = d.require_one_of(
      {"PACK_AB", "PACK_B", "UNPACK_B", "PACK_AB_MERGE_C", "MERGE_C", "UNPACK_B_MERGE_C"});
  const unsigned shape = form % kPairAndRest;
  const auto paired = [](Type type) {
    return type == Type::kF16 ? Type::kF16x2 : type == Type::kBF16 ? Type::kBF16x2 : type;
  };
  const Type to = take_float_type(d, Type::kF16);
  const Type from = paired(take_float_type(d));
  const Words result = d.arguments.take_result();
  Words values = d.real(from);
  if (shape == kPair) values.push_back(d.real(from)[0]);
  const Operand rest = form >= kPairAndRest ? d.arguments.take_plain_source(1)[0] : d.zero();
  const Words made = d.is(rest, 0) ? result : d.temporaries(1);
  emit_conversion(d, shape == kSingle ? to : paired(to), from, made, values, d.take_rounding())
      .variant = (d.take("RELU") ? kRelu : 0) | (d.take("SATFINITE") ? kFinite : 0);
  if (!d.is(rest, 0))
    d.emit(Opcode::kPermuteBytes, Type::kU32, result, {made, rest, d.immediate(kJoinLowHalves)});
}

/// I2IP and F2IP.
void pack_integers(Decoder& d) {
  const IntegerType to = take_integer_type(d);
  const bool from_floats = d.require_one_of({"F32", "S32"}) == 0;
  d.refuse_unless(d.take(from_floats ? "NTZ" : "SAT"));
  const Rounding rounding = d.take_rounding();
  const Words result = d.arguments.take_result();
  Words values =
      from_floats ? d.temporaries(2)
                  : Words{d.arguments.take_plain_source(1)[0], d.arguments.take_plain_source(1)[0]};
  for (unsigned i = 0; from_floats && i < 2; ++i)
    emit_conversion(d, Type::kS32, Type::kF32, values[i], d.real(Type::kF32), rounding);
  // Its suffix only counts the bits that there is still room for.
  const Source rest = d.arguments.take_source();
  d.refuse_unless(rest.suffix.empty() || to.bits < 8);
  d.emit(Opcode::kPackSaturated, to.word_type(), result,
         {values, rest.words, d.immediate(to.bits)});
}

void saturate_integer(Decoder& d) {
  const IntegerType to = take_integer_type(d);
  d.refuse_unless(d.take("S32") && d.take("SAT") && to.bits < 32);
  const Words result = d.arguments.take_result();
  const Word most = low_bits(to.bits - (to.is_signed ? 1 : 0));
  const Words below = d.compute(Opcode::kMinimum, Type::kS32,
                                {d.arguments.take_plain_source(1), d.immediate(most)});
  d.emit(Opcode::kMaximum, Type::kS32, result, {below, d.immediate(to.is_signed ? ~most : 0)});
}

}  // namespace

void add_conversion_handlers(Handlers& handlers) {
  handlers.insert({{"F2F", float_to_float},
                   {"FRND", round_to_integer},
                   {"F2I", float_to_integer},
                   {"I2F", integer_to_float},
                   {"I2FP", integer_to_float},
                   {"F2FP", pack_floats},
                   {"I2IP", pack_integers},
                   {"F2IP", pack_integers},
                   {"I2I", saturate_integer}});
}

}  // namespace gputlm::isa::sass
