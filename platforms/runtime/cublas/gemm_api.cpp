// gemm in its typed, Ex, batched and strided forms.
#include "platforms/runtime/cublas/operands.h"
#include "platforms/runtime/cublas/product.h"
#include "platforms/runtime/cublas/types.h"

namespace gputlm::cublas {
namespace {

constexpr int kDefaultGemmAlgorithm = -1;

struct GemmArguments {
  Operation transa;
  Operation transb;
  std::int64_t m;
  std::int64_t n;
  std::int64_t k;
  const void* alpha;
  const void* beta;
  Operand a;
  Operand b;
  Operand c;
  std::int64_t batch_count;
  ComputeType compute_type;
  /// Empty unless the entry point has parameters for the algorithm and the compute type.
  std::optional<int> algorithm;
};

/// On sm_80 and later, cublasGemmAlgo_t is documented to have no effect.
void validate_gemm_algorithm(int algorithm) {
  constexpr int kAutotune = 999;
  require_supported(algorithm != kAutotune, "CUBLAS_GEMM_AUTOTUNE is not supported");
  require_valid((algorithm >= kDefaultGemmAlgorithm && algorithm <= 23) ||
                    (algorithm >= 99 && algorithm <= 115),
                "algo is {}; expected a cublasGemmAlgo_t", algorithm);
}

ComputeType apply_math_mode(const GemmArguments& arguments, MathMode mode) {
  const ComputeType type = arguments.compute_type;
  // Each pedantic type follows its default type in the enumeration.
  if (mode == MathMode::kPedantic && !arguments.algorithm)
    return static_cast<ComputeType>(static_cast<int>(type) + 1);
  const bool is_fast = mode == MathMode::kTf32 || mode == MathMode::kTensorOperations;
  return is_fast && type == ComputeType::kF32 ? ComputeType::kF32FastTf32 : type;
}

Status call_gemm(const char* name, const Handle* handle, const GemmArguments& arguments) {
  return run_call(name, handle, [&] {
    validate_operation(arguments.transa, "transa");
    validate_operation(arguments.transb, "transb");
    require_at_least(arguments.m, 0, "m");
    require_at_least(arguments.n, 0, "n");
    require_at_least(arguments.k, 0, "k");
    require_at_least(arguments.batch_count, 0, "batchCount");
    validate_gemm_algorithm(arguments.algorithm.value_or(kDefaultGemmAlgorithm));
    const ComputeType compute_type = apply_math_mode(arguments, handle->math_mode);
    const CudaType c_type = arguments.c.type;
    const CudaType scale_type = get_scale_type(compute_type, c_type);
    validate_types({compute_type, scale_type, arguments.a.type, arguments.b.type, c_type, c_type},
                   Interface::kCublas);
    Product product;
    gemm::Problem& problem = product.problem;
    problem.m = arguments.m;
    problem.n = arguments.n;
    problem.k = arguments.k;
    problem.batch_count = arguments.batch_count;
    problem.a = make_matrix(arguments.a, arguments.transa, problem.m, problem.k, "lda");
    problem.b = make_matrix(arguments.b, arguments.transb, problem.k, problem.n, "ldb");
    problem.c = make_matrix(arguments.c, Operation::kNone, problem.m, problem.n, "ldc");
    problem.allows_tf32 = allows_tf32(compute_type);
    product.conjugates_a = arguments.transa == Operation::kConjugateTranspose;
    product.conjugates_b = arguments.transb == Operation::kConjugateTranspose;
    read_coefficients(product, arguments.alpha, arguments.beta, scale_type, handle->pointer_mode);
    run_product(*handle, product);
  });
}

}  // namespace

// The parameters that all forms start with, and their values as the start of GemmArguments.
#define GEMM_PARAMETERS(Index) \
  Handle *handle, Operation transa, Operation transb, Index m, Index n, Index k, const void *alpha
#define GEMM_ARGUMENTS transa, transb, m, n, k, alpha, beta

#define DEFINE_GEMM(name, Index, type, compute_type)                                              \
  GPUTLM_LIBRARY_API Status name(GEMM_PARAMETERS(Index), const void* a, Index lda, const void* b, \
                                 Index ldb, const void* beta, void* c, Index ldc) {               \
    return call_gemm(                                                                             \
        #name, handle,                                                                            \
        {GEMM_ARGUMENTS, {a, type, lda}, {b, type, ldb}, {c, type, ldc}, 1, compute_type, {}});   \
  }
DEFINE_FOR_INDEX_TYPES(DEFINE_GEMM, cublasHgemm, CudaType::kF16, ComputeType::kF16)
DEFINE_FOR_INDEX_TYPES(DEFINE_GEMM, cublasSgemm_v2, CudaType::kF32, ComputeType::kF32)
DEFINE_FOR_INDEX_TYPES(DEFINE_GEMM, cublasDgemm_v2, CudaType::kF64, ComputeType::kF64)
DEFINE_FOR_INDEX_TYPES(DEFINE_GEMM, cublasCgemm_v2, CudaType::kComplexF32, ComputeType::kF32)
DEFINE_FOR_INDEX_TYPES(DEFINE_GEMM, cublasZgemm_v2, CudaType::kComplexF64, ComputeType::kF64)

#define DEFINE_BATCHED_GEMM(name, Index, type, compute_type)                                      \
  GPUTLM_LIBRARY_API Status name(GEMM_PARAMETERS(Index), const void* a, Index lda, const void* b, \
                                 Index ldb, const void* beta, void* c, Index ldc,                 \
                                 Index batch_count) {                                             \
    return call_gemm(#name, handle,                                                               \
                     {GEMM_ARGUMENTS,                                                             \
                      {a, type, lda, 0, true},                                                    \
                      {b, type, ldb, 0, true},                                                    \
                      {c, type, ldc, 0, true},                                                    \
                      batch_count,                                                                \
                      compute_type,                                                               \
                      {}});                                                                       \
  }
DEFINE_FOR_INDEX_TYPES(DEFINE_BATCHED_GEMM, cublasHgemmBatched, CudaType::kF16, ComputeType::kF16)
DEFINE_FOR_INDEX_TYPES(DEFINE_BATCHED_GEMM, cublasSgemmBatched, CudaType::kF32, ComputeType::kF32)
DEFINE_FOR_INDEX_TYPES(DEFINE_BATCHED_GEMM, cublasDgemmBatched, CudaType::kF64, ComputeType::kF64)

#define DEFINE_STRIDED_GEMM(name, Index, type, compute_type)                                  \
  GPUTLM_LIBRARY_API Status name(GEMM_PARAMETERS(Index), const void* a, Index lda,            \
                                 std::int64_t a_stride, const void* b, Index ldb,             \
                                 std::int64_t b_stride, const void* beta, void* c, Index ldc, \
                                 std::int64_t c_stride, Index batch_count) {                  \
    return call_gemm(#name, handle,                                                           \
                     {GEMM_ARGUMENTS,                                                         \
                      {a, type, lda, a_stride},                                               \
                      {b, type, ldb, b_stride},                                               \
                      {c, type, ldc, c_stride},                                               \
                      batch_count,                                                            \
                      compute_type,                                                           \
                      {}});                                                                   \
  }
DEFINE_FOR_INDEX_TYPES(DEFINE_STRIDED_GEMM, cublasHgemmStridedBatched, CudaType::kF16,
                       ComputeType::kF16)
DEFINE_FOR_INDEX_TYPES(DEFINE_STRIDED_GEMM, cublasSgemmStridedBatched, CudaType::kF32,
                       ComputeType::kF32)
DEFINE_FOR_INDEX_TYPES(DEFINE_STRIDED_GEMM, cublasDgemmStridedBatched, CudaType::kF64,
                       ComputeType::kF64)
DEFINE_FOR_INDEX_TYPES(DEFINE_STRIDED_GEMM, cublasCgemmStridedBatched, CudaType::kComplexF32,
                       ComputeType::kF32)
DEFINE_FOR_INDEX_TYPES(DEFINE_STRIDED_GEMM, cublasZgemmStridedBatched, CudaType::kComplexF64,
                       ComputeType::kF64)

#define DEFINE_SGEMM_EX(name, Index, compute_type)                                        \
  GPUTLM_LIBRARY_API Status name(GEMM_PARAMETERS(Index), const void* a, CudaType a_type,  \
                                 Index lda, const void* b, CudaType b_type, Index ldb,    \
                                 const void* beta, void* c, CudaType c_type, Index ldc) { \
    return call_gemm(#name, handle,                                                       \
                     {GEMM_ARGUMENTS,                                                     \
                      {a, a_type, lda},                                                   \
                      {b, b_type, ldb},                                                   \
                      {c, c_type, ldc},                                                   \
                      1,                                                                  \
                      compute_type,                                                       \
                      {}});                                                               \
  }
DEFINE_FOR_INDEX_TYPES(DEFINE_SGEMM_EX, cublasSgemmEx, ComputeType::kF32)

#define DEFINE_GEMM_EX(name, Index, ...)                                                 \
  GPUTLM_LIBRARY_API Status name(GEMM_PARAMETERS(Index), const void* a, CudaType a_type, \
                                 Index lda, const void* b, CudaType b_type, Index ldb,   \
                                 const void* beta, void* c, CudaType c_type, Index ldc,  \
                                 ComputeType compute_type, int algorithm) {              \
    return call_gemm(#name, handle,                                                      \
                     {GEMM_ARGUMENTS,                                                    \
                      {a, a_type, lda},                                                  \
                      {b, b_type, ldb},                                                  \
                      {c, c_type, ldc},                                                  \
                      1,                                                                 \
                      compute_type,                                                      \
                      algorithm});                                                       \
  }
DEFINE_FOR_INDEX_TYPES(DEFINE_GEMM_EX, cublasGemmEx, )

#define DEFINE_BATCHED_GEMM_EX(name, Index, ...)                                               \
  GPUTLM_LIBRARY_API Status name(GEMM_PARAMETERS(Index), const void* a, CudaType a_type,       \
                                 Index lda, const void* b, CudaType b_type, Index ldb,         \
                                 const void* beta, void* c, CudaType c_type, Index ldc,        \
                                 Index batch_count, ComputeType compute_type, int algorithm) { \
    return call_gemm(#name, handle,                                                            \
                     {GEMM_ARGUMENTS,                                                          \
                      {a, a_type, lda, 0, true},                                               \
                      {b, b_type, ldb, 0, true},                                               \
                      {c, c_type, ldc, 0, true},                                               \
                      batch_count,                                                             \
                      compute_type,                                                            \
                      algorithm});                                                             \
  }
DEFINE_FOR_INDEX_TYPES(DEFINE_BATCHED_GEMM_EX, cublasGemmBatchedEx, )

#define DEFINE_STRIDED_GEMM_EX(name, Index, ...)                                                   \
  GPUTLM_LIBRARY_API Status name(GEMM_PARAMETERS(Index), const void* a, CudaType a_type,           \
                                 Index lda, std::int64_t a_stride, const void* b, CudaType b_type, \
                                 Index ldb, std::int64_t b_stride, const void* beta, void* c,      \
                                 CudaType c_type, Index ldc, std::int64_t c_stride,                \
                                 Index batch_count, ComputeType compute_type, int algorithm) {     \
    return call_gemm(#name, handle,                                                                \
                     {GEMM_ARGUMENTS,                                                              \
                      {a, a_type, lda, a_stride},                                                  \
                      {b, b_type, ldb, b_stride},                                                  \
                      {c, c_type, ldc, c_stride},                                                  \
                      batch_count,                                                                 \
                      compute_type,                                                                \
                      algorithm});                                                                 \
  }
DEFINE_FOR_INDEX_TYPES(DEFINE_STRIDED_GEMM_EX, cublasGemmStridedBatchedEx, )

}  // namespace gputlm::cublas
