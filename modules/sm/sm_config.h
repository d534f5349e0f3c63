#pragma once

#include "modules/common/param.h"
#include "modules/isa/target/issue_rules.h"

namespace gputlm {

/// Machine code keeps a stack pointer and a memory descriptor that PTX does not show.
inline constexpr unsigned kHiddenRegisters = 2;

struct SmConfig : ParamGroup {
  Param count{this, "count", Unit::kCount, 108, {1, 4096}, "SMs per GPU"};
  Param warp_size{this, "warp_size", Unit::kCount, 32, {32, kMaxLanes, true}, "Threads per warp"};
  Param subcores{this,
                 "subcores",
                 Unit::kCount,
                 4,
                 {1, 16},
                 "Sub-cores per SM, each with a warp scheduler, execution pipes and a tensor core"};

  Param max_warps{this, "max_warps", Unit::kCount,
                  64,   {1, 1024},   "Maximum resident warps per SM; at most 64 per sub-core"};
  Param max_blocks{this, "max_blocks", Unit::kCount,
                   32,   {1, 1024},    "Maximum resident blocks per SM"};
  Param max_block_threads{this, "max_block_threads", Unit::kCount,
                          1024, {32, 2048},          "Maximum threads per block"};
  Param registers{
      this,  "registers",     Unit::kCount,
      65536, {1024, 1 << 24}, "32-bit registers per SM, divided equally among its sub-cores"};
  Param register_step{
      this, "register_step", Unit::kCount,
      256,  {1, 4096},       "Granularity of a warp's register allocation, in 32-bit registers"};
  Param max_thread_registers{this,         "max_thread_registers",
                             Unit::kCount, 255,
                             {16, 4096},   "Maximum 32-bit registers per thread"};
  Param shared_size{this,       "shared_size",  Unit::kBytes,
                    164 * kKiB, {0, 64 * kMiB}, "Maximum shared memory per SM"};
  Param shared_storage{this,
                       "shared_storage",
                       {"with_l1", "apart"},
                       "Whether shared memory is carved out of l1.size, or is a separate array of "
                       "sm.shared_size bytes"};
  Param shared_step{
      this, "shared_step",         Unit::kBytes,
      128,  {16, 64 * kKiB, true}, "Granularity of a block's shared memory allocation"};
  Param shared_reserve{
      this,
      "shared_reserve",
      Unit::kBytes,
      kKiB,
      {0, 64 * kKiB},
      "Shared memory that the system reserves for each block, in addition to the kernel's"};

  Param least_carve_out{this,
                        "least_carve_out",
                        Unit::kBytes,
                        8 * kKiB,
                        {16, 64 * kMiB},
                        "Smallest nonzero shared memory carve-out of the L1; the next sizes "
                        "double, up to twice sm.carve_out_step"};
  Param carve_out_step{this,
                       "carve_out_step",
                       Unit::kBytes,
                       32 * kKiB,
                       {16, 64 * kMiB},
                       "Step between the large shared memory carve-outs of the L1, from "
                       "sm.shared_size down to three steps"};

  static constexpr Range kLanes{1, kMaxLanes};
  static constexpr Range kLatency{1, 10000};
  Param int_lanes{
      this,
      "int_lanes",
      Unit::kCount,
      16,
      kLanes,
      "Lanes of a sub-core's INT32 pipe, which executes integer, logic and compare instructions"};
  Param int_latency{this, "int_latency", Unit::kCycles,
                    4,    kLatency,      "Dependent-issue latency of the INT32 pipe"};
  Param fp32_lanes{this, "fp32_lanes", Unit::kCount, 16, kLanes, "Lanes of a sub-core's FP32 pipe"};
  Param fp32_latency{
      this,          "fp32_latency",
      Unit::kCycles, 4,
      kLatency,      "Dependent-issue latency of the FP32 pipe, also for integer multiplies"};
  Param multiply_lanes{
      this,         "multiply_lanes",
      Unit::kCount, 16,
      kLanes,       "Lanes of a sub-core's FP32 pipe that also execute integer multiplies"};
  Param int_pipe{
      this,
      "int_pipe",
      {"own", "shared"},
      "Whether the INT32 pipe has its own lanes, or uses sm.int_lanes of the FP32 pipe's lanes"};
  Param fp64_lanes{this, "fp64_lanes", Unit::kCount, 8, kLanes, "Lanes of an FP64 pipe"};
  Param fp64_sharing{this, "fp64_sharing", Unit::kCount,
                     1,    {1, 16},        "Sub-cores that share one FP64 pipe"};
  Param fp64_latency{this, "fp64_latency", Unit::kCycles,
                     8,    kLatency,       "Dependent-issue latency of the FP64 pipe"};
  Param fp16_lanes{
      this,         "fp16_lanes",
      Unit::kCount, 32,
      kLanes,       "Lanes of a sub-core's FP16 pipe, each of which processes a pair of values"};
  Param fp16_latency{this, "fp16_latency", Unit::kCycles,
                     6,    kLatency,       "Dependent-issue latency of the FP16 pipe"};
  Param sfu_lanes{
      this,
      "sfu_lanes",
      Unit::kCount,
      4,
      kLanes,
      "Lanes of a sub-core's special function unit (SFU), which also executes conversions"};
  Param sfu_latency{this,          "sfu_latency",
                    Unit::kCycles, 21,
                    kLatency,      "Dependent-issue latency of the special function unit (SFU)"};
  Param special_latency{
      this,
      "special_latency",
      Unit::kCycles,
      20,
      kLatency,
      "Dependent-issue latency of reading a special register, such as a thread or block index"};
  Param uniform_latency{this, "uniform_latency", Unit::kCycles,
                        2,    kLatency,          "Dependent-issue latency of the uniform datapath"};
  Param dispatch_ports{this,
                       "dispatch_ports",
                       Unit::kCount,
                       1,
                       {1, 8},
                       "Instructions that one warp can issue per cycle, if they are independent "
                       "and use different pipes"};
  Param reconvergence{this,
                      "reconvergence",
                      {"independent", "lock_step"},
                      "Whether a divergent path that polls memory yields to the warp's other "
                      "paths, as since Volta, or never yields"};
  Param dependences{this,
                    "dependences",
                    {"control_bits", "scoreboard"},
                    "Whether SASS issue obeys the control bits, or only a scoreboard; PTX and "
                    "traces always use only the scoreboard"};
  Param register_banks{this,
                       "register_banks",
                       Unit::kCount,
                       2,
                       {0, isa::kMaxRegisterBanks},
                       "Register file banks per sub-core, each with one read port, for SASS; 0 "
                       "disables bank conflicts"};
  Param reuse_cache{this,
                    "reuse_cache",
                    {"on", "off"},
                    "Whether SASS operands with the reuse flag come from the operand reuse cache "
                    "instead of their register bank"};
  Param operand_latency{this,
                        "operand_latency",
                        Unit::kCycles,
                        10,
                        kLatency,
                        "Latency from the start of a variable-latency SASS instruction until its "
                        "source registers can be overwritten"};
  Param memory_lanes{this, "memory_lanes", Unit::kCount,
                     8,    kLanes,         "Addresses per cycle that a sub-core sends to the L1"};
  Param memory_queue{
      this, "memory_queue", Unit::kCount,
      5,    {1, 1024},      "Capacity of a sub-core's queue of memory instructions for the L1"};
  Param branch_latency{this,          "branch_latency",
                       Unit::kCycles, 10,
                       kLatency,      "Latency from a taken branch to the warp's next issue"};
  Param barrier_latency{
      this,
      "barrier_latency",
      Unit::kCycles,
      23,
      kLatency,
      "Latency from the last arrival at a block barrier to the next issue of its warps"};
  Param barrier_interval{
      this,          "barrier_interval",
      Unit::kCycles, 2,
      {0, 10000},    "Cycles that an SM's barrier unit takes to count each warp's arrival"};
  Param system_fence_latency{this,
                             "system_fence_latency",
                             Unit::kCycles,
                             2940,
                             {0, 1'000'000},
                             "Latency that a system-scope fence adds to flush the links, after the "
                             "SM's earlier writes have completed"};
  Param launch_latency{this,
                       "launch_latency",
                       Unit::kCycles,
                       310,
                       kLatency,
                       "Latency from a block's dispatch to its first issue; an upper bound of the "
                       "SMs' run-ahead window"};

  bool has_shared_apart() const { return shared_storage != 0; }
  /// A sub-core's share.
  double fp64_lanes_each() const {
    return static_cast<double>(fp64_lanes * ceil_div(subcores, fp64_sharing)) /
           static_cast<double>(subcores);
  }
  /// The most that a thread may have, by the kernel's bounds and if `warps` are to be resident.
  unsigned register_limit(const isa::Kernel& kernel, unsigned warps = 1) const;
  /// The L1, the tensor core and the texture unit say for themselves how long they take.
  isa::PipeTimings pipe_timings() const;
  /// They refer to this config.
  isa::IssueRules issue_rules(const isa::TensorRules& tensor) const;
};

}  // namespace gputlm
