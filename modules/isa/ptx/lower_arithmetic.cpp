// Integer arithmetic. Instructions that also have floating-point forms pass those on.
#include "modules/isa/ptx/costs.h"
#include "modules/isa/ptx/lane_lowering.h"

namespace gputlm::isa::ptx {
namespace {

ScalarType take_numeric_type(Decoder& d) {
  const ScalarType type = d.take_type();
  d.refuse_unless(!type.is_predicate() && type.bits <= 64);
  return type;
}

/// Whether the upper bits of narrow operands can change the lower bits of the result.
constexpr bool needs_extension(Opcode opcode) {
  return opcode == Opcode::kDivide || opcode == Opcode::kRemainder || opcode == Opcode::kAbsolute ||
         opcode == Opcode::kMinimum || opcode == Opcode::kMaximum ||
         opcode == Opcode::kAddDifference;
}

void emit_elementwise(Decoder& d, Opcode opcode, ScalarType type, unsigned sources) {
  if (!type.is_integer()) return emit_float(d, opcode, type, sources);
  Words all;
  for (unsigned i = 1; i <= sources; ++i) {
    for (const Operand word :
         needs_extension(opcode) ? d.extended_source(i, type) : d.source(i, type)) {
      all.push_back(word);
    }
  }
  d.emit(opcode, type, d.result(0, type), {all});
}

template <Opcode kOpcode, unsigned kSources>
void elementwise(Decoder& d) {
  emit_elementwise(d, kOpcode, take_numeric_type(d), kSources);
}

/// Emits the instruction if its type is .u16x2 or .s16x2.
bool try_on_pairs(Decoder& d, Opcode opcode) {
  const auto pairs = d.take_one_of({"u16x2", "s16x2"});
  if (!pairs) return false;
  d.out.emit(opcode, pairs == 0U ? Type::kU16x2 : Type::kS16x2, d.result(0, kB32),
             {d.source(1, kB32), d.source(2, kB32)});
  return true;
}

template <Opcode kOpcode>
void extremum(Decoder& d) {
  if (!try_on_pairs(d, kOpcode)) {
    const ScalarType type = take_numeric_type(d);
    emit_elementwise(d, kOpcode, type, 2);
    if (!(type == kS32)) return;
  }
  d.out.last().variant = take_flag(d, "relu", kRelu);
}

/// How an addition or subtraction takes part in a carry chain.
struct Carry {
  bool in;
  bool out;
};

/// Adds or subtracts, and takes the .sat modifier.
void emit_sum(Decoder& d, Opcode opcode, ScalarType type, const Words& a, const Words& b,
              Carry carry) {
  const Words result = d.result(0, type);
  if (!carry.in && !carry.out) {
    MicroOp& op = d.emit(opcode, type, result, {a, b});
    op.saturate = type == kS32 && d.take("sat");
    if (op.saturate) op.cost = kSaturatingSumCost;
    return;
  }
  d.refuse_unless(type.bits >= 32);
  const bool adds = opcode == Opcode::kAdd;
  Operand flag = carry.in ? d.out.carry() : d.immediate(adds ? 0 : 1);
  for (unsigned i = 0; i < type.words(); ++i) {
    const bool is_kept = carry.out && i + 1 == type.words();
    const Operand next = is_kept ? d.out.carry() : d.out.temporaries(1)[0];
    d.emit(adds ? Opcode::kAddWithCarry : Opcode::kSubtractWithCarry, kB32, {result[i], next},
           {a[i], b[i], flag});
    flag = next;
  }
}

/// add, sub, addc and subc.
template <Opcode kOpcode, bool kCarriesIn>
void sum(Decoder& d) {
  if (kOpcode == Opcode::kAdd && !kCarriesIn && try_on_pairs(d, kOpcode)) return;
  const ScalarType type = take_numeric_type(d);
  if (!type.is_integer()) {
    d.refuse_unless(!kCarriesIn);
    return emit_float(d, kOpcode, type, 2);
  }
  emit_sum(d, kOpcode, type, d.source(1, type), d.source(2, type), {kCarriesIn, d.take("cc")});
}

void emit_wide_product(Decoder& d, ScalarType type, bool adds) {
  d.refuse_unless(type.bits <= 32);
  const ScalarType wide{type.kind, static_cast<std::uint8_t>(2 * type.bits)};
  const Words a = d.extended_source(1, type);
  const Words b = d.extended_source(2, type);
  const Words addend = adds ? d.source(3, wide) : d.out.immediate(0, wide.words());
  d.emit(type.bits == 32 ? Opcode::kMultiplyAddWide : Opcode::kMultiplyAdd, type, d.result(0, wide),
         {a, b, addend});
}

void emit_high_product(Decoder& d, ScalarType type, const Words& result) {
  const Words a = d.extended_source(1, type);
  const Words b = d.extended_source(2, type);
  if (type.bits < 32) {
    const Words product = d.out.compute(Opcode::kMultiply, Type::kU32, {a, b});
    d.emit(Opcode::kShiftRight, type, result, {product, d.immediate(type.bits)});
  } else {
    d.emit(Opcode::kMultiplyHigh, type, result, {a, b});
  }
}

/// mul, mad and madc.
template <bool kAdds, bool kCarriesIn = false>
void multiply(Decoder& d) {
  const ScalarType type = take_numeric_type(d);
  enum Part : unsigned { kLow, kHigh, kWide };
  const unsigned part =
      type.is_integer() ? static_cast<Part>(d.require_one_of({"lo", "hi", "wide"})) : kLow;
  const Carry carry{kCarriesIn, kAdds && d.take("cc")};
  if (carry.in || carry.out) {
    d.refuse_unless(type.is_integer() && part != kWide);
  } else if (part == kLow) {
    return emit_elementwise(d, kAdds ? Opcode::kMultiplyAdd : Opcode::kMultiply, type,
                            kAdds ? 3 : 2);
  }
  if (part == kWide) return emit_wide_product(d, type, kAdds);

  const Words product = kAdds ? d.out.temporaries(type.words()) : d.result(0, type);
  if (part == kHigh) {
    emit_high_product(d, type, product);
  } else {
    d.emit(Opcode::kMultiply, type, product, {d.source(1, type), d.source(2, type)});
  }
  if (kAdds) emit_sum(d, Opcode::kAdd, type, product, d.source(3, type), carry);
}

/// mul24 and mad24.
template <bool kAdds>
void multiply_24(Decoder& d) {
  const ScalarType type = take_integer_type(d, 32, 32);
  const Operand a = unpack(d, d.source(1, type), 0, {type.kind, 24});
  const Operand b = unpack(d, d.source(2, type), 0, {type.kind, 24});
  if (d.require_one_of({"lo", "hi"}) == 0) {
    d.emit(Opcode::kMultiplyAdd, type, d.result(0, type),
           {a, b, kAdds ? d.source(3, type) : d.immediate(0)});
    return;
  }
  const Words product = d.out.compute(Opcode::kMultiplyAddWide, d.machine_type(type),
                                      {a, b, d.out.immediate(0, 2)}, 2);
  const Words high = kAdds ? d.out.temporaries(1) : d.result(0, type);
  d.emit(Opcode::kFunnelRight, kB32, high, {product, d.immediate(16), d.immediate(31)});
  if (kAdds) emit_sum(d, Opcode::kAdd, type, high, d.source(3, type), {});
}

/// dp4a and dp2a.
template <Opcode kOpcode>
void dot_product(Decoder& d) {
  const ScalarType a = take_integer_type(d, 32, 32);
  const ScalarType b = take_integer_type(d, 32, 32);
  MicroOp& op =
      d.emit(kOpcode, a, d.result(0, kB32), {d.source(1, a), d.source(2, b), d.source(3, kB32)});
  op.source_type = d.machine_type(b);
  if (kOpcode == Opcode::kDotProduct2 && d.require_one_of({"lo", "hi"}) == 1)
    op.variant = kUpperHalf;
}

}  // namespace

ScalarType take_integer_type(Decoder& d, unsigned least_bits, unsigned most_bits) {
  const ScalarType type = d.take_type();
  d.refuse_unless(type.is_integer() && type.bits >= least_bits && type.bits <= most_bits);
  return type;
}

void add_arithmetic_handlers(Handlers& handlers) {
  handlers.insert({
      {"add", sum<Opcode::kAdd, false>},
      {"addc", sum<Opcode::kAdd, true>},
      {"sub", sum<Opcode::kSubtract, false>},
      {"subc", sum<Opcode::kSubtract, true>},
      {"mul", multiply<false>},
      {"mad", multiply<true>},
      {"madc", multiply<true, true>},
      {"mul24", multiply_24<false>},
      {"mad24", multiply_24<true>},
      {"sad", elementwise<Opcode::kAddDifference, 3>},
      {"dp4a", dot_product<Opcode::kDotProduct4>},
      {"dp2a", dot_product<Opcode::kDotProduct2>},
      {"div", elementwise<Opcode::kDivide, 2>},
      {"rem", elementwise<Opcode::kRemainder, 2>},
      {"abs", elementwise<Opcode::kAbsolute, 1>},
      {"neg", elementwise<Opcode::kNegate, 1>},
      {"min", extremum<Opcode::kMinimum>},
      {"max", extremum<Opcode::kMaximum>},
  });
  add_float_handlers(handlers);
  add_video_handlers(handlers);
}

}  // namespace gputlm::isa::ptx
