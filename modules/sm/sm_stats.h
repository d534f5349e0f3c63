// The SM's counters, in the sections "sm", "scheduler" and "pipe".
#pragma once

#include <array>
#include <utility>

#include "modules/common/counter.h"
#include "modules/isa/ir/issue_cost.h"
#include "modules/sm/stall_reason.h"

namespace gputlm {

enum class StallUnit { kWarpCycles, kSchedulerCycles };

/// Both strings last until the process ends.
const char* get_stall_counter_name(unsigned reason);
const char* get_stall_counter_description(StallUnit unit, unsigned reason);

/// A counter for each of the first `kCount` stall reasons.
template <unsigned kCount>
class StallCounters {
 public:
  StallCounters(CounterGroup* group, StallUnit unit)
      : StallCounters(group, unit, std::make_index_sequence<kCount>()) {}

  Counter& operator[](Stall reason) { return counters_[static_cast<unsigned>(reason)]; }
  const Counter& operator[](Stall reason) const { return counters_[static_cast<unsigned>(reason)]; }

 private:
  template <std::size_t... kReasons>
  StallCounters(CounterGroup* group, StallUnit unit, std::index_sequence<kReasons...> /*reasons*/)
      : counters_{{{group, get_stall_counter_name(kReasons),
                    get_stall_counter_description(unit, kReasons)}...}} {}

  std::array<Counter, kCount> counters_;
};

/// Each cycle from a warp's launch to its exit is one of issue_cycles or one of the stalls.
struct SmStats : CounterGroup {
  Counter issue_cycles{this, "issue_cycles", "Cycles in which a sub-core issued an instruction"};
  StallCounters<kWarpStallCount> stalls{this, StallUnit::kWarpCycles};
  Counter stall_not_selected{
      this, "stall_not_selected",
      "Warp-cycles eligible to issue while the scheduler chose another warp"};
  Counter warp_cycles{this, "warp_cycles", "Cycles from launch to exit, summed over warps"};
  Counter active_cycles{this, "active_cycles", "Cycles in which an SM held at least one block"};
  Counter blocks{this, "blocks", "Blocks started on an SM"};
};

/// While its SM holds a block, each cycle of a scheduler is one of sm.issue_cycles or one of these.
/// An idle interval is charged to the instruction that ends it, by what that was waiting for.
struct SchedulerStats : CounterGroup {
  StallCounters<kStallCount> stalls{this, StallUnit::kSchedulerCycles};
};

/// In the order of isa::Pipe.
struct PipeStats : CounterGroup {
  std::array<Counter, isa::kPipeCount> issues{{
      {this, "int", "Instructions issued to the INT32 pipe"},
      {this, "fp32", "Instructions issued to the FP32 pipe"},
      {this, "multiply", "Instructions issued to the integer multiplier, such as IMAD"},
      {this, "fp64", "Instructions issued to the FP64 pipe"},
      {this, "fp16", "Instructions issued to the FP16 pipe"},
      {this, "sfu", "Instructions issued to the special function unit"},
      {this, "special", "Instructions issued to the pipe that reads special registers"},
      {this, "control", "Instructions issued to the control-flow pipe"},
      {this, "memory", "Instructions issued to the load/store pipe"},
      {this, "tensor", "Instructions issued to a tensor core"},
      {this, "uniform", "Instructions issued to the uniform datapath"},
      {this, "texture", "Instructions issued to the texture unit"},
  }};
};

}  // namespace gputlm
