// The arithmetic of batch normalization.
#pragma once

#include "platforms/runtime/cudnn/channel_operation.h"

namespace gputlm::cudnn {

/// The validated arguments of a call. Each direction uses some of them.
struct BatchNorm {
  enum class Activation { kNone, kRelu, kReluPropagatingNan };

  // The functions below set the roles. `z` and `dz` are present only with a fused addition.
  ChannelTensor x;
  ChannelTensor y;
  ChannelTensor z;
  ChannelTensor dy;
  ChannelTensor dx;
  ChannelTensor dz;
  bool has_addend = false;
  Activation activation = Activation::kNone;

  TensorDescriptor vector_descriptor;
  const void* scale = nullptr;
  const void* bias = nullptr;
  const void* running_mean = nullptr;
  const void* running_variance = nullptr;
  const void* saved_mean = nullptr;
  const void* saved_inverse_deviation = nullptr;  // 1 / sqrt(variance + epsilon)
  const void* scale_gradient = nullptr;
  const void* bias_gradient = nullptr;

  double epsilon = 0;
  double average_factor = 0;  // The weight of this batch in the running statistics.
  // result = alpha * value + beta * previous result, for `y` or `dx`, and for the two gradients.
  double alpha = 1;
  double beta = 0;
  double gradient_alpha = 1;
  double gradient_beta = 0;
};

/// Normalizes `x` by the running statistics.
ChannelOperation make_inference_operation(const BatchNorm& arguments);
/// Computes the statistics of `x`, and stores those of the running and saved ones that are not
/// null.
ChannelOperation make_statistics_operation(const BatchNorm& arguments);
/// The same, and then normalizes `x` by them.
ChannelOperation make_training_operation(const BatchNorm& arguments);
/// It needs the saved statistics, and with an activation also `y`.
ChannelOperation make_backward_operation(const BatchNorm& arguments);

}  // namespace gputlm::cudnn
