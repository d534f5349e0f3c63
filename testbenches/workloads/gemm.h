// A bf16 GEMM on mma.sync, fed by three stages of cp.async. Both inputs have k along their rows.
#pragma once

#include "testbenches/workloads/ampere.h"
#include "testbenches/workloads/common.h"

namespace gemm {

constexpr int kSide = 128;
constexpr int kDepth = 32;
constexpr int kStages = 3;
constexpr int kThreads = 256;  // Two warps by four, with 64 x 32 results each.

struct Stage {
  Tile<kSide, kDepth> a, b;
};

/// `store(row, column, first, second)` takes two neighbouring results.
template <typename Store>
__global__ void __launch_bounds__(kThreads)
    multiply(const Bf16* a, const Bf16* b, int depth, Store store) {
  extern __shared__ Stage stages[];
  a += blockIdx.y * kSide * depth;
  b += blockIdx.x * kSide * depth;
  const int steps = depth / kDepth;
  const auto start_loading = [&](int step) {
    if (step < steps) {
      stages[step % kStages].a.start_loading<kThreads>(a + step * kDepth, depth);
      stages[step % kStages].b.start_loading<kThreads>(b + step * kDepth, depth);
    }
    commit_copies();
  };
  for (int step = 0; step < kStages - 1; ++step) start_loading(step);

  const int top = threadIdx.x / 128 * 64, left = threadIdx.x / 32 % 4 * 32;
  float sums[4][4][4] = {};
  for (int step = 0; step < steps; ++step) {
    await_copies<kStages - 2>();
    __syncthreads();
    start_loading(step + kStages - 1);
    const Stage& stage = stages[step % kStages];
#pragma unroll
    for (int k = 0; k < kDepth; k += 16) {
      unsigned as[4][4], bs[2][4];
      for (int i = 0; i < 4; ++i) stage.a.load_a(as[i], top + 16 * i, k);
      for (int j = 0; j < 2; ++j) stage.b.load_bs(bs[j], left + 16 * j, k);
      for (int i = 0; i < 4; ++i)
        for (int j = 0; j < 4; ++j) multiply_add(sums[i][j], as[i], &bs[j / 2][j % 2 * 2]);
    }
  }
  const int row = blockIdx.y * kSide + top + threadIdx.x % 32 / 4;
  const int column = blockIdx.x * kSide + left + threadIdx.x % 4 * 2;
#pragma unroll
  for (int i = 0; i < 8; ++i) {
#pragma unroll
    for (int j = 0; j < 4; ++j)
      store(row + 8 * i, column + 8 * j, sums[i / 2][j][i % 2 * 2], sums[i / 2][j][i % 2 * 2 + 1]);
  }
}

template <typename Store>
void launch(const Bf16* a, const Bf16* b, int rows, int columns, int depth, Store store) {
  constexpr int kShared = kStages * sizeof(Stage);
  CUDA_CHECK(
      cudaFuncSetAttribute(multiply<Store>, cudaFuncAttributeMaxDynamicSharedMemorySize, kShared));
  multiply<<<dim3(columns / kSide, rows / kSide), kThreads, kShared>>>(a, b, depth, store);
}

}  // namespace gemm
