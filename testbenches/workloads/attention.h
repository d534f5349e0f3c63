// Flash attention on mma.sync. A token's row holds the queries of every head, then the keys, then
// the values.
#pragma once

#include <algorithm>

#include "testbenches/workloads/matrices.h"

namespace attention {

constexpr int kHeads = 4;
constexpr int kHeadSize = 64;
constexpr int kWidth = kHeads * kHeadSize;
constexpr int kPitch = 3 * kWidth;
constexpr int kTokens = 64;  // Of a block, and of each of its steps.
constexpr int kThreads = 128;
constexpr float kScale = 0.125f;

/// Over the four lanes that hold a row.
template <typename Combine>
__device__ float across_row(float value, Combine combine) {
  value = combine(value, __shfl_xor_sync(~0U, value, 1));
  return combine(value, __shfl_xor_sync(~0U, value, 2));
}

/// One of a lane's two rows of a softmax that is taken piece by piece.
struct RunningSoftmax {
  float most = -INFINITY;
  float total = 0;

  /// Turns the row's scores into weights, and scales its sums to match.
  __device__ void weigh(float (&scores)[8][4], float (&sums)[8][4], int first) {
    constexpr float kToPowerOfTwo = kScale * 1.44269504f;
    const float before = most;
    for (auto& tile : scores) most = fmaxf(most, fmaxf(tile[first], tile[first + 1]));
    most = across_row(most, [](float a, float b) { return fmaxf(a, b); });
    const float shrinking = exp2f((before - most) * kToPowerOfTwo);
    total *= shrinking;
#pragma unroll
    for (int i = 0; i < 16; ++i) {
      float& score = scores[i / 2][first + i % 2];
      total += score = exp2f((score - most) * kToPowerOfTwo);
      sums[i / 2][first + i % 2] *= shrinking;
    }
  }
};

static __global__ void __launch_bounds__(kThreads) attend(const Bf16* in, Bf16* out, int tokens) {
  __shared__ Tile<kTokens, kHeadSize> queries, keys[2], values[2];
  in += blockIdx.y * kHeadSize;
  const auto start_loading = [&](int step) {
    if (step * kTokens < tokens) {
      keys[step % 2].start_loading<kThreads>(in + step * kTokens * kPitch + kWidth, kPitch);
      values[step % 2].start_loading<kThreads>(in + step * kTokens * kPitch + 2 * kWidth, kPitch);
    }
    commit_copies();
  };
  queries.start_loading<kThreads>(in + blockIdx.x * kTokens * kPitch, kPitch);
  start_loading(0);

  const int top = threadIdx.x / 32 * 16;
  float sums[8][4] = {};
  RunningSoftmax softmax[2];
  for (int step = 0; step * kTokens < tokens; ++step) {
    await_copies<0>();
    __syncthreads();
    start_loading(step + 1);
    float scores[8][4] = {};
    unsigned a[4], bs[4];
#pragma unroll
    for (int i = 0; i < 16; ++i) {
      if (i % 4 == 0) queries.load_a(a, top, i / 4 * 16);
      keys[step % 2].load_bs(bs, i % 4 * 16, i / 4 * 16);
      for (int j = 0; j < 2; ++j) multiply_add(scores[i % 4 * 2 + j], a, bs + 2 * j);
    }
    for (int half = 0; half < 2; ++half) softmax[half].weigh(scores, sums, 2 * half);
#pragma unroll
    for (int i = 0; i < 16; ++i) {
      for (int word = 0; word < 4; ++word) {
        const float* pair = &scores[i / 4 * 2 + word / 2][word % 2 * 2];
        a[word] = pack_pair(pair[0], pair[1]);
      }
      values[step % 2].load_transposed_bs(bs, i / 4 * 16, i % 4 * 16);
      for (int j = 0; j < 2; ++j) multiply_add(sums[i % 4 * 2 + j], a, bs + 2 * j);
    }
  }
  out += (blockIdx.x * kTokens + top + threadIdx.x % 32 / 4) * kWidth + blockIdx.y * kHeadSize;
  for (int half = 0; half < 2; ++half) {
    const float share = 1 / across_row(softmax[half].total, [](float a, float b) { return a + b; });
    for (int i = 0; i < 8; ++i) {
      reinterpret_cast<unsigned*>(out + half * 8 * kWidth + 8 * i)[threadIdx.x % 4] =
          pack_pair(sums[i][2 * half] * share, sums[i][2 * half + 1] * share);
    }
  }
}

inline void launch(const Bf16* in, Bf16* out, int tokens) {
  attend<<<dim3(tokens / kTokens, kHeads), kThreads>>>(in, out, tokens);
}

/// What one token should get.
inline std::vector<float> on_host(const std::vector<Bf16>& in, int token) {
  const int tokens = in.size() / kPitch;
  std::vector<float> row(kWidth);
  for (int first = 0; first < kWidth; first += kHeadSize) {
    double total = 0;
    for (int other = 0; other < tokens; ++other) {
      const Bf16* key = &in[other * kPitch + kWidth + first];
      const double weight = std::exp(kScale * dot(&in[token * kPitch + first], key, kHeadSize));
      total += weight;
      for (int i = 0; i < kHeadSize; ++i)
        row[first + i] += weight * static_cast<float>(key[kWidth + i]);
    }
    for (int i = 0; i < kHeadSize; ++i) row[first + i] /= total;
  }
  return row;
}

}  // namespace attention
