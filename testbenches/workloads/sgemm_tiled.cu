// Shared memory and barriers: single-precision C = A * B in 16 x 16 tiles.
// Size: the side of the square, row-major matrices (a multiple of 16).
#include "common.h"

constexpr int kDefaultSize = 192;
constexpr int kTile = 16;

__global__ void sgemm_tiled(const float* a, const float* b, float* c, int n) {
  __shared__ float a_tile[kTile][kTile];
  __shared__ float b_tile[kTile][kTile];
  const int tx = threadIdx.x, ty = threadIdx.y;
  const int row = blockIdx.y * kTile + ty;
  const int col = blockIdx.x * kTile + tx;

  float sum = 0.0f;
  for (int base = 0; base < n; base += kTile) {
    a_tile[ty][tx] = a[row * n + base + tx];
    b_tile[ty][tx] = b[(base + ty) * n + col];
    __syncthreads();
    for (int k = 0; k < kTile; ++k) sum += a_tile[ty][k] * b_tile[k][tx];
    __syncthreads();
  }
  c[row * n + col] = sum;
}

int main(int argc, char** argv) {
  const int n = problem_size(argc, argv, kDefaultSize, 8192, kTile);
  Random random;
  const std::vector<float> a = random.floats(n * n, -1.0f, 1.0f);
  const std::vector<float> b = random.floats(n * n, -1.0f, 1.0f);

  DeviceArray<float> d_a(a), d_b(b), d_c(n * n);
  sgemm_tiled<<<dim3(n / kTile, n / kTile), dim3(kTile, kTile)>>>(d_a.get(), d_b.get(), d_c.get(),
                                                                  n);
  finish_kernels();

  std::vector<float> expected(n * n, 0.0f);
  for (int row = 0; row < n; ++row)
    for (int k = 0; k < n; ++k)
      for (int col = 0; col < n; ++col) expected[row * n + col] += a[row * n + k] * b[k * n + col];

  // The device fuses multiply and add; the host may round them separately.
  return report("sgemm_tiled", n, count_mismatches(d_c.to_host(), expected, 1e-6 * n));
}
