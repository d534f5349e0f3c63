#include "platforms/runtime/cublas/operands.h"

#include <algorithm>
#include <utility>

#include "platforms/runtime/cublas/types.h"

namespace gputlm::cublas {

void validate_operation(Operation operation, const char* name) {
  require_valid(operation >= Operation::kNone && operation <= Operation::kConjugateTranspose,
                "{} is {}; expected CUBLAS_OP_N, CUBLAS_OP_T or CUBLAS_OP_C", name,
                static_cast<int>(operation));
}

gemm::Matrix make_matrix(const Operand& operand, Operation operation, std::int64_t row_count,
                         std::int64_t column_count, const char* leading_dimension_name) {
  const bool is_transposed = operation != Operation::kNone;
  require_at_least(operand.stride,
                   std::max<std::int64_t>(1, is_transposed ? column_count : row_count),
                   leading_dimension_name);
  const gemm::Matrix matrix{
      operand.data,         get_component_type(operand.type), 1, operand.stride,
      operand.batch_stride, operand.is_pointer_array};
  return is_transposed ? transpose_matrix(matrix) : matrix;
}

gemm::Matrix make_column(const Operand& operand, std::int64_t length) {
  // The column stride is that of a packed matrix, although no element depends on it.
  gemm::Matrix column{operand.data,         get_component_type(operand.type),
                      operand.stride,       length * operand.stride,
                      operand.batch_stride, operand.is_pointer_array};
  if (operand.stride >= 0 || length <= 1 || operand.data == nullptr) return column;
  require_supported(!operand.is_pointer_array,
                    "an increment of {} is not supported with an array of pointers",
                    operand.stride);
  const int element_size = get_size(column.type) * (is_complex(operand.type) ? 2 : 1);
  column.data = add_offset(operand.data, (1 - length) * operand.stride * element_size);
  return column;
}

gemm::Matrix transpose_matrix(gemm::Matrix matrix) {
  std::swap(matrix.row_stride, matrix.column_stride);
  return matrix;
}

}  // namespace gputlm::cublas
