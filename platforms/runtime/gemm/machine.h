// What the choice of a kernel needs to know of the simulated GPU.
#pragma once

#include "platforms/runtime/gemm/plan.h"

namespace gputlm::gemm {

/// Times are in SM cycles, and bandwidths in bytes per SM cycle.
struct Machine {
  /// Multiply-adds per cycle of one SM; zero if `kind` cannot multiply `type` on this GPU. For the
  /// tensor core templates, kF32 means tf32.
  double get_rate(Template kind, DataType type) const;

  int get_sm_count(const Plan& plan) const {
    return plan.cluster_size > 1 ? paired_sm_count : sm_count;
  }

  int sm_count = 0;
  int paired_sm_count = 0;  // Those that clusters of two can fill; zero without clusters.
  int subcore_count = 0;
  int max_warps = 0;
  int register_count = 0;
  int max_thread_registers = 0;
  int shared_size = 0;
  int shared_reserve = 0;  // For each block.
  bool has_mma = false;
  bool has_wgmma = false;
  bool has_fp8 = false;  // Conversions.
  // Per SM, and indexed by DataType.
  std::array<double, 8> simt_rates{};
  std::array<double, 8> tensor_rates{};
  double tensor_register_bandwidth = 0;  // Of one SM.
  double shared_bandwidth = 0;
  double sm_read_bandwidth = 0;
  double sm_write_bandwidth = 0;
  double l2_bandwidth = 0;  // To all SMs.
  double l2_write_bandwidth = 0;
  double dram_bandwidth = 0;
  double memory_latency = 0;
  double cluster_latency = 0;
  double block_launch_latency = 0;
  double kernel_launch_latency = 0;
};

/// Reads the configuration on its first call. Throws LibraryError.
const Machine& get_machine();

}  // namespace gputlm::gemm
