#include "platforms/runtime/cublas/product.h"

#include "platforms/runtime/cublas/complex_product.h"
#include "platforms/runtime/cublas/scratch_buffer.h"
#include "platforms/runtime/cublas/types.h"

namespace gputlm::cublas {

void read_coefficients(Product& product, const void* alpha, const void* beta, CudaType type,
                       PointerMode mode) {
  const DataType component_type = get_component_type(type);
  product.problem.scalar_type = component_type;
  product.problem.alpha = read_scalar(alpha, component_type, mode, "alpha");
  product.problem.beta = read_scalar(beta, component_type, mode, "beta");
  product.is_complex = is_complex(type);
  if (!product.is_complex) return;
  const int size = get_size(component_type);
  product.imaginary_alpha = read_scalar(add_offset(alpha, size), component_type, mode, "alpha");
  product.imaginary_beta = read_scalar(add_offset(beta, size), component_type, mode, "beta");
}

void run_product(const Handle& handle, Product product) {
  constexpr std::int64_t kDefaultWorkspaceLimit = 32 << 20;
  gemm::Problem& problem = product.problem;
  if (problem.m == 0 || problem.n == 0 || problem.batch_count == 0) return;
  if (is_constant(problem.alpha, 0) && is_constant(product.imaginary_alpha, 0)) problem.k = 0;
  if (problem.k == 0 && is_constant(problem.beta, 1) && is_constant(product.imaginary_beta, 0))
    return;
  require_pointer(problem.c.data, "the output operand");
  if (problem.k != 0) {
    require_pointer(problem.a.data, "the first input operand");
    require_pointer(problem.b.data, "the second input operand");
  }
  if (product.is_complex) return run_complex_product(handle, product);
  problem.d = problem.c;
  if (handle.workspace) return gemm::run_gemm(problem, *handle.workspace, handle.stream);
  const std::int64_t size = gemm::get_workspace_size(problem, kDefaultWorkspaceLimit);
  const ScratchBuffer buffer(handle, size);
  gemm::run_gemm(problem, {buffer.get_data(), size}, handle.stream);
}

}  // namespace gputlm::cublas
