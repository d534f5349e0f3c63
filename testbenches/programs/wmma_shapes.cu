// Every f16 wmma shape, in every layout, with both accumulator types.
#include <cuda_fp16.h>
#include <mma.h>

#include <type_traits>

#include "testbenches/programs/check.h"

namespace wmma = nvcuda::wmma;

constexpr int kStride = 48;
constexpr int kElements = 32 * kStride;
constexpr int kDepth = 16;

template <int kRows, int kColumns, bool kRowMajorA, bool kRowMajorB, typename Sum>
__global__ void multiply(const half* a, const half* b, Sum* c, wmma::layout_t layout) {
  __shared__ __align__(32) half shared_b[kElements];
  for (int i = threadIdx.x; i < kElements; i += blockDim.x) shared_b[i] = b[i];
  __syncwarp();
  using LayoutA = std::conditional_t<kRowMajorA, wmma::row_major, wmma::col_major>;
  using LayoutB = std::conditional_t<kRowMajorB, wmma::row_major, wmma::col_major>;
  wmma::fragment<wmma::matrix_a, kRows, kColumns, kDepth, half, LayoutA> left;
  wmma::fragment<wmma::matrix_b, kRows, kColumns, kDepth, half, LayoutB> right;
  wmma::fragment<wmma::accumulator, kRows, kColumns, kDepth, Sum> sum;
  wmma::load_matrix_sync(left, a, kStride);
  wmma::load_matrix_sync(right, shared_b, kStride);
  wmma::load_matrix_sync(sum, c, kStride, layout);
  wmma::mma_sync(sum, left, right, sum);
  wmma::store_matrix_sync(c, sum, kStride, layout);
}

template <typename T>
std::vector<T> small_integers(Random& random) {
  std::vector<T> values;
  for (int i = 0; i < kElements; ++i) values.push_back(static_cast<float>(random.below(9)) - 4);
  return values;
}

int at(int row, int column, bool row_major) {
  return row_major ? row * kStride + column : column * kStride + row;
}

template <int kRows, int kColumns, bool kRowMajorA, bool kRowMajorB, typename Sum>
void check() {
  for (const bool row_major : {true, false}) {
    Random random;
    const auto a = small_integers<half>(random), b = small_integers<half>(random);
    auto c = small_integers<Sum>(random);
    DeviceArray<half> d_a(a), d_b(b);
    DeviceArray<Sum> d_c(c);
    multiply<kRows, kColumns, kRowMajorA, kRowMajorB><<<1, 32>>>(
        d_a.get(), d_b.get(), d_c.get(), row_major ? wmma::mem_row_major : wmma::mem_col_major);
    for (int row = 0; row < kRows; ++row) {
      for (int column = 0; column < kColumns; ++column) {
        float sum = c[at(row, column, row_major)];
        for (int k = 0; k < kDepth; ++k)
          sum += float(a[at(row, k, kRowMajorA)]) * float(b[at(k, column, kRowMajorB)]);
        c[at(row, column, row_major)] = sum;
      }
    }
    const auto got = d_c.to_host();
    for (int i = 0; i < kElements; ++i) CHECK(float(got[i]) == float(c[i]));
  }
}

template <int kRows, int kColumns>
void check_shape() {
  check<kRows, kColumns, true, true, float>();
  check<kRows, kColumns, false, false, float>();
  check<kRows, kColumns, true, false, half>();
  check<kRows, kColumns, false, true, half>();
}

int main() {
  check_shape<16, 16>();
  check_shape<32, 8>();
  check_shape<8, 32>();
  std::puts("PASS");
}
