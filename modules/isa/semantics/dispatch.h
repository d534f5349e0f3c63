// Picks the best version of a function that Highway has compiled for each instruction set.
// Highway's own dispatch would do, but loading its library calibrates a timer, which takes a
// quarter of a short simulation.
#pragma once

#include <hwy/highway.h>

#if HWY_ARCH_X86 && (HWY_TARGETS & HWY_AVX3) && (HWY_TARGETS & HWY_AVX2)

#define GPUTLM_BEST_VERSION(function)                                                          \
  (__builtin_cpu_init(), __builtin_cpu_supports("avx512vl") &&                                 \
                                 __builtin_cpu_supports("avx512dq") &&                         \
                                 __builtin_cpu_supports("avx512bw")                            \
                             ? &N_AVX3::function                                               \
                         : __builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2") && \
                                 __builtin_cpu_supports("fma")                                 \
                             ? &N_AVX2::function                                               \
                             : &HWY_STATIC_DISPATCH(function))

#else

#define GPUTLM_BEST_VERSION(function) (&HWY_STATIC_DISPATCH(function))

#endif
