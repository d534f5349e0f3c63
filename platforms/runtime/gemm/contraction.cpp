#include "platforms/runtime/gemm/contraction.h"

#include "platforms/runtime/gemm/planner.h"
#include "platforms/runtime/gemm/templates.h"
#include "platforms/runtime/gemm/view_addressing.h"
#include "platforms/runtime/kernels/library_error.h"

extern "C" int cuMemsetD32Async(void* destination, unsigned value, std::size_t count,
                                gputlm::kernels::Stream stream);

namespace gputlm::gemm {
namespace {

bool is_empty(const Contraction& contraction) {
  const auto [row_count, column_count] = contraction.epilogue.extents;
  return row_count == 0 || column_count == 0 || contraction.batch_count == 0;
}

/// The epilogue is coalesced along columns.
void make_columns_contiguous(Contraction& contraction) {
  const View& result = contraction.epilogue.d;
  if (result.is_contiguous(0) && !result.is_contiguous(1)) contraction.transpose();
}

/// Dense sums in the workspace. Batch b * split_count + s holds split s of batch b.
View make_partial_sums_view(const Contraction& contraction, void* workspace) {
  const auto [row_count, column_count] = contraction.epilogue.extents;
  View view{workspace, contraction.get_accumulator_type()};
  view.batch_byte_stride = std::int64_t{row_count} * column_count * get_size(view.type);
  view.set_axis(0, {{row_count, column_count}});
  view.set_axis(1, {{column_count, 1}});
  return view;
}

void launch_product(const Contraction& contraction, const Plan& plan, Stream stream) {
  switch (plan.kind) {
    case Template::kSkinny: return launch_skinny_kernel(contraction, plan, stream);
    case Template::kSimt:
    case Template::kMma: return launch_multistage_kernel(contraction, plan, stream);
    case Template::kWgmma: return launch_wgmma_kernel(contraction, plan, stream);
  }
}

}  // namespace

std::array<View Epilogue::*, 7> Epilogue::list_views() {
  return {&Epilogue::d,       &Epilogue::c,       &Epilogue::bias,   &Epilogue::a_scale,
          &Epilogue::b_scale, &Epilogue::c_scale, &Epilogue::d_scale};
}

std::string Epilogue::get_signature() const {
  std::string text = fmt::format("{} {} {} {} {} {}", has_alpha(), alpha.device_pointer != nullptr,
                                 beta.device_pointer != nullptr, get_name(scalar_type),
                                 static_cast<int>(activation), absolute_max != nullptr);
  for (const auto member : list_views()) text += (this->*member).get_signature();
  return text;
}

void Contraction::transpose() {
  std::swap(operands[0], operands[1]);
  std::swap(epilogue.extents[0], epilogue.extents[1]);
  for (const auto member : Epilogue::list_views()) (epilogue.*member).transpose();
}

std::int32_t check_extent(const char* name, std::int64_t extent) {
  require_supported(extent <= kMaxExtent, "{} is {}; the limit is {}", name, extent, kMaxExtent);
  return static_cast<std::int32_t>(extent);
}

std::int64_t get_workspace_size(Contraction contraction, std::int64_t workspace_limit) {
  if (is_empty(contraction) || contraction.k == 0) return 0;
  make_columns_contiguous(contraction);
  const Plan plan = choose_plan(contraction, get_machine(), workspace_limit);
  return get_partial_sums_size(contraction, plan.split_count);
}

void run_contraction(Contraction contraction, Workspace workspace, Stream stream) {
  if (is_empty(contraction)) return;
  make_columns_contiguous(contraction);
  get_current_context();
  if (float* const absolute_max = contraction.epilogue.absolute_max)
    check_cuda_status(cuMemsetD32Async(absolute_max, 0, 1, stream), "cuMemsetD32Async");
  if (contraction.k == 0) return launch_reduction_kernel(contraction, {}, 0, stream);
  run_plan(contraction, choose_plan(contraction, get_machine(), workspace.size), workspace.data,
           stream);
}

void run_plan(const Contraction& contraction, const Plan& plan, void* workspace, Stream stream) {
  if (plan.split_count == 1) return launch_product(contraction, plan, stream);
  Contraction partial_product = contraction;
  partial_product.epilogue = {contraction.epilogue.extents,
                              make_partial_sums_view(contraction, workspace)};
  partial_product.epilogue.scalar_type = contraction.get_accumulator_type();
  launch_product(partial_product, plan, stream);
  launch_reduction_kernel(contraction, partial_product.epilogue.d, plan.split_count, stream);
}

}  // namespace gputlm::gemm
