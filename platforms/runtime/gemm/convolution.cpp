#include "platforms/runtime/gemm/convolution.h"

#include <numeric>

#include "platforms/runtime/gemm/contraction.h"
#include "platforms/runtime/kernels/library_error.h"

namespace gputlm::gemm {
namespace {

using Direction = Convolution::Direction;
using Digits = std::vector<Digit>;

constexpr std::int64_t kMaxConvolutionWorkspace = 32 << 20;
constexpr int kFirstSpatialDimension = 2;

/// Indices origin, origin + step, and so on, along one spatial dimension of a tensor.
struct Lattice {
  std::int64_t count;
  std::int64_t origin = 0;
  std::int64_t step = 1;
};

/// One spatial dimension of a stencil. Point p and tap t of the filter meet at index
/// gather_origin + p * point_step + t * tap_step of the gathered tensor.
struct Stencil {
  Lattice points;
  Lattice taps;
  std::int64_t gather_origin;
  std::int64_t point_step;
  std::int64_t tap_step;
};
using Stencils = std::array<Stencil, kSpatialRank>;

std::int64_t get_extent(const Digits& digits) {
  std::int64_t extent = 1;
  for (const Digit& digit : digits)
    extent = check_extent("the product of a convolution's extents", extent * digit.extent);
  return extent;
}

/// Builds the matrix view of a tensor. Each group of the convolution is a batch.
struct TensorMatrix {
  TensorMatrix(const Tensor& source, int grouped_dimension, std::int64_t group_count)
      : tensor(source), view{source.data, source.type} {
    tensor.extents[grouped_dimension] /= group_count;
    if (group_count > 1) {
      view.batch_byte_stride = tensor.extents[grouped_dimension] *
                               tensor.strides[grouped_dimension] * get_size(tensor.type);
    }
  }

  Digit get_digit(int dimension) const {
    return {tensor.extents[dimension], tensor.strides[dimension]};
  }
  Digit get_spatial_digit(int dimension, std::int64_t count, std::int64_t step) const {
    return {count, step * tensor.strides[kFirstSpatialDimension + dimension]};
  }
  void move_origin(int dimension, std::int64_t index) {
    byte_offset +=
        index * tensor.strides[kFirstSpatialDimension + dimension] * get_size(tensor.type);
  }
  /// The digits of a lattice of each stencil, last dimension first.
  Digits select_lattices(const Stencils& stencils, Lattice Stencil::*member) {
    Digits digits;
    for (int dimension = kSpatialRank - 1; dimension >= 0; --dimension) {
      const Lattice& lattice = stencils[dimension].*member;
      move_origin(dimension, lattice.origin);
      digits.push_back(get_spatial_digit(dimension, lattice.count, lattice.step));
    }
    return digits;
  }
  /// The digits of the points and of the taps. Dimensions that can leave the tensor get a bound.
  std::pair<Digits, Digits> make_gather_digits(const Stencils& stencils) {
    Digits points;
    Digits taps;
    for (int dimension = kSpatialRank - 1; dimension >= 0; --dimension) {
      const Stencil& stencil = stencils[dimension];
      const std::int64_t extent = tensor.extents[kFirstSpatialDimension + dimension];
      move_origin(dimension, stencil.gather_origin);
      points.push_back(get_spatial_digit(dimension, stencil.points.count, stencil.point_step));
      taps.push_back(get_spatial_digit(dimension, stencil.taps.count, stencil.tap_step));
      const std::int64_t tap_span = (stencil.taps.count - 1) * stencil.tap_step;
      const std::int64_t first = stencil.gather_origin + std::min<std::int64_t>(tap_span, 0);
      const std::int64_t last =
          first + std::abs(tap_span) + (stencil.points.count - 1) * stencil.point_step;
      if (first >= 0 && last < extent) continue;
      check_extent("the padded extent of a spatial dimension", std::max(-first, last));
      points.back().bound_index = taps.back().bound_index = view.bound_count;
      points.back().step = stencil.point_step;
      taps.back().step = stencil.tap_step;
      view.bounds[view.bound_count++] = {static_cast<std::int32_t>(stencil.gather_origin),
                                         static_cast<std::int32_t>(extent)};
    }
    return {points, taps};
  }
  View make_view(const Digits& rows, const Digits& columns, const void* data) const {
    View result = view;
    result.data = reinterpret_cast<const void*>(  // NOLINT(performance-no-int-to-ptr)
        reinterpret_cast<std::uintptr_t>(data) + byte_offset);
    result.set_axis(0, rows);
    result.set_axis(1, columns);
    return result;
  }
  View make_view(const Digits& rows, const Digits& columns) const {
    return make_view(rows, columns, tensor.data);
  }

  Tensor tensor;
  View view;
  std::int64_t byte_offset = 0;
};

Digits append_digit(Digits digits, const Digit& digit, bool is_least_significant = false) {
  digits.insert(is_least_significant ? digits.begin() : digits.end(), digit);
  return digits;
}

void set_result(Contraction& contraction, const Convolution& convolution,
                const TensorMatrix& result, const Digits& rows, const Digits& columns) {
  Epilogue& epilogue = contraction.epilogue;
  epilogue.extents = {static_cast<std::int32_t>(get_extent(rows)),
                      static_cast<std::int32_t>(get_extent(columns))};
  epilogue.d = result.make_view(rows, columns);
  if (convolution.beta != 0) {
    epilogue.c = convolution.addend != nullptr ? result.make_view(rows, columns, convolution.addend)
                                               : epilogue.d;
  }
  epilogue.alpha = {convolution.alpha};
  epilogue.beta = {convolution.beta};
  epilogue.scalar_type = contraction.get_accumulator_type();
  epilogue.activation = convolution.activation;
  if (convolution.bias == nullptr) return;
  epilogue.bias = {convolution.bias, convolution.bias_type};
  epilogue.bias.batch_byte_stride =
      convolution.group_count > 1 ? get_extent(columns) * get_size(convolution.bias_type) : 0;
  epilogue.bias.set_axis(1, {{get_extent(columns), 1}});
}

Contraction make_stencil_contraction(const Convolution& convolution, const Stencils& stencils) {
  const bool is_backward_data = convolution.direction == Direction::kBackwardData;
  const std::int64_t group_count = convolution.group_count;
  // The gathered tensor is read at each tap of each point, and the other one once at each point.
  TensorMatrix gathered(is_backward_data ? convolution.output : convolution.input, 1, group_count);
  TensorMatrix direct(is_backward_data ? convolution.input : convolution.output, 1, group_count);
  TensorMatrix filter(convolution.filter, 0, group_count);
  // Channels vary fastest if that makes the gathered tensor's accesses contiguous.
  const bool has_minor_channels = gathered.tensor.strides[1] == 1;
  const auto [gathered_spatial_points, gathered_spatial_taps] =
      gathered.make_gather_digits(stencils);
  const Digits gathered_points = append_digit(gathered_spatial_points, gathered.get_digit(0));
  const Digits gathered_taps =
      append_digit(gathered_spatial_taps, gathered.get_digit(1), has_minor_channels);
  const Digits direct_points =
      append_digit(direct.select_lattices(stencils, &Stencil::points), direct.get_digit(0));
  const Digits direct_channels{direct.get_digit(1)};
  const Digits filter_taps =
      append_digit(filter.select_lattices(stencils, &Stencil::taps),
                   filter.get_digit(is_backward_data ? 0 : 1), has_minor_channels);
  const Digits filter_channels{filter.get_digit(is_backward_data ? 1 : 0)};

  constexpr const char* kNames[] = {"gputlm_cudnn_fprop", "gputlm_cudnn_dgrad",
                                    "gputlm_cudnn_wgrad"};
  Contraction contraction{kNames[static_cast<int>(convolution.direction)]};
  contraction.batch_count = group_count;
  contraction.allows_tf32 = convolution.allows_tf32;
  if (convolution.direction == Direction::kBackwardFilter) {
    contraction.operands = {direct.make_view(direct_channels, direct_points),
                            gathered.make_view(gathered_taps, gathered_points)};
    contraction.k = static_cast<std::int32_t>(get_extent(direct_points));
    set_result(contraction, convolution, filter, filter_channels, filter_taps);
  } else {
    contraction.operands = {gathered.make_view(gathered_points, gathered_taps),
                            filter.make_view(filter_channels, filter_taps)};
    contraction.k = static_cast<std::int32_t>(get_extent(filter_taps));
    set_result(contraction, convolution, direct, direct_points, direct_channels);
  }
  if (convolution.alpha == 0) contraction.k = 0;
  return contraction;
}

/// The stencil whose points are the output's. For kBackwardData, its points are instead the input's
/// indices that equal `phase` modulo the stride, and it has only the taps that reach them.
Stencil make_stencil(const Convolution& convolution, int dimension, std::int64_t phase) {
  const int index = kFirstSpatialDimension + dimension;
  const std::int64_t tap_count = convolution.filter.extents[index];
  const std::int64_t stride = convolution.stride[dimension];
  const std::int64_t dilation = convolution.dilation[dimension];
  const std::int64_t padding = convolution.padding[dimension];
  Stencil stencil{{convolution.output.extents[index]}, {tap_count}, -padding, stride, dilation};
  if (convolution.direction == Direction::kBackwardData) {
    std::int64_t first_tap = 0;
    while (first_tap < tap_count && (phase + padding - first_tap * dilation) % stride != 0)
      ++first_tap;
    const std::int64_t tap_interval = stride / std::gcd(stride, dilation);
    stencil = {{ceil_div(convolution.input.extents[index] - phase, stride), phase, stride},
               {ceil_div(tap_count - first_tap, tap_interval), first_tap, tap_interval},
               (phase + padding - first_tap * dilation) / stride,
               1,
               -tap_interval * dilation / stride};
  }
  if (convolution.flips_filter)
    stencil.taps = {stencil.taps.count, tap_count - 1 - stencil.taps.origin, -stencil.taps.step};
  return stencil;
}

/// Backward data has one contraction for each phase of the strides; the others have one in all.
void for_each_contraction(const Convolution& convolution,
                          const std::function<void(const Contraction&)>& visit) {
  SpatialVector phase_counts{1, 1, 1};
  for (int dimension = 0;
       convolution.direction == Direction::kBackwardData && dimension < kSpatialRank; ++dimension) {
    phase_counts[dimension] =
        std::min(convolution.stride[dimension],
                 convolution.input.extents[kFirstSpatialDimension + dimension]);
  }
  for (std::int64_t depth = 0; depth < phase_counts[0]; ++depth) {
    for (std::int64_t row = 0; row < phase_counts[1]; ++row) {
      for (std::int64_t column = 0; column < phase_counts[2]; ++column) {
        visit(make_stencil_contraction(
            convolution, {make_stencil(convolution, 0, depth), make_stencil(convolution, 1, row),
                          make_stencil(convolution, 2, column)}));
      }
    }
  }
}

}  // namespace

void validate_convolution(const Convolution& convolution) {
  const DataType type = convolution.input.type;
  kernels::require_supported(
      get_size(type) > 1 && type != DataType::kI32 && convolution.filter.type == type &&
          convolution.output.type == type,
      "a convolution with {} input, {} filter and {} output is not supported; expected one "
      "floating-point type of 16 bits or more",
      get_name(type), get_name(convolution.filter.type), get_name(convolution.output.type));
  kernels::require_supported(convolution.activation != Activation::kGelu || type != DataType::kF64,
                             "GELU is not supported for f64");
  kernels::require_supported(
      convolution.bias == nullptr || convolution.direction == Direction::kForward,
      "a bias is supported only in a forward convolution");
  for_each_contraction(convolution, [](const Contraction& /*contraction*/) {});
}

std::int64_t get_workspace_size(const Convolution& convolution) {
  validate_convolution(convolution);
  std::int64_t size = 0;
  for_each_contraction(convolution, [&](const Contraction& contraction) {
    size = std::max(size, get_workspace_size(contraction, kMaxConvolutionWorkspace));
  });
  return size;
}

void run_convolution(const Convolution& convolution, kernels::Workspace workspace,
                     kernels::Stream stream) {
  validate_convolution(convolution);
  workspace.size = std::min(workspace.size, kMaxConvolutionWorkspace);
  for_each_contraction(convolution, [&](const Contraction& contraction) {
    run_contraction(contraction, workspace, stream);
  });
}

}  // namespace gputlm::gemm
