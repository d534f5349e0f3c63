// Probes of the tensor cores. Those of wgmma need code for sm_90a, and those of fp8 for sm_89.
#pragma once

#include "testbenches/probes/probe.h"
#include "testbenches/workloads/hopper.h"

// clang-format off
#define MMA_FORM(Name, multiply_adds, Word, constraint, least_architecture, text) \
  struct Name { \
    using Value = Word; \
    static constexpr int kMultiplyAdds = multiply_adds; \
    __device__ static void step(Word (&sums)[8], const Word (&in)[4]) { \
      if constexpr (kArchitecture < least_architecture) __trap(); \
      else asm volatile(text : BIND_8("+" constraint, sums) : BIND_4(constraint, in)); \
    } \
  };
#ifdef __CUDA_ARCH__
constexpr int kArchitecture = __CUDA_ARCH__;
#else
constexpr int kArchitecture = 0;
#endif
#define DENSE(form) "mma.sync.aligned." form " {%0, %1, %2, %3}, {%8, %9, %10, %11}, {%8, %9}, {%0, %1, %2, %3};"
#define SHORT(form) "mma.sync.aligned." form " {%0, %1, %2, %3}, {%8, %9}, {%10}, {%0, %1, %2, %3};"
#define SPARSE(form) "{ .reg .b32 e; mov.b32 e, 0x44444444; mma.sp::ordered_metadata.sync.aligned." form " {%0, %1, %2, %3}, {%8, %9, %10, %11}, {%8, %9, %10, %11}, {%0, %1, %2, %3}, e, 0; }"
MMA_FORM(MmaFp16, 2048, unsigned, "r", 800, DENSE("m16n8k16.row.col.f32.f16.f16.f32"))
MMA_FORM(MmaShort, 1024, unsigned, "r", 800, SHORT("m16n8k8.row.col.f32.f16.f16.f32"))
MMA_FORM(MmaFp16Sums, 2048, unsigned, "r", 800, "mma.sync.aligned.m16n8k16.row.col.f16.f16.f16.f16 {%0, %1}, {%8, %9, %10, %11}, {%8, %9}, {%0, %1};")
MMA_FORM(MmaBf16, 2048, unsigned, "r", 800, DENSE("m16n8k16.row.col.f32.bf16.bf16.f32"))
MMA_FORM(MmaTf32, 1024, unsigned, "r", 800, DENSE("m16n8k8.row.col.f32.tf32.tf32.f32"))
MMA_FORM(MmaInt8, 4096, unsigned, "r", 800, DENSE("m16n8k32.row.col.s32.s8.s8.s32"))
MMA_FORM(MmaInt4, 8192, unsigned, "r", 800, DENSE("m16n8k64.row.col.s32.s4.s4.s32"))
MMA_FORM(MmaBits, 32768, unsigned, "r", 800, DENSE("m16n8k256.row.col.s32.b1.b1.s32.and.popc"))
MMA_FORM(MmaFp8, 4096, unsigned, "r", 890, DENSE("m16n8k32.row.col.f32.e4m3.e4m3.f32"))
MMA_FORM(MmaSparse, 4096, unsigned, "r", 800, SPARSE("m16n8k32.row.col.f32.f16.f16.f32"))
MMA_FORM(MmaSparseInt8, 8192, unsigned, "r", 800, SPARSE("m16n8k64.row.col.s32.s8.s8.s32"))
#define WMMA(types, sums) "wmma.mma.sync.aligned.row.col.m16n16k16." types " " sums ", " FACTOR ", " FACTOR ", " sums ";"
#define FACTOR "{%8, %9, %10, %11, %8, %9, %10, %11}"
MMA_FORM(Wmma, 4096, unsigned, "r", 700, WMMA("f32.f32", "{" NAMES_8("%") "}"))
MMA_FORM(WmmaFp16Sums, 4096, unsigned, "r", 700, WMMA("f16.f16", "{" NAMES_4("%") "}"))
MMA_FORM(MmaFp64, 256, double, "d", 800, "mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0, %1}, {%8}, {%9}, {%0, %1};")
MMA_FORM(MmaFp64Long, 1024, double, "d", 900, DENSE("m16n8k8.row.col.f64.f64.f64.f64"))
// clang-format on

template <typename Form, int kChains>
__global__ void __launch_bounds__(512) use_mma(Notes* notes) {
  typename Form::Value sums[kChains][8], in[4];
  for (int i = 0; i < 4; ++i) in[i] = notes->kept[threadIdx.x ^ i];
  for (int i = 0; i < 8 * kChains; ++i) sums[i / 8][i % 8] = notes->kept[threadIdx.x ^ (4 + i)];
  time_steps<16>(notes, [&](int i) { Form::step(sums[i % kChains], in); });
  for (int i = 0; i < 8 * kChains; ++i) notes->kept[threadIdx.x] += sums[i / 8][i % 8];
}

template <typename Measure>
double for_mma(const Arguments& arguments, Measure measure) {
  switch (arguments.choice(
      0, {"fp16", "fp16_k8", "fp16_sums", "bf16", "tf32", "int8", "int4", "b1", "fp8", "sparse",
          "sparse_int8", "fp64", "wmma", "wmma_fp16_sums", "fp64_k8"})) {
    case 0: return measure(MmaFp16());
    case 1: return measure(MmaShort());
    case 2: return measure(MmaFp16Sums());
    case 3: return measure(MmaBf16());
    case 4: return measure(MmaTf32());
    case 5: return measure(MmaInt8());
    case 6: return measure(MmaInt4());
    case 7: return measure(MmaBits());
    case 8: return measure(MmaFp8());
    case 9: return measure(MmaSparse());
    case 10: return measure(MmaSparseInt8());
    case 11: return measure(MmaFp64());
    case 12: return measure(Wmma());
    case 13: return measure(WmmaFp16Sums());
    default: return measure(MmaFp64Long());
  }
}

/// mma_latency FORM: a chain through the accumulator.
inline Result mma_latency(const Arguments& arguments) {
  const auto measure = [](auto form) { return cycles_per_step(use_mma<decltype(form), 1>, 32); };
  return {for_mma(arguments, measure), "cycles"};
}

/// mma_rate FORM: 16 warps with four chains each. A sparse form counts the zeros too.
inline Result mma_rate(const Arguments& arguments) {
  const auto measure = [](auto form) {
    return 16 * form.kMultiplyAdds / cycles_per_step(use_mma<decltype(form), 4>, 512);
  };
  return {for_mma(arguments, measure), "FMA/cycle/SM"};
}

static __global__ void chase_matrices(Notes* notes) {
  __shared__ alignas(16) unsigned rows[32][4];
  for (unsigned& word : rows[threadIdx.x % 32]) word = notes->cycles;
  unsigned loaded[4] = {};
  time_steps(notes, [&](int) {
    load_matrices(loaded, reinterpret_cast<Bf16*>(rows[threadIdx.x % 32]) + loaded[0]);
  });
  notes->kept[threadIdx.x] = loaded[0];
}

/// ldmatrix THREADS: in each warp, a chain of loads of four matrices.
inline Result ldmatrix(const Arguments& arguments) {
  return {cycles_per_step(chase_matrices, arguments.number(0, 1024)), "cycles"};
}

// clang-format off
#ifdef __CUDA_ARCH_FEAT_SM90_ALL
#define WGMMA_TEXT(words, form, a, rest) \
  asm volatile("wgmma.mma_async.sync.aligned." form " {" NAMES_##words("%") "}, " a ", %" #words ", 1" rest ";" \
               : BIND_##words("+r", sums) : "l"(descriptor), BIND_4("r", in))
#else
#define WGMMA_TEXT(words, form, a, rest) __trap()
#endif
#define WGMMA_FORM(Name, n, k, words, types, a, rest) \
  struct Name { \
    static constexpr int kMultiplyAdds = 64 * n * k, kWords = words; \
    __device__ static void step(unsigned (&sums)[words], uint64_t descriptor, const unsigned (&in)[4]) { \
      WGMMA_TEXT(words, "m64n" #n "k" #k "." types, a, rest); \
    } \
  };
#define WGMMA_FP16(n, words, ...) WGMMA_FORM(Shared##n, n, 16, words, "f32.f16.f16", "%" #words, ", 1, 1, 0, 0") \
  WGMMA_FORM(Registers##n, n, 16, words, "f32.f16.f16", "{" #__VA_ARGS__ "}", ", 1, 1, 0")
WGMMA_FP16(8, 4, %5, %6, %7, %8) WGMMA_FP16(32, 16, %17, %18, %19, %20) WGMMA_FP16(64, 32, %33, %34, %35, %36)
WGMMA_FP16(128, 64, %65, %66, %67, %68) WGMMA_FP16(256, 128, %129, %130, %131, %132)
WGMMA_FORM(WgmmaTf32, 256, 8, 128, "f32.tf32.tf32", "%128", ", 1, 1")
WGMMA_FORM(WgmmaFp8, 256, 32, 128, "f32.e4m3.e4m3", "%128", ", 1, 1")
WGMMA_FORM(WgmmaInt8, 256, 32, 128, "s32.s8.s8", "%128", "")
    // clang-format on

    template <typename Form, bool kWaits>
    __global__ void __launch_bounds__(256) use_wgmma(Notes* notes) {
#ifdef __CUDA_ARCH_FEAT_SM90_ALL
  __shared__ alignas(1024) unsigned zeros[8192];
  for (int i = threadIdx.x; i < 8192; i += blockDim.x) zeros[i] = 0;
  fence_async_proxy();
  unsigned sums[Form::kWords] = {}, in[4];
  for (int i = 0; i < 4; ++i) in[i] = notes->kept[threadIdx.x ^ i];
  const uint64_t descriptor = matrix_descriptor(shared_address(zeros), 16, 1024, kSwizzle128);
  constexpr int kInRound = kWaits ? 4 : 16;
  time_steps<kInRound>(notes, [&](int i) {
    if (kWaits || i == 0) fence_warpgroup();
    Form::step(sums, descriptor, in);
    if (kWaits || i == kInRound - 1) commit_warpgroup(), await_warpgroup<kWaits ? 0 : 1>();
  });
  await_warpgroup<0>();
  for (const unsigned sum : sums) notes->kept[threadIdx.x] += sum;
#else
  __trap();
#endif
}

template <typename Measure>
double for_wgmma(const Arguments& arguments, Measure measure) {
  switch (arguments.choice(
      0, {"n8", "n32", "n64", "n128", "n256", "n8_registers", "n32_registers", "n64_registers",
          "n128_registers", "n256_registers", "tf32", "fp8", "int8"})) {
    case 0: return measure(Shared8());
    case 1: return measure(Shared32());
    case 2: return measure(Shared64());
    case 3: return measure(Shared128());
    case 4: return measure(Shared256());
    case 5: return measure(Registers8());
    case 6: return measure(Registers32());
    case 7: return measure(Registers64());
    case 8: return measure(Registers128());
    case 9: return measure(Registers256());
    case 10: return measure(WgmmaTf32());
    case 11: return measure(WgmmaFp8());
    default: return measure(WgmmaInt8());
  }
}

/// wgmma_latency FORM: each is committed and waited for.
inline Result wgmma_latency(const Arguments& arguments) {
  const auto measure = [](auto form) {
    return cycles_per_step(use_wgmma<decltype(form), true>, 128);
  };
  return {for_wgmma(arguments, measure), "cycles"};
}

/// wgmma_rate FORM WARPGROUPS: each has a chain through one accumulator.
inline Result wgmma_rate(const Arguments& arguments) {
  const int groups = arguments.number(1, 2);
  const auto measure = [&](auto form) {
    return groups * form.kMultiplyAdds /
           cycles_per_step(use_wgmma<decltype(form), false>, 128 * groups);
  };
  return {for_wgmma(arguments, measure), "FMA/cycle/SM"};
}
