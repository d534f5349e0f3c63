// Separate compilation: with separate/other_file.cu, which has a `scale` of its own.
#include "testbenches/programs/check.h"

extern __device__ int offset;
__device__ int transform(int value);
static __device__ int scale = 2;

__global__ void run(int* out) { out[threadIdx.x] = transform(threadIdx.x) + offset * scale++; }

int main() {
  DeviceArray<int> out(2);
  run<<<1, 2>>>(out.get());
  finish_kernels();
  CHECK(out.to_host() == std::vector<int>({100 + 200, 107 + 200}));
  std::puts("PASS");
}
