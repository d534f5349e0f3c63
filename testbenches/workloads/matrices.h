// Matrices of bf16 on the host.
#pragma once

#include "testbenches/workloads/ampere.h"
#include "testbenches/workloads/common.h"

inline std::vector<Bf16> random_matrix(Random& random, size_t count, float bound = 1) {
  std::vector<Bf16> values(count);
  for (Bf16& value : values) value = random.uniform(-bound, bound);
  return values;
}

template <typename A, typename B>
double dot(const A* a, const B* b, int count) {
  double sum = 0;
  for (int i = 0; i < count; ++i)
    sum += double{static_cast<float>(a[i])} * static_cast<float>(b[i]);
  return sum;
}

/// Counts the wrong rows of c = a * transpose(b), from their products with a vector of signs. That
/// sees every element, at a fraction of the multiplication's cost.
inline size_t count_wrong_rows(const std::vector<Bf16>& a, const std::vector<Bf16>& b,
                               const std::vector<float>& c, int n) {
  Random random;
  std::vector<float> signs(n);
  std::vector<double> mixed(n), got(n), expected(n);
  for (int row = 0; row < n; ++row) {
    signs[row] = random.below(2) == 0 ? 1 : -1;
    for (int k = 0; k < n; ++k) mixed[k] += signs[row] * static_cast<float>(b[row * n + k]);
  }
  for (int row = 0; row < n; ++row) {
    got[row] = dot(&c[row * n], signs.data(), n);
    expected[row] = dot(&a[row * n], mixed.data(), n);
  }
  return count_mismatches(got, expected, 1e-3 + 4e-8 * n * n);
}

/// Checks 32 or so of the rows, which fall at every place in a tile.
template <typename T, typename Expected>
size_t count_mismatches_in_some_rows(const std::vector<T>& got, int rows, double tolerance,
                                     Expected expected_row) {
  const size_t width = got.size() / rows;
  size_t mismatches = 0;
  for (int row = 0; row < rows; row += rows / 32 | 1) {
    const std::vector<float> part(&got[row * width], &got[row * width] + width);
    mismatches += count_mismatches(part, expected_row(row), tolerance);
  }
  return mismatches;
}
