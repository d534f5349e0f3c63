// geam: the sum of two real matrices, each scaled and optionally transposed.
#include "platforms/runtime/cublas/matrix_sum.h"
#include "platforms/runtime/cublas/operands.h"
#include "platforms/runtime/cublas/types.h"

namespace gputlm::cublas {
namespace {

struct GeamTermArguments {
  Operation operation;
  const void* coefficient;
  Operand matrix;
};

struct GeamArguments {
  std::int64_t m;
  std::int64_t n;
  GeamTermArguments terms[2];
  Operand c;
};

MatrixSum::Term make_geam_term(const GeamArguments& arguments, int index, PointerMode mode) {
  struct Names {
    const char* operation;
    const char* coefficient;
    const char* matrix;
    const char* leading_dimension;
  };
  constexpr Names kNames[] = {{"transa", "alpha", "A", "lda"}, {"transb", "beta", "B", "ldb"}};
  const Names& names = kNames[index];
  const auto& [operation, coefficient, matrix] = arguments.terms[index];
  validate_operation(operation, names.operation);
  const MatrixSum::Term term{
      make_matrix(matrix, operation, arguments.m, arguments.n, names.leading_dimension),
      read_scalar(coefficient, get_component_type(matrix.type), mode, names.coefficient)};
  if (arguments.m == 0 || arguments.n == 0 || is_constant(term.coefficient, 0)) return term;
  if (mode == PointerMode::kHost) require_pointer(matrix.data, names.matrix);
  require_valid(matrix.data != arguments.c.data ||
                    (operation == Operation::kNone && matrix.stride == arguments.c.stride),
                "C is {}, so {} must be CUBLAS_OP_N and {} must equal ldc, which is {}",
                names.matrix, names.operation, names.leading_dimension, arguments.c.stride);
  return term;
}

Status call_geam(const char* name, const Handle* handle, const GeamArguments& arguments) {
  return run_call(name, handle, [&] {
    require_at_least(arguments.m, 0, "m");
    require_at_least(arguments.n, 0, "n");
    const MatrixSum sum{
        arguments.m,
        arguments.n,
        {make_geam_term(arguments, 0, handle->pointer_mode),
         make_geam_term(arguments, 1, handle->pointer_mode)},
        make_matrix(arguments.c, Operation::kNone, arguments.m, arguments.n, "ldc")};
    if (sum.m == 0 || sum.n == 0) return;
    require_pointer(sum.c.data, "C");
    run_matrix_sum(sum, handle->stream);
  });
}

}  // namespace

#define DEFINE_GEAM(name, Index, type)                                                             \
  GPUTLM_LIBRARY_API Status name(Handle* handle, Operation transa, Operation transb, Index m,      \
                                 Index n, const void* alpha, const void* a, Index lda,             \
                                 const void* beta, const void* b, Index ldb, void* c, Index ldc) { \
    return call_geam(#name, handle,                                                                \
                     {m,                                                                           \
                      n,                                                                           \
                      {{transa, alpha, {a, type, lda}}, {transb, beta, {b, type, ldb}}},           \
                      {c, type, ldc}});                                                            \
  }
DEFINE_FOR_INDEX_TYPES(DEFINE_GEAM, cublasSgeam, CudaType::kF32)
DEFINE_FOR_INDEX_TYPES(DEFINE_GEAM, cublasDgeam, CudaType::kF64)

}  // namespace gputlm::cublas
