#pragma once

#include "modules/common/param.h"

namespace gputlm {

struct MmuConfig : ParamGroup {
  Param page{this,
             "page",
             Unit::kBytes,
             64 * kKiB,
             {64 * kKiB, 2 * kMiB, true},
             "Granularity at which managed memory faults and migrates"};
  Param fault_time{this,
                   "fault_time",
                   Unit::kTime,
                   20 * kMicrosecond,
                   {0, 1000 * kMicrosecond},
                   "Latency from a page fault on managed memory to the start of its migration; "
                   "faults in between join the batch"};
};

}  // namespace gputlm
