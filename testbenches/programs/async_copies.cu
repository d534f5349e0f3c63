// cp.async through a pipeline and through an mbarrier, and a barrier across the whole grid.
#include <cooperative_groups.h>
#include <cuda_pipeline.h>

#include <cuda/barrier>

#include "testbenches/programs/check.h"

constexpr int kBlock = 64;
constexpr int kBlocks = 4;
constexpr int kStages = 3;
constexpr int kTiles = 7;

__global__ void sum_tiles(const int4* in, int* partial, int* out) {
  __shared__ int4 stages[kStages][kBlock];
  __shared__ alignas(16) int others[kBlock * kBlocks];
#pragma nv_diag_suppress static_var_with_dynamic_init
  __shared__ cuda::barrier<cuda::thread_scope_block> barrier;
  const int t = threadIdx.x;
  int sum = 0;
  for (int tile = 0; tile < kTiles + kStages - 1; ++tile) {
    // The last four bytes are zeros instead.
    if (tile < kTiles)
      __pipeline_memcpy_async(&stages[tile % kStages][t], &in[tile * kBlock + t], 16, 4);
    __pipeline_commit();
    __pipeline_wait_prior(kStages - 1);
    __syncthreads();
    if (tile >= kStages - 1) {
      const int4 value = stages[(tile + 1) % kStages][kBlock - 1 - t];
      sum += value.x + value.z + value.w;
    }
    __syncthreads();
  }
  partial[blockIdx.x * kBlock + t] = sum + blockIdx.x;
  if (t == 0) init(&barrier, kBlock);
  cooperative_groups::this_grid().sync();

  cuda::memcpy_async(cooperative_groups::this_thread_block(), others, partial,
                     cuda::aligned_size_t<16>(sizeof(others)), barrier);
  barrier.arrive_and_wait();
  out[blockIdx.x * kBlock + t] = others[(kBlocks - 1 - blockIdx.x) * kBlock + t];
}

int main() {
  std::vector<int4> in;
  for (int i = 0; i < kTiles * kBlock; ++i) in.push_back(make_int4(i, 0, 1, 1000));
  DeviceArray<int4> d_in(in);
  DeviceArray<int> d_partial(kBlock * kBlocks), d_out(kBlock * kBlocks);
  void* pointers[] = {d_in.get(), d_partial.get(), d_out.get()};
  void* arguments[] = {&pointers[0], &pointers[1], &pointers[2]};
  CHECK(cudaLaunchCooperativeKernel(sum_tiles, 100000, kBlock, arguments) ==
        cudaErrorCooperativeLaunchTooLarge);
  for (int launch = 0; launch < 2; ++launch)
    CUDA_CHECK(cudaLaunchCooperativeKernel(sum_tiles, kBlocks, kBlock, arguments));
  const auto out = d_out.to_host();
  for (int i = 0; i < kBlock * kBlocks; ++i) {
    CHECK(out[i] == kTiles * (kBlock - i % kBlock) + kBlock * kTiles * (kTiles - 1) / 2 + kBlocks -
                        1 - i / kBlock);
  }
  std::puts("PASS");
}
