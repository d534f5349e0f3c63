#pragma once

#include "modules/common/param.h"

namespace gputlm {

struct HostConfig : ParamGroup {
  Param memory_latency{this,
                       "memory_latency",
                       Unit::kTime,
                       100 * kNanosecond,
                       {0, 1000 * kMicrosecond},
                       "Latency of host memory for a GPU's access, without PCIe"};
  Param memory_bandwidth{this,
                         "memory_bandwidth",
                         Unit::kBandwidth,
                         200'000'000'000,
                         {1'000'000, 100'000'000'000'000},
                         "Bandwidth of host memory, shared by the reads and writes of all GPUs"};
  Param copy_bandwidth{
      this,
      "copy_bandwidth",
      Unit::kBandwidth,
      12'000'000'000,
      {1'000'000, 100'000'000'000'000},
      "Bandwidth at which the host copies between pageable memory and a pinned staging buffer"};
  Param staging{this,
                "staging",
                Unit::kBytes,
                kMiB,
                {4 * kKiB, 64 * kMiB, true},
                "Size of each of the two pinned host buffers that a pageable copy or a staged peer "
                "copy uses alternately"};
  Param copy_submit_time{this,
                         "copy_submit_time",
                         Unit::kTime,
                         2600 * kNanosecond,
                         {0, 1000 * kMicrosecond},
                         "Host time that the driver takes to submit a copy or a fill"};
  Param submit_time{
      this,
      "submit_time",
      Unit::kTime,
      800 * kNanosecond,
      {0, 1000 * kMicrosecond},
      "Host time that the driver takes to submit a launch, an event or a synchronisation"};
  Param query_time{
      this,
      "query_time",
      Unit::kTime,
      500 * kNanosecond,
      {kNanosecond, 1000 * kMicrosecond},
      "Host time that the driver takes to query whether a stream or an event has completed"};
};

}  // namespace gputlm
