#include "modules/isa/target/tensor_rules.h"
#include "modules/isa/ir/micro_op.h"

#include <fmt/core.h>

#include <algorithm>

namespace gputlm::isa {
namespace {

TensorRules::Rate get_rate_index(Element element) {
  using R = TensorRules;
  constexpr R::Rate kRates[] = {R::kFp16, R::kBf16, R::kTf32, R::kFp64, R::kFp8, R::kFp8,
                                R::kInt8, R::kInt8, R::kInt4, R::kInt4, R::kB1};
  return kRates[static_cast<unsigned>(element)];
}

TensorRules::Shapes get_required_shapes(const Product& product) {
  if (product.form == Product::kWarpgroup || (product.of_a == Element::kF64 && product.m == 16))
    return TensorRules::kHopper;
  return product.form == Product::kWarp ? TensorRules::kAmpere : TensorRules::kVolta;
}

}  // namespace

std::string TensorRules::validate_mma(const Product& product) const {
  constexpr const char* kKeys[] = {"fp16", "bf16", "tf32", "fp64", "fp8", "int8", "int4", "b1"};
  if (const Rate rate = get_rate_index(product.of_a); rates[rate] == 0) {
    return fmt::format("this GPU's tensor cores have no {} (tensor.{}_rate is 0)",
                       kElementNames[static_cast<unsigned>(product.of_a)], kKeys[rate]);
  }
  if (get_required_shapes(product) <= shapes) return {};
  return fmt::format("this GPU's tensor cores have no {} (see tensor.shapes)", product.name());
}

Cycles TensorRules::get_compute_cycles(const Product& product) const {
  return ceil_div(product.multiply_adds() / (product.is_sparse ? 2 : 1) *
                      (product.sum == Type::kF32 ? fp32_sum_passes : 1),
                  rates[get_rate_index(product.of_a)]);
}

PipeTiming TensorRules::get_timing(const Product& product) const {
  const bool is_grouped = product.form == Product::kWarpgroup;
  const unsigned factor_words =
      (product.a_is_shared ? 0 : product.a_words()) + (is_grouped ? 0 : product.b_words());
  const unsigned words = std::max(factor_words, product.sum_words(product.addend));
  const Cycles interval =
      std::max({get_compute_cycles(product), ceil_div(words * kLineBytes, register_width),
                is_grouped ? least_group_interval : 1});
  if (is_grouped) return {interval, interval + depth};
  const Cycles chain = depth + (std::max(product.a_tiles_along_k(), 1U) - 1) * step_latency;
  return {interval, std::max(interval, chain)};
}

MicroOp TensorRules::make_mma_op(Product product) const {
  product.adder = {std::max(adder.block * 16 / bits_of(product.of_a), 1U),
                   is_fp8(product.of_a) ? fp8_fraction_bits : adder.fraction_bits};
  MicroOp op = make_op(Opcode::kMatrixMultiply, product.sum, {}, {});
  op.cost = {Pipe::kTensor};
  op.offset = static_cast<std::int64_t>(product.multiply_adds());
  op.products.push_back(std::move(product));
  return op;
}

}  // namespace gputlm::isa
