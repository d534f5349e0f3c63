// Layer normalisation from f32 to bf16, with a warp for each row.
#pragma once

#include "testbenches/workloads/matrices.h"

namespace layer_norm {

constexpr int kWidth = 256;
constexpr int kRows = 8;  // Of a block.
constexpr float kEpsilon = 1e-5f;

__device__ inline float mean_of_row(float sum) {
  for (int distance = 16; distance > 0; distance /= 2) sum += __shfl_xor_sync(~0U, sum, distance);
  return sum / kWidth;
}

static __global__ void normalise(const float4* in, const float4* gains, uint2* out) {
  constexpr int kParts = kWidth / 128;
  const int lane = threadIdx.x % 32;
  const int first = (blockIdx.x * kRows + threadIdx.x / 32) * kWidth / 4 + lane;
  float4 parts[kParts];
  float sum = 0, squares = 0;
  for (int i = 0; i < kParts; ++i) parts[i] = in[first + 32 * i];
  for (const float4& x : parts) sum += x.x + x.y + x.z + x.w;
  const float mean = mean_of_row(sum);
  for (float4& x : parts) {
    x = {x.x - mean, x.y - mean, x.z - mean, x.w - mean};
    squares += x.x * x.x + x.y * x.y + x.z * x.z + x.w * x.w;
  }
  const float scale = rsqrtf(mean_of_row(squares) + kEpsilon);
  for (int i = 0; i < kParts; ++i) {
    const float4 x = parts[i], gain = gains[lane + 32 * i];
    out[first + 32 * i] = {pack_pair(x.x * scale * gain.x, x.y * scale * gain.y),
                           pack_pair(x.z * scale * gain.z, x.w * scale * gain.w)};
  }
}

inline void launch(const float* in, const float* gains, Bf16* out, int rows) {
  normalise<<<rows / kRows, 32 * kRows>>>(reinterpret_cast<const float4*>(in),
                                          reinterpret_cast<const float4*>(gains),
                                          reinterpret_cast<uint2*>(out));
}

inline std::vector<float> on_host(const float* in, const std::vector<float>& gains) {
  std::vector<float> row(in, in + kWidth);
  double mean = 0;
  for (const float x : row) mean += x / kWidth;
  for (float& x : row) x -= mean;
  const double deviation = std::sqrt(dot(row.data(), row.data(), kWidth) / kWidth + kEpsilon);
  for (int i = 0; i < kWidth; ++i) row[i] *= gains[i] / deviation;
  return row;
}

}  // namespace layer_norm
