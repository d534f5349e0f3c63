// Random cases of the level-1 operations.
#pragma once

#include "testbenches/programs/cublas/blas_cases.h"

/// The arguments of one operation. Its typed form is called for f32 and f64, in some cases.
struct Level1Case {
  Level1Case(RandomCase& random_case, bool has_y,
             const std::vector<ElementType>& types = {kF32, kF64, kF16, kBf16})
      : test(random_case),
        type(test.select_row(types)),
        execution_type(type.size == 2 ? kF32 : type),
        n(test.draw_integer(1, test.draw_from({1, 30, 300}) * test.options.max_size)),
        x(type, test.draw_vector_layout(n, has_y)),
        y(type, test.draw_vector_layout(n, true)),
        incx(x.layout.row_stride),
        incy(y.layout.row_stride),
        is_typed(type == execution_type && test.draw_chance(60)) {
    test.record("n", n);
    test.record("typed", is_typed);
    test.fill_randomly(x);
    test.fill_randomly(y);
  }

  /// Verifies that `vector` is now x_factor * x + y_factor * y.
  void verify_combination(const Matrix& vector, Number x_factor, Number y_factor) const {
    std::vector<Matrix::Expected> expected;
    for (long index = 0; index < n; ++index) {
      const Number first = x_factor * x.get_element(index),
                   second = y_factor * y.get_element(index);
      expected.push_back({first + second, 2 * (std::abs(first) + std::abs(second)) *
                                              execution_type.get_unit_roundoff()});
    }
    vector.verify(expected);
  }

  /// Runs `call`, which has a pointer to its result as its parameter, and verifies that result.
  template <typename Call>
  void verify_result(const ElementType& result_type, Matrix::Expected expected, Call call) const {
    const Matrix result(result_type, {});
    call(test.get_scalar_pointer(result));
    if (test.has_device_scalars) return result.verify({expected});
    Matrix::verify_element(result_type, result.get_element(0), expected);
  }

  /// The host's sum is sequential, and the device's is a tree.
  double get_sum_tolerance(double magnitude) const {
    return magnitude * (type.digit_count == 53 ? 16 + std::sqrt(n) : 16) *
           execution_type.get_unit_roundoff();
  }

  RandomCase& test;
  const ElementType type;
  const ElementType execution_type;
  const int n;
  Matrix x;
  Matrix y;
  const int incx;
  const int incy;
  const bool is_typed;
};

inline void run_axpy_case(RandomCase& test) {
  const Level1Case data(test, true);
  Matrix alpha(data.execution_type, {});
  const Number factor = test.fill_coefficient(alpha, "alpha", 10, 0);
  const AnyPointer scalar = test.get_scalar_pointer(alpha), x = data.x.get_pointer(),
                   y = data.y.get_pointer();
  if (data.is_typed) {
    call_selected(
        data.type == kF64,
        [&](auto axpy) { return axpy(test.handle, data.n, scalar, x, data.incx, y, data.incy); },
        cublasSaxpy, cublasDaxpy_64);
  } else {
    CUBLAS_CHECK(cublasAxpyEx(test.handle, data.n, scalar, alpha.type.id, x, data.type.id,
                              data.incx, y, data.type.id, data.incy, alpha.type.id));
  }
  data.verify_combination(data.y, factor, 1);
}

inline void run_scal_case(RandomCase& test) {
  const Level1Case data(test, false);
  Matrix alpha(data.execution_type, {});
  const Number factor = test.fill_coefficient(alpha, "alpha", 10, 0);
  const AnyPointer scalar = test.get_scalar_pointer(alpha), x = data.x.get_pointer();
  if (data.is_typed) {
    call_selected(
        data.type == kF64,
        [&](auto scal) { return scal(test.handle, data.n, scalar, x, data.incx); }, cublasSscal_64,
        cublasDscal);
  } else {
    CUBLAS_CHECK(cublasScalEx(test.handle, data.n, scalar, alpha.type.id, x, data.type.id,
                              data.incx, alpha.type.id));
  }
  data.verify_combination(data.x, factor, 0);
}

inline void run_move_case(RandomCase& test) {
  const Level1Case data(test, true);
  const bool is_swap = test.draw_chance(50);
  test.record("swap", is_swap);
  const AnyPointer x = data.x.get_pointer(), y = data.y.get_pointer();
  if (data.is_typed) {
    call_selected(
        2 * is_swap + (data.type == kF64),
        [&](auto move) { return move(test.handle, data.n, x, data.incx, y, data.incy); },
        cublasScopy, cublasDcopy_64, cublasSswap_64, cublasDswap);
  } else {
    call_selected(
        is_swap,
        [&](auto move) {
          return move(test.handle, data.n, x, data.type.id, data.incx, y, data.type.id, data.incy);
        },
        cublasCopyEx, cublasSwapEx);
  }
  data.verify_combination(data.x, !is_swap, is_swap);
  data.verify_combination(data.y, 1, 0);
}

inline void run_rot_case(RandomCase& test) {
  const Level1Case data(test, true);
  Matrix cosine(data.type, {}), sine(data.type, {});
  const Number c = test.fill_coefficient(cosine, "c", 0, 0),
               s = test.fill_coefficient(sine, "s", 0, 0);
  const AnyPointer x = data.x.get_pointer(), y = data.y.get_pointer();
  const AnyPointer c_pointer = test.get_scalar_pointer(cosine),
                   s_pointer = test.get_scalar_pointer(sine);
  if (data.is_typed) {
    call_selected(
        data.type == kF64,
        [&](auto rot) {
          return rot(test.handle, data.n, x, data.incx, y, data.incy, c_pointer, s_pointer);
        },
        cublasSrot, cublasDrot_64);
  } else {
    CUBLAS_CHECK(cublasRotEx(test.handle, data.n, x, data.type.id, data.incx, y, data.type.id,
                             data.incy, c_pointer, s_pointer, data.type.id,
                             data.execution_type.id));
  }
  data.verify_combination(data.x, c, s);
  data.verify_combination(data.y, -s, c);
}

inline void run_dot_case(RandomCase& test) {
  const Level1Case data(test, true, {kF32, kF64, kF16, kBf16, kC32, kC64});
  const bool conjugates_x = test.draw_chance(50);
  test.record("conjugate", conjugates_x);
  Number sum = 0;
  double magnitude = 0;
  for (long index = 0; index < data.n; ++index) {
    const Number element = data.x.get_element(index);
    const Number term = (conjugates_x ? std::conj(element) : element) * data.y.get_element(index);
    sum += term;
    magnitude += std::abs(term);
  }
  const AnyPointer x = data.x.get_pointer(), y = data.y.get_pointer();
  data.verify_result(data.type, {sum, data.get_sum_tolerance(magnitude)}, [&](AnyPointer result) {
    const auto call_typed = [&](auto dot) {
      return dot(test.handle, data.n, x, data.incx, y, data.incy, result);
    };
    if (data.type.is_complex())
      return call_selected(2 * conjugates_x + (data.type == kC64), call_typed, cublasCdotu,
                           cublasZdotu_64, cublasCdotc_64, cublasZdotc);
    if (data.is_typed)
      return call_selected(data.type == kF64, call_typed, cublasSdot, cublasDdot_64);
    call_selected(
        conjugates_x,
        [&](auto dot) {
          return dot(test.handle, data.n, x, data.type.id, data.incx, y, data.type.id, data.incy,
                     result, data.type.id, data.execution_type.id);
        },
        cublasDotEx, cublasDotcEx_64);
  });
}

/// nrm2 and asum. The elements have any exponent whose sums `type` represents, so their squares may
/// overflow or underflow.
inline void run_norm_case(RandomCase& test) {
  Level1Case data(test, false);
  const bool is_nrm2 = test.draw_chance(70);
  const long exponent = data.type == kF16   ? -4
                        : data.type == kF64 ? test.draw_from({0, -1040, -400, 401, 990})
                                            : test.draw_from({0, -130, -40, 41, 100});
  test.record("nrm2", is_nrm2);
  test.record("exponent", exponent);
  data.x.fill(
      [&](long) { return std::ldexp(test.draw_real(), exponent + test.draw_integer(0, 2)); });
  long double sum = 0;
  for (const Number element : data.x.get_elements())
    sum += is_nrm2 ? static_cast<long double>(element.real()) * element.real()
                   : std::abs(element.real());
  const double norm = is_nrm2 ? std::sqrt(sum) : sum;
  const AnyPointer x = data.x.get_pointer();
  data.verify_result(
      data.type, {norm, data.get_sum_tolerance(norm) + data.type.minimum}, [&](AnyPointer result) {
        if (data.is_typed)
          return call_selected(
              2 * is_nrm2 + (data.type == kF64),
              [&](auto reduce) { return reduce(test.handle, data.n, x, data.incx, result); },
              cublasSasum, cublasDasum_64, cublasSnrm2_64, cublasDnrm2);
        call_selected(
            is_nrm2,
            [&](auto reduce) {
              return reduce(test.handle, data.n, x, data.type.id, data.incx, result, data.type.id,
                            data.execution_type.id);
            },
            cublasAsumEx, cublasNrm2Ex);
      });
}

/// iamax and iamin. Long vectors of 16-bit types have ties, of which the first counts.
inline void run_search_case(RandomCase& test) {
  const Level1Case data(test, false);
  const bool is_minimum = test.draw_chance(50);
  test.record("minimum", is_minimum);
  const std::vector<Number> elements = data.x.get_elements();
  const auto best =
      std::min_element(elements.begin(), elements.end(), [&](Number left, Number right) {
        return is_minimum ? std::abs(left) < std::abs(right) : std::abs(left) > std::abs(right);
      });
  const AnyPointer x = data.x.get_pointer();
  data.verify_result(
      kI32, {static_cast<double>(best - elements.begin() + 1), 0}, [&](AnyPointer result) {
        if (data.is_typed)
          return call_selected(
              2 * is_minimum + (data.type == kF64),
              [&](auto search) { return search(test.handle, data.n, x, data.incx, result); },
              cublasIsamax, cublasIdamax, cublasIsamin, cublasIdamin);
        call_selected(
            is_minimum,
            [&](auto search) {
              return search(test.handle, data.n, x, data.type.id, data.incx, result);
            },
            cublasIamaxEx, cublasIaminEx);
      });
}
