#include "modules/isa/sass/products.h"

#include <algorithm>
#include <cctype>
#include <charconv>

#include "modules/common/text.h"

namespace gputlm::isa::sass {
namespace {

/// 16x8x8, or 1688.
void read_shape(std::string_view text, Product& product) {
  const bool is_parted = text.find('x') != std::string_view::npos;
  for (unsigned* extent : {&product.m, &product.n, &product.k}) {
    const std::size_t digits = extent == &product.k ? text.size() : starts_with(text, "16") ? 2 : 1;
    const std::string_view part = is_parted ? take_until(text, "x") : text.substr(0, digits);
    if (!is_parted) text.remove_prefix(part.size());
    std::uint16_t value = 0;
    std::from_chars(part.data(), part.data() + part.size(), value);
    *extent = value;
  }
}

std::optional<Element> element_named(std::string_view modifier) {
  std::string name(modifier);
  for (char& letter : name) letter = static_cast<char>(std::tolower(letter));
  const auto* found = std::find(kElementNames.begin(), kElementNames.end(), name);
  return found != kElementNames.end()
             ? std::optional(static_cast<Element>(found - kElementNames.begin()))
             : std::nullopt;
}

}  // namespace

std::optional<Product> take_product(std::string_view mnemonic, ModifierList& modifiers) {
  Product p;
  p.k = 0;
  const char kind = mnemonic[0];
  p.of_a = p.of_b = kind == 'D' ? Element::kF64 : kind == 'B' ? Element::kB1 : Element::kF16;
  p.sum = kind == 'D' ? Type::kF64 : kind == 'B' || kind == 'I' ? Type::kS32 : Type::kF32;
  unsigned elements = 0;
  const auto take = [&](std::string_view modifier) {
    if (modifier == "F16") return p.sum = Type::kF16, true;
    if (modifier == "SP") return p.is_sparse = true;
    if (modifier == "XOR") return p.xors = true;
    if (!modifier.empty() && std::isdigit(modifier[0]) != 0) return read_shape(modifier, p), true;
    if (const std::optional<Element> element = element_named(modifier)) {
      p.of_b = *element;
      if (elements++ == 0) p.of_a = *element;
      return true;
    }
    return modifier == "F32" || modifier == "AND" || modifier == "POPC";
  };
  modifiers.remove_if(take);
  p.addend = p.sum;
  if (mnemonic[1] == 'G') {
    p.form = Product::kWarpgroup;
    p.m /= kWarpsInGroup;
  }
  return p.exists() ? std::optional(p) : std::nullopt;
}

}  // namespace gputlm::isa::sass
