#include "modules/isa/ptx/fragments.h"

#include <algorithm>
#include <cctype>
#include <charconv>

namespace gputlm::isa::ptx {
namespace {

template <typename Words>
Fragment fragment(Decoder& d, unsigned index, unsigned words, bool is_f64, Words words_of) {
  Fragment all;
  for (const Expression& element : d.elements(d.operand(index), is_f64 ? words / 2 : words)) {
    for (const Operand word : words_of(element, is_f64 ? kF64 : kF32)) all.push_back(word);
  }
  return all;
}

}  // namespace

void take_shape(Decoder& d, Product& product) {
  const auto shape = d.modifiers.take_if([](std::string_view modifier) {
    return modifier.size() > 1 && modifier[0] == 'm' && std::isdigit(modifier[1]) != 0;
  });
  if (!shape) d.refuse("missing shape");
  const char* at = shape->data();
  const char* const end = at + shape->size();
  for (const auto& [letter, extent] :
       {std::pair('m', &product.m), std::pair('n', &product.n), std::pair('k', &product.k)}) {
    d.refuse_unless(at != end && *at == letter);
    std::uint16_t value = 0;
    at = std::from_chars(at + 1, end, value).ptr;
    *extent = value;
  }
  d.refuse_unless(at == end);
}

Element take_element(Decoder& d) {
  const auto name = d.modifiers.take_if([](std::string_view modifier) {
    return std::count(kElementNames.begin(), kElementNames.end(), modifier) != 0;
  });
  if (!name) d.refuse("missing or unknown type");
  return static_cast<Element>(std::find(kElementNames.begin(), kElementNames.end(), *name) -
                              kElementNames.begin());
}

Type take_sum_type(Decoder& d) {
  constexpr Type kTypes[] = {Type::kF32, Type::kF16, Type::kS32, Type::kF64};
  return kTypes[d.require_one_of({"f32", "f16", "s32", "f64"})];
}

Finish take_finish(Decoder& d, Product& product) {
  if (product.of_a == Element::kB1) {
    product.xors = d.require_one_of({"and", "xor"}) == 1;
    d.refuse_unless(d.take("popc"));
  }
  const auto rounding = product.of_a == Element::kF64 ? d.take_rounding() : std::nullopt;
  return {rounding.value_or(Rounding::kNearestEven),
          is_integer(product.of_a) && d.take("satfinite")};
}

Fragment fragment_source(Decoder& d, unsigned index, unsigned words, bool is_f64) {
  return fragment(d, index, words, is_f64, [&](const Expression& element, ScalarType type) {
    return d.source(element, element.kind == Expression::kInteger && !is_f64 ? kB32 : type);
  });
}

Fragment fragment_result(Decoder& d, unsigned index, unsigned words, bool is_f64) {
  return fragment(d, index, words, is_f64, [&](const Expression& element, ScalarType type) {
    return d.result(element, type);
  });
}

void require_product(Decoder& d, const Product& product) {
  d.require_32_lanes();
  if (!product.exists())
    d.refuse("there is no " + product.name() + " with those types and options");
  if (const std::string error = d.out.tensor.validate_mma(product); !error.empty()) d.refuse(error);
}

void emit_product(Decoder& d, const Product& product, Finish finish) {
  MicroOp& op = d.out.emit(d.out.tensor.make_mma_op(product));
  op.rounding = finish.rounding;
  op.saturate = finish.saturates;
  op.synchronises = true;
}

}  // namespace gputlm::isa::ptx
