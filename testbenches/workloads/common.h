// Utilities shared by the benchmark programs.
#pragma once

#include <cuda_runtime.h>

#include <cmath>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <vector>

// Ends the program with FAIL if a CUDA runtime call returns an error.
#define CUDA_CHECK(call)                                                                \
  do {                                                                                  \
    const cudaError_t status_ = (call);                                                 \
    if (status_ != cudaSuccess) {                                                       \
      std::printf("FAIL %s:%d: %s\n", __FILE__, __LINE__, cudaGetErrorString(status_)); \
      std::exit(EXIT_FAILURE);                                                          \
    }                                                                                   \
  } while (0)

// Returns argv[1], or `fallback` if it is absent. Exits with status 2 unless
// the size is a multiple of `step` between `step` and `limit`.
inline int problem_size(int argc, char** argv, int fallback, int limit, int step = 1) {
  if (argc < 2) return fallback;
  char* end = nullptr;
  const long size = std::strtol(argv[1], &end, 10);
  if (*end != '\0' || size < step || size > limit || size % step != 0) {
    std::fprintf(stderr, "usage: %s [size]  (%d to %d in steps of %d, default %d)\n", argv[0], step,
                 limit, step, fallback);
    std::exit(2);
  }
  return static_cast<int>(size);
}

inline int ceil_div(int a, int b) { return (a + b - 1) / b; }

// A fixed-seed generator, so that inputs are the same on every platform.
class Random {
 public:
  // Uniform in [0, bound).
  uint32_t below(uint32_t bound) {
    state_ = state_ * 6364136223846793005ull + 1442695040888963407ull;
    return static_cast<uint32_t>(state_ >> 32) % bound;
  }
  float uniform(float low, float high) {
    return low + (high - low) * (below(1u << 24) / 16777216.0f);
  }
  std::vector<float> floats(size_t count, float low, float high) {
    std::vector<float> values(count);
    for (float& value : values) value = uniform(low, high);
    return values;
  }

 private:
  uint64_t state_ = 1;
};

// Owns an array in device memory.
template <typename T>
class DeviceArray {
 public:
  explicit DeviceArray(size_t count) : count_(count) {
    CUDA_CHECK(cudaMalloc(&data_, count_ * sizeof(T)));
  }
  explicit DeviceArray(const std::vector<T>& host) : DeviceArray(host.size()) {
    CUDA_CHECK(cudaMemcpy(data_, host.data(), count_ * sizeof(T), cudaMemcpyHostToDevice));
  }
  DeviceArray(const DeviceArray&) = delete;
  DeviceArray& operator=(const DeviceArray&) = delete;
  ~DeviceArray() { cudaFree(data_); }

  T* get() const { return data_; }
  std::vector<T> to_host() const {
    std::vector<T> host(count_);
    CUDA_CHECK(cudaMemcpy(host.data(), data_, count_ * sizeof(T), cudaMemcpyDeviceToHost));
    return host;
  }

 private:
  T* data_ = nullptr;
  size_t count_;
};

// Waits for the kernels launched so far and checks that they ran.
inline void finish_kernels() {
  CUDA_CHECK(cudaGetLastError());
  CUDA_CHECK(cudaDeviceSynchronize());
}

// Counts elements further than `tolerance` from the expected value (NaN always
// counts) and prints the first of them.
template <typename T>
size_t count_mismatches(const std::vector<T>& got, const std::vector<T>& expected,
                        double tolerance = 0.0) {
  size_t mismatches = 0;
  for (size_t i = 0; i < expected.size(); ++i) {
    const double actual = got[i], wanted = expected[i];
    if (std::fabs(actual - wanted) <= tolerance) continue;
    if (mismatches++ == 0) std::printf("element %zu: got %.9g, expected %.9g\n", i, actual, wanted);
  }
  return mismatches;
}

// Prints the verdict and returns the exit status.
inline int report(const char* name, int size, size_t mismatches) {
  std::printf("%s %s size=%d mismatches=%zu\n", mismatches ? "FAIL" : "PASS", name, size,
              mismatches);
  return mismatches ? EXIT_FAILURE : EXIT_SUCCESS;
}
