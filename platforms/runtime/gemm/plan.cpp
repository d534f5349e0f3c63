#include "platforms/runtime/gemm/plan.h"

#include <cstdlib>

#include "platforms/runtime/gemm/accumulators.h"
#include "platforms/runtime/gemm/templates.h"
#include "platforms/runtime/kernels/reduction.h"

namespace gputlm::gemm {

int Plan::get_thread_count() const {
  return (get_warp_count() + (kind == Template::kWgmma ? 1 : 0)) * kWarpSize;
}

int Plan::get_stage_size(DataType operand_type) const {
  return (tile[0] + tile[1]) * tile_k * get_size(operand_type);
}

int Plan::get_shared_size(const Contraction& contraction) const {
  const DataType accumulator_type = contraction.get_accumulator_type();
  if (kind == Template::kSkinny) return get_skinny_shared_size(contraction, *this);
  const int ring_size = stage_count * get_stage_size(contraction.get_operand_type());
  const int staging_size = get_staging_size(*this, accumulator_type);
  // With wgmma, the stages of the next tile fill during the epilogue. Otherwise it reuses them.
  if (kind == Template::kWgmma) return ring_size + staging_size + stage_count * kStageBarriersSize;
  return std::max(ring_size, staging_size);
}

OperandLayout::OperandLayout(const View& operand, Template kind) {
  const auto get_stride = [&](int axis) {
    const Axis& map = operand.axes[axis];
    return map.digit_count == 0 ? INT64_MAX : std::abs(map.digits[0].byte_stride);
  };
  // Tensor cores read 8-bit operands only along k.
  const bool has_tensor_cores = kind == Template::kMma || kind == Template::kWgmma;
  is_k_major = get_stride(kInnerAxis) <= get_stride(kOuterAxis) ||
               (has_tensor_cores && get_size(operand.type) == 1);
  vector_length = operand.get_vector_length(get_contiguous_axis(), 16);
}

const View& get_operand(const Contraction& contraction, const Plan& plan, int index) {
  return contraction.operands[plan.is_transposed ? 1 - index : index];
}

std::int32_t get_extent(const Contraction& contraction, const Plan& plan, int index) {
  return contraction.epilogue.extents[plan.is_transposed ? 1 - index : index];
}

std::int64_t get_tile_count(const Contraction& contraction, const Plan& plan, int index) {
  const int multiple = index == 0 ? plan.cluster_size : 1;
  return ceil_div(get_extent(contraction, plan, index), plan.tile[index] * multiple) * multiple;
}

int get_tiles_per_block(const Contraction& contraction, const Plan& plan) {
  // Beyond this many steps a block's start is negligible, and sampling prefers more blocks.
  constexpr std::int64_t kStepsPerBlock = 128;
  if (plan.kind != Template::kWgmma || plan.split_count > 1) return 1;
  return static_cast<int>(
      std::min<std::int64_t>(ceil_div(kStepsPerBlock, ceil_div(contraction.k, plan.tile_k)), 16));
}

std::int64_t get_split_length(const Contraction& contraction, const Plan& plan) {
  return ceil_div(ceil_div(contraction.k, plan.tile_k), plan.split_count) * plan.tile_k;
}

std::int64_t get_partial_sums_size(const Contraction& contraction, int split_count) {
  const auto [row_count, column_count] = contraction.epilogue.extents;
  if (split_count == 1) return 0;
  return contraction.batch_count * split_count * row_count * column_count *
         get_size(contraction.get_accumulator_type());
}

}  // namespace gputlm::gemm
