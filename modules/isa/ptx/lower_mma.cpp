// mma and wgmma, and the instructions that move their matrices.
#include "modules/isa/ptx/fragments.h"
#include "modules/isa/ptx/memory_operand.h"

namespace gputlm::isa::ptx {
namespace {

void take_sync(Decoder& d) {
  d.require_32_lanes();
  d.refuse_unless(d.take("sync") && d.take("aligned"));
}

/// Hopper has fp8 only in wgmma. ptxas widens first the lower and then the upper half of each word,
/// and adds C last.
void emit_as_halves(Decoder& d, const Product& narrow) {
  Product wide = narrow;
  wide.of_a = wide.of_b = Element::kF16;
  wide.k /= 2;
  wide.d.assign(narrow.c.size(), d.immediate(0));
  for (const Word shift : {0, 16}) {
    const auto widened = [&](Fragment words, Element element) {
      for (Operand& word : words) {
        word = d.out.compute(Opcode::kShiftRight, Type::kU32, {word, d.immediate(shift)})[0];
        word = d.out.compute(Opcode::kConvert, Type::kF16x2, {word})[0];
        d.out.last().source_type = element == Element::kE4M3 ? Type::kE4M3x2 : Type::kE5M2x2;
        d.out.last().cost = {Pipe::kInt};
      }
      return words;
    };
    wide.a = widened(narrow.a, narrow.of_a);
    wide.b = widened(narrow.b, narrow.of_b);
    wide.c = wide.d;
    for (Operand& word : wide.d) word = d.out.temporaries(1)[0];
    emit_product(d, wide, {});
  }
  for (unsigned i = 0; i < narrow.d.size(); ++i) {
    d.out.emit(Opcode::kAdd, narrow.sum == Type::kF16 ? Type::kF16x2 : Type::kF32, narrow.d[i],
               {wide.d[i], narrow.c[i]});
  }
}

void multiply(Decoder& d) {
  take_sync(d);
  Product p;
  p.is_sparse = d.take_one_of({"sp", "sp::ordered_metadata"}).has_value();
  take_shape(d, p);
  p.transposes_a = d.require_one_of({"row", "col"}) == 1;
  p.transposes_b = d.require_one_of({"row", "col"}) == 0;
  p.sum = take_sum_type(d);
  p.of_a = take_element(d);
  p.of_b = take_element(d);
  p.addend = take_sum_type(d);
  if (p.of_a == Element::kF16 && p.m == 8) p.form = Product::kQuadPairs;
  d.refuse_unless(p.form == Product::kQuadPairs || !(p.transposes_a || p.transposes_b));
  if (p.is_sparse) {
    p.metadata = d.source(4, kB32)[0];
    p.selector = d.literal(5);
  }
  const Finish finish = take_finish(d, p);
  require_product(d, p);
  const bool is_f64 = p.of_a == Element::kF64;
  p.d = fragment_result(d, 0, p.sum_words(p.sum), is_f64);
  p.a = fragment_source(d, 1, p.a_words(), is_f64);
  p.b = fragment_source(d, 2, p.b_words(), is_f64);
  p.c = fragment_source(d, 3, p.sum_words(p.addend), is_f64);
  const bool is_widened = is_fp8(p.of_a) && d.out.tensor.shapes == TensorRules::kHopper &&
                          !p.is_sparse && p.sum == p.addend;
  is_widened ? emit_as_halves(d, p) : emit_product(d, p, finish);
}

void start_group_product(Decoder& d) {
  Product p;
  p.form = Product::kWarpgroup;
  p.is_sparse = d.take("sp");
  take_shape(d, p);
  d.refuse_unless(p.m % kWarpsInGroup == 0);
  p.m /= kWarpsInGroup;
  p.addend = p.sum = take_sum_type(d);
  p.of_a = take_element(d);
  p.of_b = take_element(d);
  p.a_is_shared = d.operand(1).kind != Expression::kVector;
  unsigned next = 3;
  if (p.is_sparse) {
    p.metadata = d.source(next++, kB32)[0];
    p.selector = d.literal(next++);
  }
  p.adds = d.source(next++, kPred)[0];
  for (unsigned factor = 0; factor < 2 && !is_integer(p.of_a); ++factor)
    p.negates ^= d.literal(next++) != 1;
  if (bits_of(p.of_a) == 16) {
    p.transposes_a = p.a_is_shared && d.literal(next++) != 0;
    p.transposes_b = d.literal(next) != 0;
  }
  const Finish finish = take_finish(d, p);
  require_product(d, p);
  const auto descriptor = [&](unsigned index) {
    const Words words = d.source(index, kB64);
    return Fragment(words.begin(), words.end());
  };
  p.a = p.a_is_shared ? descriptor(1) : fragment_source(d, 1, p.a_words(), false);
  p.b = descriptor(2);
  p.d = fragment_result(d, 0, p.sum_words(p.sum), false);
  p.c = p.adds == !kTrue ? Fragment(p.d.size(), d.immediate(0)) : p.d;
  emit_product(d, p, finish);
}

void use_warpgroup(Decoder& d) {
  take_sync(d);
  if (d.take("mma_async")) return start_group_product(d);
  if (d.take("wait_group")) return emit_group(d, AsyncGroup::kWaitForProducts, d.literal(0));
  if (d.take("fence")) return;
  d.refuse_unless(d.take("commit_group"));
  emit_group(d, AsyncGroup::kCommitProducts);
  d.out.emit(Opcode::kBarrier, Type::kU32, {}, {}).set_variant(BarrierUse::kWarpgroup);
}

/// ldmatrix and stmatrix.
template <Opcode kOpcode>
void move_matrices(Decoder& d) {
  constexpr bool kLoads = kOpcode == Opcode::kLoad;
  take_sync(d);
  d.refuse_unless(d.take("m8n8") && d.take("b16"));
  d.take_one_of({"shared", "shared::cta"});
  const unsigned count = 1U << d.require_one_of({"x1", "x2", "x4"});
  Words words;
  for (const Operand word :
       kLoads ? fragment_result(d, 0, count, false) : fragment_source(d, 1, count, false))
    words.push_back(word);
  emit_access(d, kOpcode, memory_operand(d, kLoads ? 1 : 0, Space::kShared), Product::kTileRowBytes,
              kLoads ? words : Words(), kLoads ? Words() : words)
      .set_variant(d.take("trans") ? Layout::kTransposedMatrices : Layout::kMatrices);
}

void transpose(Decoder& d) {
  take_sync(d);
  d.refuse_unless(d.take("m8n8") && d.take("trans") && d.take("b16"));
  d.out.emit(Opcode::kTransposeMatrix, Type::kU32, d.result(0, kB32), {d.source(1, kB32)});
}

}  // namespace

void add_mma_handlers(Handlers& handlers) {
  handlers.insert({{"mma", multiply},
                   {"wgmma", use_warpgroup},
                   {"ldmatrix", move_matrices<Opcode::kLoad>},
                   {"stmatrix", move_matrices<Opcode::kStore>},
                   {"movmatrix", transpose}});
}

}  // namespace gputlm::isa::ptx
