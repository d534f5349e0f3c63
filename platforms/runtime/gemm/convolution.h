// Convolutions on the simulated GPU, as implicit matrix products.
#pragma once

#include <array>

#include "platforms/runtime/gemm/gemm.h"

namespace gputlm::gemm {

inline constexpr int kSpatialRank = 3;
using SpatialVector = std::array<std::int64_t, kSpatialRank>;

/// The dimensions are N, C, D, H and W; for a filter, K, C per group, T, R and S. A tensor with
/// fewer spatial dimensions has an extent of 1 in the leading ones. Strides are in elements.
struct Tensor {
  const void* data = nullptr;
  DataType type = DataType::kF32;
  std::array<std::int64_t, 2 + kSpatialRank> extents{};
  std::array<std::int64_t, 2 + kSpatialRank> strides{};
};

/// result = activation(alpha * product + beta * addend + bias)
struct Convolution {
  enum class Direction {
    kForward,         // The result is `output`, from `input` and `filter`.
    kBackwardData,    // The result is `input`, from `output` and `filter`.
    kBackwardFilter,  // The result is `filter`, from `input` and `output`.
  };

  Direction direction = Direction::kForward;
  Tensor input;
  Tensor filter;
  Tensor output;  // The caller has checked that its extents follow from the other members.
  std::int64_t group_count = 1;
  SpatialVector padding{0, 0, 0};  // Before the first element of each dimension.
  SpatialVector stride{1, 1, 1};
  SpatialVector dilation{1, 1, 1};
  /// A mathematical convolution, which reverses the filter; otherwise a cross-correlation.
  bool flips_filter = false;
  bool allows_tf32 = false;

  double alpha = 1;
  double beta = 0;
  /// Has the layout and type of the result. Null means the result's previous contents.
  const void* addend = nullptr;
  /// Only for kForward: one contiguous element for each output channel, or null.
  const void* bias = nullptr;
  DataType bias_type = DataType::kF32;
  Activation activation = Activation::kNone;
};

/// Throws LibraryError if run_convolution would reject `convolution`. It ignores the pointers.
void validate_convolution(const Convolution& convolution);

/// The bytes of workspace that run_convolution can use. It ignores the pointers.
std::int64_t get_workspace_size(const Convolution& convolution);

/// Enqueues the kernels that compute `convolution`. With less workspace than get_workspace_size,
/// they are slower. It neither allocates nor synchronizes. Throws LibraryError.
void run_convolution(const Convolution& convolution, kernels::Workspace workspace,
                     kernels::Stream stream);

}  // namespace gputlm::gemm
