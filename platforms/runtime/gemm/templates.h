// The kernel templates. Each generates its kernel on first use, and launches it.
#pragma once

#include "platforms/runtime/gemm/plan.h"

namespace gputlm::gemm {

void launch_multistage_kernel(const Contraction& contraction, const Plan& plan,
                              kernels::Stream stream);

/// The "full" and "empty" mbarriers of one stage.
inline constexpr int kStageBarriersSize = 16;
/// Whether a tensor map can describe `operand`, in a layout that wgmma reads.
bool is_wgmma_operand(const View& operand);
void launch_wgmma_kernel(const Contraction& contraction, const Plan& plan, kernels::Stream stream);

/// The plan with `narrow_tile` rows of the kernel's second operand in each tile.
Plan make_skinny_plan(const Contraction& contraction, bool is_transposed, int narrow_tile);
int get_skinny_shared_size(const Contraction& contraction, const Plan& plan);
void launch_skinny_kernel(const Contraction& contraction, const Plan& plan, kernels::Stream stream);

/// Adds `split_count` batches of `partial_sums` for each batch, and applies the epilogue.
void launch_reduction_kernel(const Contraction& contraction, const View& partial_sums,
                             int split_count, kernels::Stream stream);

}  // namespace gputlm::gemm
