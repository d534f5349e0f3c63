// The addition of a bias to a tensor, and the gradient of that bias.
#include <algorithm>

#include "platforms/runtime/cudnn/channel_operation.h"

namespace gputlm::cudnn {
namespace {

// The indices of the scalars of both operations.
enum BiasScalar { kBiasAlpha, kBiasBeta };

/// result = alpha * addend + beta * result. A broadcast addend is the operation's per-channel
/// vector; one of the result's size is a tensor.
ChannelOperation make_add_operation(ChannelTensor result, ChannelTensor addend, double alpha,
                                    double beta) {
  const bool is_broadcast = addend.descriptor->extents != result.descriptor->extents;
  const bool blends = beta != 0;
  ChannelOperation operation;
  operation.name =
      fmt::format("add_{}{}", is_broadcast ? "bias" : "tensor", blends ? "_blend" : "");
  operation.scalars = {alpha, beta};
  operation.vector_descriptor = *addend.descriptor;
  result.roles = ChannelTensor::kOutput | (blends ? ChannelTensor::kMapInput : 0);
  operation.tensors[0] = result;
  if (is_broadcast) {
    operation.vectors[0] = addend.data;
  } else {
    operation.vector_descriptor.extents.assign(addend.descriptor->extents.size(), 1);
    addend.roles = ChannelTensor::kMapInput;
    operation.tensors[1] = addend;
  }
  operation.coefficient_count = is_broadcast ? 1 : 0;
  operation.finalize = [=](const ChannelView& channel, const Values& /*totals*/) {
    return is_broadcast ? Values{channel.load(0)} : Values{};
  };
  operation.map = [=](const ChannelView& channel, const Values& coefficients, Values& elements) {
    const Value term =
        channel.load_scalar(kBiasAlpha) * (is_broadcast ? coefficients[0] : elements[1]);
    elements[0] = blends ? multiply_add(channel.load_scalar(kBiasBeta), elements[0], term) : term;
  };
  return operation;
}

}  // namespace

GPUTLM_LIBRARY_API Status cudnnAddTensor(const Handle* handle, const void* alpha,
                                         const TensorDescriptor* a_descriptor, const void* a,
                                         const void* beta, const TensorDescriptor* c_descriptor,
                                         void* c) {
  return run_api_call(__func__, [&] {
    const TensorDescriptor& addend = require_tensor(a_descriptor, "aDesc");
    const TensorDescriptor& result = require_tensor(c_descriptor, "cDesc");
    require_floating_point(result, "cDesc");
    Dimensions expected_extents = result.extents;
    for (std::size_t axis = 0; axis < std::min(addend.extents.size(), result.extents.size());
         ++axis) {
      if (addend.extents[axis] == 1) expected_extents[axis] = 1;
    }
    require_shape(addend, "aDesc", result.type, expected_extents);
    run_channel_operation(make_add_operation({c_descriptor, require_pointer(c, "C")},
                                             {a_descriptor, require_pointer(a, "A")},
                                             read_scaling_factor(alpha, "alpha", result),
                                             read_scaling_factor(beta, "beta", result)),
                          {}, get_stream(handle));
  });
}

GPUTLM_LIBRARY_API Status cudnnConvolutionBackwardBias(const Handle* handle, const void* alpha,
                                                       const TensorDescriptor* dy_descriptor,
                                                       const void* dy, const void* beta,
                                                       const TensorDescriptor* db_descriptor,
                                                       void* db) {
  return run_api_call(__func__, [&] {
    const TensorDescriptor& source = require_tensor(dy_descriptor, "dyDesc");
    require_floating_point(source, "dyDesc");
    require_shape(require_tensor(db_descriptor, "dbDesc"), "dbDesc", source.type,
                  get_per_channel_extents(source));
    ChannelOperation operation;
    operation.name = "bias_gradient";
    operation.tensors[0] = {&source, require_pointer(dy, "dy"), ChannelTensor::kReductionInput};
    operation.vector_descriptor = *db_descriptor;
    operation.vectors[0] = require_pointer(db, "db");
    operation.scalars = {read_scaling_factor(alpha, "alpha", source),
                         read_scaling_factor(beta, "beta", source)};
    operation.reduction = ChannelOperation::Reduction::kSums;
    operation.total_count = 1;
    operation.compute_terms = [](const Values& elements, const Values& /*constants*/) {
      return Values{elements[0]};
    };
    operation.finalize = [](const ChannelView& channel, const Values& totals) {
      channel.store_blended(0, channel.load_scalar(kBiasAlpha) * totals[0],
                            channel.load_scalar(kBiasBeta));
      return Values{};
    };
    run_channel_operation(operation, {}, get_stream(handle));
  });
}

}  // namespace gputlm::cudnn
