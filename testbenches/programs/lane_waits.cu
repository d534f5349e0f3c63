// Lanes of one warp that wait for each other: in a callee, asleep, and at an mbarrier. Also the
// warps of a cooperative_groups tile, which meet in the reserved shared memory.
#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>

#include <cuda/barrier>
#include <cuda/semaphore>

#include "testbenches/programs/check.h"

constexpr int kThreads = 4;

__device__ int lock;
__device__ cuda::binary_semaphore<cuda::thread_scope_device> semaphore(1);

__device__ __noinline__ bool try_lock() { return atomicCAS(&lock, 0, 1) == 0; }

__global__ void count_under_lock(volatile int* count) {
  while (!try_lock()) {
  }
  *count = *count + 1;
  __threadfence();
  atomicExch(&lock, 0);
}

__global__ void count_under_semaphore(volatile int* count) {
  semaphore.acquire();
  *count = *count + 1;
  semaphore.release();
}

__global__ void count_after_barrier(int* count) {
#pragma nv_diag_suppress static_var_with_dynamic_init
  __shared__ cuda::barrier<cuda::thread_scope_block> barrier;
  if (threadIdx.x == 0) init(&barrier, kThreads);
  __syncthreads();
  barrier.arrive_and_wait();
  atomicAdd(count, 1);
}

constexpr int kTileThreads = 64;
constexpr int kTiledBlockThreads = 2 * kTileThreads;

/// The reserved shared memory must overlap neither the static nor the dynamic.
__global__ void reduce_tiles(int* sums) {
  namespace cg = cooperative_groups;
  __shared__ volatile int static_words[kTiledBlockThreads];
  extern __shared__ volatile int dynamic_words[];
  static_words[threadIdx.x] = 1 << 20;
  dynamic_words[threadIdx.x] = 1 << 24;
  __syncthreads();
  const auto tile = cg::tiled_partition<kTileThreads>(cg::this_thread_block());
  const int sum = cg::reduce(tile, static_cast<int>(threadIdx.x), cg::plus<int>());
  __syncthreads();
  sums[threadIdx.x] = sum + static_words[threadIdx.x] + dynamic_words[threadIdx.x];
}

void check_tiles() {
  DeviceArray<int> device_sums(kTiledBlockThreads);
  reduce_tiles<<<1, kTiledBlockThreads, kTiledBlockThreads * sizeof(int)>>>(device_sums.get());
  finish_kernels();
  const std::vector<int> sums = device_sums.to_host();
  for (int thread = 0; thread < kTiledBlockThreads; ++thread)
    CHECK(sums[thread] == (1 << 24) + (1 << 20) + (thread < kTileThreads ? 2016 : 6112));
}

int main() {
  DeviceArray<int> count(std::vector<int>(1, 0));
  cudaEvent_t start, end;
  CUDA_CHECK(cudaEventCreate(&start));
  CUDA_CHECK(cudaEventCreate(&end));
  CUDA_CHECK(cudaEventRecord(start));
  count_under_lock<<<1, kThreads>>>(count.get());
  count_under_semaphore<<<1, kThreads>>>(count.get());
  count_after_barrier<<<1, kThreads>>>(count.get());
  CUDA_CHECK(cudaEventRecord(end));
  CHECK(count.to_host()[0] == 3 * kThreads);
  float milliseconds = 0;
  CUDA_CHECK(cudaEventElapsedTime(&milliseconds, start, end));
  CHECK(milliseconds < 10);
  check_tiles();
  std::puts("PASS");
}
