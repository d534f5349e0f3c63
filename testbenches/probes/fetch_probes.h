// Probes of the instruction and constant caches.
#pragma once

#include "testbenches/probes/pipe_probes.h"

constexpr int kStretchKib = 4;
constexpr int kStretchInstructions = kStretchKib * 1024 / 16;
constexpr int kStretches = 64;

template <int kStretch>
__device__ __forceinline__ void run_stretches(Chains<Fp32, 8>& chains, int stretches, int skipped) {
  if (kStretch >= skipped) {
#pragma unroll
    for (int i = 0; i < kStretchInstructions - 4; ++i) chains.step(i);
  }
  if constexpr (kStretch + 1 < kStretches) {
    if (kStretch + 1 < stretches) run_stretches<kStretch + 1>(chains, stretches, skipped);
  }
}

static __global__ void run_long_code(Notes* notes, int stretches, int skipped, int passes) {
  Chains<Fp32, 8> chains(notes, passes);
  long long start = 0;
#pragma unroll 1
  for (int pass = 0; pass < passes; ++pass) {
    __syncthreads();
    start = clock64();
    run_stretches<0>(chains, stretches, skipped);
  }
  __syncthreads();
  notes->cycles = clock64() - start;
  chains.keep(notes);
}

/// code loop|once|jumps KIB THREADS: the cycles of each 4 KiB of straight code, in the third turn
/// of a loop, or at the start of a second launch, or there when each is jumped over.
inline Result code(const Arguments& arguments) {
  const size_t kind = arguments.choice(0, {"loop", "once", "jumps"});
  const int stretches = arguments.number(1, kStretches * kStretchKib, kStretchKib) / kStretchKib;
  const auto run = [&] {
    return cycles_of(run_long_code, 1, arguments.number(2, 1024), stretches,
                     kind == 2 ? stretches : 0, kind == 0 ? 3 : 1);
  };
  run();
  return {run() / stretches, "cycles"};
}

constexpr int kConstantBytes = 63 * 1024;
static __constant__ unsigned next_offsets[kConstantBytes / 4];

static __global__ void chase_constants(Notes* notes, int stride) {
  unsigned offset = threadIdx.x * stride;
  const auto hop = [&](int) {
    offset =
        *reinterpret_cast<const unsigned*>(reinterpret_cast<const char*>(next_offsets) + offset);
  };
  for (int i = 0; i < kConstantBytes / 64; ++i) hop(i);
  time_steps(notes, hop);
  notes->kept[threadIdx.x] = offset;
}

/// constant_latency KIB LANES: each lane follows its own word through every 64 bytes.
inline Result constant_latency(const Arguments& arguments) {
  std::vector<unsigned> offsets(arguments.number(0, kConstantBytes / 1024) * 1024 / 4);
  for (size_t i = 0; i < offsets.size(); ++i) offsets[i] = (i + 16) % offsets.size() * 4;
  CUDA_CHECK(cudaMemcpyToSymbol(next_offsets, offsets.data(), offsets.size() * 4));
  return {cycles_per_step(chase_constants, arguments.number(1, 32), 4), "cycles"};
}
