#include "platforms/runtime/cublas/complex_product.h"

#include "platforms/runtime/cublas/grid.h"
#include "platforms/runtime/cublas/scratch_buffer.h"
#include "platforms/runtime/kernels/kernel_builder.h"
#include "platforms/runtime/kernels/memory_access.h"

namespace gputlm::cublas {
namespace {

using kernels::load_parameter;
using kernels::Value;
using kernels::Values;

enum Component { kReal, kImaginary };

/// For C = alpha * P + beta * C, where P is A * B.
struct ComplexUpdateParameters {
  const void* planes[2];  // The components of P, packed and column-major.
  Scalar alpha[2];
  Scalar beta[2];
  gemm::Matrix c;
  std::int64_t row_count;
  std::int64_t column_count;
  std::int64_t element_count;  // Of all batches.
};

gemm::Matrix get_component(gemm::Matrix matrix, Component component) {
  if (matrix.data != nullptr)
    matrix.data = add_offset(matrix.data, component * get_size(matrix.type));
  matrix.row_stride *= 2;
  matrix.column_stride *= 2;
  matrix.batch_stride *= 2;
  return matrix;
}

Values multiply_complex(const Values& left, const Values& right) {
  return {left[kReal] * right[kReal] - left[kImaginary] * right[kImaginary],
          multiply_add(left[kReal], right[kImaginary], left[kImaginary] * right[kReal])};
}

void generate_complex_update(const ComplexUpdateParameters& parameters, bool is_on_device) {
  const DataType type = parameters.c.type;
  Values alpha;
  Values beta;
  for (const Component component : {kReal, kImaginary}) {
    alpha.push_back(load_scalar(parameters.alpha[component], type, is_on_device));
    beta.push_back(load_scalar(parameters.beta[component], type, is_on_device));
  }
  const Value reads_c = (beta[kReal] != 0) | (beta[kImaginary] != 0);
  const Value row_count = load_parameter(parameters.row_count);
  const Value column_count = load_parameter(parameters.column_count);
  const Value first_index = widen(kernels::read_special_register("ctaid.x")) * kThreadsPerBlock +
                            kernels::read_special_register("tid.x");
  const Value step = kernels::read_special_register("nctaid.x") * kThreadsPerBlock;
  emit_for(first_index, load_parameter(parameters.element_count), step, [&](const Value& index) {
    const Value column = index / row_count;  // Across all batches.
    const Value batch = column / column_count;
    const Value offset =
        (index - column * row_count) * load_parameter(parameters.c.row_stride) +
        (column - batch * column_count) * load_parameter(parameters.c.column_stride) +
        batch * load_parameter(parameters.c.batch_stride);
    const kernels::Address address{load_parameter(parameters.c.data) +
                                   offset * (2 * get_size(type))};
    Values sum;
    for (const void* const& plane : parameters.planes)
      sum.push_back(load_element(type, {load_parameter(plane) + index * get_size(type)}));
    const Values first = multiply_complex(alpha, sum);
    const Values second = multiply_complex(beta, load_elements(type, address, 2, reads_c));
    store_elements(type, address,
                   {first[kReal] + second[kReal], first[kImaginary] + second[kImaginary]});
  });
}

}  // namespace

void run_complex_product(const Handle& handle, const Product& product) {
  const gemm::Problem& problem = product.problem;
  require_supported(!problem.c.is_pointer_array,
                    "arrays of pointers to complex matrices are not supported");
  const DataType type = problem.c.type;
  const std::int64_t element_count = problem.m * problem.n * problem.batch_count;
  const std::int64_t plane_size =
      divide_rounding_up(element_count * get_size(type), kVectorSize) * kVectorSize;
  const ScratchBuffer buffer(handle, 2 * plane_size);
  const ComplexUpdateParameters parameters{
      {buffer.get_data(), add_offset(buffer.get_data(), plane_size)},
      {problem.alpha, product.imaginary_alpha},
      {problem.beta, product.imaginary_beta},
      problem.c,
      problem.m,
      problem.n,
      element_count};
  for (const Component a_component : {kReal, kImaginary}) {
    for (const Component b_component : {kReal, kImaginary}) {
      Product real_product;
      gemm::Problem& term = real_product.problem = problem;
      term.a = get_component(problem.a, a_component);
      term.b = get_component(problem.b, b_component);
      term.c = {parameters.planes[a_component ^ b_component], type, 1, problem.m,
                problem.m * problem.n};
      term.alpha = {a_component == kImaginary && b_component == kImaginary ? -1.0 : 1.0};
      if (a_component == kImaginary && product.conjugates_a) term.alpha.value *= -1;
      if (b_component == kImaginary && product.conjugates_b) term.alpha.value *= -1;
      term.beta = {a_component == kReal ? 0.0 : 1.0};
      run_product(remove_workspace(handle), real_product);
    }
  }
  const bool is_on_device = problem.alpha.device_pointer != nullptr;
  launch_kernel(fmt::format("gputlm_cublas_complex_update_{}{}", get_name(type),
                            is_on_device ? "_device_scalars" : ""),
                make_streaming_shape(divide_rounding_up(element_count, kThreadsPerBlock)),
                parameters, handle.stream,
                [&] { generate_complex_update(parameters, is_on_device); });
}

}  // namespace gputlm::cublas
