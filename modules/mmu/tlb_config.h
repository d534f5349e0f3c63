#pragma once

#include "modules/common/param.h"

namespace gputlm {

struct TlbConfig : ParamGroup {
  static constexpr Range kEntries{1, 1 << 20};
  static constexpr Range kReach{4 * kKiB, kGiB, true};
  Param sm_entries{this, "sm_entries", Unit::kCount, 16, kEntries, "Entries in the TLB of each SM"};
  Param sm_reach{this,     "sm_reach", Unit::kBytes,
                 2 * kMiB, kReach,     "Address range that one entry of an SM's TLB translates"};
  Param gpc_entries{this, "gpc_entries", Unit::kCount,
                    256,  kEntries,      "Entries in the TLB of each GPC"};
  Param gpc_reach{this,      "gpc_reach", Unit::kBytes,
                  32 * kMiB, kReach,      "Address range that one entry of a GPC's TLB translates"};
  Param gpc_latency{
      this, "gpc_latency", Unit::kCycles,
      8,    {0, 10000},    "Latency of a lookup in the GPC's TLB, after a miss in the SM's TLB"};
  Param walkers{this,
                "walkers",
                Unit::kCount,
                16,
                {1, 4096},
                "Page-table walkers, each of which performs one walk at a time for the whole GPU"};
  Param walk_reads{
      this, "walk_reads", Unit::kCount,
      1,    {1, 8},       "Page-table reads per walk; the other levels hit in the page-walk cache"};
  Param read_latency{this, "read_latency", Unit::kCycles,
                     200,  {0, 100000},    "Latency of one page-table read in a walk"};
  Param ideal{this,
              "ideal",
              {"off", "on"},
              "Whether every request hits in its SM's TLB, for limit studies"};
};

}  // namespace gputlm
