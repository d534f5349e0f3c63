// geam's kernel: C = alpha * A + beta * B, where A and B may be transposed.
#pragma once

#include "platforms/runtime/cublas/api_call.h"
#include "platforms/runtime/gemm/gemm.h"

namespace gputlm::cublas {

struct MatrixSum {
  struct Term {
    gemm::Matrix matrix;  // From make_matrix. It is not read if `coefficient` is 0.
    Scalar coefficient;
  };

  std::int64_t m;  // Neither dimension is 0.
  std::int64_t n;
  Term terms[2];
  gemm::Matrix c;  // Column-major. All three matrices are f32, or all are f64.
};

/// Throws LibraryError.
void run_matrix_sum(const MatrixSum& sum, Stream stream);

}  // namespace gputlm::cublas
