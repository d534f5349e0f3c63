// Random cases of cublasLtMatmul.
#pragma once

#include <memory>

#include "testbenches/programs/cublas/blas_cases.h"

inline std::vector<ProductTypes> get_matmul_types() {
  std::vector<ProductTypes> rows = get_common_types();
  rows.push_back(make_types("s8", CUBLAS_COMPUTE_32I, kF32, kI8, kI8));
  cudaDeviceProp properties{};
  CUDA_CHECK(cudaGetDeviceProperties(&properties, 0));
  if (10 * properties.major + properties.minor < 89) return rows;
  rows.push_back({"fp8", CUBLAS_COMPUTE_32F, kF32, kE4m3, kE4m3, kBf16, kBf16});
  rows.push_back({"fp8", CUBLAS_COMPUTE_32F, kF32, kE4m3, kE4m3, kBf16, kE4m3});
  rows.push_back({"fp8", CUBLAS_COMPUTE_32F, kF32, kE4m3, kE5m2, kF32, kF32});
  rows.push_back({"fp8", CUBLAS_COMPUTE_32F, kF32, kE5m2, kE4m3, kF16, kF16});
  rows.push_back({"fp8", CUBLAS_COMPUTE_32F, kF32, kE5m2, kE4m3, kF16, kE5m2});
  return rows;
}

/// Describes the matrix that `operation` turns into `matrix`.
inline cublasLtMatrixLayoutOpaque_t describe_matrix(const Matrix& matrix,
                                                    cublasOperation_t operation, bool is_row_major,
                                                    Batching batching) {
  const Layout& layout = matrix.layout;
  const bool is_transposed = operation != CUBLAS_OP_N;
  cublasLtMatrixLayoutOpaque_t result;
  CUBLAS_CHECK(cublasLtMatrixLayoutInit(
      &result, matrix.type.id, is_transposed ? layout.column_count : layout.row_count,
      is_transposed ? layout.row_count : layout.column_count, get_leading_dimension(matrix)));
  const auto set_attribute = [&](cublasLtMatrixLayoutAttribute_t attribute, auto value) {
    CUBLAS_CHECK(cublasLtMatrixLayoutSetAttribute(&result, attribute, &value, sizeof(value)));
  };
  set_attribute(CUBLASLT_MATRIX_LAYOUT_ORDER,
                is_row_major != is_transposed ? CUBLASLT_ORDER_ROW : CUBLASLT_ORDER_COL);
  set_attribute(CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT, static_cast<int>(layout.batch_count));
  if (batching == kStrided)
    set_attribute(CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET, layout.batch_stride);
  if (batching == kPointerArray)
    set_attribute(CUBLASLT_MATRIX_LAYOUT_BATCH_MODE, CUBLASLT_BATCH_MODE_POINTER_ARRAY);
  return result;
}

/// A matmul descriptor with a random epilogue and random scales, and the host's reference for them.
class RandomMatmul {
 public:
  RandomMatmul(RandomCase& test, const ProductTypes& types, const Shape& shape) : shape_(shape) {
    CUBLAS_CHECK(cublasLtMatmulDescInit(&descriptor, types.compute, types.scale.id));
    if (test.has_device_scalars)
      set_attribute(CUBLASLT_MATMUL_DESC_POINTER_MODE, CUBLASLT_POINTER_MODE_DEVICE);
    if (!(types.scale == kI32)) draw_epilogue(test, types);
    if (types.a.is_fp8()) draw_scales(test, types);
  }

  template <typename T>
  void set_attribute(cublasLtMatmulDescAttributes_t attribute, T value) {
    CUBLAS_CHECK(cublasLtMatmulDescSetAttribute(&descriptor, attribute, &value, sizeof(value)));
  }

  void verify(const Product& product, const Matrix& d) const {
    std::vector<Matrix::Expected> expected = product.compute_first_term();
    for (std::size_t index = 0; index < expected.size(); ++index)
      apply_scale(expected[index],
                  get_scale(a_scale_, index % shape_.m) * get_scale(b_scale_, index / shape_.m));
    product.add_second_term(expected, get_scale(c_scale_, 0));
    Matrix::Expected maximum{0, 0};
    for (std::size_t index = 0; index < expected.size(); ++index) {
      Matrix::Expected& element = expected[index];
      if (bias_)
        product.add_term(element,
                         bias_->get_element(index % shape_.m, 0, index / shape_.m / shape_.n));
      apply_activation(element);
      maximum = {std::max(maximum.value.real(), std::abs(element.value)),
                 std::max(maximum.tolerance, element.tolerance)};
      apply_scale(element, get_scale(d_scale_, 0));
    }
    d.verify(expected);
    if (absolute_max_) absolute_max_->verify({maximum});
  }

  cublasLtMatmulDescOpaque_t descriptor;

 private:
  using OptionalMatrix = std::unique_ptr<Matrix>;

  void draw_epilogue(RandomCase& test, const ProductTypes& types) {
    epilogue_ = test.draw_from({CUBLASLT_EPILOGUE_DEFAULT, CUBLASLT_EPILOGUE_DEFAULT,
                                CUBLASLT_EPILOGUE_BIAS, CUBLASLT_EPILOGUE_BIAS,
                                CUBLASLT_EPILOGUE_RELU, CUBLASLT_EPILOGUE_RELU_BIAS,
                                CUBLASLT_EPILOGUE_GELU, CUBLASLT_EPILOGUE_GELU_BIAS});
    if (types.scale == kF64 && (epilogue_ & CUBLASLT_EPILOGUE_GELU) != 0)
      epilogue_ = CUBLASLT_EPILOGUE_RELU_BIAS;  // There is no GELU in f64.
    test.record("epilogue", epilogue_);
    set_attribute(CUBLASLT_MATMUL_DESC_EPILOGUE, epilogue_);
    if ((epilogue_ & CUBLASLT_EPILOGUE_BIAS) == 0) return;
    const bool has_explicit_type = types.d.size == 2 && test.draw_chance(20);
    const ElementType& type = has_explicit_type || types.d == kI8   ? kF32
                              : types.a.is_fp8() && types.d == kF32 ? kBf16
                                                                    : types.c;
    if (has_explicit_type) set_attribute(CUBLASLT_MATMUL_DESC_BIAS_DATA_TYPE, type.id);
    Layout layout = test.draw_layout(shape_.m, 1, false, shape_.batch_count);
    if (test.draw_chance(50)) layout.batch_stride = 0;
    bias_ = std::make_unique<Matrix>(type, layout);
    test.fill_randomly(*bias_);
    set_attribute(CUBLASLT_MATMUL_DESC_BIAS_POINTER, bias_->get_pointer().pointer);
    set_attribute(CUBLASLT_MATMUL_DESC_BIAS_BATCH_STRIDE, layout.batch_stride);
  }

  OptionalMatrix draw_scale(RandomCase& test, cublasLtMatmulDescAttributes_t attribute,
                            long length) {
    auto scale = std::make_unique<Matrix>(kF32, Layout{length});
    scale->fill([&](long) { return 1.5 + test.draw_real(); });
    set_attribute(attribute, scale->get_pointer().pointer);
    test.record("scale_attribute", attribute);
    return scale;
  }

  void draw_scales(RandomCase& test, const ProductTypes& types) {
    const bool has_vectors = shape_.batch_count == 1 && test.draw_chance(40);
    test.record("outer_vectors", has_vectors);
    if (has_vectors) {
      set_attribute(CUBLASLT_MATMUL_DESC_A_SCALE_MODE, CUBLASLT_MATMUL_MATRIX_SCALE_OUTER_VEC_32F);
      set_attribute(CUBLASLT_MATMUL_DESC_B_SCALE_MODE, CUBLASLT_MATMUL_MATRIX_SCALE_OUTER_VEC_32F);
    }
    if (has_vectors || test.draw_chance(80)) {
      a_scale_ = draw_scale(test, CUBLASLT_MATMUL_DESC_A_SCALE_POINTER, has_vectors ? shape_.m : 1);
      b_scale_ = draw_scale(test, CUBLASLT_MATMUL_DESC_B_SCALE_POINTER, has_vectors ? shape_.n : 1);
    }
    if (test.draw_chance(30)) c_scale_ = draw_scale(test, CUBLASLT_MATMUL_DESC_C_SCALE_POINTER, 1);
    if (!types.d.is_fp8()) return;
    if (test.draw_chance(70)) d_scale_ = draw_scale(test, CUBLASLT_MATMUL_DESC_D_SCALE_POINTER, 1);
    if (test.draw_chance(30)) return;
    absolute_max_ = std::make_unique<Matrix>(kF32, Layout{});
    set_attribute(CUBLASLT_MATMUL_DESC_AMAX_D_POINTER, absolute_max_->get_pointer().pointer);
  }

  static double get_scale(const OptionalMatrix& scale, long index) {
    return scale ? scale->get_element(index % scale->layout.row_count).real() : 1;
  }
  static void apply_scale(Matrix::Expected& element, double scale) {
    element = {element.value * scale, element.tolerance * scale};
  }

  void apply_activation(Matrix::Expected& element) const {
    const double x = element.value.real();
    if ((epilogue_ & CUBLASLT_EPILOGUE_RELU) != 0) element.value = std::max(x, 0.0);
    if ((epilogue_ & CUBLASLT_EPILOGUE_GELU) == 0) return;
    element.value = x / 2 * (1 + std::tanh(std::sqrt(2 / M_PI) * (x + 0.044715 * x * x * x)));
    // GELU's slope is below 1.2, and tanh.approx has a relative error of 2^-11.
    element.tolerance = 1.2 * element.tolerance + std::abs(x) / 2 * 0x1p-11;
  }

  Shape shape_;
  cublasLtEpilogue_t epilogue_ = CUBLASLT_EPILOGUE_DEFAULT;
  OptionalMatrix bias_, a_scale_, b_scale_, c_scale_, d_scale_, absolute_max_;
};

inline void run_matmul_case(RandomCase& test) {
  const ProductTypes types = test.select_row(get_matmul_types());
  const Batching batching = test.draw_from({kSingle, kSingle, kSingle, kStrided, kPointerArray});
  const Shape shape = draw_shape(test, batching);
  const auto [m, n, k, batch_count] = shape;
  const cublasOperation_t transa = draw_operation(test, "transa");
  const cublasOperation_t transb = draw_operation(test, "transb");
  // Of the operands after transposition. Most 8-bit cases have the layout that tensor cores need.
  const bool is_k_contiguous = types.a.size == 1 && test.draw_chance(70);
  const bool is_row_major[] = {is_k_contiguous || test.draw_chance(50),
                               !is_k_contiguous && test.draw_chance(50), test.draw_chance(30)};
  for (const bool flag : is_row_major) test.record("row_major", flag);
  const Product product{test, types, test.draw_layout(m, k, is_row_major[0], batch_count),
                        test.draw_layout(k, n, is_row_major[1], batch_count),
                        test.draw_layout(m, n, is_row_major[2], batch_count)};
  const Matrix separate_d(types.d, test.draw_layout(m, n, is_row_major[2], batch_count));
  const Matrix& d = types.c == types.d && test.draw_chance(50) ? product.c : separate_d;
  RandomMatmul matmul(test, types, shape);
  matmul.set_attribute(CUBLASLT_MATMUL_DESC_TRANSA, transa);
  matmul.set_attribute(CUBLASLT_MATMUL_DESC_TRANSB, transb);
  auto a_layout = describe_matrix(product.a, transa, is_row_major[0], batching);
  auto b_layout = describe_matrix(product.b, transb, is_row_major[1], batching);
  auto c_layout = describe_matrix(product.c, CUBLAS_OP_N, is_row_major[2], batching);
  auto d_layout = describe_matrix(d, CUBLAS_OP_N, is_row_major[2], batching);

  const auto handle = reinterpret_cast<cublasLtHandle_t>(test.handle);
  const std::size_t workspace_limit = test.draw_from({0, 1 << 14, 1 << 22, 1 << 22});
  cublasLtMatmulPreferenceOpaque_t preference;
  CUBLAS_CHECK(cublasLtMatmulPreferenceInit(&preference));
  CUBLAS_CHECK(cublasLtMatmulPreferenceSetAttribute(&preference,
                                                    CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES,
                                                    &workspace_limit, sizeof(workspace_limit)));
  cublasLtMatmulHeuristicResult_t heuristic{};
  int result_count = 0;
  CUBLAS_CHECK(cublasLtMatmulAlgoGetHeuristic(handle, &matmul.descriptor, &a_layout, &b_layout,
                                              &c_layout, &d_layout, &preference, 1, &heuristic,
                                              &result_count));
  test.record("workspace", heuristic.workspaceSize);
  if (result_count != 1 || heuristic.workspaceSize > workspace_limit)
    throw std::runtime_error("the heuristic has no result within the workspace limit");
  const Workspace workspace(heuristic.workspaceSize);
  const ProductPointers pointers(test, product, batching);
  const auto d_array = make_pointer_array(d);
  const bool omits_c =
      !test.has_device_scalars && product.beta.get_element(0) == 0.0 && test.draw_chance(50);
  CUBLAS_CHECK(
      cublasLtMatmul(handle, &matmul.descriptor, pointers.alpha, pointers.a, &a_layout, pointers.b,
                     &b_layout, pointers.beta, omits_c ? nullptr : pointers.c.pointer, &c_layout,
                     batching == kPointerArray ? AnyPointer{d_array.get()} : d.get_pointer(),
                     &d_layout, test.draw_chance(80) ? &heuristic.algo : nullptr,
                     workspace.get_pointer(), heuristic.workspaceSize, nullptr));
  matmul.verify(product, d);
  workspace.verify_guard();
}
