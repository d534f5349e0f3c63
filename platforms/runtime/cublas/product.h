// C = alpha * A * B + beta * C, to which gemm, gemv, ger and complex dot products reduce.
#pragma once

#include "platforms/runtime/cublas/api_call.h"
#include "platforms/runtime/gemm/gemm.h"

namespace gputlm::cublas {

struct Product {
  /// Its `d` is not used. If the product is complex, alpha and beta are the real parts.
  gemm::Problem problem;
  bool is_complex = false;
  bool conjugates_a = false;
  bool conjugates_b = false;
  Scalar imaginary_alpha;
  Scalar imaginary_beta;
};

// These throw LibraryError.

/// Sets the coefficients of `product`, and whether it is complex, from the program's arguments.
void read_coefficients(Product& product, const void* alpha, const void* beta, CudaType type,
                       PointerMode mode);
/// Applies BLAS's quick returns, checks the pointers that remain in use, and enqueues the kernels.
void run_product(const Handle& handle, Product product);

}  // namespace gputlm::cublas
