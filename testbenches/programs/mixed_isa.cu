// Kernels that exchange data and pointers through their module. A test makes the SASS of pmevent
// unsupported, so that the instances with kUsesPtx run from PTX beside the others.
#include "testbenches/programs/check.h"

using Operation = int (*)(int);

__device__ __noinline__ int add_one(int value) { return value + 1; }
__device__ __noinline__ int triple(int value) { return value * 3; }
__device__ __noinline__ int negate(int value) { return -value; }

struct Shape {
  __device__ virtual int get_corner_count() const { return 0; }
};
struct Square : Shape {
  __device__ int get_corner_count() const override { return 4; }
};

__device__ int counter = 5;
__device__ int* counter_pointer = &counter;
__constant__ int offsets[3] = {1, 2, 3};
__constant__ int factors[2];
__device__ const int* factor_pointer = &factors[1];
__managed__ int managed_total = 7;
__device__ Operation operations[2] = {add_one, triple};
__device__ Operation stored_operation;
__device__ Shape* shape;

__device__ int count_calls() {
  static int call_count;
  return ++call_count;
}

template <bool kUsesPtx>
__global__ void produce() {
  if (kUsesPtx) asm volatile("pmevent 1;");
  ++counter;
  managed_total += count_calls();
  stored_operation = kUsesPtx ? negate : triple;
  shape = kUsesPtx ? new Square : new Shape;
  printf("produced %d\n", counter);
}

template <bool kUsesPtx>
__global__ void consume(int* results, int index) {
  if (kUsesPtx) asm volatile("pmevent 1;");
  results[0] = *counter_pointer;
  results[1] = offsets[index] * factors[index] + *factor_pointer;
  results[2] = operations[index](10);
  results[3] = stored_operation(10);
  results[4] = stored_operation == triple;
  results[5] = shape->get_corner_count();
  results[6] = count_calls();
  delete shape;
}

__global__ void detect_sm_90a(int* result) {
#ifdef __CUDA_ARCH_FEAT_SM90_ALL
  *result = 1;
#else
  *result = 0;
#endif
}

// Needs more registers than -maxrregcount allows in one build of this file.
__global__ void use_many_registers(volatile float* values) {
  float copies[64];
  for (int i = 0; i < 64; ++i) copies[i] = values[i];
  for (int i = 0; i < 64; ++i) values[i] = copies[63 - i];
}

int main() {
  const int host_factors[2] = {10, 20};
  CUDA_CHECK(cudaMemcpyToSymbol(factors, host_factors, sizeof(host_factors)));
  DeviceArray<int> results(7);
  produce<false><<<1, 1>>>();
  consume<true><<<1, 1>>>(results.get(), 1);
  CHECK(results.to_host() == std::vector<int>({6, 60, 30, 30, 1, 0, 2}));
  produce<true><<<1, 1>>>();
  consume<false><<<1, 1>>>(results.get(), 0);
  CHECK(results.to_host() == std::vector<int>({7, 30, 11, -10, 0, 4, 4}));
  int host_counter = 0;
  CUDA_CHECK(cudaMemcpyFromSymbol(&host_counter, counter, sizeof(host_counter)));
  CHECK(host_counter == 7 && managed_total == 7 + 1 + 3);

  detect_sm_90a<<<1, 1>>>(results.get());
  cudaFuncAttributes attributes;
  CUDA_CHECK(cudaFuncGetAttributes(&attributes, use_many_registers));
  std::printf("sm_90a %d\nregisters %d\nPASS\n", results.to_host()[0], attributes.numRegs);
}
