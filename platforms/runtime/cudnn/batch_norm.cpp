#include "platforms/runtime/cudnn/batch_norm.h"

#include <algorithm>

#include "platforms/runtime/cudnn/channel_totals.h"

namespace gputlm::cudnn {
namespace {

// The indices of the tensors, vectors and scalars of each direction.
namespace forward {
enum Tensor { kX, kY, kZ };
enum Vector { kScale, kBias, kRunningMean, kRunningVariance, kSavedMean, kSavedInverseDeviation };
enum Scalar { kAlpha, kBeta, kEpsilon, kMeanWeight, kVarianceWeight, kHistoryWeight };
}  // namespace forward

namespace backward {
enum Tensor { kX, kDy, kDx, kY, kDz };
enum Vector { kScale, kMean, kInverseDeviation, kScaleGradient, kBiasGradient };
enum Scalar { kAlpha, kBeta, kGradientAlpha, kGradientBeta, kInverseCount };
}  // namespace backward

ChannelTensor assign_roles(ChannelTensor tensor, int roles) {
  tensor.roles = roles;
  return tensor;
}

int get_result_roles(const BatchNorm& arguments) {
  return ChannelTensor::kOutput | (arguments.beta != 0 ? ChannelTensor::kMapInput : 0);
}

std::string format_operation_name(const char* direction, const BatchNorm& arguments) {
  static constexpr const char* kActivationSuffixes[] = {"", "_relu", "_relu_nan"};
  return fmt::format("batch_norm_{}{}{}{}", direction, arguments.has_addend ? "_add" : "",
                     kActivationSuffixes[static_cast<int>(arguments.activation)],
                     arguments.beta != 0 ? "_blend" : "");
}

double count_channel_elements(const BatchNorm& arguments) {
  double count = 1;
  for (std::size_t axis = 0; axis < arguments.vector_descriptor.extents.size(); ++axis) {
    if (arguments.vector_descriptor.extents[axis] == 1)
      count *= arguments.x.descriptor->extents[axis];
  }
  return count;
}

ChannelOperation make_forward_base(const BatchNorm& arguments) {
  ChannelOperation operation;
  operation.tensors[forward::kX] = arguments.x;
  operation.vector_descriptor = arguments.vector_descriptor;
  operation.vectors = {arguments.scale,        arguments.bias,
                       arguments.running_mean, arguments.running_variance,
                       arguments.saved_mean,   arguments.saved_inverse_deviation};
  // The running variance is the unbiased estimate.
  const double variance_divisor = std::max(count_channel_elements(arguments) - 1, 1.0);
  operation.scalars = {arguments.alpha,
                       arguments.beta,
                       arguments.epsilon,
                       arguments.average_factor,
                       arguments.average_factor / variance_divisor,
                       1 - arguments.average_factor};
  return operation;
}

Value compute_inverse_deviation(const ChannelView& channel, const Value& variance) {
  const Value sum = variance + channel.load_scalar(forward::kEpsilon);
  if (sum.get_type() == kernels::Type::kFloat32) return apply_unary("rsqrt.approx", sum);
  return compute_reciprocal(apply_unary("sqrt.rn", sum));
}

/// Appends the normalization to an operation whose `finalize` returns the mean and the inverse
/// standard deviation. The mean is subtracted first, since it may be far larger than the deviation.
void append_normalization(ChannelOperation& operation, const BatchNorm& arguments) {
  using namespace forward;
  operation.tensors[kX].roles |= ChannelTensor::kMapInput;
  operation.tensors[kY] = assign_roles(arguments.y, get_result_roles(arguments));
  if (arguments.has_addend)
    operation.tensors[kZ] = assign_roles(arguments.z, ChannelTensor::kMapInput);
  operation.coefficient_count = 3;
  operation.finalize = [get_statistics = operation.finalize](const ChannelView& channel,
                                                             const Values& totals) {
    const Value alpha = channel.load_scalar(kAlpha);
    const Value scale = channel.load(kScale);
    const Value bias = channel.load(kBias);
    const Values statistics = get_statistics(channel, totals);
    return Values{statistics[0], alpha * scale * statistics[1], alpha * bias};
  };
  operation.map = [has_addend = arguments.has_addend, activation = arguments.activation,
                   blends = arguments.beta != 0](const ChannelView& channel,
                                                 const Values& coefficients, Values& elements) {
    Value result = multiply_add(elements[kX] - coefficients[0], coefficients[1], coefficients[2]);
    if (has_addend) result = result + elements[kZ];
    if (activation == BatchNorm::Activation::kRelu) result = max(result, 0);
    if (activation == BatchNorm::Activation::kReluPropagatingNan)
      result = select(result < 0, 0, result);
    elements[kY] = blends ? multiply_add(channel.load_scalar(kBeta), elements[kY], result) : result;
  };
}

}  // namespace

ChannelOperation make_inference_operation(const BatchNorm& arguments) {
  using namespace forward;
  ChannelOperation operation = make_forward_base(arguments);
  operation.name = format_operation_name("inference", arguments);
  operation.finalize = [](const ChannelView& channel, const Values& /*totals*/) {
    return Values{channel.load(kRunningMean),
                  compute_inverse_deviation(channel, channel.load(kRunningVariance))};
  };
  append_normalization(operation, arguments);
  return operation;
}

ChannelOperation make_statistics_operation(const BatchNorm& arguments) {
  using namespace forward;
  ChannelOperation operation = make_forward_base(arguments);
  operation.name = "batch_norm_statistics";
  operation.tensors[kX].roles = ChannelTensor::kReductionInput;
  operation.reduction = ChannelOperation::Reduction::kMoments;
  operation.total_count = 3;
  operation.compute_terms = [](const Values& elements, const Values& /*constants*/) {
    return Values{elements[kX]};
  };
  operation.finalize = [](const ChannelView& channel, const Values& totals) {
    const Value& mean = totals[1];
    const Value& squared_deviation_sum = totals[2];
    const Value inverse_deviation =
        compute_inverse_deviation(channel, squared_deviation_sum * compute_reciprocal(totals[0]));
    const Value history_weight = channel.load_scalar(kHistoryWeight);
    channel.store_blended(kRunningMean, mean * channel.load_scalar(kMeanWeight), history_weight);
    channel.store_blended(kRunningVariance,
                          squared_deviation_sum * channel.load_scalar(kVarianceWeight),
                          history_weight);
    channel.store(kSavedMean, mean);
    channel.store(kSavedInverseDeviation, inverse_deviation);
    return Values{mean, inverse_deviation};
  };
  return operation;
}

ChannelOperation make_training_operation(const BatchNorm& arguments) {
  ChannelOperation operation = make_statistics_operation(arguments);
  operation.name = format_operation_name("training", arguments);
  append_normalization(operation, arguments);
  return operation;
}

ChannelOperation make_backward_operation(const BatchNorm& arguments) {
  using namespace backward;
  constexpr int kInputRoles = ChannelTensor::kReductionInput | ChannelTensor::kMapInput;
  const bool has_relu = arguments.activation != BatchNorm::Activation::kNone;
  ChannelOperation operation;
  operation.name = format_operation_name("backward", arguments);
  operation.tensors = {
      assign_roles(arguments.x, kInputRoles), assign_roles(arguments.dy, kInputRoles),
      assign_roles(arguments.dx, get_result_roles(arguments)),
      assign_roles(arguments.y, has_relu ? kInputRoles : 0),
      assign_roles(arguments.dz, arguments.has_addend ? ChannelTensor::kOutput : 0)};
  operation.vector_descriptor = arguments.vector_descriptor;
  operation.vectors = {arguments.scale, arguments.saved_mean, arguments.saved_inverse_deviation,
                       arguments.scale_gradient, arguments.bias_gradient};
  operation.scalars = {arguments.alpha, arguments.beta, arguments.gradient_alpha,
                       arguments.gradient_beta, 1 / count_channel_elements(arguments)};
  // The gradient of the normalized value, before the activation.
  const auto compute_gradient = [has_relu](const Values& elements) {
    return has_relu ? select(elements[kY] <= 0, 0, elements[kDy]) : elements[kDy];
  };
  operation.reduction = ChannelOperation::Reduction::kSums;
  operation.total_count = 2;
  operation.load_constants = [](const ChannelView& channel) { return Values{channel.load(kMean)}; };
  operation.compute_terms = [=](const Values& elements, const Values& constants) {
    const Value gradient = compute_gradient(elements);
    return Values{gradient, gradient * (elements[kX] - constants[0])};
  };
  operation.coefficient_count = 4;
  operation.finalize = [](const ChannelView& channel, const Values& totals) {
    const Value mean = channel.load(kMean);
    const Value inverse_deviation = channel.load(kInverseDeviation);
    const Value factor = channel.load_scalar(kAlpha) * channel.load(kScale) * inverse_deviation;
    const Value scale_gradient = totals[1] * inverse_deviation;
    const Value alpha = channel.load_scalar(kGradientAlpha);
    const Value beta = channel.load_scalar(kGradientBeta);
    channel.store_blended(kScaleGradient, alpha * scale_gradient, beta);
    channel.store_blended(kBiasGradient, alpha * totals[0], beta);
    const Value correction = apply_unary("neg", factor * channel.load_scalar(kInverseCount));
    return Values{mean, factor, correction * scale_gradient * inverse_deviation,
                  correction * totals[0]};
  };
  operation.map = [=, blends = arguments.beta != 0](const ChannelView& channel,
                                                    const Values& coefficients, Values& elements) {
    elements[kDz] = compute_gradient(elements);
    const Value result = multiply_add(
        elements[kDz], coefficients[1],
        multiply_add(elements[kX] - coefficients[0], coefficients[2], coefficients[3]));
    elements[kDx] =
        blends ? multiply_add(channel.load_scalar(kBeta), elements[kDx], result) : result;
  };
  return operation;
}

}  // namespace gputlm::cudnn
