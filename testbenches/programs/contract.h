// Support for programs that check the CUDA API's documented behaviour. They also run on a real
// card.
#pragma once

#include <cuda.h>
#include <cuda_runtime.h>

#include <cstdio>
#include <cstring>
#include <initializer_list>
#include <utility>

inline int failure_count = 0;

/// Reports a mismatch and continues.
#define EXPECT_EQ(actual, expected) \
  check_equal(__LINE__, #actual, (long long)(actual), (long long)(expected))
#define EXPECT_OK(call) EXPECT_EQ(call, 0)

inline void check_equal(int line, const char* expression, long long actual, long long expected) {
  if (actual == expected) return;
  std::printf("line %d: %s is %lld, expected %lld\n", line, expression, actual, expected);
  ++failure_count;
}

inline int* allocate_zeroed(size_t count) {
  int* pointer = nullptr;
  EXPECT_OK(cudaMalloc(&pointer, count * sizeof(int)));
  EXPECT_OK(cudaMemset(pointer, 0, count * sizeof(int)));
  EXPECT_OK(cudaDeviceSynchronize());
  return pointer;
}

inline int read_integer(const int* pointer) {
  int value = -1;
  EXPECT_OK(cudaDeviceSynchronize());
  EXPECT_OK(cudaMemcpy(&value, pointer, sizeof(value), cudaMemcpyDeviceToHost));
  return value;
}

inline cudaStream_t create_stream(unsigned flags = cudaStreamNonBlocking) {
  cudaStream_t stream = nullptr;
  EXPECT_OK(cudaStreamCreateWithFlags(&stream, flags));
  return stream;
}

inline cudaEvent_t create_event(unsigned flags = cudaEventDefault) {
  cudaEvent_t event = nullptr;
  EXPECT_OK(cudaEventCreateWithFlags(&event, flags));
  return event;
}

/// More than half of the device's memory, so that two such allocations cannot coexist.
inline size_t get_large_size() {
  size_t total = 0;
  EXPECT_OK(cuDeviceTotalMem(&total, 0));
  return total / 5 * 3;
}

/// Runs the case that the first argument names. With no argument, it lists the cases.
inline int run_case(int argument_count, char** arguments,
                    std::initializer_list<std::pair<const char*, void (*)()>> cases) {
  std::setvbuf(stdout, nullptr, _IOLBF, 0);
  for (const auto& [name, function] : cases) {
    if (argument_count < 2) std::puts(name);
    if (argument_count < 2 || std::strcmp(name, arguments[1]) != 0) continue;
    function();
    std::puts(failure_count == 0 ? "PASS" : "FAIL");
    return failure_count != 0;
  }
  return 2;
}
