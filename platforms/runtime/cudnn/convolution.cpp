#include "platforms/runtime/cudnn/convolution.h"

#include <algorithm>

namespace gputlm::cudnn {
namespace {

/// Inserts leading spatial dimensions with an extent of 1.
gemm::Tensor expand_tensor(const TensorDescriptor& descriptor) {
  gemm::Tensor tensor;
  tensor.type = descriptor.type;
  tensor.extents.fill(1);
  tensor.strides.fill(descriptor.strides[2] * descriptor.extents[2]);
  const std::size_t inserted_count = tensor.extents.size() - descriptor.extents.size();
  for (std::size_t axis = 0; axis < descriptor.extents.size(); ++axis) {
    const std::size_t expanded_axis = axis < 2 ? axis : axis + inserted_count;
    tensor.extents[expanded_axis] = descriptor.extents[axis];
    tensor.strides[expanded_axis] = descriptor.strides[axis];
  }
  return tensor;
}

void validate_types(const TensorDescriptor& input, const TensorDescriptor& filter,
                    const TensorDescriptor& output, const ConvolutionDescriptor& descriptor) {
  require_floating_point(input, "the input");
  require_supported(filter.type == input.type && output.type == input.type,
                    "the input, filter and output have types {}, {} and {}; mixed types are not "
                    "supported",
                    get_name(input.type), get_name(filter.type), get_name(output.type));
  const DataType arithmetic_type = get_traits(input.type).arithmetic_type;
  require_supported(
      descriptor.compute_type == arithmetic_type || descriptor.compute_type == input.type,
      "compute type {} is not supported for {} tensors; expected {}",
      get_name(descriptor.compute_type), get_name(input.type), get_name(arithmetic_type));
  require_supported(descriptor.math_type != MathType::kFma || input.type == arithmetic_type,
                    "CUDNN_FMA_MATH is not supported for {} tensors", get_name(input.type));
}

}  // namespace

Dimensions compute_output_extents(const TensorDescriptor& input, const TensorDescriptor& filter,
                                  const ConvolutionDescriptor& descriptor) {
  const std::size_t spatial_rank = descriptor.stride.size();
  require_valid(
      input.extents.size() == spatial_rank + 2 && filter.extents.size() == spatial_rank + 2,
      "the input has dimensions {} and the filter {}; a {}-D convolution expects {} in each",
      format_dimensions(input.extents), format_dimensions(filter.extents), spatial_rank,
      spatial_rank + 2);
  require_valid(input.extents[1] == filter.extents[1] * descriptor.group_count,
                "the input has {} channels; expected the filter's {} times the group count {}",
                input.extents[1], filter.extents[1], descriptor.group_count);
  require_valid(filter.extents[0] % descriptor.group_count == 0,
                "the filter has {} output channels; expected a multiple of the group count {}",
                filter.extents[0], descriptor.group_count);
  Dimensions extents{input.extents[0], filter.extents[0]};
  for (std::size_t axis = 0; axis < spatial_rank; ++axis) {
    const std::int64_t padded_extent =
        input.extents[axis + 2] + descriptor.pre_padding[axis] + descriptor.post_padding[axis];
    const std::int64_t window = (filter.extents[axis + 2] - 1) * descriptor.dilation[axis] + 1;
    require_valid(window <= padded_extent,
                  "in spatial dimension {}, the dilated filter has extent {} and the padded input "
                  "only {}",
                  axis, window, padded_extent);
    extents.push_back((padded_extent - window) / descriptor.stride[axis] + 1);
  }
  return extents;
}

gemm::Convolution make_convolution(Direction direction, const TensorDescriptor& input,
                                   const TensorDescriptor& filter, const TensorDescriptor& output,
                                   const ConvolutionDescriptor& descriptor) {
  require_supported(descriptor.stride.size() <= gemm::kSpatialRank,
                    "a {}-D convolution is not supported; expected 1 to {} spatial dimensions",
                    descriptor.stride.size(), gemm::kSpatialRank);
  validate_types(input, filter, output, descriptor);
  require_shape(output, "the output", input.type,
                compute_output_extents(input, filter, descriptor));
  gemm::Convolution convolution;
  convolution.direction = direction;
  convolution.input = expand_tensor(input);
  convolution.filter = expand_tensor(filter);
  convolution.output = expand_tensor(output);
  convolution.group_count = descriptor.group_count;
  const auto copy_trailing = [](const Dimensions& source, gemm::SpatialVector& destination) {
    std::copy_backward(source.begin(), source.end(), destination.end());
  };
  copy_trailing(descriptor.pre_padding, convolution.padding);
  copy_trailing(descriptor.stride, convolution.stride);
  copy_trailing(descriptor.dilation, convolution.dilation);
  convolution.flips_filter = descriptor.mode == ConvolutionMode::kConvolution;
  convolution.allows_tf32 = input.type == DataType::kF32 &&
                            descriptor.math_type != MathType::kFma && !kernels::is_tf32_disabled();
  gemm::validate_convolution(convolution);
  return convolution;
}

void validate_addend(const TensorDescriptor& addend, const TensorDescriptor& result) {
  require_supported(
      has_same_layout(addend, result),
      "the addend has type {}, dimensions {} and strides {}; only the result's {}, {} and {} are "
      "supported",
      get_name(addend.type), format_dimensions(addend.extents), format_dimensions(addend.strides),
      get_name(result.type), format_dimensions(result.extents), format_dimensions(result.strides));
}

void validate_bias(const TensorDescriptor& bias, const TensorDescriptor& result) {
  const bool has_arithmetic_type = bias.type == get_traits(result.type).arithmetic_type;
  require_shape(bias, "the bias", has_arithmetic_type ? bias.type : result.type,
                get_per_channel_extents(result));
  require_supported(bias.extents[1] == 1 || bias.strides[1] == 1,
                    "the bias has a channel stride of {}; only 1 is supported", bias.strides[1]);
}

gemm::Convolution make_convolution(const LegacyConvolution& arguments) {
  return make_convolution(arguments.direction,
                          require_tensor(arguments.input, "the input descriptor"),
                          require_tensor(arguments.filter, "the filter descriptor"),
                          require_tensor(arguments.output, "the output descriptor"),
                          require_convolution(arguments.descriptor));
}

void validate_algorithm(Direction direction, int algorithm) {
  static constexpr const char* kPrefixes[] = {"FWD", "BWD_DATA", "BWD_FILTER"};
  // By direction and algorithm. An implicit GEMM has a null entry.
  static constexpr const char* kUnsupportedNames[][8] = {
      {nullptr, nullptr, "GEMM", "DIRECT", "FFT", "FFT_TILING", "WINOGRAD", "WINOGRAD_NONFUSED"},
      {nullptr, nullptr, "FFT", "FFT_TILING", "WINOGRAD", "WINOGRAD_NONFUSED"},
      {nullptr, nullptr, "FFT", nullptr, "WINOGRAD", "WINOGRAD_NONFUSED", "FFT_TILING"}};
  static constexpr int kLastAlgorithms[] = {7, 5, 6};
  const int row = static_cast<int>(direction);
  const char* const name =
      kUnsupportedNames[row][decode_enumerator(algorithm, kLastAlgorithms[row], "algo")];
  require_supported(name == nullptr,
                    "CUDNN_CONVOLUTION_{}_ALGO_{} is not supported; expected an implicit GEMM "
                    "(algorithm 0 or 1)",
                    kPrefixes[row], name);
}

void set_data_pointers(gemm::Convolution& convolution, const void* input, const void* filter,
                       const void* output) {
  convolution.input.data = require_pointer(input, "the input pointer");
  convolution.filter.data = require_pointer(filter, "the filter pointer");
  convolution.output.data = require_pointer(output, "the output pointer");
}

}  // namespace gputlm::cudnn
