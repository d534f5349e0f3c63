// A multi-stage bf16 GEMM, as written for Ampere. Size: the side of the square matrices.
#include "gemm.h"
#include "matrices.h"

struct StoreFloats {
  float* c;
  int n;
  __device__ void operator()(int row, int column, float first, float second) const {
    *reinterpret_cast<float2*>(c + row * n + column) = {first, second};
  }
};

int main(int argc, char** argv) {
  const int n = problem_size(argc, argv, 384, 16384, gemm::kSide);
  Random random;
  const std::vector<Bf16> a = random_matrix(random, n * n), b = random_matrix(random, n * n);
  DeviceArray<Bf16> d_a(a), d_b(b);
  DeviceArray<float> d_c(n * n);
  gemm::launch(d_a.get(), d_b.get(), n, n, n, StoreFloats{d_c.get(), n});
  finish_kernels();
  return report("gemm_async", n, count_wrong_rows(a, b, d_c.to_host(), n));
}
