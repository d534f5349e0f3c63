#include "platforms/runtime/cublas/lt_problem.h"

#include "platforms/runtime/cublas/operands.h"
#include "platforms/runtime/cublas/types.h"

namespace gputlm::cublas {
namespace {

void validate_layout(const MatrixLayout* layout, const char* name) {
  require_pointer(layout, name);
  require_valid(layout->row_count >= 0 && layout->column_count >= 0 && layout->batch_count >= 0,
                "{} has {} rows, {} columns and {} batches; expected no negative count", name,
                layout->row_count, layout->column_count, layout->batch_count);
  require_supported(
      layout->order == MatrixLayout::kColumnMajor || layout->order == MatrixLayout::kRowMajor,
      "CUBLASLT_MATRIX_LAYOUT_ORDER = {} in {} is not supported", static_cast<int>(layout->order),
      name);
  require_supported(layout->batch_mode == MatrixLayout::kStrided ||
                        layout->batch_mode == MatrixLayout::kPointerArray,
                    "CUBLASLT_MATRIX_LAYOUT_BATCH_MODE = {} in {} is not supported",
                    static_cast<int>(layout->batch_mode), name);
}

/// `operation` of `operand`, which must have `row_count` rows and `column_count` columns.
gemm::Matrix make_layout_matrix(const MatmulOperand& operand, Operation operation,
                                std::int64_t row_count, std::int64_t column_count,
                                std::int64_t batch_count, const char* name) {
  const MatrixLayout& layout = *operand.layout;
  const bool is_transposed = operation != Operation::kNone;
  if (is_transposed) std::swap(row_count, column_count);
  require_valid(layout.row_count == row_count && layout.column_count == column_count &&
                    layout.batch_count == batch_count,
                "{} has {} batches of {} x {}; expected {} of {} x {}", name, layout.batch_count,
                layout.row_count, layout.column_count, batch_count, row_count, column_count);
  const gemm::Matrix matrix = make_matrix(
      {operand.data, layout.type, layout.leading_dimension, layout.batch_stride,
       layout.batch_mode == MatrixLayout::kPointerArray},
      layout.order == MatrixLayout::kRowMajor ? Operation::kTranspose : Operation::kNone, row_count,
      column_count, fmt::format("the leading dimension of {}", name).c_str());
  return is_transposed ? transpose_matrix(matrix) : matrix;
}

DataType get_bias_type(const MatmulDescriptor& descriptor, const gemm::Problem& problem) {
  if (descriptor.bias_type != -1) {
    const auto type = static_cast<CudaType>(descriptor.bias_type);
    require_supported(!is_complex(type),
                      "CUBLASLT_MATMUL_DESC_BIAS_DATA_TYPE = {} is not supported", get_name(type));
    return get_component_type(type);
  }
  if (problem.d.type == DataType::kI8) return DataType::kF32;
  if (is_fp8(problem.a.type) && problem.d.type == DataType::kF32) return DataType::kBf16;
  return problem.c.type;
}

void set_epilogue(gemm::Problem& problem, const MatmulDescriptor& descriptor) {
  const int epilogue = descriptor.epilogue;
  if (epilogue == MatmulDescriptor::kDefault) return;
  const int activation = epilogue & ~MatmulDescriptor::kBias;
  require_supported(epilogue == MatmulDescriptor::kBias || activation == MatmulDescriptor::kRelu ||
                        activation == MatmulDescriptor::kGelu,
                    "CUBLASLT_MATMUL_DESC_EPILOGUE = {} is not supported", epilogue);
  require_supported(
      problem.scalar_type != DataType::kI32,
      "CUBLASLT_MATMUL_DESC_EPILOGUE = {} is not supported with scale type CUDA_R_32I", epilogue);
  if (activation == MatmulDescriptor::kRelu) problem.activation = gemm::Activation::kRelu;
  if (activation == MatmulDescriptor::kGelu) problem.activation = gemm::Activation::kGelu;
  if (activation == epilogue) return;
  problem.bias = {descriptor.bias, get_bias_type(descriptor, problem), 1, 0,
                  descriptor.bias_batch_stride};
}

/// The stride between the elements of an input's scale: 0 for a scalar and 1 for a vector.
int get_scale_stride(MatmulDescriptor::ScaleMode mode, std::int64_t batch_count, char matrix_name) {
  if (mode == MatmulDescriptor::kScalar) return 0;
  require_supported(mode == MatmulDescriptor::kOuterVector && batch_count <= 1,
                    "CUBLASLT_MATMUL_DESC_{}_SCALE_MODE = {} is not supported with batch count {}",
                    matrix_name, static_cast<int>(mode), batch_count);
  return 1;
}

void set_scales(gemm::Problem& problem, const MatmulDescriptor& descriptor) {
  const bool has_scales = descriptor.a_scale != nullptr || descriptor.b_scale != nullptr ||
                          descriptor.c_scale != nullptr || descriptor.d_scale != nullptr ||
                          descriptor.d_absolute_max != nullptr;
  require_valid(!has_scales || is_fp8(problem.a.type),
                "a scale pointer or CUBLASLT_MATMUL_DESC_AMAX_D_POINTER is set, but A has type {}; "
                "expected an fp8 type",
                get_name(problem.a.type));
  problem.a_scale.data = descriptor.a_scale;
  problem.a_scale.row_stride = get_scale_stride(descriptor.a_scale_mode, problem.batch_count, 'A');
  problem.b_scale.data = descriptor.b_scale;
  problem.b_scale.column_stride =
      get_scale_stride(descriptor.b_scale_mode, problem.batch_count, 'B');
  problem.c_scale.data = descriptor.c_scale;
  problem.d_scale.data = descriptor.d_scale;
  problem.d_absolute_max = descriptor.d_absolute_max;
}

}  // namespace

gemm::Problem make_problem(const MatmulArguments& arguments) {
  const auto& [descriptor, a, b, c, d] = arguments;
  require_pointer(descriptor, "the matmul descriptor");
  validate_layout(a.layout, "Adesc");
  validate_layout(b.layout, "Bdesc");
  validate_layout(c.layout, "Cdesc");
  validate_layout(d.layout, "Ddesc");
  validate_operation(descriptor->transa, "CUBLASLT_MATMUL_DESC_TRANSA");
  validate_operation(descriptor->transb, "CUBLASLT_MATMUL_DESC_TRANSB");
  validate_sm_count_target(descriptor->sm_count_target, "CUBLASLT_MATMUL_DESC_SM_COUNT_TARGET");
  require_supported(descriptor->pointer_mode == PointerMode::kHost ||
                        descriptor->pointer_mode == PointerMode::kDevice,
                    "CUBLASLT_MATMUL_DESC_POINTER_MODE = {} is not supported",
                    static_cast<int>(descriptor->pointer_mode));
  validate_types({descriptor->compute_type, descriptor->scale_type, a.layout->type, b.layout->type,
                  c.layout->type, d.layout->type},
                 Interface::kCublasLt);
  gemm::Problem problem;
  const std::int64_t m = problem.m = d.layout->row_count;
  const std::int64_t n = problem.n = d.layout->column_count;
  const std::int64_t k = problem.k =
      descriptor->transa == Operation::kNone ? a.layout->column_count : a.layout->row_count;
  const std::int64_t batch_count = problem.batch_count = d.layout->batch_count;
  problem.a = make_layout_matrix(a, descriptor->transa, m, k, batch_count, "Adesc");
  problem.b = make_layout_matrix(b, descriptor->transb, k, n, batch_count, "Bdesc");
  problem.c = make_layout_matrix(c, Operation::kNone, m, n, batch_count, "Cdesc");
  problem.d = make_layout_matrix(d, Operation::kNone, m, n, batch_count, "Ddesc");
  problem.scalar_type = get_component_type(descriptor->scale_type);
  problem.allows_tf32 = allows_tf32(descriptor->compute_type);
  set_epilogue(problem, *descriptor);
  set_scales(problem, *descriptor);
  return problem;
}

}  // namespace gputlm::cublas
