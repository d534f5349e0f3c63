#pragma once

#include "modules/common/replacement_policy.h"

namespace gputlm {

struct L2Config : ParamGroup {
  enum WritePolicy { kWriteBack, kWriteThrough };
  static constexpr unsigned kMaxPartitions = 8;

  Param size{this,
             "size",
             Unit::kBytes,
             40 * kMiB,
             {kKiB, 16 * kGiB},
             "Total capacity of the L2, which has one slice per DRAM channel"};
  Param clock{
      this,
      "clock",
      Unit::kFrequency,
      0,
      {0, 20'000 * kMHz},
      "Clock frequency of the L2, to which its latencies and width refer; 0 means gpu.clock"};
  Param ways{this, "ways", Unit::kCount, 16, {1, 1024}, "Associativity of the L2"};
  Param line_size{this,
                  "line_size",
                  Unit::kBytes,
                  kLineBytes,
                  {kSectorBytes, kLineBytes, true},
                  "Allocation granularity of the L2; shorter lines within an aligned 128 bytes "
                  "share their set and replacement state"};
  Param set_mapping{this,
                    "set_mapping",
                    {"even", "scattered"},
                    "Whether the L2's index hash spreads consecutive lines over the sets evenly or "
                    "pseudo-randomly"};
  Param replacement{this, "replacement", policy_names(ReplacementPolicy::kKind, "lru"),
                    "Replacement policy of the L2"};
  Param hit_latency{
      this, "hit_latency", Unit::kCycles,
      33,   {1, 10000},    "Latency of an L2 slice from the tag lookup to the response, on a hit"};
  Param partitions{
      this, "partitions",        Unit::kCount,
      2,    {1, kMaxPartitions}, "L2 partitions, among which the slices and the SMs are divided"};
  Param far_latency{
      this,
      "far_latency",
      Unit::kCycles,
      150,
      {0, 10000},
      "Round-trip latency added when an SM accesses an L2 slice in another partition"};
  Param width{this, "width",         Unit::kBytes,
              64,   {1, kLineBytes}, "Bytes per cycle that one L2 slice reads or writes"};
  Param atomic_interval{
      this, "atomic_interval", Unit::kCycles,
      1,    {1, 1000},         "Cycles for which each sector of an atomic occupies an L2 slice"};
  Param atomic_latency{this, "atomic_latency", Unit::kCycles,
                       20,   {0, 10000},       "Latency that an atomic adds to l2.hit_latency"};
  Param queue{this, "queue",    Unit::kCount,
              32,   {1, 65536}, "Capacity of an L2 slice's input queue, in requests"};
  Param misses{
      this,
      "misses",
      Unit::kCount,
      192,
      {1, 65536},
      "Outstanding fetches and write-backs of an L2 slice at which a further miss stalls it"};
  Param fetch_size{this,
                   "fetch_size",
                   Unit::kBytes,
                   kSectorBytes,
                   {kSectorBytes, kLineBytes, true},
                   "Granularity at which an L2 miss fetches from DRAM"};
  Param write_policy{
      this, "write_policy", {"back", "through"}, "Whether the L2 is write-back or write-through"};
  Param ideal{this,
              "ideal",
              {"off", "on"},
              "Whether every access hits in the L2, in the SM's own partition, for limit studies"};
};

}  // namespace gputlm
