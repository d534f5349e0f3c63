// The video instructions. Since Volta nearly all are sequences of ordinary instructions, and the
// scalar ones are lowered to such sequences here too, on 64-bit intermediate values.
#include <fmt/core.h>

#include "modules/isa/ptx/costs.h"
#include "modules/isa/ptx/lane_lowering.h"

namespace gputlm::isa::ptx {
namespace {

constexpr ScalarType kS64{ScalarType::kSigned, 64};
constexpr ScalarType kU64{ScalarType::kUnsigned, 64};
constexpr ScalarType kU32{ScalarType::kUnsigned, 32};

ScalarType take_word_type(Decoder& d) { return take_integer_type(d, 32, 32); }

/// The operand without its selector.
Expression whole(Decoder& d, unsigned index) {
  Expression operand = d.operand(index);
  operand.component = {};
  return operand;
}

/// A selector such as .b0 or .h10.
struct Selector {
  std::uint8_t bits = 32;
  std::vector<unsigned> parts;  // Lowest first. Empty if the operand has no selector.
};

/// `words` is the number of registers that the selector can choose from.
Selector selector_of(Decoder& d, unsigned index, unsigned words) {
  const std::string_view text = d.operand(index).component;
  Selector selector;
  if (text.empty()) return selector;
  selector.bits = text[0] == 'b' ? 8 : 16;
  bool valid = (text[0] == 'b' || text[0] == 'h') && text.size() > 1;
  for (std::size_t i = text.size() - 1; i > 0; --i) {
    selector.parts.push_back(text[i] - '0');
    valid = valid && selector.parts.back() < 32 * words / selector.bits;
  }
  if (!valid) d.malformed(fmt::format("'.{}' is not a valid selector", text));
  return selector;
}

Selector scalar_selector(Decoder& d, unsigned index) {
  Selector selector = selector_of(d, index, 1);
  if (selector.parts.size() > 1)
    d.malformed(fmt::format("the selector of operand {} names {} parts; expected one", index + 1,
                            selector.parts.size()));
  return selector;
}

Words scalar_source(Decoder& d, unsigned index, ScalarType type) {
  const Selector selector = scalar_selector(d, index);
  Words value = d.source(whole(d, index), type);
  if (!selector.parts.empty())
    value = unpack(d, value, selector.parts[0], {type.kind, selector.bits});
  return widen(d, value, type.is_signed());
}

Words compute_64(Decoder& d, Opcode opcode, std::initializer_list<Words> sources) {
  return d.out.compute(opcode, Type::kS64, sources, 2);
}

/// Saturates, and then applies the secondary operation or merges into the third source.
void finish_scalar(Decoder& d, ScalarType type, Words value, bool saturates) {
  const Selector target = scalar_selector(d, 0);
  if (saturates) value = clamp(d, value, kS64, {type.kind, target.bits});
  if (!target.parts.empty()) {
    value = d.out.compute(Opcode::kInsertBits, Type::kU32,
                          {value[0], d.source(3, type), d.immediate(target.parts[0] * target.bits),
                           d.immediate(target.bits)});
  } else if (d.take("add")) {
    value = d.out.compute(Opcode::kAdd, Type::kU32, {value[0], d.source(3, type)});
  } else if (const auto secondary = d.take_one_of({"min", "max"})) {
    value = compute_64(d, secondary == 0U ? Opcode::kMinimum : Opcode::kMaximum,
                       {value, widen(d, d.source(3, type), type.is_signed())});
  } else if (d.operand_count() > 3) {
    d.source(3, type);  // ptxas accepts it, and ignores it.
  }
  d.out.copy(d.result(whole(d, 0), type), value[0]);
}

template <Opcode kOpcode, bool kAbsolute = false>
void scalar_arithmetic(Decoder& d) {
  const ScalarType type = take_word_type(d);
  const Words a = scalar_source(d, 1, take_word_type(d));
  const Words b = scalar_source(d, 2, take_word_type(d));
  Words value = compute_64(d, kOpcode, {a, b});
  if (kAbsolute) value = compute_64(d, Opcode::kAbsolute, {value});
  finish_scalar(d, type, value, d.take("sat"));
}

template <Opcode kOpcode>
void scalar_shift(Decoder& d) {
  const ScalarType type = take_word_type(d);
  const Words a = scalar_source(d, 1, take_word_type(d));
  d.refuse_unless(take_word_type(d) == kU32);
  const bool clamps = d.require_one_of({"clamp", "wrap"}) == 0;
  const Words amount = d.out.compute(clamps ? Opcode::kMinimum : Opcode::kAnd, Type::kU32,
                                     {scalar_source(d, 2, kU32)[0], d.immediate(clamps ? 32 : 31)});
  Words value = compute_64(d, kOpcode, {a, amount});
  const bool saturates = d.take("sat");
  if (kOpcode == Opcode::kShiftLeft && saturates) {
    constexpr Word kIntermediateBits = 34;
    value = compute_64(d, Opcode::kExtractBits,
                       {value, d.immediate(0), d.immediate(kIntermediateBits)});
  }
  finish_scalar(d, type, value, saturates);
}

void scalar_compare(Decoder& d) {
  const ScalarType a_type = take_word_type(d);
  const Words a = scalar_source(d, 1, a_type);
  const Words b = scalar_source(d, 2, take_word_type(d));
  const Words holds =
      d.out.compute(Opcode::kCompare, Type::kS64, {a, b, d.immediate(take_relation(d))});
  const Words truth =
      d.out.compute(Opcode::kSelect, Type::kU32, {d.immediate(1), d.immediate(0), holds});
  // PTX calls the third source unsigned, but ptxas gives it the first one's type.
  finish_scalar(d, a_type, widen(d, truth, false), false);
}

void scalar_multiply_add(Decoder& d) {
  take_word_type(d);  // The sources alone decide the result's type.
  const ScalarType a = take_word_type(d);
  const ScalarType b = take_word_type(d);
  const ScalarType wide = a.is_signed() || b.is_signed() ? kS64 : kU64;
  Words value = compute_64(d, Opcode::kMultiplyAdd,
                           {scalar_source(d, 1, a), scalar_source(d, 2, b),
                            widen(d, d.source(3, kB32), wide.is_signed())});
  if (d.take("po")) value = compute_64(d, Opcode::kAdd, {value, d.out.immediate(1, 2)});
  if (const auto scale = d.take_one_of({"shr7", "shr15"})) {
    value = d.out.compute(Opcode::kShiftRight, d.machine_type(wide),
                          {value, d.immediate(scale == 0U ? 7 : 15)}, 2);
  }
  if (d.take("sat")) value = clamp(d, value, wide, {wide.kind, 32});
  d.out.copy(d.result(0, kB32), value[0]);
}

/// Source 1 or 2, whose parts may come from either.
Words simd_source(Decoder& d, unsigned index, unsigned bits) {
  const Selector selector = selector_of(d, index, 2);
  if (selector.parts.empty()) return d.source(index, kB32);
  if (selector.bits != bits || selector.parts.size() != 32 / bits)
    d.malformed(
        fmt::format("the selector of operand {} names {} parts of {} bits; expected {} of {} bits",
                    index + 1, selector.parts.size(), selector.bits, 32 / bits, bits));
  const unsigned size = bits / 8;
  Word bytes = 0;
  for (unsigned i = 0; i < sizeof(Word); ++i)
    bytes |= (selector.parts[i / size] * size + i % size) << 4 * i;
  return d.out.compute(
      Opcode::kPermuteBytes, Type::kU32,
      {d.source(whole(d, 1), kB32), d.source(whole(d, 2), kB32), d.immediate(bytes)});
}

Word result_parts(Decoder& d, unsigned bits) {
  const Selector selector = selector_of(d, 0, 1);
  if (selector.parts.empty()) return low_bits(32 / bits);
  if (selector.bits != bits)
    d.malformed(fmt::format("the selector of the result names parts of {} bits; expected {} bits",
                            selector.bits, bits));
  Word mask = 0;
  for (const unsigned part : selector.parts) mask |= bit(part);
  return mask;
}

template <VideoOp kOperation, unsigned kParts>
void simd(Decoder& d) {
  constexpr unsigned kBits = 32 / kParts;
  VideoControl control{};
  control.operation = static_cast<Word>(kOperation);
  control.part_bits = kBits;
  control.parts = result_parts(d, kBits);
  control.accumulates = d.take("add");
  if (kOperation == VideoOp::kCompare) {
    control.relation = take_relation(d);
  } else {
    control.result_signed = take_word_type(d).is_signed();
    control.saturates = !control.accumulates && d.take("sat");
  }
  control.a_signed = take_word_type(d).is_signed();
  control.b_signed = take_word_type(d).is_signed();
  const Words a = simd_source(d, 1, kBits);
  const Words b = simd_source(d, 2, kBits);
  d.emit(Opcode::kVideo, kB32, d.result(whole(d, 0), kB32),
         {a, b, d.source(3, kB32), d.immediate(bit_cast<Word>(control))})
      .cost = video_cost(control);
}

}  // namespace

void add_video_handlers(Handlers& handlers) {
  handlers.insert({
      {"vadd", scalar_arithmetic<Opcode::kAdd>},
      {"vsub", scalar_arithmetic<Opcode::kSubtract>},
      {"vabsdiff", scalar_arithmetic<Opcode::kSubtract, true>},
      {"vmin", scalar_arithmetic<Opcode::kMinimum>},
      {"vmax", scalar_arithmetic<Opcode::kMaximum>},
      {"vshl", scalar_shift<Opcode::kShiftLeft>},
      {"vshr", scalar_shift<Opcode::kShiftRight>},
      {"vmad", scalar_multiply_add},
      {"vset", scalar_compare},
      {"vadd2", simd<VideoOp::kAdd, 2>},
      {"vadd4", simd<VideoOp::kAdd, 4>},
      {"vsub2", simd<VideoOp::kSubtract, 2>},
      {"vsub4", simd<VideoOp::kSubtract, 4>},
      {"vavrg2", simd<VideoOp::kAverage, 2>},
      {"vavrg4", simd<VideoOp::kAverage, 4>},
      {"vabsdiff2", simd<VideoOp::kDifference, 2>},
      {"vabsdiff4", simd<VideoOp::kDifference, 4>},
      {"vmin2", simd<VideoOp::kMinimum, 2>},
      {"vmin4", simd<VideoOp::kMinimum, 4>},
      {"vmax2", simd<VideoOp::kMaximum, 2>},
      {"vmax4", simd<VideoOp::kMaximum, 4>},
      {"vset2", simd<VideoOp::kCompare, 2>},
      {"vset4", simd<VideoOp::kCompare, 4>},
  });
}

}  // namespace gputlm::isa::ptx
