// What the probes share.
#pragma once

#include <algorithm>
#include <string>

#include "testbenches/workloads/common.h"

struct Result {
  double value;
  const char* unit;
};

[[noreturn]] inline void reject(const std::string& message) {
  std::fprintf(stderr, "%s\n", message.c_str());
  std::exit(2);
}

struct Arguments {
  std::vector<std::string> words;

  int number(size_t index, long most, long least = 1) const {
    char* end = nullptr;
    const long value = index < words.size() ? std::strtol(words[index].c_str(), &end, 10) : -1;
    if (value < least || value > most || *end != '\0')
      reject("argument " + std::to_string(index + 1) + " must be from " + std::to_string(least) +
             " to " + std::to_string(most));
    return static_cast<int>(value);
  }
  size_t choice(size_t index, std::initializer_list<std::string> choices) const {
    const auto found =
        std::find(choices.begin(), choices.end(), index < words.size() ? words[index] : "");
    if (found != choices.end()) return found - choices.begin();
    std::string message = "argument " + std::to_string(index + 1) + " must be one of:";
    for (const std::string& choice : choices) message += " " + choice;
    reject(message);
  }
};

inline int attribute(cudaDeviceAttr which) {
  int value = 0;
  CUDA_CHECK(cudaDeviceGetAttribute(&value, which, 0));
  return value;
}

inline int scale() {
  const char* text = std::getenv("PROBE_SCALE");
  return text != nullptr ? std::max(std::atoi(text), 1) : 1;
}

template <typename Work>
double seconds_of(Work work, cudaStream_t stream = nullptr) {
  cudaEvent_t start, end;
  CUDA_CHECK(cudaEventCreate(&start));
  CUDA_CHECK(cudaEventCreate(&end));
  CUDA_CHECK(cudaEventRecord(start, stream));
  work();
  CUDA_CHECK(cudaGetLastError());
  CUDA_CHECK(cudaEventRecord(end, stream));
  CUDA_CHECK(cudaEventSynchronize(end));
  float milliseconds = 0;
  CUDA_CHECK(cudaEventElapsedTime(&milliseconds, start, end));
  return milliseconds / 1e3;
}

__device__ inline long long nanoseconds_now() {
  long long now;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
  return now;
}

/// Where a kernel leaves its cycles, and the results that keep its work from being removed.
struct Notes {
  long long cycles;
  double kept[1024];
};

constexpr int kUnrolled = 128;
constexpr int kRounds = 8;

/// Times kRounds of kUnrolled steps in a whole block, after a round that fills the caches. Slow
/// steps hide the loop around them, and compile far more quickly in shorter rounds.
template <int kInRound = kUnrolled, typename Step>
__device__ void time_steps(Notes* notes, Step step) {
  long long start = 0;
#pragma unroll 1
  for (int pass = 0; pass < 2; ++pass) {
    __syncthreads();
    start = clock64();
    __syncthreads();  // Or a warp that is served last would start its clock late.
#pragma unroll 1
    for (int round = 0; round < (pass == 0 ? 1 : kRounds * kUnrolled / kInRound); ++round) {
#pragma unroll
      for (int i = 0; i < kInRound; ++i) step(i);
    }
  }
  __syncthreads();
  notes->cycles = clock64() - start;
}

/// Runs a kernel, and returns the cycles that it noted.
template <typename... Parameters>
double cycles_of(void (*kernel)(Notes*, Parameters...), int blocks, int threads,
                 Parameters... values) {
  DeviceArray<Notes> notes(std::vector<Notes>(1));
  kernel<<<blocks, threads>>>(notes.get(), values...);
  CUDA_CHECK(cudaGetLastError());
  return static_cast<double>(notes.to_host()[0].cycles);
}

/// For one block of a kernel that uses time_steps.
template <typename... Parameters>
double cycles_per_step(void (*kernel)(Notes*, Parameters...), int threads, Parameters... values) {
  return cycles_of(kernel, 1, threads, values...) / (kRounds * kUnrolled);
}

/// What one more unit of work adds to the seconds of `run(units)`, once the caches are warm.
template <typename Run>
double seconds_per_unit(unsigned more, Run run) {
  const auto seconds = [&](unsigned units) { return seconds_of([&] { run(units); }); };
  seconds(2);
  const double overhead = seconds(1);
  return (seconds(1 + more) - overhead) / more;
}
