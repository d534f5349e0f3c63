// The tensor cores' instructions, and those that move their matrices.
#include "modules/common/text.h"
#include "modules/isa/sass/access.h"
#include "modules/isa/sass/products.h"

namespace gputlm::isa::sass {
namespace {

using Fragment = std::vector<Operand>;

Fragment fragment_from(Decoder& d, Register first, unsigned words) {
  Fragment all;
  for (unsigned i = 0; i < words; ++i) {
    d.refuse_unless(first.is_fixed() || first.number + i < Register::kFixed);
    all.push_back(d.arguments.resolve_registers(
        {first.kind, first.is_fixed() ? first.number : first.number + i}, 1)[0]);
  }
  return all;
}

/// A negated factor negates the products.
Fragment take_factor(Decoder& d, Product& p, unsigned words) {
  const Argument& argument = d.arguments.take(Argument::kRegister);
  d.refuse_unless(!argument.absolute && !argument.inverted &&
                  !(argument.negated && is_integer(p.of_a)));
  p.negates ^= argument.negated;
  return fragment_from(d, argument.base, words);
}

Fragment take_sums(Decoder& d, const Product& p) {
  const Argument& argument = d.arguments.take(Argument::kRegister);
  d.refuse_unless(!argument.absolute && !argument.inverted && !argument.negated);
  return fragment_from(d, argument.base, p.sum_words(p.sum));
}

Product take_form(Decoder& d) {
  const std::optional<Product> product = take_product(d.mnemonic(), d.modifiers);
  if (!product) d.refuse();
  return *product;
}

void take_metadata(Decoder& d, Product& p) {
  if (!p.is_sparse) return;
  p.metadata = d.arguments.take_plain_source(1)[0];
  if (d.arguments.next_is(Argument::kInteger)) p.selector = d.arguments.take().value;
}

void emit_product(Decoder& d, const Product& p) {
  d.refuse_unless(p.exists() && p.d[0].is_variable());
  if (const std::string error = d.out.tensor.validate_mma(p); !error.empty()) d.refuse(error);
  MicroOp& op = d.emit(d.out.tensor.make_mma_op(p));
  op.saturate = d.take("SAT");
  op.rounding = d.take_rounding();
}

void decode_mma(Decoder& d) {
  Product p = take_form(d);
  p.d = take_sums(d, p);
  p.a = take_factor(d, p, p.a_words());
  p.b = take_factor(d, p, p.b_words());
  p.c = take_sums(d, p);
  take_metadata(d, p);
  emit_product(d, p);
}

/// gdesc names four uniform registers: A's descriptor and B's.
void take_descriptors(Decoder& d, Product& p) {
  const Argument& descriptors = d.arguments.take(Argument::kMatrixDescriptors);
  const Fragment words = fragment_from(d, descriptors.uniform, 4);
  if (p.a_is_shared) p.a = {words[0], words[1]};
  p.b = {words[2], words[3]};
  for (std::string_view options = descriptors.name; !options.empty();) {
    const std::string_view option = take_until(options, ".");
    p.transposes_a |= option == "tnspA";
    p.transposes_b |= option == "tnspB";
    p.negates ^= option == "negA" || option == "negB";
    d.refuse_unless(option.empty() || starts_with(option, "tnsp") || starts_with(option, "neg"));
  }
}

/// One with no result only commits.
void multiply_in_group(Decoder& d) {
  Product p = take_form(d);
  p.d = take_sums(d, p);
  p.a_is_shared = !d.arguments.next_is(Argument::kRegister);
  if (!p.a_is_shared) p.a = take_factor(d, p, p.a_words());
  take_descriptors(d, p);
  p.c = take_sums(d, p);
  if (d.arguments.next_is_predicate()) p.adds = d.arguments.take_predicate();
  take_metadata(d, p);
  if (d.arguments.next_is_predicate()) p.adds = d.arguments.take_predicate();
  if (p.d[0].is_variable()) emit_product(d, p);
  if (!d.arguments.has_next()) return;
  d.refuse_unless(d.arguments.take().name == "gsb0");
  if (p.d[0].is_variable()) d.end_op();
  d.emit(Opcode::kAsyncGroup, Type::kU32, {}, {}).set_variant(AsyncGroup::kCommitProducts);
  d.end_op();
  d.emit(Opcode::kBarrier, Type::kU32, {}, {}).set_variant(BarrierUse::kWarpgroup);
}

void use_warpgroup(Decoder& d) {
  if (d.take("ARRIVE")) return;
  d.refuse_unless(d.take("DEPBAR") && d.take("LE") && d.arguments.take().name == "gsb0");
  MicroOp& op = d.emit(Opcode::kAsyncGroup, Type::kU32, {}, {});
  op.set_variant(AsyncGroup::kWaitForProducts);
  op.offset = d.arguments.take(Argument::kInteger).value;
}

/// LDSM and STSM.
void move_matrices(Decoder& d) {
  const bool loads = d.mnemonic() == "LDSM";
  d.refuse_unless(d.take("16"));
  const bool transposes = d.require_one_of({"M88", "MT88"}) == 1;
  const unsigned count = 1U << d.take_one_of({"1", "2", "4"}).value_or(0);
  const Words results = loads ? d.arguments.take_result(count) : Words();
  const Place place = take_place(d, Space::kShared);
  emit_access(d, loads ? Opcode::kLoad : Opcode::kStore, place, Product::kTileRowBytes, results,
              loads ? Words() : d.arguments.take_plain_source(count))
      .set_variant(transposes ? Layout::kTransposedMatrices : Layout::kMatrices);
}

void transpose(Decoder& d) {
  d.refuse_unless(d.take("16") && d.take("MT88"));
  const Words result = d.arguments.take_result();
  d.emit(Opcode::kTransposeMatrix, Type::kU32, result, {d.arguments.take_plain_source(1)});
}

}  // namespace

void add_matrix_handlers(Handlers& handlers) {
  for (const char* name : {"HMMA", "IMMA", "BMMA", "DMMA", "QMMA"}) handlers[name] = decode_mma;
  for (const char* name : {"HGMMA", "IGMMA", "BGMMA", "QGMMA"}) handlers[name] = multiply_in_group;
  handlers.insert({{"WARPGROUP", use_warpgroup},
                   {"LDSM", move_matrices},
                   {"STSM", move_matrices},
                   {"MOVM", transpose}});
}

}  // namespace gputlm::isa::sass
