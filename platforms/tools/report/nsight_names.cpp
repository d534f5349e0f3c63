#include "platforms/tools/report/nsight_names.h"

#include <string>
#include <utility>

#include "modules/sm/stall_reason.h"

namespace gputlm {
namespace {

std::string_view get_nsight_stall_name(Stall reason) {
  switch (reason) {
    case Stall::kDependency: return "smsp__warps_issue_stalled_wait.sum";
    case Stall::kBranch: return "smsp__warps_issue_stalled_branch_resolving.sum";
    case Stall::kBarrier: return "smsp__warps_issue_stalled_barrier.sum";
    case Stall::kSharedMemory: return "smsp__warps_issue_stalled_short_scoreboard.sum";
    case Stall::kGlobalMemory: return "smsp__warps_issue_stalled_long_scoreboard.sum";
    case Stall::kSleep: return "smsp__warps_issue_stalled_sleeping.sum";
    case Stall::kFetch: return "smsp__warps_issue_stalled_no_instruction.sum";
    case Stall::kConstant: return "smsp__warps_issue_stalled_imc_miss.sum";
    case Stall::kMemoryQueue: return "smsp__warps_issue_stalled_lg_throttle.sum";
    case Stall::kPipeBusy: return "smsp__warps_issue_stalled_math_pipe_throttle.sum";
    default: return "";
  }
}

}  // namespace

std::string_view nsight_name(std::string_view name) {
  static constexpr std::pair<std::string_view, std::string_view> kNames[] = {
      {"ipc", "sm__inst_executed.sum.per_cycle_elapsed"},
      {"occupancy", "sm__warps_active.avg.pct_of_peak_sustained_active"},
      {"l1_hit_rate", "l1tex__t_sector_hit_rate.pct"},
      {"l2_hit_rate", "lts__t_sector_hit_rate.pct"},
      {"dram_gb_per_s", "dram__bytes.sum.per_second"},
      {"issue_utilization", "smsp__issue_active.avg.pct_of_peak_sustained_elapsed"},
      {"int_utilization", "sm__pipe_alu_cycles_active.avg.pct_of_peak_sustained_elapsed"},
      {"fp32_utilization", "sm__pipe_fma_cycles_active.avg.pct_of_peak_sustained_elapsed"},
      {"fp64_utilization", "sm__pipe_fp64_cycles_active.avg.pct_of_peak_sustained_elapsed"},
      {"fp16_utilization", "sm__pipe_fp16_cycles_active.avg.pct_of_peak_sustained_elapsed"},
      {"sfu_utilization", "sm__inst_executed_pipe_xu.avg.pct_of_peak_sustained_elapsed"},
      {"load_store_utilization", "sm__inst_executed_pipe_lsu.avg.pct_of_peak_sustained_elapsed"},
      {"tensor_utilization", "sm__pipe_tensor_cycles_active.avg.pct_of_peak_sustained_elapsed"},
      {"l1_utilization", "l1tex__data_pipe_lsu_wavefronts.avg.pct_of_peak_sustained_elapsed"},
      {"l2_utilization", "lts__throughput.avg.pct_of_peak_sustained_elapsed"},
      {"dram_utilization", "dram__throughput.avg.pct_of_peak_sustained_elapsed"},
      {"sm.issue_cycles", "smsp__issue_active.sum"},
      {"sm.stall_not_selected", "smsp__warps_issue_stalled_not_selected.sum"},
      {"sm.warp_cycles", "sm__warps_active.sum"},
      {"sm.active_cycles", "sm__cycles_active.sum"},
      {"sm.blocks", "sm__ctas_launched.sum"},
      {"pipe.sfu", "sm__inst_executed_pipe_xu.sum"},
      {"pipe.memory", "sm__inst_executed_pipe_lsu.sum"},
      {"tensor.busy_cycles", "sm__pipe_tensor_cycles_active.sum"},
      {"l1.sector_hits", "l1tex__t_sectors_lookup_hit.sum"},
      {"l1.sector_misses", "l1tex__m_xbar2l1tex_read_sectors.sum"},
      {"l1.shared_wavefronts", "l1tex__data_pipe_lsu_wavefronts_mem_shared.sum"},
      {"l2.sector_hits", "lts__t_sectors_lookup_hit.sum"},
      {"l2.sector_misses", "lts__t_sectors_lookup_miss.sum"},
      {"dram.bytes_read", "dram__bytes_read.sum"},
      {"dram.bytes_written", "dram__bytes_write.sum"},
      {"pcie_in.wire_bytes", "pcie__read_bytes.sum"},
      {"pcie_out.wire_bytes", "pcie__write_bytes.sum"},
      {"nvlink_out.data_bytes", "nvltx__bytes_data_user.sum"},
      {"nvlink_out.wire_bytes", "nvltx__bytes.sum"},
      {"nvlink_in.wire_bytes", "nvlrx__bytes.sum"}};
  for (const auto& [ours, theirs] : kNames) {
    if (ours == name) return theirs;
  }
  for (unsigned index = 0; index < kWarpStallCount; ++index) {
    if (name == std::string("sm.stall_") + kStallReasons[index].name)
      return get_nsight_stall_name(static_cast<Stall>(index));
  }
  return "";
}

}  // namespace gputlm
