// Random operands of a matrix product, and the host's reference for it.
#pragma once

#include "testbenches/programs/cublas/random_case.h"

struct ProductTypes {
  const char* name;
  cublasComputeType_t compute;
  ElementType scale;
  ElementType a;
  ElementType b;
  ElementType c;
  ElementType d;
};

inline ProductTypes make_types(const char* name, cublasComputeType_t compute,
                               const ElementType& scale, const ElementType& input,
                               const ElementType& output) {
  return {name, compute, scale, input, input, output, output};
}

/// The real combinations that cuBLAS and cuBLASLt share.
inline std::vector<ProductTypes> get_common_types() {
  return {make_types("f32", CUBLAS_COMPUTE_32F, kF32, kF32, kF32),
          make_types("tf32", CUBLAS_COMPUTE_32F_FAST_TF32, kF32, kF32, kF32),
          make_types("f64", CUBLAS_COMPUTE_64F, kF64, kF64, kF64),
          make_types("f16", CUBLAS_COMPUTE_32F, kF32, kF16, kF16),
          make_types("f16", CUBLAS_COMPUTE_32F, kF32, kF16, kF32),
          make_types("f16", CUBLAS_COMPUTE_16F, kF16, kF16, kF16),
          make_types("bf16", CUBLAS_COMPUTE_32F, kF32, kBf16, kBf16),
          make_types("bf16", CUBLAS_COMPUTE_32F, kF32, kBf16, kF32),
          make_types("s8", CUBLAS_COMPUTE_32I, kI32, kI8, kI32),
          make_types("s8", CUBLAS_COMPUTE_32F, kF32, kI8, kF32)};
}

enum Batching { kSingle, kStrided, kPointerArray };

struct Shape {
  int m;
  int n;
  int k;
  int batch_count;
};

/// General, skinny in m or n, or with a long k that invites split-K.
inline Shape draw_shape(RandomCase& test, Batching batching) {
  const long size = test.options.max_size;
  const long kind = test.draw_integer(0, 9);
  const bool has_long_k = kind <= 1;
  Shape shape{};
  shape.m =
      kind == 2 ? test.draw_integer(1, 8) : test.draw_dimension(has_long_k ? size / 3 + 1 : size);
  shape.n = kind == 1 || kind == 3 ? test.draw_integer(1, 8)
                                   : test.draw_dimension(has_long_k ? size / 3 + 1 : size);
  shape.k = test.draw_dimension(has_long_k ? 30 * size : 2 * size);
  if (test.draw_chance(3)) shape.k = 0;
  shape.batch_count = batching == kSingle ? 1 : test.draw_integer(1, 3);
  test.record("m", shape.m);
  test.record("n", shape.n);
  test.record("k", shape.k);
  test.record("batching", batching);
  test.record("batch_count", shape.batch_count);
  return shape;
}

inline cublasOperation_t draw_operation(RandomCase& test, const char* name) {
  const auto operation = test.draw_from({CUBLAS_OP_N, CUBLAS_OP_N, CUBLAS_OP_T, CUBLAS_OP_C});
  test.record(name, operation);
  return operation;
}

/// The operands of alpha * A * B + beta * C, after any transposition. If beta is 0, C holds NaNs.
struct Product {
  Product(RandomCase& test, const ProductTypes& types, const Layout& a_layout,
          const Layout& b_layout, const Layout& c_layout)
      : a(types.a, a_layout),
        b(types.b, b_layout),
        c(types.c, c_layout),
        alpha(types.scale, {}),
        beta(types.scale, {}) {
    for (Matrix* input : {&a, &b}) {
      // Values that tf32 represents exactly keep the tolerance at that of f32.
      if (types.compute == CUBLAS_COMPUTE_32F_FAST_TF32) {
        input->fill([&](long) { return test.draw_integer(-1024, 1024) / 1024.0; });
      } else {
        test.fill_randomly(*input);
      }
    }
    test.fill_coefficient(alpha, "alpha", 40, test.draw_chance(10) ? 0 : 1);
    if (test.fill_coefficient(beta, "beta", 60, test.draw_chance(70) ? 0 : 1) != 0.0)
      test.fill_randomly(c);
    test.record("c_type", types.c.id);
    test.record("compute_type", types.compute);
    for (const Matrix* matrix : {&a, &b, &c}) {
      test.record("ld", get_leading_dimension(*matrix));
      test.record("offset", matrix->layout.offset);
    }
  }

  double get_unit_roundoff() const {
    return alpha.type == kF16 ? kF32.get_unit_roundoff() : alpha.type.get_unit_roundoff();
  }

  /// alpha * A * B, with a probabilistic bound on its rounding errors.
  std::vector<Matrix::Expected> compute_first_term() const {
    const long m = a.layout.row_count, n = b.layout.column_count, k = a.layout.column_count;
    const std::vector<Number> left = a.get_elements();
    const std::vector<Number> right = b.get_elements();
    std::vector<Matrix::Expected> result(m * n * a.layout.batch_count);
    for (long column = 0; column < n * a.layout.batch_count; ++column) {
      for (long step = 0; step < k; ++step) {
        const Number y =
            conjugates_b ? std::conj(right[column * k + step]) : right[column * k + step];
        for (long row = 0; row < m; ++row) {
          const Number x = left[(column / n * k + step) * m + row];
          const Number term = (conjugates_a ? std::conj(x) : x) * y;
          result[column * m + row].value += term;
          result[column * m + row].tolerance += std::abs(term.real()) + std::abs(term.imag());
        }
      }
    }
    const Number factor = alpha.get_element(0);
    for (Matrix::Expected& element : result) {
      element.value *= factor;
      element.tolerance *= std::abs(factor) * (8 + 2 * std::sqrt(k)) * get_unit_roundoff();
    }
    return result;
  }

  void add_term(Matrix::Expected& sum, Number term) const {
    sum.value += term;
    sum.tolerance += 4 * std::abs(term) * get_unit_roundoff();
  }

  void add_second_term(std::vector<Matrix::Expected>& sums, double c_scale = 1) const {
    const Number factor = beta.get_element(0) * c_scale;
    if (factor == 0.0) return;
    auto sum = sums.begin();
    for (const Number element : c.get_elements()) add_term(*sum++, factor * element);
  }

  void verify_in_place() const {
    std::vector<Matrix::Expected> expected = compute_first_term();
    add_second_term(expected);
    c.verify(expected);
  }

  Matrix a;
  Matrix b;
  Matrix c;
  Matrix alpha;
  Matrix beta;
  bool conjugates_a = false;
  bool conjugates_b = false;
};
