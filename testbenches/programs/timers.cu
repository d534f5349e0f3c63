// Spins for 100,000 cycles. Prints what events (ms), clock64 and %globaltimer (ns) made of it.
#include "testbenches/programs/check.h"

__device__ long long global_timer() {
  long long time;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(time));
  return time;
}

__global__ void spin(long long* elapsed) {
  const long long start_time = global_timer();
  const long long start = clock64();
  while (clock64() - start < 100000) {
  }
  elapsed[0] = clock64() - start;
  elapsed[1] = global_timer() - start_time;
}

__global__ void empty() {}

/// The events wait behind other work, so the host's delays do not separate them.
void print_time_of_queued_kernel(long long* elapsed, cudaEvent_t start, cudaEvent_t end) {
  spin<<<64, 1>>>(elapsed);
  CUDA_CHECK(cudaEventRecord(start));
  empty<<<1, 1>>>();
  CUDA_CHECK(cudaEventRecord(end));
  CUDA_CHECK(cudaEventSynchronize(end));
  float milliseconds = 0;
  CUDA_CHECK(cudaEventElapsedTime(&milliseconds, start, end));
  std::printf("%g\n", milliseconds);
}

int main(int argument_count, char** /*arguments*/) {
  DeviceArray<long long> elapsed(2);
  cudaEvent_t start, end;
  CUDA_CHECK(cudaEventCreate(&start));
  CUDA_CHECK(cudaEventCreate(&end));
  if (argument_count > 1) {
    print_time_of_queued_kernel(elapsed.get(), start, end);
    return 0;
  }
  CUDA_CHECK(cudaEventRecord(start));
  spin<<<1, 1>>>(elapsed.get());
  CUDA_CHECK(cudaEventRecord(end));
  float milliseconds = 0;
  CHECK(cudaEventElapsedTime(&milliseconds, start, end) == cudaErrorNotReady);
  while (cudaEventQuery(end) == cudaErrorNotReady) {
  }
  CUDA_CHECK(cudaEventElapsedTime(&milliseconds, start, end));
  const std::vector<long long> seen = elapsed.to_host();
  std::printf("%g %lld %lld\n", milliseconds, seen[0], seen[1]);
}
