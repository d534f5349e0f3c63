#include "modules/isa/ir/product.h"

#include <fmt/core.h>

namespace gputlm::isa {
namespace {

bool has_legal_types(const Product& p) {
  const auto suits = [&p](Type sum) {
    if (is_integer(p.of_a)) return sum == Type::kS32;
    if (p.of_a == Element::kF64) return sum == Type::kF64;
    return sum == Type::kF32 || (sum == Type::kF16 && (p.of_a == Element::kF16 || is_fp8(p.of_a)));
  };
  const bool may_mix = bits_of(p.of_a) == bits_of(p.of_b) && bits_of(p.of_a) <= 8 &&
                       is_integer(p.of_a) == is_integer(p.of_b);
  return (p.of_a == p.of_b || may_mix) && suits(p.sum) && suits(p.addend);
}

}  // namespace

bool Product::exists() const {
  if (!has_legal_types(*this)) return false;
  if (form == kQuadPairs) return of_a == Element::kF16 && m == 8 && n == 8 && k == 4 && !is_sparse;
  const unsigned bits = bits_of(of_a);
  if (is_sparse && (bits == 1 || bits == 64 || m != 16)) return false;
  if (bits == 64)
    return form != kWarpgroup && n == 8 &&
           (m == 8 ? k == 4 : m == 16 && k <= 16 && k % 4 == 0 && k != 0);
  const unsigned tiles = a_tiles_along_k();
  if (k != (is_sparse ? 2 : 1) * tiles * 8 * kTileRowBytes / bits || tiles < 1 || tiles > 2)
    return false;
  const unsigned selectors = (bits >= 16 ? 4 : 2) / tiles;
  if (selector >= selectors || ((transposes_a || transposes_b) && bits != 16)) return false;
  if (form == kWarpgroup)
    return m == 16 && n % 8 == 0 && n >= 8 && n <= 256 && tiles == 2 && bits != 4;
  return n == 8 && (m == 16 || (m == 8 && tiles == 1 && is_integer(of_a)));
}

std::string Product::name() const {
  return fmt::format("{}m{}n{}k{} of {}", is_sparse ? "sparse " : "",
                     form == kWarpgroup ? kWarpsInGroup * m : m, n, k,
                     kElementNames[static_cast<unsigned>(of_a)]);
}

}  // namespace gputlm::isa
