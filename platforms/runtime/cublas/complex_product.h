// A complex matrix product, as four real products and one kernel that applies alpha and beta.
#pragma once

#include "platforms/runtime/cublas/product.h"

namespace gputlm::cublas {

/// `product` is not empty. Throws LibraryError.
void run_complex_product(const Handle& handle, const Product& product);

}  // namespace gputlm::cublas
