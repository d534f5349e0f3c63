#include "platforms/runtime/cudnn/descriptors.h"

#include <fmt/format.h>

#include <algorithm>
#include <iterator>
#include <numeric>
#include <utility>

#include "platforms/runtime/kernels/scalar.h"

namespace gputlm::cudnn {
namespace {

constexpr std::pair<int, DataType> kDataTypeCodes[] = {
    {0, DataType::kF32}, {1, DataType::kF64},  {2, DataType::kF16},   {3, DataType::kI8},
    {4, DataType::kI32}, {9, DataType::kBf16}, {12, DataType::kE4m3}, {13, DataType::kE5m2}};

/// Bounds that keep all address arithmetic within 64 bits.
constexpr double kMaxElementCount = 0x1p48;
constexpr std::int64_t kMaxGeometryValue = 0x7fffffff;

bool are_all_within(const Dimensions& values, std::int64_t minimum, std::int64_t maximum) {
  return std::all_of(values.begin(), values.end(),
                     [&](std::int64_t value) { return value >= minimum && value <= maximum; });
}

void validate_extents(const Dimensions& extents) {
  require_valid(!extents.empty() && extents.size() <= kMaxTensorRank,
                "the tensor has {} dimensions; expected 1 to {}", extents.size(), kMaxTensorRank);
  require_valid(are_all_within(extents, 1, kMaxGeometryValue),
                "the tensor's dimensions are {}; expected 1 to {} in each",
                format_dimensions(extents), kMaxGeometryValue);
  require_supported(
      std::accumulate(extents.begin(), extents.end(), 1.0, std::multiplies()) <= kMaxElementCount,
      "the tensor's dimensions {} give more than 2^48 elements", format_dimensions(extents));
}

}  // namespace

DataType decode_data_type(std::int64_t code) {
  // In the order of cudnnDataType_t.
  static constexpr const char* kNames[] = {
      "FLOAT",        "DOUBLE",      "HALF",     "INT8",     "INT32",
      "INT8x4",       "UINT8",       "UINT8x4",  "INT8x32",  "BFLOAT16",
      "INT64",        "BOOLEAN",     "FP8_E4M3", "FP8_E5M2", "FAST_FLOAT_FOR_FP8",
      "FP8_E8M0",     "FP4_E2M1",    "INT4",     "UINT4",    "UINT32",
      "COMPLEX_FP32", "COMPLEX_FP64"};
  require_valid(code >= 0 && code < static_cast<int>(std::size(kNames)),
                "{} is not a cudnnDataType_t", code);
  const auto* const entry = std::find_if(std::begin(kDataTypeCodes), std::end(kDataTypeCodes),
                                         [&](const auto& pair) { return pair.first == code; });
  require_supported(entry != std::end(kDataTypeCodes), "CUDNN_DATA_{} is not supported",
                    kNames[code]);
  return entry->second;
}

int encode_data_type(DataType type) {
  return std::find_if(std::begin(kDataTypeCodes), std::end(kDataTypeCodes),
                      [&](const auto& pair) { return pair.second == type; })
      ->first;
}

std::string format_dimensions(const Dimensions& dimensions) {
  return fmt::format("({})", fmt::join(dimensions, ", "));
}

TensorDescriptor make_strided_tensor(DataType type, const Dimensions& extents,
                                     const Dimensions& strides) {
  validate_extents(extents);
  require_valid(strides.size() == extents.size(), "the tensor has {} dimensions and {} strides",
                extents.size(), strides.size());
  for (std::size_t axis = 0; axis < extents.size(); ++axis) {
    require_valid(strides[axis] > 0 || extents[axis] == 1,
                  "the tensor's strides are {}; expected positive values",
                  format_dimensions(strides));
    require_supported(static_cast<double>(strides[axis]) * extents[axis] <= kMaxElementCount,
                      "the tensor's strides {} span more than 2^48 elements",
                      format_dimensions(strides));
  }
  return {type, extents, strides};
}

TensorDescriptor make_packed_tensor(DataType type, const Dimensions& extents, TensorFormat format) {
  validate_extents(extents);
  require_supported(format != TensorFormat::kNchwVectorized,
                    "CUDNN_TENSOR_NCHW_VECT_C is not supported");
  std::vector<int> axes(extents.size());  // From the outermost to the innermost.
  std::iota(axes.begin(), axes.end(), 0);
  if (format == TensorFormat::kNhwc && axes.size() > 2)
    std::rotate(axes.begin() + 1, axes.begin() + 2, axes.end());
  Dimensions strides(extents.size());
  std::int64_t stride = 1;
  for (auto axis = axes.rbegin(); axis != axes.rend(); ++axis)
    strides[*axis] = std::exchange(stride, stride * extents[*axis]);
  return {type, extents, strides};
}

void validate_geometry(const ConvolutionDescriptor& convolution) {
  const auto validate = [](const Dimensions& values, const char* name, std::int64_t minimum) {
    require_valid(are_all_within(values, minimum, kMaxGeometryValue),
                  "the convolution's {} is {}; expected {} to {} in each dimension", name,
                  format_dimensions(values), minimum, kMaxGeometryValue);
  };
  validate(convolution.pre_padding, "padding", 0);
  validate(convolution.post_padding, "padding", 0);
  validate(convolution.stride, "stride", 1);
  validate(convolution.dilation, "dilation", 1);
}

std::int64_t get_span_size(const TensorDescriptor& tensor) {
  std::int64_t last_offset = 0;
  for (std::size_t axis = 0; axis < tensor.extents.size(); ++axis)
    last_offset += (tensor.extents[axis] - 1) * tensor.strides[axis];
  return (last_offset + 1) * get_size(tensor.type);
}

bool has_same_layout(const TensorDescriptor& left, const TensorDescriptor& right) {
  if (left.type != right.type || left.extents != right.extents) return false;
  for (std::size_t axis = 0; axis < left.extents.size(); ++axis) {
    if (left.extents[axis] > 1 && left.strides[axis] != right.strides[axis]) return false;
  }
  return true;
}

Dimensions get_per_channel_extents(const TensorDescriptor& tensor) {
  Dimensions extents(tensor.extents.size(), 1);
  if (extents.size() > 1) extents[1] = tensor.extents[1];
  return extents;
}

const TensorDescriptor& require_tensor(const TensorDescriptor* tensor, const char* name) {
  require_valid(!require_pointer(tensor, name)->extents.empty(), "{} has not been set", name);
  return *tensor;
}

const ConvolutionDescriptor& require_convolution(const ConvolutionDescriptor* convolution) {
  require_valid(!require_pointer(convolution, "convDesc")->stride.empty(),
                "convDesc has not been set");
  return *convolution;
}

void require_floating_point(const TensorDescriptor& tensor, const char* name) {
  require_supported(tensor.type != DataType::kI32 && get_size(tensor.type) > 1,
                    "{} has type {}; the supported types are f16, bf16, f32 and f64", name,
                    get_name(tensor.type));
}

void require_shape(const TensorDescriptor& tensor, const char* name, DataType type,
                   const Dimensions& extents) {
  require_valid(tensor.type == type, "{} has type {}; expected {}", name, get_name(tensor.type),
                get_name(type));
  require_valid(tensor.extents == extents, "{} has dimensions {}; expected {}", name,
                format_dimensions(tensor.extents), format_dimensions(extents));
}

bool require_relu_or_identity(const ActivationDescriptor* activation) {
  static constexpr const char* kNames[] = {"SIGMOID", "RELU",     "TANH", "CLIPPED_RELU",
                                           "ELU",     "IDENTITY", "SWISH"};
  const ActivationMode mode = require_pointer(activation, "activationDesc")->mode;
  require_supported(mode == ActivationMode::kRelu || mode == ActivationMode::kIdentity,
                    "CUDNN_ACTIVATION_{} is not supported; expected RELU or IDENTITY",
                    kNames[static_cast<int>(mode)]);
  return mode == ActivationMode::kRelu;
}

double read_scaling_factor(const void* factor, const char* name, const TensorDescriptor& tensor) {
  return kernels::read_host_element(require_pointer(factor, name),
                                    tensor.type == DataType::kF64 ? tensor.type : DataType::kF32);
}

}  // namespace gputlm::cudnn
