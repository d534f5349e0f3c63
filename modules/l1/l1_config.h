#pragma once

#include "modules/l1/l1_policies.h"

namespace gputlm {

struct L1Config : ParamGroup {
  enum WritePolicy { kAllocate, kUpdate, kEvict };
  static constexpr unsigned kMaxTagBanks = 16;

  Param size{this,
             "size",
             Unit::kBytes,
             192 * kKiB,
             {kKiB, 64 * kMiB},
             "Capacity of one SM's L1 cache, including the shared memory carve-out unless "
             "sm.shared_storage is apart"};
  Param ways{this, "ways", Unit::kCount, 8, {1, 1024}, "Associativity of the L1 cache"};
  Param hit_latency{this, "hit_latency", Unit::kCycles,
                    33,   {1, 10000},    "Load-to-use latency of an L1 hit"};
  Param fill_latency{this,
                     "fill_latency",
                     Unit::kCycles,
                     128,
                     {1, 10000},
                     "Latency from a response leaving the crossbar to the use of its data in the "
                     "SM; an upper bound of the SMs' run-ahead window"};
  Param requests{this, "requests", Unit::kCount,
                 1024, {1, 65536}, "Maximum outstanding misses, writes and atomics of one L1"};
  Param width{this, "width",        Unit::kBytes,
              32,   {1, 64 * kKiB}, "Bytes per cycle of requests from one L1 to the crossbar"};
  Param data_width{this,
                   "data_width",
                   Unit::kBytes,
                   kLineBytes,
                   {kSectorBytes, kLineBytes, true},
                   "Bytes per cycle that a global access reads or writes in the L1 data array; 128 "
                   "leaves only bank conflicts as a limit"};
  Param tag_banks{
      this,
      "tag_banks",
      Unit::kCount,
      4,
      {1, kMaxTagBanks, true},
      "Tag banks of the L1, selected by a hash of the address; each looks up one line per cycle"};
  Param write_policy{this,
                     "write_policy",
                     {"allocate", "update", "evict"},
                     "Whether a store allocates its fully written sectors in the write-through L1, "
                     "only updates cached sectors, or invalidates them"};
  Param replacement{this, "replacement", policy_names(ReplacementPolicy::kKind, "lru"),
                    "Replacement policy of the L1 cache"};
  Param bypass{
      this, "bypass", policy_names(BypassPolicy::kKind, "none"),
      "Policy that selects loads to bypass the L1, in addition to those whose cache operator does"};
  Param prefetch{this, "prefetch", policy_names(PrefetchPolicy::kKind, "none"),
                 "Prefetch policy of the L1 cache"};
  Param shared_banks{this, "shared_banks", Unit::kCount,
                     32,   {4, 64, true},  "Four-byte banks of an SM's shared memory"};
  Param shared_latency{this,
                       "shared_latency",
                       Unit::kCycles,
                       24,
                       {1, 10000},
                       "Latency from the issue of a conflict-free shared memory load or a shuffle "
                       "to a dependent issue"};
  Param conflict_latency{this,
                         "conflict_latency",
                         Unit::kCycles,
                         1,
                         {0, 1000},
                         "Latency that each L1 or shared memory bank conflict adds to an access, "
                         "beyond its cycle in the pipeline"};
  Param ideal{this,
              "ideal",
              {"off", "on"},
              "Whether every access to the GPU's own memory hits in the L1, for limit studies; SMs "
              "then run in lock step"};
};

}  // namespace gputlm
