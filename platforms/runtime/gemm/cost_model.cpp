// The estimate by which plans are ranked. It counts what each block moves and multiplies, against
// the configured widths and latencies.
#include <cmath>

#include "platforms/runtime/gemm/planner.h"

namespace gputlm::gemm {
namespace {

/// The time of two activities that overlap, but not perfectly.
double estimate_overlapped_cycles(double first, double second) {
  return std::sqrt(std::sqrt(std::pow(first, 4) + std::pow(second, 4)));
}

/// The cycles for which one step of one block occupies its SM's own units.
double estimate_step_occupancy(const Contraction& contraction, const Plan& plan,
                               const Machine& machine) {
  const DataType type = contraction.get_operand_type();
  const double row_size = plan.tile_k * get_size(type);
  const double products = 1.0 * plan.tile[0] * plan.tile[1] * plan.tile_k;
  double arithmetic = products / machine.get_rate(plan.kind, type);
  if (plan.kind == Template::kMma) {
    // An instruction of 16 by 8 reads 24 rows of operands from registers.
    arithmetic = std::max(arithmetic, plan.tile[0] * plan.tile[1] / 128.0 * 24 * row_size /
                                          machine.tensor_register_bandwidth);
  }
  if (plan.kind == Template::kSkinny) return 2 * arithmetic;  // Conversions and addresses.
  // A stage is written once. Each warp, or warpgroup of four, reads its rows and its columns.
  const int row_groups = plan.kind == Template::kWgmma ? plan.warps[0] / 4 : plan.warps[0];
  const double shared_size =
      row_size * (plan.tile[0] * (1 + plan.warps[1]) + plan.tile[1] * (1 + row_groups));
  return estimate_overlapped_cycles(arithmetic, shared_size / machine.shared_bandwidth);
}

}  // namespace

double estimate_cycles(const Contraction& contraction, const Plan& plan, const Machine& machine) {
  constexpr double kBarrierCycles = 60;  // From the end of one step to the start of the next.
  constexpr double kSliceCycles = 150;   // For a warp to pass 16 by 64 sums through the epilogue.
  const double element_size = get_size(contraction.get_operand_type());
  const double batch_count = static_cast<double>(contraction.batch_count);
  double block_count = batch_count * plan.split_count;
  std::array<double, 2> mean_tile{};  // Without what is out of bounds.
  for (const int index : {0, 1}) {
    const std::int64_t extent = get_extent(contraction, plan, index);
    const auto tile_count = static_cast<double>(get_tile_count(contraction, plan, index));
    block_count *= tile_count;
    mean_tile[index] = static_cast<double>(extent) / tile_count;
  }
  const int sm_count = machine.get_sm_count(plan);
  const double active_sm_count = std::min<double>(block_count, sm_count);
  const double blocks_per_sm = std::ceil(block_count / sm_count);
  const double wave_count = std::ceil(blocks_per_sm / plan.blocks_per_sm);
  const double step_count = static_cast<double>(get_split_length(contraction, plan)) / plan.tile_k;

  const double bandwidth =
      std::min(machine.sm_read_bandwidth, machine.l2_bandwidth / active_sm_count);
  const double step_size = (mean_tile[0] + mean_tile[1] / plan.cluster_size) * element_size *
                           std::min<double>(plan.tile_k, contraction.k);
  const double step = estimate_overlapped_cycles(
      estimate_step_occupancy(contraction, plan, machine), step_size / bandwidth);
  const double result_size = get_size(plan.split_count > 1 ? contraction.get_accumulator_type()
                                                           : contraction.epilogue.d.type);
  const double store =
      mean_tile[0] * mean_tile[1] * result_size /
      std::min(machine.sm_write_bandwidth, machine.l2_write_bandwidth / active_sm_count);
  // The sums pass through shared memory.
  const double sum_count = plan.tile[0] * plan.tile[1];
  const double epilogue = std::max(sum_count / 1024 / plan.get_warp_count() * kSliceCycles,
                                   sum_count * 8 / machine.shared_bandwidth) *
                          (plan.is_transposed ? 1.1 : 1);

  // Resident blocks share the SM's throughput, and hide each other's latencies.
  const double start = machine.block_launch_latency + machine.memory_latency +
                       (plan.cluster_size > 1 ? 2 * machine.cluster_latency : 0);
  const double step_latency =
      std::max(step + kBarrierCycles, (machine.memory_latency + step) / (plan.stage_count - 1));
  const double tile_latency = step + (step_count - 1) * step_latency + epilogue;
  const double start_count = std::ceil(wave_count / get_tiles_per_block(contraction, plan));
  const double sm_cycles = std::max(
      wave_count * tile_latency + start_count * (start + store),
      start + blocks_per_sm * estimate_overlapped_cycles(step_count * step + epilogue, store));

  const auto [row_count, column_count] = contraction.epilogue.extents;
  const double partial_size = get_partial_sums_size(contraction, plan.split_count);
  const double dram_size =
      batch_count * ((1.0 * row_count + column_count) * contraction.k * element_size +
                     1.0 * row_count * column_count * get_size(contraction.epilogue.d.type));
  const double cycles = estimate_overlapped_cycles(sm_cycles, dram_size / machine.dram_bandwidth);
  if (plan.split_count == 1) return cycles;
  return cycles + machine.kernel_launch_latency + 2 * partial_size / machine.l2_bandwidth +
         machine.memory_latency * (1 + plan.split_count / 16.0);
}

}  // namespace gputlm::gemm
