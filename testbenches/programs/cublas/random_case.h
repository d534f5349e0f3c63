// The random choices of one test case. They depend only on the seed and the case's index.
#pragma once

#include <initializer_list>

#include "testbenches/programs/cublas/matrix.h"

#define CUBLAS_CHECK(call) check_cublas_status(call, #call)

inline void check_cublas_status(cublasStatus_t status, const char* call) {
  if (status == CUBLAS_STATUS_SUCCESS) return;
  throw std::runtime_error(std::string(call).substr(0, 40) + " returned " +
                           cublasGetStatusName(status));
}

struct Options {
  long seed = 1;
  long first_case = 0;
  long case_count = 20;
  long max_size = 100;  // Of a matrix dimension. A long k is up to 30 times this.
  std::string type;     // If not empty, only this input type.
  bool is_verbose = false;
};

class RandomCase {
 public:
  RandomCase(const Options& case_options, long case_index)
      : options(case_options), index(case_index), engine_(options.seed * 1000003 + case_index) {
    CUBLAS_CHECK(cublasCreate(&handle));
    is_aligned = draw_chance(50);
    has_device_scalars = draw_chance(25);
    if (has_device_scalars) CUBLAS_CHECK(cublasSetPointerMode(handle, CUBLAS_POINTER_MODE_DEVICE));
    record("aligned", is_aligned);
    record("device_scalars", has_device_scalars);
  }
  RandomCase(const RandomCase&) = delete;
  ~RandomCase() { cublasDestroy(handle); }

  /// From `low` to `high`, inclusive.
  long draw_integer(long low, long high) { return low + engine_() % (high - low + 1); }
  bool draw_chance(int percentage) { return draw_integer(0, 99) < percentage; }
  double draw_real() { return std::ldexp(engine_() >> 11, -52) - 1; }
  template <typename T>
  T draw_from(std::initializer_list<T> choices) {
    return choices.begin()[draw_integer(0, choices.size() - 1)];
  }

  /// Consecutive cases cycle through the `rows` whose name the options allow.
  template <typename Row>
  Row select_row(std::vector<Row> rows) {
    const auto is_excluded = [&](const Row& row) {
      return !options.type.empty() && options.type != row.name;
    };
    rows.erase(std::remove_if(rows.begin(), rows.end(), is_excluded), rows.end());
    if (rows.empty())
      throw std::runtime_error("the operation or the GPU has no type " + options.type);
    description += std::string(" type=") + rows[index % rows.size()].name;
    return rows[index % rows.size()];
  }

  long draw_dimension(long limit) {
    const long size = draw_integer(1, limit);
    return is_aligned && draw_chance(70) ? (size + 15) / 16 * 16 : size;
  }

  /// Random padding and offset. In an aligned case, they keep multiples of 16 elements.
  Layout draw_layout(long row_count, long column_count, bool is_row_major, long batch_count = 1) {
    const long length = std::max(1L, is_row_major ? column_count : row_count);
    const long stride = (is_aligned ? (length + 15) / 16 * 16 : length) + draw_padding();
    const long batch_stride = stride * (is_row_major ? row_count : column_count) + draw_padding();
    return {row_count,
            column_count,
            is_row_major ? stride : 1,
            is_row_major ? 1 : stride,
            batch_count,
            batch_stride,
            draw_padding()};
  }
  Layout draw_vector_layout(long length, bool allows_negative, long batch_count = 1) {
    long increment = is_aligned ? 1 : draw_from({1, 1, 2, 3});
    if (allows_negative && !is_aligned && draw_chance(30)) increment = -increment;
    record("increment", increment);
    return {
        length,        1, increment, 0, batch_count, length * std::abs(increment) + draw_padding(),
        draw_padding()};
  }

  /// Values of magnitude about 1. Those for fp8 have sums that are exact in any tensor core.
  Number draw_element(const ElementType& type) {
    if (type.digit_count == 0) return draw_integer(-128, 127);
    if (type.is_fp8()) return draw_integer(-4, 4) / 2.0;
    return {draw_real(), type.is_complex() ? draw_real() : 0};
  }
  void fill_randomly(Matrix& matrix) {
    matrix.fill([&](long) { return draw_element(matrix.type); });
  }

  /// Sets a matrix of one element to `special_value`, or to a random value.
  Number fill_coefficient(Matrix& coefficient, const char* name, int special_percentage,
                          double special_value) {
    Number value = coefficient.type == kI32 ? draw_integer(-3, 3) : draw_element(coefficient.type);
    if (draw_chance(special_percentage)) value = special_value;
    coefficient.fill([&](long) { return value; });
    record(name, value.real());
    return coefficient.get_element(0);
  }
  AnyPointer get_scalar_pointer(const Matrix& scalar) const {
    return has_device_scalars ? scalar.get_pointer() : scalar.get_host_pointer();
  }

  /// Adds a choice to the description that a failure prints.
  void record(const char* name, double value) {
    char text[80];
    std::snprintf(text, sizeof(text), " %s=%g", name, value);
    description += text;
  }

  const Options& options;
  const long index;
  cublasHandle_t handle = nullptr;
  bool is_aligned = false;
  bool has_device_scalars = false;
  std::string description;

 private:
  long draw_padding() { return draw_chance(50) ? 0 : is_aligned ? 16 : draw_integer(1, 9); }

  std::mt19937_64 engine_;
};

inline int get_leading_dimension(const Matrix& matrix) {
  return std::max(matrix.layout.row_stride, matrix.layout.column_stride);
}
