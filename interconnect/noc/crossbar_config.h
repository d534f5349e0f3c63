#pragma once

#include "modules/common/policy.h"

namespace gputlm {

struct CrossbarConfig : ParamGroup {
  static constexpr const char* kPolicyKind = "slice mapping";

  Param clock{
      this,
      "clock",
      Unit::kFrequency,
      0,
      {0, 20'000 * kMHz},
      "Clock frequency of the crossbar, to which its latency and widths refer; 0 means gpu.clock"};
  Param latency{this,          "latency",
                Unit::kCycles, 20,
                {0, 10000},    "Latency of the crossbar in each direction, without serialisation"};
  Param width{this,
              "width",
              Unit::kBytes,
              64,
              {1, 64 * kKiB},
              "Bytes per cycle in each direction of the crossbar port of an SM or an L2 slice"};
  Param gpc_width{this,
                  "gpc_width",
                  Unit::kBytes,
                  568,
                  {0, kMiB},
                  "Bytes per cycle of crossbar responses to all SMs of a GPC; 0 removes the GPC's "
                  "limit in both directions"};
  Param gpc_request_width{
      this,
      "gpc_request_width",
      Unit::kBytes,
      365,
      {0, kMiB},
      "Bytes per cycle of crossbar requests from all SMs of a GPC; 0 means crossbar.gpc_width"};
  Param queue{this,
              "queue",
              Unit::kCount,
              32,
              {1, 65536},
              "Requests of one crossbar input that wait for their L2 slices, at which "
              "back-pressure stops that input"};
  Param backpressure_latency{
      this,
      "backpressure_latency",
      Unit::kCycles,
      150,
      {1, 10000},
      "Latency from a change in the requests that wait for the L2 slices to the back-pressure on "
      "their crossbar input; an upper bound of the memory system's window"};
  Param interleave{this,
                   "interleave",
                   Unit::kBytes,
                   512,
                   {kLineBytes, 64 * kKiB, true},
                   "Granule of consecutive addresses that the crossbar maps to one L2 slice"};
  Param mapping{this, "mapping", policy_names(kPolicyKind, "hashed"),
                "Policy that maps each granule of crossbar.interleave bytes to an L2 slice"};
  Param ideal{this,
              "ideal",
              {"off", "on"},
              "Whether the crossbar has unlimited widths and queues, for limit studies"};
};

}  // namespace gputlm
