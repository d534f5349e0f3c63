// Floating-point arithmetic and functions.
#include "modules/isa/sass/decoder.h"

namespace gputlm::isa::sass {
namespace {

constexpr Word kNegativeZeros = 0x80008000;

/// An instruction's first letter gives its type.
Type take_type(Decoder& d) {
  const char letter = d.mnemonic()[0];
  if (letter == 'H' || letter == 'V') return take_half_type(d);
  return letter == 'D' ? Type::kF64 : Type::kF32;
}

void take_modifiers(Decoder& d, MicroOp& op) {
  op.rounding = d.take_rounding();
  op.flush_subnormals = d.take("FTZ");
  op.saturate = d.take("SAT");
  if (op.type != Type::kF32 && d.take("RELU")) op.variant = kRelu;
}

Words convert(Decoder& d, Type to, Type from, const Words& value) {
  const Words result = d.compute(Opcode::kConvert, to, {value}, to == Type::kF64 ? 2 : 1);
  d.last().source_type = from;
  return result;
}

/// HADD2.F32, which is how the compiler widens a half: it adds -0.
void add_as_floats(Decoder& d, Type half) {
  const Words result = d.arguments.take_result();
  const Words a = d.real(half);
  const Words b = d.real(half);
  MicroOp modifiers;
  take_modifiers(d, modifiers);
  d.refuse_unless(!modifiers.flush_subnormals);
  if (d.is(a[0], kNegativeZeros)) {
    d.emit(Opcode::kConvert, Type::kF32, result, {b}).source_type = half;
  } else {
    d.emit(Opcode::kAdd, Type::kF32, result,
           {convert(d, Type::kF32, half, a), convert(d, Type::kF32, half, b)});
  }
  d.last().saturate = modifiers.saturate;
}

void add(Decoder& d) {
  const Type type = take_type(d);
  if (type != Type::kF32 && d.take("F32"))
    return add_as_floats(d, type == Type::kF16x2 ? Type::kF16 : Type::kBF16);
  const unsigned words = type == Type::kF64 ? 2 : 1;
  const Words result = d.arguments.take_result(words);
  Source a = d.arguments.take_source(words);
  Source b = d.arguments.take_source(words);
  // A subtraction spares the step that would negate. Of two f64 NaNs, the order says which is kept.
  if (a.negated && type != Type::kF64) std::swap(a, b);
  const bool subtracts = std::exchange(b.negated, false);
  take_modifiers(d, d.emit(subtracts ? Opcode::kSubtract : Opcode::kAdd, type, result,
                           {d.real(a, type), d.real(b, type)}));
}

/// FMUL can scale its product by a power of two before it rounds. An f64 holds both exactly.
void multiply_and_scale(Decoder& d, double scale) {
  const Words result = d.arguments.take_result();
  const bool flushes = d.take("FTZ");
  Words factors;
  while (factors.size() < 4) {
    for (const Operand word : convert(d, Type::kF64, Type::kF32, d.real(Type::kF32)))
      factors.push_back(word);
    d.last().flush_subnormals = flushes;
  }
  const Words product{factors[0], factors[1]};
  d.emit(Opcode::kMultiply, Type::kF64, product, {factors});
  d.emit(Opcode::kMultiply, Type::kF64, product,
         {product, d.out.immediate(bit_cast<std::uint64_t>(scale), 2)});
  MicroOp& op = d.emit(Opcode::kConvert, Type::kF32, result, {product});
  op.source_type = Type::kF64;
  take_modifiers(d, op);
  op.flush_subnormals = flushes;
  // The conversion keeps the payload of a NaN. This makes it canonical, as any FMUL does.
  d.emit(Opcode::kMultiply, Type::kF32, result, {result, d.immediate(bit_cast<Word>(1.0F))});
}

void multiply(Decoder& d) {
  constexpr double kScales[] = {0.125, 0.25, 0.5, 2, 4, 8};
  if (const auto scale = d.take_one_of({"D8", "D4", "D2", "M2", "M4", "M8"}))
    return multiply_and_scale(d, kScales[*scale]);
  const Type type = take_type(d);
  const Words result = d.arguments.take_result(type == Type::kF64 ? 2 : 1);
  take_modifiers(d, d.emit(Opcode::kMultiply, type, result, {d.real(type), d.real(type)}));
}

void decode_float_multiply_add(Decoder& d) {
  const Type type = take_type(d);
  const Words result = d.arguments.take_result(type == Type::kF64 ? 2 : 1);
  MicroOp& op =
      d.emit(Opcode::kMultiplyAdd, type, result, {d.real(type), d.real(type), d.real(type)});
  take_modifiers(d, op);
  // The compiler sets a register this way when the integer pipe is the busier.
  const bool only_moves = type == Type::kF16x2 && d.is(op.sources[0], kNegativeZeros) &&
                          d.is(op.sources[1], 0) && d.out.known(op.sources[2]) &&
                          !op.flush_subnormals && !op.saturate && op.variant == 0;
  if (only_moves) op = make_op(Opcode::kMove, Type::kU32, result, {op.sources[2]});
}

void decode_float_extremum(Decoder& d) {
  const Type type = take_type(d);
  const Words result = d.arguments.take_result();
  Source a = d.arguments.take_source();
  Source b = d.arguments.take_source();
  // The signs that are combined are those from before the magnitudes were taken.
  const bool combines_signs = d.take("XORSIGN");
  if (combines_signs)
    d.refuse_unless(std::exchange(a.absolute, false) && std::exchange(b.absolute, false));
  MicroOp op = make_op(Opcode::kMinimum, type, result, {d.real(a, type), d.real(b, type)});
  op.flush_subnormals = d.take("FTZ");
  op.variant = (combines_signs ? kXorSign : 0) | (d.take("NAN") ? kPropagateNan : 0);
  if (d.mnemonic() != "VHMNMX") return emit_extremum(d, op, d.arguments.take_predicate());

  const Words third = d.real(type);
  const Operand least = d.arguments.take_predicate();
  const Operand first = op.results[0] = d.temporaries(1)[0];
  emit_extremum(d, op, least);
  op.results[0] = result[0];
  op.sources[0] = first;
  op.sources[1] = third[0];
  emit_extremum(d, op, least);
}

void special_function(Decoder& d) {
  constexpr Opcode kOpcodes[] = {Opcode::kDivide,
                                 Opcode::kReciprocalRoot,
                                 Opcode::kSquareRoot,
                                 Opcode::kExp2,
                                 Opcode::kLog2,
                                 Opcode::kSine,
                                 Opcode::kCosine,
                                 Opcode::kCoarseReciprocal,
                                 Opcode::kCoarseReciprocalRoot,
                                 Opcode::kTanh};
  const Opcode opcode = kOpcodes[d.require_one_of(
      {"RCP", "RSQ", "SQRT", "EX2", "LG2", "SIN", "COS", "RCP64H", "RSQ64H", "TANH"})];
  const std::optional<unsigned> half = d.take_one_of({"F16", "BF16"});
  const Type type = !half ? Type::kF32 : half == 0U ? Type::kF16 : Type::kBF16;
  const bool is_coarse =
      opcode == Opcode::kCoarseReciprocal || opcode == Opcode::kCoarseReciprocalRoot;
  const Words result = d.arguments.take_result();
  const Words dividend = opcode == Opcode::kDivide ? d.immediate(bit_cast<Word>(1.0F)) : Words();
  MicroOp& op = d.emit(opcode, is_coarse ? Type::kF64 : type, result, {dividend, d.real(type)});
  op.flush_subnormals = opcode != Opcode::kTanh && type != Type::kF16;
  if (opcode == Opcode::kSine || opcode == Opcode::kCosine) op.variant = kInTurns;
  if (half) d.emit(Opcode::kAnd, Type::kU32, result, {result, d.immediate(0xffff)});
}

}  // namespace

Type take_half_type(Decoder& d) {
  d.ignore({"MMA"});  // It says which of two pipes does the work.
  return d.take("BF16_V2") ? Type::kBF16x2 : Type::kF16x2;
}

void add_float_handlers(Handlers& handlers) {
  for (const char* name : {"FADD", "DADD", "HADD2"}) handlers[name] = add;
  for (const char* name : {"FMUL", "DMUL", "HMUL2"}) handlers[name] = multiply;
  for (const char* name : {"FFMA", "DFMA", "HFMA2"}) handlers[name] = decode_float_multiply_add;
  handlers.insert({{"FMNMX", decode_float_extremum},
                   {"HMNMX2", decode_float_extremum},
                   {"VHMNMX", decode_float_extremum},
                   {"MUFU", special_function}});
}

}  // namespace gputlm::isa::sass
