// The matrix and vector arguments of BLAS, as strided matrices.
#pragma once

#include "platforms/runtime/cublas/api_call.h"
#include "platforms/runtime/gemm/gemm.h"

namespace gputlm::cublas {

struct Operand {
  const void* data;
  CudaType type;
  std::int64_t stride;  // A matrix's leading dimension, or a vector's increment.
  std::int64_t batch_stride = 0;
  bool is_pointer_array = false;
};

// These throw LibraryError. A complex matrix has the type of its parts and strides in whole
// elements.

void validate_operation(Operation operation, const char* name);

/// `operation` of a column-major matrix. The result has `row_count` rows and `column_count`
/// columns.
gemm::Matrix make_matrix(const Operand& operand, Operation operation, std::int64_t row_count,
                         std::int64_t column_count, const char* leading_dimension_name);
/// A matrix of one column. With a negative increment, its first element has the highest address.
gemm::Matrix make_column(const Operand& operand, std::int64_t length);
gemm::Matrix transpose_matrix(gemm::Matrix matrix);

}  // namespace gputlm::cublas
