// gemv and ger, as matrix products with n = 1 and k = 1.
#include "platforms/runtime/cublas/operands.h"
#include "platforms/runtime/cublas/product.h"
#include "platforms/runtime/cublas/types.h"

namespace gputlm::cublas {
namespace {

struct GemvArguments {
  Operation trans;
  std::int64_t m;
  std::int64_t n;
  const void* alpha;
  const void* beta;
  Operand a;
  Operand x;
  Operand y;
  std::int64_t batch_count;
};

struct GerArguments {
  std::int64_t m;
  std::int64_t n;
  const void* alpha;
  Operand x;
  Operand y;
  Operand a;
};

void validate_level2_shape(std::int64_t m, std::int64_t n, const Operand& x, const Operand& y) {
  require_at_least(m, 0, "m");
  require_at_least(n, 0, "n");
  require_valid(x.stride != 0, "incx is 0");
  require_valid(y.stride != 0, "incy is 0");
}

Status call_gemv(const char* name, const Handle* handle, const GemvArguments& arguments) {
  return run_call(name, handle, [&] {
    validate_operation(arguments.trans, "trans");
    validate_level2_shape(arguments.m, arguments.n, arguments.x, arguments.y);
    require_at_least(arguments.batch_count, 0, "batchCount");
    const bool is_transposed = arguments.trans != Operation::kNone;
    Product product;
    gemm::Problem& problem = product.problem;
    problem.m = is_transposed ? arguments.n : arguments.m;
    problem.n = 1;
    problem.k = is_transposed ? arguments.m : arguments.n;
    problem.batch_count = arguments.batch_count;
    problem.a = make_matrix(arguments.a, arguments.trans, problem.m, problem.k, "lda");
    problem.b = make_column(arguments.x, problem.k);
    problem.c = make_column(arguments.y, problem.m);
    product.conjugates_a = arguments.trans == Operation::kConjugateTranspose;
    const CudaType scale_type = get_size(problem.a.type) == 2 ? CudaType::kF32 : arguments.a.type;
    read_coefficients(product, arguments.alpha, arguments.beta, scale_type, handle->pointer_mode);
    // Unlike gemm, gemv does not scale its output if the sum is empty.
    if (problem.k != 0) run_product(*handle, product);
  });
}

Status call_ger(const char* name, const Handle* handle, const GerArguments& arguments) {
  return run_call(name, handle, [&] {
    validate_level2_shape(arguments.m, arguments.n, arguments.x, arguments.y);
    Product product;
    gemm::Problem& problem = product.problem;
    problem.m = arguments.m;
    problem.n = arguments.n;
    problem.k = 1;
    problem.a = make_column(arguments.x, problem.m);
    problem.b = transpose_matrix(make_column(arguments.y, problem.n));
    problem.c = make_matrix(arguments.a, Operation::kNone, problem.m, problem.n, "lda");
    problem.scalar_type = problem.c.type;
    problem.alpha = read_scalar(arguments.alpha, problem.c.type, handle->pointer_mode, "alpha");
    problem.beta = {1};
    run_product(*handle, product);
  });
}

}  // namespace

// The parameters that all forms start with, and their values as the start of GemvArguments.
#define GEMV_PARAMETERS(Index) \
  Handle *handle, Operation trans, Index m, Index n, const void *alpha, const void *a, Index lda
#define GEMV_ARGUMENTS trans, m, n, alpha, beta

#define DEFINE_GEMV(name, Index, type)                                                       \
  GPUTLM_LIBRARY_API Status name(GEMV_PARAMETERS(Index), const void* x, Index incx,          \
                                 const void* beta, void* y, Index incy) {                    \
    return call_gemv(#name, handle,                                                          \
                     {GEMV_ARGUMENTS, {a, type, lda}, {x, type, incx}, {y, type, incy}, 1}); \
  }
DEFINE_FOR_INDEX_TYPES(DEFINE_GEMV, cublasSgemv_v2, CudaType::kF32)
DEFINE_FOR_INDEX_TYPES(DEFINE_GEMV, cublasDgemv_v2, CudaType::kF64)
DEFINE_FOR_INDEX_TYPES(DEFINE_GEMV, cublasCgemv_v2, CudaType::kComplexF32)
DEFINE_FOR_INDEX_TYPES(DEFINE_GEMV, cublasZgemv_v2, CudaType::kComplexF64)

#define DEFINE_BATCHED_GEMV(name, Index, type, y_type)                                       \
  GPUTLM_LIBRARY_API Status name(GEMV_PARAMETERS(Index), const void* x, Index incx,          \
                                 const void* beta, void* y, Index incy, Index batch_count) { \
    return call_gemv(#name, handle,                                                          \
                     {GEMV_ARGUMENTS,                                                        \
                      {a, type, lda, 0, true},                                               \
                      {x, type, incx, 0, true},                                              \
                      {y, y_type, incy, 0, true},                                            \
                      batch_count});                                                         \
  }
#define DEFINE_STRIDED_GEMV(name, Index, type, y_type)                                         \
  GPUTLM_LIBRARY_API Status name(GEMV_PARAMETERS(Index), std::int64_t a_stride, const void* x, \
                                 Index incx, std::int64_t x_stride, const void* beta, void* y, \
                                 Index incy, std::int64_t y_stride, Index batch_count) {       \
    return call_gemv(#name, handle,                                                            \
                     {GEMV_ARGUMENTS,                                                          \
                      {a, type, lda, a_stride},                                                \
                      {x, type, incx, x_stride},                                               \
                      {y, y_type, incy, y_stride},                                             \
                      batch_count});                                                           \
  }
#define DEFINE_GEMV_BATCHES(prefix, type, y_type)                            \
  DEFINE_FOR_INDEX_TYPES(DEFINE_BATCHED_GEMV, prefix##Batched, type, y_type) \
  DEFINE_FOR_INDEX_TYPES(DEFINE_STRIDED_GEMV, prefix##StridedBatched, type, y_type)
DEFINE_GEMV_BATCHES(cublasSgemv, CudaType::kF32, CudaType::kF32)
DEFINE_GEMV_BATCHES(cublasDgemv, CudaType::kF64, CudaType::kF64)
DEFINE_GEMV_BATCHES(cublasHSHgemv, CudaType::kF16, CudaType::kF16)
DEFINE_GEMV_BATCHES(cublasHSSgemv, CudaType::kF16, CudaType::kF32)
DEFINE_GEMV_BATCHES(cublasTSTgemv, CudaType::kBf16, CudaType::kBf16)
DEFINE_GEMV_BATCHES(cublasTSSgemv, CudaType::kBf16, CudaType::kF32)

#define DEFINE_GER(name, Index, type)                                                           \
  GPUTLM_LIBRARY_API Status name(Handle* handle, Index m, Index n, const void* alpha,           \
                                 const void* x, Index incx, const void* y, Index incy, void* a, \
                                 Index lda) {                                                   \
    return call_ger(#name, handle,                                                              \
                    {m, n, alpha, {x, type, incx}, {y, type, incy}, {a, type, lda}});           \
  }
DEFINE_FOR_INDEX_TYPES(DEFINE_GER, cublasSger_v2, CudaType::kF32)
DEFINE_FOR_INDEX_TYPES(DEFINE_GER, cublasDger_v2, CudaType::kF64)

}  // namespace gputlm::cublas
