// Floating-point arithmetic and functions.
#include "modules/isa/passes/contraction.h"
#include "modules/isa/ptx/costs.h"
#include "modules/isa/ptx/lane_lowering.h"

namespace gputlm::isa::ptx {
namespace {

ScalarType take_float_type(Decoder& d) {
  const ScalarType type = d.take_type();
  d.refuse_unless(!type.is_integer() && !type.is_predicate());
  return type;
}

void take_half_modifiers(Decoder& d, ScalarType type, MicroOp& op) {
  if (op.opcode == Opcode::kMultiplyAdd) op.variant |= take_flag(d, "relu", kRelu);
  if (op.opcode == Opcode::kExp2 || op.opcode == Opcode::kTanh) {
    d.refuse_unless(d.take("approx"));
    op.cost = type.packed ? Cost{Pipe::kSfu, 2} : Cost{Pipe::kSfu};
  }
}

void take_precision(Decoder& d, MicroOp& op) {
  if (const auto precision = d.take_one_of({"approx", "full"})) {
    op.cost = approximate_cost(op.opcode, op.type, op.flush_subnormals, precision == 1U);
    if (op.opcode == Opcode::kDivide && precision == 0U) {
      d.refuse_unless(op.type == Type::kF32);
      op.variant = kApproximate;
    }
  }
}

void take_modifiers(Decoder& d, ScalarType type, MicroOp& op) {
  if (type.bits < 64) {
    op.flush_subnormals = d.take("ftz");
    op.saturate = d.take("sat");
    if (op.opcode == Opcode::kMinimum || op.opcode == Opcode::kMaximum) {
      op.variant = take_flag(d, "NaN", kPropagateNan) | take_flag(d, "xorsign", kXorSign);
      if (Modifiers(op).has(kXorSign)) d.refuse_unless(d.take("abs"));
      if (d.operand_count() > 3) d.refuse("the form with three sources");
    }
  }
  const std::optional<Rounding> rounding = d.take_rounding();
  op.rounding = rounding.value_or(Rounding::kNearestEven);
  d.refuse_unless(!type.is_half() || op.rounding == Rounding::kNearestEven);
  type.is_half() ? take_half_modifiers(d, type, op) : take_precision(d, op);
  const bool is_part_of_fma =
      op.opcode == Opcode::kMultiply || op.opcode == Opcode::kAdd || op.opcode == Opcode::kSubtract;
  if (is_part_of_fma && !rounding && !d.symbols.routine.entity.module->is_debug)
    op.variant = passes::kMayContract;
}

template <Opcode kOpcode, unsigned kSources = 1>
void function(Decoder& d) {
  emit_float(d, kOpcode, take_float_type(d), kSources);
}

/// The .approx.ftz.f64 forms, which read and give only an upper word.
void emit_coarse(Decoder& d, Opcode opcode) {
  const Words result = d.result(0, kF64);
  d.emit(opcode, kF64, result[1], {d.source(1, kF64)[1]});
  d.out.copy(result[0], d.immediate(0));
}

void reciprocal(Decoder& d) {
  const ScalarType type = take_float_type(d);
  d.refuse_unless(!type.is_half());
  const bool approximate = d.take("approx");
  // ptxas accepts .ftz on the exact f64 form too, and ignores it.
  if (type == kF64 && d.take("ftz") && approximate)
    return emit_coarse(d, Opcode::kCoarseReciprocal);
  Expression one;
  one.value = 1;
  MicroOp& op =
      d.emit(Opcode::kDivide, type, d.result(0, type), {d.source(one, type), d.source(1, type)});
  take_modifiers(d, type, op);
  // With no dividend to multiply by, it costs what the other one-operand functions do.
  if (approximate)
    op.cost = approximate_cost(Opcode::kReciprocalRoot, op.type, op.flush_subnormals, false);
}

void reciprocal_root(Decoder& d) {
  const ScalarType type = take_float_type(d);
  if (type == kF64 && d.take("ftz")) {
    d.refuse_unless(d.take("approx"));
    return emit_coarse(d, Opcode::kCoarseReciprocalRoot);
  }
  emit_float(d, Opcode::kReciprocalRoot, type, 1);
}

void copy_sign(Decoder& d) {
  const ScalarType type = d.take_type();
  d.refuse_unless(type == kF32 || type == kF64);
  constexpr Word kFirstWhereThirdElseSecond = 0xe4;
  const Words sign = d.source(1, type);
  const Words magnitude = d.source(2, type);
  const Words result = d.result(0, type);
  d.emit(Opcode::kLookUp3, kB32, result.back(),
         {sign.back(), magnitude.back(), d.immediate(0x80000000),
          d.immediate(kFirstWhereThirdElseSecond)});
  if (type == kF64) d.out.copy(result[0], magnitude[0]);
}

}  // namespace

void emit_float(Decoder& d, Opcode opcode, ScalarType type, unsigned sources) {
  Words all;
  for (unsigned i = 1; i <= sources; ++i) {
    for (const Operand word : d.source(i, type)) all.push_back(word);
  }
  take_modifiers(d, type, d.emit(opcode, type, d.result(0, type), {all}));
}

void add_float_handlers(Handlers& handlers) {
  handlers.insert({
      {"fma", function<Opcode::kMultiplyAdd, 3>},
      {"copysign", copy_sign},
      {"rcp", reciprocal},
      {"sqrt", function<Opcode::kSquareRoot>},
      {"rsqrt", reciprocal_root},
      {"ex2", function<Opcode::kExp2>},
      {"lg2", function<Opcode::kLog2>},
      {"sin", function<Opcode::kSine>},
      {"cos", function<Opcode::kCosine>},
      {"tanh", function<Opcode::kTanh>},
  });
}

}  // namespace gputlm::isa::ptx
