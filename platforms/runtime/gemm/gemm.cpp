#include "platforms/runtime/gemm/gemm.h"

#include "platforms/runtime/gemm/machine.h"
#include "platforms/runtime/kernels/library_error.h"

namespace gputlm::gemm {
namespace {

View make_view(const Matrix& matrix, std::int64_t row_count, std::int64_t column_count,
               std::int64_t batch_count) {
  View view{matrix.data, matrix.type, matrix.is_pointer_array};
  if (batch_count > 1) view.batch_byte_stride = matrix.batch_stride * get_size(matrix.type);
  view.set_axis(0, {{row_count, matrix.row_stride}});
  view.set_axis(1, {{column_count, matrix.column_stride}});
  return view;
}

bool is_known_zero(const Scalar& scalar) {
  return scalar.device_pointer == nullptr && scalar.value == 0;
}

}  // namespace

Contraction make_contraction(const Problem& problem) {
  validate_gemm(problem);
  Contraction contraction{"gputlm_cublas"};
  contraction.k = is_known_zero(problem.alpha) ? 0 : check_extent("k", problem.k);
  contraction.batch_count = problem.batch_count;
  contraction.allows_tf32 = problem.allows_tf32;
  contraction.operands = {make_view(problem.a, problem.m, problem.k, problem.batch_count),
                          make_view(problem.b, problem.k, problem.n, problem.batch_count)};
  contraction.operands[1].transpose();
  const auto make_result_view = [&](const Matrix& matrix) {
    return make_view(matrix, problem.m, problem.n, problem.batch_count);
  };
  contraction.epilogue = {{check_extent("m", problem.m), check_extent("n", problem.n)},
                          make_result_view(problem.d),
                          is_known_zero(problem.beta) ? View{} : make_result_view(problem.c),
                          make_result_view(problem.bias),
                          make_result_view(problem.a_scale),
                          make_result_view(problem.b_scale),
                          make_result_view(problem.c_scale),
                          make_result_view(problem.d_scale),
                          problem.alpha,
                          problem.beta,
                          problem.scalar_type,
                          problem.activation,
                          problem.d_absolute_max};
  return contraction;
}

void validate_gemm(const Problem& problem) {
  using kernels::require_supported;
  kernels::require_valid(std::min({problem.m, problem.n, problem.k, problem.batch_count}) >= 0,
                         "m, n, k and the batch count are {}, {}, {} and {}; none may be negative",
                         problem.m, problem.n, problem.k, problem.batch_count);
  check_extent("the largest of m, n, k and the batch count",
               std::max({problem.m, problem.n, problem.k, problem.batch_count}));
  const DataType type = problem.a.type;
  require_supported(type == problem.b.type || (is_fp8(type) && is_fp8(problem.b.type)),
                    "a product of {} and {} is not supported", get_name(type),
                    get_name(problem.b.type));
  require_supported(!(is_fp8(type) || is_fp8(problem.d.type)) || get_machine().has_fp8,
                    "fp8 is not supported on this GPU; see gpu.isa");
  const bool is_single_precision =
      get_traits(problem.scalar_type).arithmetic_type == DataType::kF32;
  require_supported(is_single_precision || (problem.activation != Activation::kGelu &&
                                            problem.d_absolute_max == nullptr),
                    "GELU and the absolute maximum are not supported with {} scalars",
                    get_name(problem.scalar_type));
}

std::int64_t get_workspace_size(const Problem& problem, std::int64_t workspace_limit) {
  return get_workspace_size(make_contraction(problem), workspace_limit);
}

void run_gemm(const Problem& problem, kernels::Workspace workspace, kernels::Stream stream) {
  run_contraction(make_contraction(problem), workspace, stream);
}

}  // namespace gputlm::gemm
