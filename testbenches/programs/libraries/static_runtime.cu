// A shared library with nvcc's default static runtime, which a static destructor uses too.
#include <cstdio>

namespace {

__global__ void add(int* value, int addend) { *value += addend; }

struct Accumulator {
  ~Accumulator() {
    if (value == nullptr) return;
    add<<<1, 1>>>(value, 2);
    const cudaError_t status = cudaDeviceSynchronize();
    std::printf("destructor: status %d, value %d\n", status, status == cudaSuccess ? *value : 0);
  }
  int* value = nullptr;
} accumulator;

}  // namespace

/// Returns 40 on success.
extern "C" int run_kernel() {
  const int initial_value = 30;
  if (cudaMallocManaged(&accumulator.value, sizeof(int)) != cudaSuccess) return -1;
  // Two of this call's arguments are on the stack.
  cudaMemcpy2DAsync(accumulator.value, sizeof(int), &initial_value, sizeof(int), sizeof(int), 1,
                    cudaMemcpyHostToDevice, cudaStreamPerThread);
  // This one has other parameters in CUDA 12.
  cudaMemPrefetchAsync(accumulator.value, sizeof(int), {cudaMemLocationTypeDevice, 0}, 0,
                       cudaStreamPerThread);
  add<<<1, 1, 0, cudaStreamPerThread>>>(accumulator.value, 10);
  cudaDeviceSynchronize();
  return cudaGetLastError() == cudaSuccess ? *accumulator.value : -1;
}
