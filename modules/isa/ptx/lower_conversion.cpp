// Conversions between numeric types.
#include "modules/isa/ptx/lane_lowering.h"
#include "modules/isa/semantics/lane_functions.h"

namespace gputlm::isa::ptx {
namespace {

constexpr ScalarType kB16{ScalarType::kBits, 16};
constexpr ScalarType kF16{ScalarType::kFloat, 16};
constexpr ScalarType kF16x2{ScalarType::kFloat, 32, true};

void convert_integer(Decoder& d, ScalarType to, ScalarType from) {
  const bool saturates = d.take("sat");
  Words value = to.bits > from.bits || saturates ? d.extended_source(1, from) : d.source(1, from);
  if (saturates) value = clamp(d, value, from, to);
  if (to.words() > from.words()) value = widen(d, value, from.is_signed());
  value.shrink_to(to.words());
  // The result is extended to the width of its register, which may be more than its type's.
  d.assign(d.operand(0), to,
           d.register_bits(d.operand(0), to) > to.bits ? d.extend(value, to) : value);
}

void pack_saturated(Decoder& d) {
  constexpr Word kBits[] = {2, 4, 8, 16};
  const unsigned to = d.require_one_of({"u2", "s2", "u4", "s4", "u8", "s8", "u16", "s16"});
  const Word bits = kBits[to / 2];
  d.refuse_unless(d.take("sat") && d.take("s32") && (bits == 16 || d.take("b32")));
  d.emit(Opcode::kPackSaturated, to % 2 == 0 ? kB32 : kS32, d.result(0, kB32),
         {d.source(1, kS32), d.source(2, kS32), bits == 16 ? d.immediate(0) : d.source(3, kB32),
          d.immediate(bits)});
}

Words emit_conversion(Decoder& d, Opcode opcode, Type to, Type from, const Words& value,
                      Modifiers modifiers) {
  const bool is_wide = to == Type::kF64 || to == Type::kU64 || to == Type::kS64;
  const Words result = d.out.compute(opcode, to, {value}, is_wide ? 2 : 1);
  MicroOp& op = d.out.last();
  op.source_type = from;
  op.rounding = modifiers.rounding;
  op.flush_subnormals = modifiers.flush_subnormals;
  op.saturate = modifiers.saturate;
  op.variant = modifiers.flags;
  d.refuse_unless(find_lane_function(op) != nullptr);
  if (to == Type::kF32 && (from == Type::kF16 || from == Type::kBF16)) op.cost = {Pipe::kFp16};
  if (from == Type::kF32 && (to == Type::kF16x2 || to == Type::kBF16x2)) op.cost = {Pipe::kInt};
  if (opcode == Opcode::kConvert && to == from)
    op.cost = {to == Type::kF64 ? Pipe::kFp64 : Pipe::kFp32};
  return result;
}

/// Those of a conversion to a format narrower than f32.
Modifiers take_narrowing_modifiers(Decoder& d) {
  Modifiers modifiers;
  modifiers.rounding = d.take_rounding().value_or(Rounding::kNearestEven);
  modifiers.flags = take_flag(d, "relu", kRelu) | take_flag(d, "satfinite", kFinite);
  return modifiers;
}

/// The first becomes the upper part of a packed result.
Words two_floats(Decoder& d) { return {d.source(1, kF32)[0], d.source(2, kF32)[0]}; }

void convert_to_tf32(Decoder& d) {
  const Modifiers modifiers = take_narrowing_modifiers(d);
  d.refuse_unless(d.take_type() == kF32);
  const bool away = !modifiers.has(kRelu) && d.take("rna");
  d.assign(d.operand(0), kB32,
           emit_conversion(d, away ? Opcode::kRoundAwayToTf32 : Opcode::kConvert, Type::kTF32,
                           Type::kF32, d.source(1, kF32), modifiers));
}

/// Only a conversion to an 8-bit format has .satfinite, and it must have it.
void convert_8_bit_pair(Decoder& d, Type pair) {
  const Modifiers modifiers = take_narrowing_modifiers(d);
  const ScalarType other = d.take_type();
  d.refuse_unless(other == kF16x2 || (other == kF32 && modifiers.has(kFinite)));
  if (modifiers.has(kFinite)) {
    const Words value = other == kF32 ? two_floats(d) : d.source(1, other);
    d.assign(d.operand(0), kB16,
             emit_conversion(d, Opcode::kConvert, pair, d.machine_type(other), value, modifiers));
  } else {
    d.assign(
        d.operand(0), other,
        emit_conversion(d, Opcode::kConvert, Type::kF16x2, pair, d.source(1, kB16), modifiers));
  }
}

void convert_to_pair(Decoder& d, ScalarType to) {
  const Type type = to == kF16x2 ? Type::kF16x2 : Type::kBF16x2;
  d.assign(d.operand(0), to,
           emit_conversion(d, Opcode::kConvert, type, Type::kF32, two_floats(d),
                           take_narrowing_modifiers(d)));
}

void convert_float(Decoder& d, ScalarType to, ScalarType from) {
  Modifiers modifiers = to.is_half() ? take_narrowing_modifiers(d) : Modifiers();
  const auto integer_rounding = d.take_one_of({"rni", "rzi", "rmi", "rpi"});
  modifiers.rounding = integer_rounding ? static_cast<Rounding>(*integer_rounding)
                                        : d.take_rounding().value_or(modifiers.rounding);
  // ptxas ignores .ftz on the way to an f16.
  modifiers.flush_subnormals = d.take("ftz") && !(to == kF16);
  modifiers.saturate = d.take("sat");

  Words value = d.extended_source(1, from);
  // Where ptxas only moves bits, a NaN keeps its payload.
  if (!integer_rounding && !modifiers.flush_subnormals && !modifiers.saturate) {
    if (to == from && !to.is_half()) return d.assign(d.operand(0), to, value);
    if (to == kF32 && from.kind == ScalarType::kBFloat) {
      return d.assign(d.operand(0), to,
                      d.out.compute(Opcode::kShiftLeft, Type::kU32, {value, d.immediate(16)}));
    }
  }
  const Type result_type =
      to.is_integer() ? integer_type(to.bits, to.is_signed()) : d.machine_type(to);
  Type type = d.machine_type(from);
  if (from.is_half() && !(to == kF32) && !(to == kF64)) {  // An f32 holds it exactly.
    value = emit_conversion(d, Opcode::kConvert, Type::kF32, type, value, {});
    type = Type::kF32;
  } else if (from == kF32 && to == kF64 && modifiers.flush_subnormals) {
    // ptxas flushes with an f32 instruction of its own, which also makes a NaN canonical.
    value = emit_conversion(d, Opcode::kConvert, type, type, value, modifiers);
  }
  if (integer_rounding && !to.is_integer()) {
    d.refuse_unless(to == from);
    value = emit_conversion(d, Opcode::kRoundToInteger, type, type, value, modifiers);
    if (type == result_type) return d.assign(d.operand(0), to, value);
  }
  d.assign(d.operand(0), to,
           emit_conversion(d, Opcode::kConvert, result_type, type, value, modifiers));
}

void convert(Decoder& d) {
  if (d.take("pack")) return pack_saturated(d);
  if (d.take("tf32")) return convert_to_tf32(d);
  if (const auto pair = d.take_one_of({"e4m3x2", "e5m2x2"}))
    return convert_8_bit_pair(d, pair == 0U ? Type::kE4M3x2 : Type::kE5M2x2);
  const ScalarType to = d.take_type();
  const ScalarType from = d.take_type();
  d.refuse_unless(!from.packed && from.bits <= 64 && to.bits <= 64 && (!to.packed || from == kF32));
  if (to.packed) return convert_to_pair(d, to);
  if (to.is_integer() && from.is_integer()) return convert_integer(d, to, from);
  convert_float(d, to, from);
}

}  // namespace

Words clamp(Decoder& d, Words value, ScalarType from, ScalarType to) {
  const Type type = d.machine_type(from);
  const unsigned value_bits = to.bits - (to.is_signed() ? 1 : 0);
  if (value_bits < from.bits - (from.is_signed() ? 1U : 0U)) {
    value =
        d.out.compute(Opcode::kMinimum, type,
                      {value, d.out.immediate(low_bits(value_bits), from.words())}, from.words());
  }
  if (from.is_signed() && (!to.is_signed() || to.bits < from.bits)) {
    const std::uint64_t least = to.is_signed() ? ~low_bits(value_bits) : 0;
    value = d.out.compute(Opcode::kMaximum, type, {value, d.out.immediate(least, from.words())},
                          from.words());
  }
  return value;
}

Words widen(Decoder& d, const Words& value, bool is_signed) {
  if (!is_signed) return {value[0], d.immediate(0)};
  return {value[0], d.out.compute(Opcode::kShiftRight, Type::kS32, {value, d.immediate(31)})[0]};
}

void add_conversion_handlers(Handlers& handlers) {
  handlers.insert({"cvt", convert});
  add_move_handlers(handlers);
}

}  // namespace gputlm::isa::ptx
