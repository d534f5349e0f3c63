// The tensors and operations of the backend API, read from their descriptors' attributes. Each
// function validates what it reads, and throws LibraryError.
#pragma once

#include <optional>

#include "platforms/runtime/cudnn/backend_descriptor.h"
#include "platforms/runtime/cudnn/convolution.h"

namespace gputlm::cudnn {

struct GraphTensor : TensorDescriptor {
  std::int64_t id = 0;
  std::int64_t alignment = 1;  // In bytes.
  bool is_virtual = false;     // It connects two operations, and has no memory.
};

struct ConvolutionOperation {
  Direction direction;
  GraphTensor input;
  GraphTensor filter;
  GraphTensor output;
  ConvolutionDescriptor descriptor;
  double alpha;
  double beta;

  GraphTensor& get_result() {
    if (direction == Direction::kForward) return output;
    return direction == Direction::kBackwardData ? input : filter;
  }
};

/// y = activation(x_scale * x + b_scale * b). It has either `b` or an activation.
struct PointwiseOperation {
  GraphTensor x;
  std::optional<GraphTensor> b;
  GraphTensor y;
  double x_scale;
  double b_scale;
  gemm::Activation activation;
};

GraphTensor read_tensor(const BackendDescriptor& tensor);
ConvolutionDescriptor read_convolution_descriptor(const BackendDescriptor& convolution);
/// Returns kNone for an addition.
gemm::Activation read_pointwise_descriptor(const BackendDescriptor& pointwise);

bool is_convolution_operation(DescriptorType type);
ConvolutionOperation read_convolution_operation(const BackendDescriptor& operation);
PointwiseOperation read_pointwise_operation(const BackendDescriptor& operation);

}  // namespace gputlm::cudnn
