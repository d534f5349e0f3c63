// What the programs that validate sampling share. They exist for their timing, and check no
// results: validate.py compares a sampled run of each with a fully timed one.
#pragma once

#include <algorithm>
#include <map>
#include <string>

#include "testbenches/workloads/common.h"

constexpr int kBlockSize = 256;

__device__ inline int get_thread_index() { return blockIdx.x * blockDim.x + threadIdx.x; }

__device__ inline unsigned hash_word(unsigned word) {
  word = (word ^ word >> 16) * 0x7feb352dU;
  word = (word ^ word >> 15) * 0x846ca68bU;
  return word ^ word >> 16;
}

__device__ inline float reduce_warp(float value) {
  for (int offset = 16; offset > 0; offset /= 2) value += __shfl_xor_sync(~0U, value, offset);
  return value;
}

// Launches exactly `thread_count` threads, which must be a multiple of kBlockSize.
template <typename... Parameters, typename... Arguments>
void launch_threads(void (*kernel)(Parameters...), int thread_count, Arguments... arguments) {
  kernel<<<thread_count / kBlockSize, kBlockSize>>>(arguments...);
}

inline std::vector<float> make_floats(size_t count) { return Random().floats(count, 0, 1); }

inline std::vector<int> make_indices(size_t count, int bound) {
  Random random;
  std::vector<int> indices(count);
  for (int& index : indices) index = random.below(bound);
  return indices;
}

// The offsets of a sparse matrix whose row lengths follow a power law, up to `max_length`.
inline std::vector<int> make_row_offsets(int row_count, int max_length) {
  Random random;
  std::vector<int> offsets{0};
  for (int row = 0; row < row_count; ++row) {
    const float length = 2 / std::pow(random.uniform(1e-6f, 1), 0.6f);
    offsets.push_back(offsets.back() + std::min(max_length, static_cast<int>(length)));
  }
  return offsets;
}

// A random matrix in CSR format, whose nonzero elements are all equal.
struct SparseMatrix {
  SparseMatrix(int row_count, int max_length)
      : host_offsets(make_row_offsets(row_count, max_length)),
        offsets(host_offsets),
        columns(make_indices(host_offsets.back(), row_count)) {}

  std::vector<int> host_offsets;
  DeviceArray<int> offsets;
  DeviceArray<int> columns;
};

__global__ void multiply_sparse(const int* offsets, const int* columns, const float* x, float* y) {
  const int row = get_thread_index();
  float sum = 0;
  for (int index = offsets[row]; index < offsets[row + 1]; ++index) sum += x[columns[index]];
  y[row] = 0.15f + 0.1f * sum;
}

// The main function of a program whose arguments are the name of a pattern and its size.
inline int run_pattern(int argc, char** argv,
                       const std::map<std::string, void (*)(int)>& patterns) {
  const auto pattern = argc == 3 ? patterns.find(argv[1]) : patterns.end();
  if (pattern == patterns.end()) {
    std::fprintf(stderr, "usage: %s PATTERN SIZE\npatterns:", argv[0]);
    for (const auto& [name, run] : patterns) std::fprintf(stderr, " %s", name.c_str());
    std::fprintf(stderr, "\n");
    return 2;
  }
  pattern->second(problem_size(argc - 1, argv + 1, 0, 1 << 28, kBlockSize));
  finish_kernels();
  return 0;
}
