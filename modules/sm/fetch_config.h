#pragma once

#include "modules/common/param.h"

namespace gputlm {

struct FetchConfig : ParamGroup {
  static constexpr Range kSize{kLineBytes, 16 * kMiB};
  static constexpr Range kLatency{0, 10000};
  Param l0_size{this,
                "l0_size",
                Unit::kBytes,
                16 * kKiB,
                kSize,
                "Capacity of each sub-core's L0 instruction cache; an instruction takes 16 bytes"};
  Param prefetch{
      this,         "prefetch",
      Unit::kCount, 8,
      {0, 64},      "128-byte lines that the L0 instruction cache prefetches ahead after a miss"};
  Param constant_size{this,     "constant_size", Unit::kBytes,
                      2 * kKiB, kSize,           "Capacity of each SM's constant cache"};
  Param constant_latency{
      this,
      "constant_latency",
      Unit::kCycles,
      28,
      {1, 10000},
      "Load-to-use latency of an indexed constant load that hits in the constant cache"};
  Param constant_interval{this,
                          "constant_interval",
                          Unit::kCycles,
                          2,
                          {1, 10000},
                          "Cycles for which each distinct address of an indexed constant load "
                          "occupies the constant cache"};
  Param l15_size{this,
                 "l15_size",
                 Unit::kBytes,
                 128 * kKiB,
                 kSize,
                 "Capacity of each SM's L1.5 cache, which serves misses of the L0 instruction "
                 "caches and the constant cache"};
  Param l15_latency{
      this,
      "l15_latency",
      Unit::kCycles,
      62,
      kLatency,
      "Latency that the L1.5 cache adds to an L0 instruction cache miss or a constant cache miss"};
  Param l15_width{this, "l15_width",    Unit::kBytes,
                  64,   {1, 64 * kKiB}, "Bytes per cycle that the L1.5 cache delivers"};
  Param miss_latency{
      this, "miss_latency", Unit::kCycles,
      156,  kLatency,       "Latency that an L1.5 cache miss adds for its fetch from the L2"};
  Param ideal{this,
              "ideal",
              {"off", "on"},
              "Whether every instruction fetch and constant access hits, for limit studies"};
};

}  // namespace gputlm
