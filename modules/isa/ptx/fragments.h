// What the handlers of matrix instructions share.
#pragma once

#include "modules/isa/ptx/decoder.h"

namespace gputlm::isa::ptx {

using Fragment = std::vector<Operand>;

/// Sets m, n and k.
void take_shape(Decoder& d, Product& product);
Element take_element(Decoder& d);
Type take_sum_type(Decoder& d);
/// Sets `xors` for single bits, and returns the rounding and saturation as an op has them.
struct Finish {
  Rounding rounding;
  bool saturates;
};
Finish take_finish(Decoder& d, Product& product);

/// The registers in braces, which are `words` in all, two to an f64.
Fragment fragment_source(Decoder& d, unsigned index, unsigned words, bool is_f64);
Fragment fragment_result(Decoder& d, unsigned index, unsigned words, bool is_f64);

/// Refuses a product that does not exist, or that this GPU lacks.
void require_product(Decoder& d, const Product& product);
void emit_product(Decoder& d, const Product& product, Finish finish);

}  // namespace gputlm::isa::ptx
