// Probes of an SM's pipes, branches and barriers.
#pragma once

#include "testbenches/probes/probe.h"

// Each advances `x` by one instruction, which is kOperations operations in a lane.
struct Fp32 {
  using Value = float;
  static constexpr int kOperations = 2;
  __device__ static void step(float& x, float y) {
    asm volatile("fma.rn.f32 %0, %0, %1, %1;" : "+f"(x) : "f"(y));
  }
};
struct Fp64 {
  using Value = double;
  static constexpr int kOperations = 2;
  __device__ static void step(double& x, double y) {
    asm volatile("fma.rn.f64 %0, %0, %1, %1;" : "+d"(x) : "d"(y));
  }
};
struct Fp16 {
  using Value = unsigned;
  static constexpr int kOperations = 4;
  __device__ static void step(unsigned& x, unsigned y) {
    asm volatile("fma.rn.f16x2 %0, %0, %1, %1;" : "+r"(x) : "r"(y));
  }
};
struct Int32 {
  using Value = unsigned;
  static constexpr int kOperations = 2;
  __device__ static void step(unsigned& x, unsigned y) {
    asm volatile("mad.lo.u32 %0, %0, %0, %1;" : "+r"(x) : "r"(y));
  }
};
struct Root {
  using Value = float;
  static constexpr int kOperations = 1;
  __device__ static void step(float& x, float /*y*/) {
    asm volatile("sqrt.approx.ftz.f32 %0, %0;" : "+f"(x));
  }
};

struct Logic {
  using Value = unsigned;
  static constexpr int kOperations = 1;
  __device__ static void step(unsigned& x, unsigned y) {
    asm volatile("shf.l.wrap.b32 %0, %0, %1, 3;" : "+r"(x) : "r"(y));
  }
};
struct Wide {
  using Value = unsigned long long;
  static constexpr int kOperations = 1;
  __device__ static void step(Value& x, Value /*y*/) {
    asm volatile("{ .reg .b32 low, high; mov.b64 {low, high}, %0; mul.wide.u32 %0, low, high; }"
                 : "+l"(x));
  }
};
struct Convert {
  using Value = unsigned;
  static constexpr int kOperations = 1;
  __device__ static void step(unsigned& x, unsigned /*y*/) {
    asm volatile("cvt.rzi.ftz.u32.f32 %0, %1;" : "=r"(x) : "f"(__uint_as_float(x)));
  }
};

/// Instructions; with so many, the loop around them is under 1% of all.
constexpr int kPerStep = 4;

template <typename Pipe, int kChains>
struct Chains {
  __device__ Chains(const Notes* notes, float seed) : y(seed) {
    for (int chain = 0; chain < kChains; ++chain) x[chain] = notes->kept[threadIdx.x ^ chain];
  }
  __device__ void step(int i) { Pipe::step(x[i % kChains], y); }
  __device__ void keep(Notes* notes) const {
    for (int chain = 0; chain < kChains; ++chain) notes->kept[threadIdx.x] += x[chain];
  }

  typename Pipe::Value x[kChains];
  typename Pipe::Value y;
};

template <typename Pipe, int kChains>
__global__ void use_pipe(Notes* notes, float seed) {
  Chains<Pipe, kChains> chains(notes, seed);
  time_steps(notes, [&](int i) {
    for (int j = 0; j < kPerStep; ++j) chains.step(kPerStep * i + j);
  });
  chains.keep(notes);
}

template <typename Pipe>
__global__ void use_beside_fp32(Notes* notes, float seed) {
  Chains<Fp32, 4> floats(notes, seed);
  Chains<Pipe, 4> others(notes, seed);
  time_steps(notes, [&](int i) {
    for (int j = 0; j < kPerStep / 2; ++j) {
      floats.step(kPerStep / 2 * i + j);
      others.step(kPerStep / 2 * i + j);
    }
  });
  floats.keep(notes);
  others.keep(notes);
}

template <typename Measure>
double for_pipe(const Arguments& arguments, Measure measure) {
  switch (
      arguments.choice(0, {"fp32", "fp64", "fp16", "int32", "logic", "wide", "convert", "sqrt"})) {
    case 0: return measure(Fp32());
    case 1: return measure(Fp64());
    case 2: return measure(Fp16());
    case 3: return measure(Int32());
    case 4: return measure(Logic());
    case 5: return measure(Wide());
    case 6: return measure(Convert());
    default: return measure(Root());
  }
}

/// pipe_latency PIPE: one warp's chain of dependent instructions.
inline Result pipe_latency(const Arguments& arguments) {
  const auto measure = [](auto pipe) {
    return cycles_per_step(use_pipe<decltype(pipe), 1>, 32, 0.5f) / kPerStep;
  };
  return {for_pipe(arguments, measure), "cycles"};
}

/// pipe_rate PIPE: 32 warps with eight chains each.
inline Result pipe_rate(const Arguments& arguments) {
  const auto measure = [](auto pipe) {
    return 1024 * kPerStep * pipe.kOperations /
           cycles_per_step(use_pipe<decltype(pipe), 8>, 1024, 0.5f);
  };
  return {for_pipe(arguments, measure), "op/cycle/SM"};
}

/// pipe_mix PIPE: the same, with every other instruction an FP32 one.
inline Result pipe_mix(const Arguments& arguments) {
  const auto measure = [](auto pipe) {
    return 32 * kPerStep / cycles_per_step(use_beside_fp32<decltype(pipe)>, 1024, 0.5f);
  };
  return {for_pipe(arguments, measure), "instr/cycle/SM"};
}

constexpr int kTurns = 1024;

static __global__ void loop(Notes* notes, int turns) {
  Chains<Fp32, 1> chain(notes, turns);
  for (int pass = 0; pass < 2; ++pass) {
    const long long start = clock64();
#pragma unroll 1
    for (int turn = threadIdx.x; turn < turns; ++turn) chain.step(0);
    notes->cycles = clock64() - start;
  }
  chain.keep(notes);
}

/// branch: a turn of a loop around one instruction.
inline Result branch(const Arguments& /*arguments*/) {
  return {cycles_of(loop, 1, 1, kTurns) / kTurns, "cycles"};
}

static __global__ void part_ways(Notes* notes, int turns, unsigned second_way) {
  Chains<Fp32, 1> floats(notes, turns);
  Chains<Logic, 1> bits(notes, turns);
  const long long start = clock64();
#pragma unroll 1
  for (int turn = 0; turn < turns; ++turn) {
    if (__funnelshift_r(second_way, second_way, threadIdx.x + turn) & 1) {
      for (int i = 0; i < 16; ++i) floats.step(i);
    } else {
      for (int i = 0; i < 16; ++i) bits.step(i);
    }
  }
  notes->cycles = clock64() - start;
  floats.keep(notes);
  bits.keep(notes);
}

/// divergence WAYS: a turn of a loop around two paths of 16 instructions, of which a warp takes one
/// or both.
inline Result divergence(const Arguments& arguments) {
  const unsigned second_way = arguments.number(0, 2) == 1 ? 0 : 0xffff;
  return {cycles_of(part_ways, 1, 32, kTurns, second_way) / kTurns, "cycles"};
}

static __global__ void meet(Notes* notes) {
  time_steps(notes, [](int) { asm volatile("bar.sync 0;"); });
}

/// barrier THREADS
inline Result barrier(const Arguments& arguments) {
  return {cycles_per_step(meet, arguments.number(0, 1024)), "cycles"};
}

static __global__ void pass_along(Notes* notes) {
  unsigned x = threadIdx.x;
  time_steps(notes, [&](int) { x = __shfl_xor_sync(~0U, x, 1); });
  notes->kept[threadIdx.x] = x;
}

/// shuffle THREADS: a chain of dependent shuffles in each warp.
inline Result shuffle(const Arguments& arguments) {
  return {cycles_per_step(pass_along, arguments.number(0, 1024)), "cycles"};
}
