// The entry points of batch normalization.
#include "platforms/runtime/cudnn/batch_norm.h"
#include "platforms/runtime/cudnn/device_memory.h"

namespace gputlm::cudnn {
namespace {

// cudnnBatchNormMode_t and cudnnBatchNormOps_t.
enum class BatchNormMode { kPerActivation, kSpatial, kSpatialPersistent };
enum BatchNormOperations { kNormalizeOnly, kWithActivation, kWithAddAndActivation };

TensorDescriptor derive_vector_descriptor(const TensorDescriptor* x_descriptor, int mode) {
  const TensorDescriptor& x = require_tensor(x_descriptor, "xDesc");
  require_valid(x.extents.size() == 4 || x.extents.size() == 5,
                "xDesc has {} dimensions; expected 4 or 5", x.extents.size());
  require_floating_point(x, "xDesc");
  const bool is_per_activation = decode_enumerator(mode, BatchNormMode::kSpatialPersistent,
                                                   "mode") == BatchNormMode::kPerActivation;
  Dimensions extents = is_per_activation ? x.extents : get_per_channel_extents(x);
  extents[0] = 1;
  return make_packed_tensor(get_traits(x.type).arithmetic_type, extents, TensorFormat::kNchw);
}

void set_fusion(BatchNorm& arguments, int operations, const ActivationDescriptor* activation) {
  const BatchNormOperations fusion = decode_enumerator(operations, kWithAddAndActivation, "bnOps");
  arguments.has_addend = fusion == kWithAddAndActivation;
  if (fusion == kNormalizeOnly || !require_relu_or_identity(activation)) return;
  arguments.activation = activation->propagates_nan ? BatchNorm::Activation::kReluPropagatingNan
                                                    : BatchNorm::Activation::kRelu;
}

/// Every tensor has the layout of `x`, and no address.
BatchNorm make_arguments(int mode, int operations, const TensorDescriptor* x_descriptor,
                         const TensorDescriptor* vector_descriptor,
                         const ActivationDescriptor* activation) {
  const TensorDescriptor expected = derive_vector_descriptor(x_descriptor, mode);
  const char* const name = "the descriptor of the scale and bias";
  require_shape(require_tensor(vector_descriptor, name), name, expected.type, expected.extents);
  BatchNorm arguments;
  arguments.vector_descriptor = *vector_descriptor;
  for (ChannelTensor* tensor :
       {&arguments.x, &arguments.y, &arguments.z, &arguments.dy, &arguments.dx, &arguments.dz})
    tensor->descriptor = x_descriptor;
  set_fusion(arguments, operations, activation);
  return arguments;
}

/// Checks that `descriptor` has the type and extents that `tensor` has so far.
void bind_tensor(ChannelTensor& tensor, const TensorDescriptor* descriptor, const void* data,
                 const std::string& name) {
  const std::string descriptor_name = name + "Desc";
  require_shape(require_tensor(descriptor, descriptor_name.c_str()), descriptor_name.c_str(),
                tensor.descriptor->type, tensor.descriptor->extents);
  tensor = {descriptor, require_pointer(data, name.c_str())};
}

void set_scalars(BatchNorm& arguments, const void* alpha, const void* beta, double epsilon) {
  require_valid(epsilon >= 0, "epsilon is {}; expected at least 0", epsilon);
  arguments.epsilon = epsilon;
  arguments.alpha = read_scaling_factor(alpha, "alpha", *arguments.x.descriptor);
  arguments.beta = read_scaling_factor(beta, "beta", *arguments.x.descriptor);
  // The backward pass takes the activation's derivative from y, which blending would change.
  const bool is_fused =
      arguments.has_addend || arguments.activation != BatchNorm::Activation::kNone;
  require_supported(!is_fused || (arguments.alpha == 1 && arguments.beta == 0),
                    "alpha is {} and beta is {}; a fused addition or activation supports only 1 "
                    "and 0",
                    arguments.alpha, arguments.beta);
}

void require_both_or_neither(const void* mean, const void* variance, const char* kind) {
  require_valid((mean == nullptr) == (variance == nullptr),
                "only one of the {} mean and variance is null", kind);
}

Status run_training(const char* function_name, const Handle* handle, int mode, int operations,
                    const void* alpha, const void* beta, const TensorDescriptor* x_descriptor,
                    const void* x, const TensorDescriptor* z_descriptor, const void* z,
                    const TensorDescriptor* y_descriptor, void* y,
                    const TensorDescriptor* vector_descriptor, const void* scale, const void* bias,
                    double average_factor, void* running_mean, void* running_variance,
                    double epsilon, void* saved_mean, void* saved_inverse_deviation,
                    const ActivationDescriptor* activation, kernels::Workspace workspace) {
  return run_api_call(function_name, [&] {
    BatchNorm arguments =
        make_arguments(mode, operations, x_descriptor, vector_descriptor, activation);
    bind_tensor(arguments.x, x_descriptor, x, "x");
    bind_tensor(arguments.y, y_descriptor, y, "y");
    if (arguments.has_addend) bind_tensor(arguments.z, z_descriptor, z, "z");
    set_scalars(arguments, alpha, beta, epsilon);
    require_both_or_neither(running_mean, running_variance, "running");
    require_both_or_neither(saved_mean, saved_inverse_deviation, "saved");
    arguments.scale = require_pointer(scale, "bnScale");
    arguments.bias = require_pointer(bias, "bnBias");
    arguments.average_factor = average_factor;
    arguments.running_mean = running_mean;
    arguments.running_variance = running_variance;
    arguments.saved_mean = saved_mean;
    arguments.saved_inverse_deviation = saved_inverse_deviation;
    run_channel_operation(make_training_operation(arguments), workspace, get_stream(handle));
  });
}

/// If the statistics were not saved, it first computes them again.
void enqueue_backward(BatchNorm arguments, kernels::Workspace workspace, kernels::Stream stream) {
  const bool has_statistics = arguments.saved_mean != nullptr;
  const std::int64_t vector_size = get_span_size(arguments.vector_descriptor);
  const StreamAllocation statistics(has_statistics ? 0 : 2 * vector_size, stream);
  if (!has_statistics) {
    arguments.saved_mean = statistics.get_data();
    arguments.saved_inverse_deviation = statistics.get_data() + vector_size;
    run_channel_operation(make_statistics_operation(arguments), workspace, stream);
  }
  run_channel_operation(make_backward_operation(arguments), workspace, stream);
}

Status run_backward(const char* function_name, const Handle* handle, int mode, int operations,
                    const void* alpha, const void* beta, const void* gradient_alpha,
                    const void* gradient_beta, const TensorDescriptor* x_descriptor, const void* x,
                    const TensorDescriptor* y_descriptor, const void* y,
                    const TensorDescriptor* dy_descriptor, const void* dy,
                    const TensorDescriptor* dz_descriptor, void* dz,
                    const TensorDescriptor* dx_descriptor, void* dx,
                    const TensorDescriptor* vector_descriptor, const void* scale,
                    void* scale_gradient, void* bias_gradient, double epsilon,
                    const void* saved_mean, const void* saved_inverse_deviation,
                    const ActivationDescriptor* activation, kernels::Workspace workspace) {
  return run_api_call(function_name, [&] {
    BatchNorm arguments =
        make_arguments(mode, operations, x_descriptor, vector_descriptor, activation);
    bind_tensor(arguments.x, x_descriptor, x, "x");
    bind_tensor(arguments.dy, dy_descriptor, dy, "dy");
    bind_tensor(arguments.dx, dx_descriptor, dx, "dx");
    if (arguments.activation != BatchNorm::Activation::kNone)
      bind_tensor(arguments.y, y_descriptor, y, "y");
    if (arguments.has_addend) bind_tensor(arguments.dz, dz_descriptor, dz, "dz");
    set_scalars(arguments, alpha, beta, epsilon);
    arguments.gradient_alpha = read_scaling_factor(gradient_alpha, "alphaParamDiff", *x_descriptor);
    arguments.gradient_beta = read_scaling_factor(gradient_beta, "betaParamDiff", *x_descriptor);
    require_both_or_neither(saved_mean, saved_inverse_deviation, "saved");
    arguments.scale = require_pointer(scale, "bnScale");
    arguments.scale_gradient = require_pointer(scale_gradient, "dBnScale");
    arguments.bias_gradient = require_pointer(bias_gradient, "dBnBias");
    arguments.saved_mean = saved_mean;
    arguments.saved_inverse_deviation = saved_inverse_deviation;
    enqueue_backward(arguments, workspace, get_stream(handle));
  });
}

}  // namespace

GPUTLM_LIBRARY_API Status cudnnDeriveBNTensorDescriptor(TensorDescriptor* vector_descriptor,
                                                        const TensorDescriptor* x_descriptor,
                                                        int mode) {
  return run_api_call(__func__, [&] {
    *require_pointer(vector_descriptor, "derivedBnDesc") =
        derive_vector_descriptor(x_descriptor, mode);
  });
}

GPUTLM_LIBRARY_API Status cudnnBatchNormalizationForwardInference(
    const Handle* handle, int mode, const void* alpha, const void* beta,
    const TensorDescriptor* x_descriptor, const void* x, const TensorDescriptor* y_descriptor,
    void* y, const TensorDescriptor* vector_descriptor, const void* scale, const void* bias,
    const void* mean, const void* variance, double epsilon) {
  return run_api_call(__func__, [&] {
    BatchNorm arguments =
        make_arguments(mode, kNormalizeOnly, x_descriptor, vector_descriptor, nullptr);
    bind_tensor(arguments.x, x_descriptor, x, "x");
    bind_tensor(arguments.y, y_descriptor, y, "y");
    set_scalars(arguments, alpha, beta, epsilon);
    arguments.scale = require_pointer(scale, "bnScale");
    arguments.bias = require_pointer(bias, "bnBias");
    arguments.running_mean = require_pointer(mean, "estimatedMean");
    arguments.running_variance = require_pointer(variance, "estimatedVariance");
    run_channel_operation(make_inference_operation(arguments), {}, get_stream(handle));
  });
}

GPUTLM_LIBRARY_API Status cudnnBatchNormalizationForwardTraining(
    const Handle* handle, int mode, const void* alpha, const void* beta,
    const TensorDescriptor* x_descriptor, const void* x, const TensorDescriptor* y_descriptor,
    void* y, const TensorDescriptor* vector_descriptor, const void* scale, const void* bias,
    double average_factor, void* running_mean, void* running_variance, double epsilon,
    void* saved_mean, void* saved_inverse_deviation) {
  return run_training(__func__, handle, mode, kNormalizeOnly, alpha, beta, x_descriptor, x, nullptr,
                      nullptr, y_descriptor, y, vector_descriptor, scale, bias, average_factor,
                      running_mean, running_variance, epsilon, saved_mean, saved_inverse_deviation,
                      nullptr, {});
}

GPUTLM_LIBRARY_API Status cudnnBatchNormalizationForwardTrainingEx(
    const Handle* handle, int mode, int operations, const void* alpha, const void* beta,
    const TensorDescriptor* x_descriptor, const void* x, const TensorDescriptor* z_descriptor,
    const void* z, const TensorDescriptor* y_descriptor, void* y,
    const TensorDescriptor* vector_descriptor, const void* scale, const void* bias,
    double average_factor, void* running_mean, void* running_variance, double epsilon,
    void* saved_mean, void* saved_inverse_deviation, const ActivationDescriptor* activation,
    void* workspace, std::size_t workspace_size, void* /*reserve_space*/,
    std::size_t /*reserve_size*/) {
  return run_training(__func__, handle, mode, operations, alpha, beta, x_descriptor, x,
                      z_descriptor, z, y_descriptor, y, vector_descriptor, scale, bias,
                      average_factor, running_mean, running_variance, epsilon, saved_mean,
                      saved_inverse_deviation, activation,
                      align_workspace(workspace, workspace_size));
}

GPUTLM_LIBRARY_API Status cudnnBatchNormalizationBackward(
    const Handle* handle, int mode, const void* alpha, const void* beta, const void* gradient_alpha,
    const void* gradient_beta, const TensorDescriptor* x_descriptor, const void* x,
    const TensorDescriptor* dy_descriptor, const void* dy, const TensorDescriptor* dx_descriptor,
    void* dx, const TensorDescriptor* vector_descriptor, const void* scale, void* scale_gradient,
    void* bias_gradient, double epsilon, const void* saved_mean,
    const void* saved_inverse_deviation) {
  return run_backward(__func__, handle, mode, kNormalizeOnly, alpha, beta, gradient_alpha,
                      gradient_beta, x_descriptor, x, nullptr, nullptr, dy_descriptor, dy, nullptr,
                      nullptr, dx_descriptor, dx, vector_descriptor, scale, scale_gradient,
                      bias_gradient, epsilon, saved_mean, saved_inverse_deviation, nullptr, {});
}

GPUTLM_LIBRARY_API Status cudnnBatchNormalizationBackwardEx(
    const Handle* handle, int mode, int operations, const void* alpha, const void* beta,
    const void* gradient_alpha, const void* gradient_beta, const TensorDescriptor* x_descriptor,
    const void* x, const TensorDescriptor* y_descriptor, const void* y,
    const TensorDescriptor* dy_descriptor, const void* dy, const TensorDescriptor* dz_descriptor,
    void* dz, const TensorDescriptor* dx_descriptor, void* dx,
    const TensorDescriptor* vector_descriptor, const void* scale, const void* /*bias*/,
    void* scale_gradient, void* bias_gradient, double epsilon, const void* saved_mean,
    const void* saved_inverse_deviation, const ActivationDescriptor* activation, void* workspace,
    std::size_t workspace_size, void* /*reserve_space*/, std::size_t /*reserve_size*/) {
  return run_backward(__func__, handle, mode, operations, alpha, beta, gradient_alpha,
                      gradient_beta, x_descriptor, x, y_descriptor, y, dy_descriptor, dy,
                      dz_descriptor, dz, dx_descriptor, dx, vector_descriptor, scale,
                      scale_gradient, bias_gradient, epsilon, saved_mean, saved_inverse_deviation,
                      activation, align_workspace(workspace, workspace_size));
}

// The sizes assume that every tensor has the layout of x. A call that needs more allocates it.

GPUTLM_LIBRARY_API Status cudnnGetBatchNormalizationForwardTrainingExWorkspaceSize(
    const Handle* handle, int mode, int operations, const TensorDescriptor* x_descriptor,
    const TensorDescriptor* /*z_descriptor*/, const TensorDescriptor* /*y_descriptor*/,
    const TensorDescriptor* vector_descriptor, const ActivationDescriptor* activation,
    std::size_t* size) {
  return run_api_call(__func__, [&] {
    require_pointer(handle, "handle");
    *require_pointer(size, "sizeInBytes") = get_workspace_size(make_training_operation(
        make_arguments(mode, operations, x_descriptor, vector_descriptor, activation)));
  });
}

GPUTLM_LIBRARY_API Status cudnnGetBatchNormalizationBackwardExWorkspaceSize(
    const Handle* handle, int mode, int operations, const TensorDescriptor* x_descriptor,
    const TensorDescriptor* /*y_descriptor*/, const TensorDescriptor* /*dy_descriptor*/,
    const TensorDescriptor* /*dz_descriptor*/, const TensorDescriptor* /*dx_descriptor*/,
    const TensorDescriptor* vector_descriptor, const ActivationDescriptor* activation,
    std::size_t* size) {
  return run_api_call(__func__, [&] {
    require_pointer(handle, "handle");
    *require_pointer(size, "sizeInBytes") = get_workspace_size(make_backward_operation(
        make_arguments(mode, operations, x_descriptor, vector_descriptor, activation)));
  });
}

/// The backward pass needs nothing from the forward pass but its results.
GPUTLM_LIBRARY_API Status cudnnGetBatchNormalizationTrainingExReserveSpaceSize(
    const Handle* handle, int mode, int operations, const ActivationDescriptor* activation,
    const TensorDescriptor* x_descriptor, std::size_t* size) {
  return run_api_call(__func__, [&] {
    require_pointer(handle, "handle");
    const TensorDescriptor vector_descriptor = derive_vector_descriptor(x_descriptor, mode);
    make_arguments(mode, operations, x_descriptor, &vector_descriptor, activation);
    *require_pointer(size, "sizeInBytes") = 0;
  });
}

}  // namespace gputlm::cudnn
