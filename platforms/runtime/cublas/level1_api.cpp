// The level-1 operations on real vectors, in their typed and Ex forms, and complex dot products.
#include "platforms/runtime/cublas/product.h"
#include "platforms/runtime/cublas/scratch_buffer.h"
#include "platforms/runtime/cublas/types.h"
#include "platforms/runtime/cublas/vector_reduction.h"
#include "platforms/runtime/cublas/vector_update.h"

namespace gputlm::cublas {
namespace {

struct VectorArguments {
  std::int64_t n;
  Operand x;
  std::optional<Operand> y = std::nullopt;
};

/// The type in which kernels do arithmetic on elements of `type`.
CudaType get_execution_type(CudaType type) {
  return type == CudaType::kF64 ? type : CudaType::kF32;
}

void require_type(CudaType type, CudaType expected_type, const char* name) {
  require_supported(type == expected_type, "{} = {} is not supported; expected {}", name,
                    get_name(type), get_name(expected_type));
}

/// The result is empty if n is not positive, or if x is the only vector and incx is not positive.
Vectors make_vectors(const VectorArguments& arguments) {
  const auto& [n, x, y] = arguments;
  require_supported(x.type == CudaType::kF32 || x.type == CudaType::kF64 ||
                        x.type == CudaType::kF16 || x.type == CudaType::kBf16,
                    "xType = {} is not supported", get_name(x.type));
  if (y) require_type(y->type, x.type, "yType");
  if (n <= 0 || (!y && x.stride <= 0)) return {};
  require_pointer(x.data, "x");
  if (y) require_pointer(y->data, "y");
  return {n, make_column(x, n), y ? make_column(*y, n) : gemm::Matrix{}};
}

struct CoefficientArguments {
  const void* alpha;  // For rot, the cosine.
  const void* sine;
  CudaType type;
  CudaType execution_type;
};

Status call_update(const char* name, const Handle* handle, Update update,
                   const VectorArguments& arguments,
                   const std::optional<CoefficientArguments>& coefficients) {
  return run_call(name, handle, [&] {
    UpdateParameters parameters{make_vectors(arguments), {}, {}, DataType::kF32};
    const Vectors& vectors = parameters.vectors;
    const bool is_rot = update == Update::kRot;
    if (coefficients) {
      const CudaType execution_type = get_execution_type(arguments.x.type);
      require_type(coefficients->execution_type, execution_type, "executionType");
      require_type(coefficients->type, is_rot ? arguments.x.type : execution_type,
                   is_rot ? "csType" : "alphaType");
    }
    if (vectors.length == 0) return;
    if (coefficients) {
      const DataType type = parameters.scalar_type = get_component_type(coefficients->type);
      const PointerMode mode = handle->pointer_mode;
      parameters.alpha = read_scalar(coefficients->alpha, type, mode, is_rot ? "c" : "alpha");
      if (is_rot) parameters.sine = read_scalar(coefficients->sine, type, mode, "s");
    }
    if (update == Update::kAxpy && is_constant(parameters.alpha, 0)) return;
    // Threads would write one element concurrently.
    const bool writes_x = is_rot || update == Update::kSwap;
    require_supported(vectors.length == 1 || !writes_x || arguments.x.stride != 0,
                      "incx = 0 is not supported for an output");
    require_supported(vectors.length == 1 || !arguments.y || arguments.y->stride != 0,
                      "incy = 0 is not supported for an output");
    run_update(update, parameters, handle->stream);
  });
}

Status call_reduction(const char* name, const Handle* handle, Reduction reduction,
                      const VectorArguments& arguments, void* result, CudaType result_type,
                      CudaType execution_type) {
  return run_call(name, handle, [&] {
    const Vectors vectors = make_vectors(arguments);
    require_type(result_type, arguments.x.type, "resultType");
    require_type(execution_type, get_execution_type(result_type), "executionType");
    require_pointer(result, "result");
    run_reduction(*handle, reduction, vectors, result, get_size(get_component_type(result_type)));
  });
}

Status call_search(const char* name, const Handle* handle, Reduction reduction,
                   const VectorArguments& arguments, void* result, int result_size) {
  return run_call(name, handle, [&] {
    require_pointer(result, "result");
    run_reduction(*handle, reduction, make_vectors(arguments), result, result_size);
  });
}

/// It is the matrix product of a row and a column.
Status call_complex_dot(const char* name, const Handle* handle, const VectorArguments& arguments,
                        bool conjugates_x, void* result) {
  return run_call(name, handle, [&] {
    require_pointer(result, "result");
    const DataType type = get_component_type(arguments.x.type);
    const bool is_on_host = handle->pointer_mode == PointerMode::kHost;
    const ScratchBuffer buffer(remove_workspace(*handle), is_on_host ? 2 * get_size(type) : 0);
    Product product;
    product.is_complex = true;
    product.conjugates_a = conjugates_x;
    gemm::Problem& problem = product.problem;
    problem.m = problem.n = 1;
    problem.k = arguments.n > 0 ? arguments.n : 0;
    problem.a = transpose_matrix(make_column(arguments.x, problem.k));
    problem.b = make_column(*arguments.y, problem.k);
    problem.c = {is_on_host ? buffer.get_data() : result, type};
    problem.scalar_type = type;
    run_product(*handle, product);
    if (is_on_host) buffer.copy_to_host(result, 2 * get_size(type));
  });
}

}  // namespace

// The parameters that the typed forms share, and their values as VectorArguments.
#define X_PARAMETERS(Index) const void *x, Index incx
#define XY_PARAMETERS(Index) X_PARAMETERS(Index), const void *y, Index incy
#define X_ARGUMENTS(type) \
  {                       \
    n, { x, type, incx }  \
  }
#define XY_ARGUMENTS(type)                        \
  {                                               \
    n, {x, type, incx}, Operand { y, type, incy } \
  }
// The same for the Ex forms.
#define X_EX_PARAMETERS(Index) const void *x, CudaType x_type, Index incx
#define XY_EX_PARAMETERS(Index) X_EX_PARAMETERS(Index), const void *y, CudaType y_type, Index incy
#define X_EX_ARGUMENTS X_ARGUMENTS(x_type)
#define XY_EX_ARGUMENTS                               \
  {                                                   \
    n, {x, x_type, incx}, Operand { y, y_type, incy } \
  }

/// Defines the single-precision, double-precision and Ex forms of an operation.
#define DEFINE_LEVEL1(DEFINE, single_name, double_name, ex_name, ...)      \
  DEFINE_FOR_INDEX_TYPES(DEFINE, single_name, CudaType::kF32, __VA_ARGS__) \
  DEFINE_FOR_INDEX_TYPES(DEFINE, double_name, CudaType::kF64, __VA_ARGS__) \
  DEFINE_FOR_INDEX_TYPES(DEFINE##_EX, ex_name, __VA_ARGS__)

// `VECTORS` is X or XY.
#define DEFINE_SCALING(name, Index, type, update, VECTORS)                   \
  GPUTLM_LIBRARY_API Status name(Handle* handle, Index n, const void* alpha, \
                                 VECTORS##_PARAMETERS(Index)) {              \
    return call_update(#name, handle, update, VECTORS##_ARGUMENTS(type),     \
                       {{alpha, nullptr, type, type}});                      \
  }
#define DEFINE_SCALING_EX(name, Index, update, VECTORS)                                           \
  GPUTLM_LIBRARY_API Status name(Handle* handle, Index n, const void* alpha, CudaType alpha_type, \
                                 VECTORS##_EX_PARAMETERS(Index), CudaType execution_type) {       \
    return call_update(#name, handle, update, VECTORS##_EX_ARGUMENTS,                             \
                       {{alpha, nullptr, alpha_type, execution_type}});                           \
  }
DEFINE_LEVEL1(DEFINE_SCALING, cublasSaxpy_v2, cublasDaxpy_v2, cublasAxpyEx, Update::kAxpy, XY)
DEFINE_LEVEL1(DEFINE_SCALING, cublasSscal_v2, cublasDscal_v2, cublasScalEx, Update::kScal, X)

#define DEFINE_MOVE(name, Index, type, update)                                    \
  GPUTLM_LIBRARY_API Status name(Handle* handle, Index n, XY_PARAMETERS(Index)) { \
    return call_update(#name, handle, update, XY_ARGUMENTS(type), std::nullopt);  \
  }
#define DEFINE_MOVE_EX(name, Index, update)                                          \
  GPUTLM_LIBRARY_API Status name(Handle* handle, Index n, XY_EX_PARAMETERS(Index)) { \
    return call_update(#name, handle, update, XY_EX_ARGUMENTS, std::nullopt);        \
  }
DEFINE_LEVEL1(DEFINE_MOVE, cublasScopy_v2, cublasDcopy_v2, cublasCopyEx, Update::kCopy)
DEFINE_LEVEL1(DEFINE_MOVE, cublasSswap_v2, cublasDswap_v2, cublasSwapEx, Update::kSwap)

#define DEFINE_ROTATION(name, Index, type, update)                                             \
  GPUTLM_LIBRARY_API Status name(Handle* handle, Index n, XY_PARAMETERS(Index), const void* c, \
                                 const void* s) {                                              \
    return call_update(#name, handle, update, XY_ARGUMENTS(type), {{c, s, type, type}});       \
  }
#define DEFINE_ROTATION_EX(name, Index, update)                                                    \
  GPUTLM_LIBRARY_API Status name(Handle* handle, Index n, XY_EX_PARAMETERS(Index), const void* c,  \
                                 const void* s, CudaType cs_type, CudaType execution_type) {       \
    return call_update(#name, handle, update, XY_EX_ARGUMENTS, {{c, s, cs_type, execution_type}}); \
  }
DEFINE_LEVEL1(DEFINE_ROTATION, cublasSrot_v2, cublasDrot_v2, cublasRotEx, Update::kRot)

#define DEFINE_SUM(name, Index, type, reduction, VECTORS)                                    \
  GPUTLM_LIBRARY_API Status name(Handle* handle, Index n, VECTORS##_PARAMETERS(Index),       \
                                 void* result) {                                             \
    return call_reduction(#name, handle, reduction, VECTORS##_ARGUMENTS(type), result, type, \
                          type);                                                             \
  }
#define DEFINE_SUM_EX(name, Index, reduction, VECTORS)                                           \
  GPUTLM_LIBRARY_API Status name(Handle* handle, Index n, VECTORS##_EX_PARAMETERS(Index),        \
                                 void* result, CudaType result_type, CudaType execution_type) {  \
    return call_reduction(#name, handle, reduction, VECTORS##_EX_ARGUMENTS, result, result_type, \
                          execution_type);                                                       \
  }
DEFINE_LEVEL1(DEFINE_SUM, cublasSdot_v2, cublasDdot_v2, cublasDotEx, Reduction::kDot, XY)
DEFINE_FOR_INDEX_TYPES(DEFINE_SUM_EX, cublasDotcEx, Reduction::kDot, XY)
DEFINE_LEVEL1(DEFINE_SUM, cublasSnrm2_v2, cublasDnrm2_v2, cublasNrm2Ex, Reduction::kNrm2, X)
DEFINE_LEVEL1(DEFINE_SUM, cublasSasum_v2, cublasDasum_v2, cublasAsumEx, Reduction::kAsum, X)

#define DEFINE_COMPLEX_DOT(name, Index, type, conjugates_x)                                     \
  GPUTLM_LIBRARY_API Status name(Handle* handle, Index n, XY_PARAMETERS(Index), void* result) { \
    return call_complex_dot(#name, handle, XY_ARGUMENTS(type), conjugates_x, result);           \
  }
DEFINE_FOR_INDEX_TYPES(DEFINE_COMPLEX_DOT, cublasCdotu_v2, CudaType::kComplexF32, false)
DEFINE_FOR_INDEX_TYPES(DEFINE_COMPLEX_DOT, cublasCdotc_v2, CudaType::kComplexF32, true)
DEFINE_FOR_INDEX_TYPES(DEFINE_COMPLEX_DOT, cublasZdotu_v2, CudaType::kComplexF64, false)
DEFINE_FOR_INDEX_TYPES(DEFINE_COMPLEX_DOT, cublasZdotc_v2, CudaType::kComplexF64, true)

#define DEFINE_SEARCH(name, Index, type, reduction)                                            \
  GPUTLM_LIBRARY_API Status name(Handle* handle, Index n, X_PARAMETERS(Index), void* result) { \
    return call_search(#name, handle, reduction, X_ARGUMENTS(type), result, sizeof(Index));    \
  }
#define DEFINE_SEARCH_EX(name, Index, reduction)                                                  \
  GPUTLM_LIBRARY_API Status name(Handle* handle, Index n, X_EX_PARAMETERS(Index), void* result) { \
    return call_search(#name, handle, reduction, X_EX_ARGUMENTS, result, sizeof(Index));          \
  }
DEFINE_LEVEL1(DEFINE_SEARCH, cublasIsamax_v2, cublasIdamax_v2, cublasIamaxEx, Reduction::kIamax)
DEFINE_LEVEL1(DEFINE_SEARCH, cublasIsamin_v2, cublasIdamin_v2, cublasIaminEx, Reduction::kIamin)

}  // namespace gputlm::cublas
