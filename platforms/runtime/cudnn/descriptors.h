// The descriptors of tensors, filters, convolutions and activations.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "platforms/runtime/cudnn/api_call.h"
#include "platforms/runtime/kernels/data_type.h"

namespace gputlm::cudnn {

using kernels::DataType;
using Dimensions = std::vector<std::int64_t>;

inline constexpr int kMaxTensorRank = 8;  // CUDNN_DIM_MAX

// These have the values of the enumerations in NVIDIA's headers.
enum class TensorFormat { kNchw, kNhwc, kNchwVectorized };
enum class ConvolutionMode { kConvolution, kCrossCorrelation };
enum class MathType { kDefault, kTensorOp, kTensorOpAllowConversion, kFma };
enum class ActivationMode { kSigmoid, kRelu, kTanh, kClippedRelu, kElu, kIdentity, kSwish };

struct TensorDescriptor {
  DataType type = DataType::kF32;
  Dimensions extents;  // N, C and the spatial dimensions. Empty until the descriptor is set.
  Dimensions strides;  // In elements.
};

struct FilterDescriptor : TensorDescriptor {
  TensorFormat format = TensorFormat::kNchw;
};

struct ConvolutionDescriptor {
  // One entry for each spatial dimension. Empty until the descriptor is set.
  Dimensions pre_padding;
  Dimensions post_padding;
  Dimensions stride;
  Dimensions dilation;
  ConvolutionMode mode = ConvolutionMode::kCrossCorrelation;
  DataType compute_type = DataType::kF32;
  std::int64_t group_count = 1;
  MathType math_type = MathType::kDefault;
};

struct ActivationDescriptor {
  ActivationMode mode = ActivationMode::kSigmoid;
  bool propagates_nan = false;
  double coefficient = 0;
};

/// Converts from and to cudnnDataType_t.
DataType decode_data_type(std::int64_t code);
int encode_data_type(DataType type);

/// Returns `value` as an enumerator, after checking that it is between 0 and `last`.
template <typename Enumeration>
Enumeration decode_enumerator(std::int64_t value, Enumeration last, const char* name) {
  require_valid(value >= 0 && value <= static_cast<int>(last), "{} is {}; expected 0 to {}", name,
                value, static_cast<int>(last));
  return static_cast<Enumeration>(value);
}

/// "(2, 3, 4)"
std::string format_dimensions(const Dimensions& dimensions);

/// These validate their arguments.
TensorDescriptor make_strided_tensor(DataType type, const Dimensions& extents,
                                     const Dimensions& strides);
TensorDescriptor make_packed_tensor(DataType type, const Dimensions& extents, TensorFormat format);
void validate_geometry(const ConvolutionDescriptor& convolution);

/// The bytes from the start of the first element to the end of the last.
std::int64_t get_span_size(const TensorDescriptor& tensor);
/// Whether the types, extents and element addresses are the same.
bool has_same_layout(const TensorDescriptor& left, const TensorDescriptor& right);
/// The extents (1, C, 1, ...) of a tensor with one element for each channel of `tensor`.
Dimensions get_per_channel_extents(const TensorDescriptor& tensor);

// Each of these throws LibraryError, with `name` in its message, if the argument is unsuitable.

/// The descriptor must have been set.
const TensorDescriptor& require_tensor(const TensorDescriptor* tensor, const char* name);
const ConvolutionDescriptor& require_convolution(const ConvolutionDescriptor* convolution);
void require_floating_point(const TensorDescriptor& tensor, const char* name);
void require_shape(const TensorDescriptor& tensor, const char* name, DataType type,
                   const Dimensions& extents);
/// Returns whether `activation` is ReLU. The only alternative is the identity.
bool require_relu_or_identity(const ActivationDescriptor* activation);
/// Reads alpha or beta, which is a double if `tensor` holds doubles and otherwise a float.
double read_scaling_factor(const void* factor, const char* name, const TensorDescriptor& tensor);

}  // namespace gputlm::cudnn
