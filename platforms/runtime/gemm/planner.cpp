#include "platforms/runtime/gemm/planner.h"

#include <algorithm>
#include <limits>
#include <tuple>

#include "platforms/runtime/gemm/templates.h"
#include "platforms/runtime/kernels/library_error.h"

namespace gputlm::gemm {
namespace {

struct TileShape {
  std::array<int, 2> tile;
  std::array<int, 2> warps;
};

constexpr TileShape kSimtShapes[] = {{{128, 128}, {4, 2}}, {{128, 64}, {4, 1}}, {{64, 64}, {2, 2}},
                                     {{128, 32}, {4, 1}},  {{64, 16}, {4, 1}},  {{32, 32}, {2, 2}}};
// The tensor core tiles, and the limits on splitting k, are like those that NVIDIA's cuBLAS uses on
// an A100 and an H100, as published in zksainx/pipeweave.
constexpr TileShape kMmaShapes[] = {
    {{128, 256}, {2, 4}}, {{128, 128}, {2, 2}}, {{128, 64}, {2, 2}}, {{64, 64}, {2, 2}}};
constexpr int kWgmmaRowCounts[] = {128, 64};
constexpr int kWgmmaColumnCounts[] = {256, 208, 192, 160, 144, 128, 112, 96, 80, 64, 48, 32, 16};
constexpr int kMaxSkinnyExtent = 8;
constexpr int kMinSplitLength = 512;
constexpr int kMaxSplitCount = 256;

/// The registers that a thread needs to run without spills.
int estimate_register_count(const Contraction& contraction, const Plan& plan) {
  constexpr int kAddressingRegisters = 40;
  const DataType type = contraction.get_operand_type();
  const int rows = plan.tile[0] / plan.warps[0];
  const int columns = plan.tile[1] / plan.warps[1];
  const int words_per_sum = get_size(contraction.get_accumulator_type()) / 4;
  const int sums = rows * columns / 32 * words_per_sum;
  if (plan.kind == Template::kWgmma) return sums * (is_fp8(type) ? 2 : 1) + kAddressingRegisters;
  // Fragments are double-buffered.
  const int fragments = plan.kind == Template::kMma ? (rows + columns) / 2 : 2 * rows + columns;
  return sums + fragments + kAddressingRegisters;
}

/// Bounds the length of a kernel whose operands are copied in small pieces.
bool has_few_copies(const Contraction& contraction, const Plan& plan) {
  constexpr int kMaxCopiesPerThread = 36;
  int copy_count = 0;
  for (const int index : {0, 1}) {
    copy_count += plan.tile[index] * plan.tile_k /
                  OperandLayout(get_operand(contraction, plan, index), plan.kind).vector_length;
  }
  return copy_count <= kMaxCopiesPerThread * plan.get_thread_count();
}

class PlanEnumerator {
 public:
  PlanEnumerator(const Contraction& contraction, const Machine& machine,
                 std::int64_t workspace_limit, const std::function<void(const Plan&)>& visit)
      : contraction_(contraction),
        machine_(machine),
        workspace_limit_(workspace_limit),
        visit_(visit) {}

  /// Returns whether the kernel's second operand is narrow enough for the skinny template. With
  /// tensor cores, that is only a vector.
  bool consider_skinny_plans(bool is_transposed) {
    const int extent = contraction_.epilogue.extents[is_transposed ? 0 : 1];
    if (extent > (has_tensor_cores(Template::kMma) ? 1 : kMaxSkinnyExtent)) return false;
    int narrow_tile = 1;
    while (narrow_tile < extent) narrow_tile *= 2;
    return consider_single_block(make_skinny_plan(contraction_, is_transposed, narrow_tile));
  }

  void consider_tiled_plans(bool is_transposed) {
    const int size = get_size(contraction_.get_operand_type());
    Plan plan{Template::kWgmma, is_transposed};
    if (has_tensor_cores(Template::kWgmma) && is_wgmma_operand(contraction_.operands[0]) &&
        is_wgmma_operand(contraction_.operands[1])) {
      plan.tile_k = 128 / size;
      if (consider_wgmma_tiles(plan)) return;
    }
    if (has_tensor_cores(Template::kMma)) {
      plan.kind = Template::kMma;
      // Half lines are fetched from DRAM far less efficiently than whole ones.
      const int preferred_length = (contraction_.k <= 64 / size ? 64 : 128) / size;
      if (consider_multistage_tiles(plan, kMmaShapes, {preferred_length, 64 / size})) return;
    }
    plan.kind = Template::kSimt;
    const int tile_k = size == 8 ? 8 : 16;
    if (consider_multistage_tiles(plan, kSimtShapes, {tile_k})) return;
    // The last resort spills registers.
    plan.tile = kSimtShapes[std::size(kSimtShapes) - 1].tile;
    plan.warps = kSimtShapes[std::size(kSimtShapes) - 1].warps;
    plan.tile_k = tile_k;
    plan.stage_count = 2;
    consider_single_block(plan);
  }

 private:
  bool has_tensor_cores(Template kind) const {
    const DataType type = contraction_.get_operand_type();
    return (type != DataType::kF32 || contraction_.allows_tf32) &&
           machine_.get_rate(kind, type) > 0;
  }

  // These return whether any plan fits the machine.

  bool consider_single_block(const Plan& plan) {
    const bool fits =
        plan.get_shared_size(contraction_) <= machine_.shared_size - machine_.shared_reserve;
    if (fits) consider_splits(plan);
    return fits;
  }

  bool consider_wgmma_tiles(Plan plan) {
    const bool is_k_major = OperandLayout(get_operand(contraction_, plan, 1), plan.kind).is_k_major;
    bool fits = false;
    for (const int row_count : kWgmmaRowCounts) {
      for (const int column_count : kWgmmaColumnCounts) {
        if (!is_k_major && column_count % 64 != 0) continue;
        plan.tile = {row_count, column_count};
        plan.warps = {row_count / 16, 1};
        const bool has_two_boxes = is_k_major || column_count % 128 == 0;
        plan.cluster_size = machine_.paired_sm_count != 0 && has_two_boxes ? 2 : 1;
        fits |= consider_occupancies(plan);
      }
    }
    return fits;
  }

  /// Each shape gets the first of `tile_lengths` that fits.
  template <typename Shapes>
  bool consider_multistage_tiles(Plan plan, const Shapes& shapes,
                                 std::initializer_list<int> tile_lengths) {
    bool fits = false;
    for (const TileShape& shape : shapes) {
      plan.tile = shape.tile;
      plan.warps = shape.warps;
      fits |= std::any_of(tile_lengths.begin(), tile_lengths.end(), [&](int tile_k) {
        plan.tile_k = tile_k;
        return has_few_copies(contraction_, plan) && consider_occupancies(plan);
      });
    }
    return fits;
  }

  /// The resident blocks divide the shared memory, and each fills its part with stages.
  bool consider_occupancies(Plan plan) {
    const int register_count = estimate_register_count(contraction_, plan);
    const int stage_size = plan.get_stage_size(contraction_.get_operand_type());
    const int max_stage_count = plan.kind == Template::kWgmma ? 8 : (stage_size < 16384 ? 6 : 4);
    bool fits = false;
    for (const int block_count : {1, 2, 4}) {
      plan.blocks_per_sm = block_count;
      // Each sub-core has its own register file.
      const std::int64_t warps_per_subcore =
          ceil_div(block_count * plan.get_thread_count() / 32, machine_.subcore_count);
      const std::int64_t thread_count = 32 * warps_per_subcore * machine_.subcore_count;
      if (register_count * thread_count > machine_.register_count ||
          register_count > machine_.max_thread_registers || thread_count > 32 * machine_.max_warps)
        break;
      const int shared_limit = machine_.shared_size / block_count - machine_.shared_reserve;
      plan.stage_count = max_stage_count;
      while (plan.stage_count >= 2 && plan.get_shared_size(contraction_) > shared_limit)
        --plan.stage_count;
      if (plan.stage_count < 2) break;
      consider_splits(plan);
      fits = true;
    }
    return fits;
  }

  void consider_splits(Plan plan) {
    const std::int64_t step_count = ceil_div(contraction_.k, plan.tile_k);
    const double tile_count = static_cast<double>(contraction_.batch_count) *
                              get_tile_count(contraction_, plan, 0) *
                              get_tile_count(contraction_, plan, 1);
    const double max_block_count = 4.0 * machine_.sm_count * plan.blocks_per_sm;
    const int max_count = std::clamp(contraction_.k / kMinSplitLength, 1, kMaxSplitCount);
    for (int count = 1; count <= std::min<std::int64_t>(max_count, step_count);
         count += 1 + count / 8) {
      // No split may be empty.
      plan.split_count = static_cast<int>(ceil_div(step_count, ceil_div(step_count, count)));
      if (count > 1 && (tile_count * count > max_block_count ||
                        get_partial_sums_size(contraction_, plan.split_count) > workspace_limit_))
        break;
      visit_(plan);
    }
  }

  const Contraction& contraction_;
  const Machine& machine_;
  std::int64_t workspace_limit_;
  const std::function<void(const Plan&)>& visit_;
};

}  // namespace

void for_each_plan(const Contraction& contraction, const Machine& machine,
                   std::int64_t workspace_limit, const std::function<void(const Plan&)>& visit) {
  PlanEnumerator enumerator(contraction, machine, workspace_limit, visit);
  // The second operand is the narrower one.
  if (enumerator.consider_skinny_plans(contraction.epilogue.extents[0] <
                                       contraction.epilogue.extents[1]))
    return;
  enumerator.consider_tiled_plans(false);
  enumerator.consider_tiled_plans(true);
}

Plan choose_plan(const Contraction& contraction, const Machine& machine,
                 std::int64_t workspace_limit) {
  std::vector<std::pair<Plan, double>> candidates;
  double least_cycles = std::numeric_limits<double>::infinity();
  for_each_plan(contraction, machine, workspace_limit, [&](const Plan& plan) {
    candidates.emplace_back(plan, estimate_cycles(contraction, plan, machine));
    least_cycles = std::min(least_cycles, candidates.back().second);
  });
  kernels::require_supported(
      !candidates.empty(),
      "no kernel fits an SM with {} bytes of shared memory, {} registers and {} warps",
      machine.shared_size, machine.register_count, machine.max_warps);
  const auto get_rank = [&](const std::pair<Plan, double>& candidate) {
    const auto& [plan, cycles] = candidate;
    const std::int64_t tile_count = get_tile_count(contraction, plan, 0) *
                                    get_tile_count(contraction, plan, 1) * plan.split_count;
    return std::tuple(cycles > least_cycles + 2 * machine.kernel_launch_latency, tile_count,
                      cycles);
  };
  return std::min_element(
             candidates.begin(), candidates.end(),
             [&](const auto& left, const auto& right) { return get_rank(left) < get_rank(right); })
      ->first;
}

}  // namespace gputlm::gemm
