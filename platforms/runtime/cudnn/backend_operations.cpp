#include "platforms/runtime/cudnn/backend_operations.h"

#include <algorithm>
#include <iterator>
#include <limits>

namespace gputlm::cudnn {
namespace {

struct ConvolutionAttributes {
  DescriptorType type;
  Direction direction;
  Attribute input, filter, output, descriptor, alpha, beta;
};

constexpr ConvolutionAttributes kConvolutionAttributes[] = {
    {DescriptorType::kForwardOperation, Direction::kForward, Attribute::kForwardX,
     Attribute::kForwardW, Attribute::kForwardY, Attribute::kForwardConvolution,
     Attribute::kForwardAlpha, Attribute::kForwardBeta},
    {DescriptorType::kBackwardDataOperation, Direction::kBackwardData, Attribute::kBackwardDataDx,
     Attribute::kBackwardDataW, Attribute::kBackwardDataDy, Attribute::kBackwardDataConvolution,
     Attribute::kBackwardDataAlpha, Attribute::kBackwardDataBeta},
    {DescriptorType::kBackwardFilterOperation, Direction::kBackwardFilter,
     Attribute::kBackwardFilterX, Attribute::kBackwardFilterDw, Attribute::kBackwardFilterDy,
     Attribute::kBackwardFilterConvolution, Attribute::kBackwardFilterAlpha,
     Attribute::kBackwardFilterBeta}};

const ConvolutionAttributes* find_convolution_attributes(DescriptorType type) {
  for (const ConvolutionAttributes& attributes : kConvolutionAttributes) {
    if (attributes.type == type) return &attributes;
  }
  return nullptr;
}

const char* get_pointwise_mode_name(std::int64_t mode) {
  // By the hundreds of cudnnPointwiseMode_t, and then by the remainder.
  static constexpr const char* kNames[][24] = {
      {"ADD", "MUL",   "MIN", "MAX",  "SQRT", "ADD_SQUARE", "DIV",        "MOD",
       "POW", "SUB",   "ABS", "CEIL", "COS",  "EXP",        "FLOOR",      "LOG",
       "NEG", "RSQRT", "SIN", "TAN",  "ERF",  "IDENTITY",   "RECIPROCAL", "ATAN2"},
      {"RELU_FWD", "TANH_FWD", "SIGMOID_FWD", "ELU_FWD", "GELU_FWD", "SOFTPLUS_FWD", "SWISH_FWD",
       "GELU_APPROX_TANH_FWD"},
      {"RELU_BWD", "TANH_BWD", "SIGMOID_BWD", "ELU_BWD", "GELU_BWD", "SOFTPLUS_BWD", "SWISH_BWD",
       "GELU_APPROX_TANH_BWD"},
      {"CMP_EQ", "CMP_NEQ", "CMP_GT", "CMP_GE", "CMP_LT", "CMP_LE"},
      {"LOGICAL_AND", "LOGICAL_OR", "LOGICAL_NOT"},
      {nullptr, "GEN_INDEX"},
      {nullptr, "BINARY_SELECT"},
  };
  const auto row = static_cast<std::size_t>(mode / 100);
  const auto column = static_cast<std::size_t>(mode % 100);
  require_valid(
      row < std::size(kNames) && column < std::size(kNames[0]) && kNames[row][column] != nullptr,
      "{} is not a cudnnPointwiseMode_t", mode);
  return kNames[row][column];
}

GraphTensor read_operand(const BackendDescriptor& operation, Attribute attribute) {
  return read_tensor(operation.get_descriptor(attribute, DescriptorType::kTensor));
}

}  // namespace

GraphTensor read_tensor(const BackendDescriptor& tensor) {
  const std::int64_t alignment = tensor.get_integer(Attribute::kTensorAlignment);
  require_valid(alignment > 0, "CUDNN_ATTR_TENSOR_BYTE_ALIGNMENT is {}; expected a positive value",
                alignment);
  return {make_strided_tensor(decode_data_type(tensor.get_integer(Attribute::kTensorDataType)),
                              tensor.get_integers(Attribute::kTensorDimensions),
                              tensor.get_integers(Attribute::kTensorStrides)),
          tensor.get_integer(Attribute::kTensorUniqueId), alignment,
          tensor.get_integer(Attribute::kTensorIsVirtual, 0) != 0};
}

ConvolutionDescriptor read_convolution_descriptor(const BackendDescriptor& convolution) {
  const std::int64_t spatial_rank = convolution.get_integer(Attribute::kSpatialRank);
  require_valid(spatial_rank >= 1, "CUDNN_ATTR_CONVOLUTION_SPATIAL_DIMS is {}; expected at least 1",
                spatial_rank);
  const auto read_vector = [&](Attribute attribute) {
    const Dimensions& values = convolution.get_integers(attribute);
    require_valid(static_cast<std::int64_t>(values.size()) == spatial_rank,
                  "CUDNN_ATTR_{} has {} elements; expected {}",
                  get_specification(DescriptorType::kConvolution, attribute).name, values.size(),
                  spatial_rank);
    return values;
  };
  ConvolutionDescriptor descriptor{
      read_vector(Attribute::kPrePaddings),
      read_vector(Attribute::kPostPaddings),
      read_vector(Attribute::kFilterStrides),
      read_vector(Attribute::kDilations),
      decode_enumerator(convolution.get_integer(Attribute::kConvolutionMode),
                        ConvolutionMode::kCrossCorrelation, "CUDNN_ATTR_CONVOLUTION_CONV_MODE"),
      decode_data_type(convolution.get_integer(Attribute::kConvolutionComputeType))};
  validate_geometry(descriptor);
  return descriptor;
}

gemm::Activation read_pointwise_descriptor(const BackendDescriptor& pointwise) {
  enum PointwiseMode { kAdd = 0, kRelu = 100, kGeluTanh = 107 };
  const DataType math_type = decode_data_type(pointwise.get_integer(Attribute::kPointwiseMathType));
  require_floating_point({math_type}, "CUDNN_ATTR_POINTWISE_MATH_PREC");
  const std::int64_t mode = pointwise.get_integer(Attribute::kPointwiseMode);
  if (mode == kAdd) return gemm::Activation::kNone;
  if (mode == kGeluTanh) return gemm::Activation::kGelu;
  require_supported(mode == kRelu, "CUDNN_POINTWISE_{} is not supported",
                    get_pointwise_mode_name(mode));
  constexpr double kUnbounded = std::numeric_limits<float>::max();
  const double lower_clip = pointwise.get_real(Attribute::kReluLowerClip, 0);
  const double upper_clip = pointwise.get_real(Attribute::kReluUpperClip, kUnbounded);
  const double slope = pointwise.get_real(Attribute::kReluLowerClipSlope, 0);
  require_supported(lower_clip == 0 && upper_clip >= kUnbounded && slope == 0,
                    "CUDNN_POINTWISE_RELU_FWD has lower clip {}, upper clip {} and slope {}; a "
                    "clipped or leaky ReLU is not supported",
                    lower_clip, upper_clip, slope);
  return gemm::Activation::kRelu;
}

bool is_convolution_operation(DescriptorType type) {
  return find_convolution_attributes(type) != nullptr;
}

ConvolutionOperation read_convolution_operation(const BackendDescriptor& operation) {
  const ConvolutionAttributes& attributes = *find_convolution_attributes(operation.get_type());
  ConvolutionOperation result{attributes.direction,
                              read_operand(operation, attributes.input),
                              read_operand(operation, attributes.filter),
                              read_operand(operation, attributes.output),
                              read_convolution_descriptor(operation.get_descriptor(
                                  attributes.descriptor, DescriptorType::kConvolution)),
                              operation.get_real(attributes.alpha, 1),
                              operation.get_real(attributes.beta, 0)};
  const std::size_t rank = result.input.extents.size();
  require_supported(rank != result.descriptor.stride.size() + 3,
                    "the input has dimensions {}; a separate dimension for groups is not supported",
                    format_dimensions(result.input.extents));
  // The filter has the input channels of one group.
  if (rank > 1 && result.filter.extents.size() > 1) {
    result.descriptor.group_count =
        std::max<std::int64_t>(result.input.extents[1] / result.filter.extents[1], 1);
  }
  require_shape(result.output, "the output", result.output.type,
                compute_output_extents(result.input, result.filter, result.descriptor));
  return result;
}

PointwiseOperation read_pointwise_operation(const BackendDescriptor& operation) {
  PointwiseOperation result{read_operand(operation, Attribute::kPointwiseX),
                            std::nullopt,
                            read_operand(operation, Attribute::kPointwiseY),
                            operation.get_real(Attribute::kPointwiseAlpha1, 1),
                            operation.get_real(Attribute::kPointwiseAlpha2, 1),
                            read_pointwise_descriptor(operation.get_descriptor(
                                Attribute::kPointwiseDescriptor, DescriptorType::kPointwise))};
  if (result.activation == gemm::Activation::kNone)
    result.b = read_operand(operation, Attribute::kPointwiseB);
  return result;
}

}  // namespace gputlm::cudnn
