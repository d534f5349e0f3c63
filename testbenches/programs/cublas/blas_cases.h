// Random cases of gemm, gemv, ger and geam.
#pragma once

#include "testbenches/programs/cublas/product.h"

/// Calls `call` with the one of `functions` that `index` selects, and checks its status.
template <typename Call, typename... Functions>
void call_selected(int index, Call call, Functions... functions) {
  cublasStatus_t status = CUBLAS_STATUS_INTERNAL_ERROR;
  ((index-- == 0 ? void(status = call(functions)) : void()), ...);
  check_cublas_status(status, "the typed entry point");
}

/// The pointers of a product as its entry point expects them.
struct ProductPointers {
  ProductPointers(const RandomCase& test, const Product& product, Batching batching)
      : arrays{make_pointer_array(product.a), make_pointer_array(product.b),
               make_pointer_array(product.c)},
        a(batching == kPointerArray ? AnyPointer{arrays[0].get()} : product.a.get_pointer()),
        b(batching == kPointerArray ? AnyPointer{arrays[1].get()} : product.b.get_pointer()),
        c(batching == kPointerArray ? AnyPointer{arrays[2].get()} : product.c.get_pointer()),
        alpha(test.get_scalar_pointer(product.alpha)),
        beta(test.get_scalar_pointer(product.beta)) {}

  DeviceArray<const void*> arrays[3];
  AnyPointer a, b, c, alpha, beta;
};

inline void call_gemm(RandomCase& test, const ProductTypes& types, const Product& product,
                      Batching batching, cublasOperation_t transa, cublasOperation_t transb) {
  const ProductPointers pointers(test, product, batching);
  const AnyPointer a = pointers.a, b = pointers.b, c = pointers.c, alpha = pointers.alpha,
                   beta = pointers.beta;
  const int m = product.c.layout.row_count, n = product.c.layout.column_count,
            k = product.a.layout.column_count;
  const int batch_count = product.c.layout.batch_count;
  const int lda = get_leading_dimension(product.a), ldb = get_leading_dimension(product.b),
            ldc = get_leading_dimension(product.c);
  const long a_stride = product.a.layout.batch_stride, b_stride = product.b.layout.batch_stride,
             c_stride = product.c.layout.batch_stride;
  const cudaDataType input = types.a.id, output = types.c.id;
  const cublasHandle_t handle = test.handle;
  const bool is_typed = types.a == types.scale && test.draw_chance(60);
  test.record("typed", is_typed);
  if (is_typed) {
    if (types.compute == CUBLAS_COMPUTE_32F_FAST_TF32)
      CUBLAS_CHECK(cublasSetMathMode(handle, CUBLAS_TF32_TENSOR_OP_MATH));
    const ElementType order[] = {kF16, kF32, kF64, kC32, kC64};
    const int index = std::find(order, order + 5, types.a) - order;
    if (batching == kSingle) {
      call_selected(
          index,
          [&](auto gemm) {
            return gemm(handle, transa, transb, m, n, k, alpha, a, lda, b, ldb, beta, c, ldc);
          },
          cublasHgemm, cublasSgemm, cublasDgemm_64, cublasCgemm_64, cublasZgemm);
    } else if (batching == kStrided) {
      call_selected(
          index,
          [&](auto gemm) {
            return gemm(handle, transa, transb, m, n, k, alpha, a, lda, a_stride, b, ldb, b_stride,
                        beta, c, ldc, c_stride, batch_count);
          },
          cublasHgemmStridedBatched_64, cublasSgemmStridedBatched, cublasDgemmStridedBatched,
          cublasCgemmStridedBatched, cublasZgemmStridedBatched_64);
    } else {
      call_selected(
          index,
          [&](auto gemm) {
            return gemm(handle, transa, transb, m, n, k, alpha, a, lda, b, ldb, beta, c, ldc,
                        batch_count);
          },
          cublasHgemmBatched, cublasSgemmBatched_64, cublasDgemmBatched);
    }
  } else if (batching == kStrided) {
    CUBLAS_CHECK(cublasGemmStridedBatchedEx(
        handle, transa, transb, m, n, k, alpha, a, input, lda, a_stride, b, input, ldb, b_stride,
        beta, c, output, ldc, c_stride, batch_count, types.compute, CUBLAS_GEMM_DEFAULT_TENSOR_OP));
  } else if (batching == kPointerArray) {
    CUBLAS_CHECK(cublasGemmBatchedEx(handle, transa, transb, m, n, k, alpha, a, input, lda, b,
                                     input, ldb, beta, c, output, ldc, batch_count, types.compute,
                                     CUBLAS_GEMM_DEFAULT));
  } else if (types.compute == CUBLAS_COMPUTE_32F && types.scale == kF32 && test.draw_chance(30)) {
    CUBLAS_CHECK(cublasSgemmEx(handle, transa, transb, m, n, k, alpha, a, input, lda, b, input, ldb,
                               beta, c, output, ldc));
  } else {
    CUBLAS_CHECK(cublasGemmEx(handle, transa, transb, m, n, k, alpha, a, input, lda, b, input, ldb,
                              beta, c, output, ldc, types.compute, CUBLAS_GEMM_DEFAULT));
  }
  finish_kernels();
}

inline void run_gemm_case(RandomCase& test) {
  std::vector<ProductTypes> rows = get_common_types();
  rows.push_back(make_types("c32", CUBLAS_COMPUTE_32F, kC32, kC32, kC32));
  rows.push_back(make_types("c64", CUBLAS_COMPUTE_64F, kC64, kC64, kC64));
  const ProductTypes types = test.select_row(rows);
  const Batching batching =
      test.draw_from({kSingle, kSingle, kStrided, types.a.is_complex() ? kStrided : kPointerArray});
  const auto [m, n, k, batch_count] = draw_shape(test, batching);
  const cublasOperation_t transa = draw_operation(test, "transa");
  const cublasOperation_t transb = draw_operation(test, "transb");
  Layout a_layout = test.draw_layout(m, k, transa != CUBLAS_OP_N, batch_count);
  if (test.draw_chance(15)) a_layout.batch_stride = 0;
  Product product{test, types, a_layout, test.draw_layout(k, n, transb != CUBLAS_OP_N, batch_count),
                  test.draw_layout(m, n, false, batch_count)};
  product.conjugates_a = transa == CUBLAS_OP_C;
  product.conjugates_b = transb == CUBLAS_OP_C;
  // The default workspace, none, or the program's.
  const long workspace_size = test.draw_from({-1, -1, 0, 1 << 14, 1 << 18});
  test.record("workspace", workspace_size);
  const Workspace workspace(std::max(0L, workspace_size));
  if (workspace_size >= 0)
    CUBLAS_CHECK(cublasSetWorkspace(test.handle, workspace.get_pointer(), workspace_size));
  call_gemm(test, types, product, batching, transa, transb);
  product.verify_in_place();
  workspace.verify_guard();
}

inline void run_gemv_case(RandomCase& test) {
  const std::vector<ProductTypes> rows{make_types("f32", CUBLAS_COMPUTE_32F, kF32, kF32, kF32),
                                       make_types("f64", CUBLAS_COMPUTE_64F, kF64, kF64, kF64),
                                       make_types("f16", CUBLAS_COMPUTE_32F, kF32, kF16, kF16),
                                       make_types("f16", CUBLAS_COMPUTE_32F, kF32, kF16, kF32),
                                       make_types("bf16", CUBLAS_COMPUTE_32F, kF32, kBf16, kBf16),
                                       make_types("bf16", CUBLAS_COMPUTE_32F, kF32, kBf16, kF32),
                                       make_types("c32", CUBLAS_COMPUTE_32F, kC32, kC32, kC32),
                                       make_types("c64", CUBLAS_COMPUTE_64F, kC64, kC64, kC64)};
  const ProductTypes types = test.select_row(rows);
  const int index =
      std::find_if(rows.begin(), rows.end(),
                   [&](const ProductTypes& row) { return row.a == types.a && row.c == types.c; }) -
      rows.begin();
  Batching batching = test.draw_from({kStrided, kPointerArray});
  if (types.a.is_complex() || (types.a.size > 2 && test.draw_chance(60))) batching = kSingle;
  const int batch_count = batching == kSingle ? 1 : test.draw_integer(1, 3);
  const int y_length = test.draw_dimension(3 * test.options.max_size);
  const int x_length = test.draw_dimension(test.draw_from({1, 3, 10}) * test.options.max_size);
  const cublasOperation_t trans = draw_operation(test, "trans");
  const int m = trans == CUBLAS_OP_N ? y_length : x_length,
            n = trans == CUBLAS_OP_N ? x_length : y_length;
  test.record("m", m);
  test.record("n", n);
  test.record("batching", batching);
  Product product{test, types,
                  test.draw_layout(y_length, x_length, trans != CUBLAS_OP_N, batch_count),
                  test.draw_vector_layout(x_length, batching != kPointerArray, batch_count),
                  test.draw_vector_layout(y_length, batching != kPointerArray, batch_count)};
  product.conjugates_a = trans == CUBLAS_OP_C;
  const ProductPointers pointers(test, product, batching);
  const AnyPointer a = pointers.a, x = pointers.b, y = pointers.c, alpha = pointers.alpha,
                   beta = pointers.beta;
  const int lda = get_leading_dimension(product.a), incx = product.b.layout.row_stride,
            incy = product.c.layout.row_stride;
  if (batching == kSingle) {
    call_selected(
        types.a.is_complex() ? index - 4 : index,
        [&](auto gemv) {
          return gemv(test.handle, trans, m, n, alpha, a, lda, x, incx, beta, y, incy);
        },
        cublasSgemv, cublasDgemv_64, cublasCgemv, cublasZgemv);
  } else if (batching == kStrided) {
    call_selected(
        index,
        [&](auto gemv) {
          return gemv(test.handle, trans, m, n, alpha, a, lda, product.a.layout.batch_stride, x,
                      incx, product.b.layout.batch_stride, beta, y, incy,
                      product.c.layout.batch_stride, batch_count);
        },
        cublasSgemvStridedBatched, cublasDgemvStridedBatched_64, cublasHSHgemvStridedBatched,
        cublasHSSgemvStridedBatched, cublasTSTgemvStridedBatched, cublasTSSgemvStridedBatched);
  } else {
    call_selected(
        index,
        [&](auto gemv) {
          return gemv(test.handle, trans, m, n, alpha, a, lda, x, incx, beta, y, incy, batch_count);
        },
        cublasSgemvBatched_64, cublasDgemvBatched, cublasHSHgemvBatched, cublasHSSgemvBatched,
        cublasTSTgemvBatched, cublasTSSgemvBatched);
  }
  product.verify_in_place();
}

inline void run_ger_case(RandomCase& test) {
  const ElementType type = test.select_row<ElementType>({kF32, kF64});
  const int m = test.draw_dimension(2 * test.options.max_size);
  const int n = test.draw_dimension(2 * test.options.max_size);
  test.record("m", m);
  test.record("n", n);
  Matrix x(type, test.draw_vector_layout(m, true)), y(type, test.draw_vector_layout(n, true));
  Matrix a(type, test.draw_layout(m, n, false)), alpha(type, {});
  for (Matrix* matrix : {&x, &y, &a}) test.fill_randomly(*matrix);
  const Number factor = test.fill_coefficient(alpha, "alpha", 10, 0);
  call_selected(
      type == kF64,
      [&](auto ger) {
        return ger(test.handle, m, n, test.get_scalar_pointer(alpha), x.get_pointer(),
                   x.layout.row_stride, y.get_pointer(), y.layout.row_stride, a.get_pointer(),
                   get_leading_dimension(a));
      },
      cublasSger, cublasDger_64);
  std::vector<Matrix::Expected> expected;
  for (long index = 0; index < m * n; ++index) {
    const Number term = factor * x.get_element(index % m) * y.get_element(index / m);
    expected.push_back({a.get_element(index % m, index / m) + term, 8 * type.get_unit_roundoff()});
  }
  a.verify(expected);
}

inline void run_geam_case(RandomCase& test) {
  const ElementType type = test.select_row<ElementType>({kF32, kF64});
  const int m = test.draw_dimension(3 * test.options.max_size);
  const int n = test.draw_dimension(3 * test.options.max_size);
  test.record("m", m);
  test.record("n", n);
  const cublasOperation_t transa = draw_operation(test, "transa");
  const cublasOperation_t transb = draw_operation(test, "transb");
  Matrix a(type, test.draw_layout(m, n, transa != CUBLAS_OP_N));
  Matrix b(type, test.draw_layout(m, n, transb != CUBLAS_OP_N));
  Matrix separate_c(type, test.draw_layout(m, n, false)), alpha(type, {}), beta(type, {});
  const Matrix& c = transb == CUBLAS_OP_N && test.draw_chance(30) ? b : separate_c;
  std::vector<Matrix::Expected> expected(m * n, {0, 4 * type.get_unit_roundoff()});
  for (const auto& [matrix, coefficient] : {std::pair(&a, &alpha), std::pair(&b, &beta)}) {
    const Number factor = test.fill_coefficient(*coefficient, "coefficient", 25, 0);
    if (factor == 0.0) continue;  // The matrix keeps its NaNs.
    test.fill_randomly(*matrix);
    auto sum = expected.begin();
    for (const Number element : matrix->get_elements()) sum++->value += factor * element;
  }
  call_selected(
      type == kF64,
      [&](auto geam) {
        return geam(test.handle, transa, transb, m, n, test.get_scalar_pointer(alpha),
                    a.get_pointer(), get_leading_dimension(a), test.get_scalar_pointer(beta),
                    b.get_pointer(), get_leading_dimension(b), c.get_pointer(),
                    get_leading_dimension(c));
      },
      cublasSgeam, cublasDgeam_64);
  c.verify(expected);
}
