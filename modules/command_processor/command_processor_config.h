#pragma once

#include "modules/common/policy.h"

namespace gputlm {

struct CommandProcessorConfig : ParamGroup {
  static constexpr const char* kPolicyKind = "placement";

  Param launch_setup{
      this,
      "launch_setup",
      Unit::kCycles,
      1772,
      {0, 1'000'000},
      "Command processor latency from the start of a kernel to the dispatch of its first block"};
  Param graph_setup{this,
                    "graph_setup",
                    Unit::kCycles,
                    500,
                    {0, 1'000'000},
                    "Command processor latency from the start of a graph's kernel node to the "
                    "dispatch of its first block"};
  Param launch_decode{this,
                      "launch_decode",
                      Unit::kCycles,
                      660,
                      {0, 1'000'000},
                      "Command processor latency from a launch reaching the head of its stream to "
                      "the start of the kernel; graph nodes skip it"};
  Param dispatch_interval{
      this,          "dispatch_interval",
      Unit::kCycles, 1,
      {1, 10000},    "Minimum interval between two block dispatches of the command processor"};
  Param timed_flushes{this,
                      "timed_flushes",
                      Unit::kCount,
                      8,
                      {0, 1'000'000},
                      "Launches of a kernel that only overwrites the whole L2 that are timed "
                      "before later ones may reuse their time; 0 times every launch"};
  Param placement{this, "placement", policy_names(kPolicyKind, "round-robin"),
                  "Policy by which the command processor selects the SM for each block"};
};

}  // namespace gputlm
