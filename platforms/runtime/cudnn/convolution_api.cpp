// The convolutions of the legacy API.
#include "platforms/runtime/cudnn/convolution.h"
#include "platforms/runtime/cudnn/device_memory.h"

namespace gputlm::cudnn {
namespace {

gemm::Convolution make_scaled_convolution(const LegacyConvolution& arguments, int algorithm,
                                          const void* alpha, const void* beta) {
  gemm::Convolution convolution = make_convolution(arguments);
  validate_algorithm(arguments.direction, algorithm);
  convolution.alpha = read_scaling_factor(alpha, "alpha", *arguments.input);
  convolution.beta = read_scaling_factor(beta, "beta", *arguments.input);
  return convolution;
}

}  // namespace

GPUTLM_LIBRARY_API Status cudnnConvolutionForward(
    const Handle* handle, const void* alpha, const TensorDescriptor* x_descriptor, const void* x,
    const FilterDescriptor* w_descriptor, const void* w, const ConvolutionDescriptor* descriptor,
    int algorithm, void* workspace, std::size_t workspace_size, const void* beta,
    const TensorDescriptor* y_descriptor, void* y) {
  return run_api_call(__func__, [&] {
    gemm::Convolution convolution = make_scaled_convolution(
        {Direction::kForward, x_descriptor, w_descriptor, y_descriptor, descriptor}, algorithm,
        alpha, beta);
    set_data_pointers(convolution, x, w, y);
    run_convolution(convolution, align_workspace(workspace, workspace_size), get_stream(handle));
  });
}

GPUTLM_LIBRARY_API Status cudnnConvolutionBiasActivationForward(
    const Handle* handle, const void* alpha1, const TensorDescriptor* x_descriptor, const void* x,
    const FilterDescriptor* w_descriptor, const void* w, const ConvolutionDescriptor* descriptor,
    int algorithm, void* workspace, std::size_t workspace_size, const void* alpha2,
    const TensorDescriptor* z_descriptor, const void* z, const TensorDescriptor* bias_descriptor,
    const void* bias, const ActivationDescriptor* activation, const TensorDescriptor* y_descriptor,
    void* y) {
  return run_api_call(__func__, [&] {
    gemm::Convolution convolution = make_scaled_convolution(
        {Direction::kForward, x_descriptor, w_descriptor, y_descriptor, descriptor}, algorithm,
        alpha1, alpha2);
    set_data_pointers(convolution, x, w, y);
    if (convolution.beta != 0) {
      validate_addend(require_tensor(z_descriptor, "zDesc"), *y_descriptor);
      convolution.addend = require_pointer(z, "z");
    }
    validate_bias(require_tensor(bias_descriptor, "biasDesc"), *y_descriptor);
    convolution.bias = require_pointer(bias, "bias");
    convolution.bias_type = bias_descriptor->type;
    if (require_relu_or_identity(activation)) convolution.activation = gemm::Activation::kRelu;
    run_convolution(convolution, align_workspace(workspace, workspace_size), get_stream(handle));
  });
}

GPUTLM_LIBRARY_API Status cudnnConvolutionBackwardData(
    const Handle* handle, const void* alpha, const FilterDescriptor* w_descriptor, const void* w,
    const TensorDescriptor* dy_descriptor, const void* dy, const ConvolutionDescriptor* descriptor,
    int algorithm, void* workspace, std::size_t workspace_size, const void* beta,
    const TensorDescriptor* dx_descriptor, void* dx) {
  return run_api_call(__func__, [&] {
    gemm::Convolution convolution = make_scaled_convolution(
        {Direction::kBackwardData, dx_descriptor, w_descriptor, dy_descriptor, descriptor},
        algorithm, alpha, beta);
    set_data_pointers(convolution, dx, w, dy);
    run_convolution(convolution, align_workspace(workspace, workspace_size), get_stream(handle));
  });
}

GPUTLM_LIBRARY_API Status cudnnConvolutionBackwardFilter(
    const Handle* handle, const void* alpha, const TensorDescriptor* x_descriptor, const void* x,
    const TensorDescriptor* dy_descriptor, const void* dy, const ConvolutionDescriptor* descriptor,
    int algorithm, void* workspace, std::size_t workspace_size, const void* beta,
    const FilterDescriptor* dw_descriptor, void* dw) {
  return run_api_call(__func__, [&] {
    gemm::Convolution convolution = make_scaled_convolution(
        {Direction::kBackwardFilter, x_descriptor, dw_descriptor, dy_descriptor, descriptor},
        algorithm, alpha, beta);
    set_data_pointers(convolution, x, dw, dy);
    run_convolution(convolution, align_workspace(workspace, workspace_size), get_stream(handle));
  });
}

}  // namespace gputlm::cudnn
