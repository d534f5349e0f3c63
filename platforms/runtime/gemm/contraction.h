// The one problem that the kernel templates solve. Matrix products and convolutions reduce to it.
#pragma once

#include "platforms/runtime/gemm/gemm.h"
#include "platforms/runtime/gemm/view.h"

namespace gputlm::gemm {

/// The axes of an operand. Its outer axis is the rows or the columns of the result.
inline constexpr int kOuterAxis = 0;
inline constexpr int kInnerAxis = 1;

/// The operations between the sums and the result; see Problem. The axes of each view are the
/// result's rows and columns.
struct Epilogue {
  static std::array<View Epilogue::*, 7> list_views();
  std::string get_signature() const;
  bool has_alpha() const { return alpha.device_pointer != nullptr || alpha.value != 1; }

  std::array<std::int32_t, 2> extents{};
  View d;
  View c;  // Absent if beta is known to be zero.
  View bias;
  View a_scale;
  View b_scale;
  View c_scale;
  View d_scale;
  Scalar alpha{1};
  Scalar beta{0};
  DataType scalar_type = DataType::kF32;
  Activation activation = Activation::kNone;
  float* absolute_max = nullptr;
};

/// sum(row, column) = the sum over i < k of operands[0](row, i) * operands[1](column, i)
struct Contraction {
  /// Exchanges rows and columns, which leaves the result in memory unchanged.
  void transpose();
  DataType get_operand_type() const { return operands[0].type; }
  DataType get_accumulator_type() const { return get_traits(operands[0].type).arithmetic_type; }

  const char* name = "";  // The prefix of its kernels' names.
  std::array<View, 2> operands;
  std::int32_t k = 0;
  std::int64_t batch_count = 1;
  bool allows_tf32 = false;
  Epilogue epilogue;
};

/// Throws LibraryError if `problem` is not valid.
Contraction make_contraction(const Problem& problem);

/// Returns `extent`, or throws LibraryError if it exceeds kMaxExtent.
std::int32_t check_extent(const char* name, std::int64_t extent);

/// The bytes of workspace that run_contraction uses if it is given `workspace_limit`.
std::int64_t get_workspace_size(Contraction contraction, std::int64_t workspace_limit);
void run_contraction(Contraction contraction, kernels::Workspace workspace, kernels::Stream stream);

}  // namespace gputlm::gemm
