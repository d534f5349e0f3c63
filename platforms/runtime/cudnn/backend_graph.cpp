#include "platforms/runtime/cudnn/backend_graph.h"

#include <algorithm>
#include <utility>

#include "platforms/runtime/cudnn/device_memory.h"

namespace gputlm::cudnn {
namespace {

/// activation(alpha * product + beta * addend + bias)
struct FusedEpilogue {
  double alpha;
  double beta;
  std::optional<GraphTensor> addend;
  std::optional<GraphTensor> bias;
  gemm::Activation activation = gemm::Activation::kNone;
};

/// `operation.x` is the epilogue's result so far, and `type` is that of the convolution's operands.
void append_to_epilogue(FusedEpilogue& epilogue, const PointwiseOperation& operation,
                        DataType type) {
  require_supported(epilogue.activation == gemm::Activation::kNone,
                    "a pointwise operation after an activation is not supported");
  require_supported(operation.x_scale == 1 || !epilogue.bias,
                    "a scale of {} after the addition of a bias is not supported",
                    operation.x_scale);
  require_shape(operation.y, "the output of a pointwise operation", operation.y.type,
                operation.x.extents);
  epilogue.alpha *= operation.x_scale;
  epilogue.beta *= operation.x_scale;
  epilogue.activation = operation.activation;
  if (!operation.b) return;
  const GraphTensor& term = *operation.b;
  if (!epilogue.addend && term.extents == operation.x.extents && term.type == type) {
    epilogue.addend = term;
    epilogue.beta = operation.b_scale;
    return;
  }
  require_supported(
      !epilogue.bias && operation.b_scale == 1 &&
          term.extents == get_per_channel_extents(operation.x),
      "the addition of a {} tensor with dimensions {} and scale {} is not supported; expected at "
      "most one tensor like the result, and one per-channel bias with scale 1",
      get_name(term.type), format_dimensions(term.extents), operation.b_scale);
  epilogue.bias = term;
}

/// Removes an operation that reads `tensor`, and returns it with that tensor as its `x`.
PointwiseOperation extract_consumer(std::vector<PointwiseOperation>& operations,
                                    const GraphTensor& tensor) {
  const auto entry = std::find_if(operations.begin(), operations.end(), [&](const auto& operation) {
    return operation.x.id == tensor.id || (operation.b && operation.b->id == tensor.id);
  });
  require_supported(entry != operations.end() && tensor.is_virtual,
                    "tensor {} must be virtual and feed the next pointwise operation; only a chain "
                    "that starts with the convolution is supported",
                    tensor.id);
  PointwiseOperation consumer = *entry;
  operations.erase(entry);
  if (consumer.x.id != tensor.id) {
    std::swap(consumer.x, *consumer.b);
    std::swap(consumer.x_scale, consumer.b_scale);
  }
  require_shape(consumer.x, "the input of a pointwise operation", tensor.type, tensor.extents);
  return consumer;
}

const void* get_tensor_address(const BackendDescriptor& variant_pack, const GraphTensor& tensor) {
  const Dimensions& ids = variant_pack.get_integers(Attribute::kVariantUniqueIds);
  const auto entry = std::find(ids.begin(), ids.end(), tensor.id);
  require_valid(entry != ids.end(), "the variant pack has no pointer for tensor {}", tensor.id);
  const std::int64_t address =
      variant_pack.get_integers(Attribute::kVariantPointers)[entry - ids.begin()];
  require_valid(address != 0 && address % tensor.alignment == 0,
                "the pointer of tensor {} is {:#x}; expected a nonzero multiple of {}", tensor.id,
                address, tensor.alignment);
  return reinterpret_cast<const void*>(address);  // NOLINT(performance-no-int-to-ptr)
}

}  // namespace

ConvolutionGraph fuse_operations(const DescriptorList& operations) {
  std::vector<ConvolutionOperation> convolutions;
  std::vector<PointwiseOperation> pointwise_operations;
  for (const auto& operation : operations) {
    if (is_convolution_operation(operation->get_type())) {
      convolutions.push_back(read_convolution_operation(*operation));
    } else {
      operation->require_finalized(DescriptorType::kPointwiseOperation,
                                   "an operation of the graph");
      pointwise_operations.push_back(read_pointwise_operation(*operation));
    }
  }
  require_supported(convolutions.size() == 1,
                    "the graph has {} convolutions; only a graph with one is supported",
                    convolutions.size());
  ConvolutionOperation& operation = convolutions[0];
  require_supported(operation.beta == 0 || pointwise_operations.empty(),
                    "a convolution with beta {} cannot feed a pointwise operation", operation.beta);
  const bool is_forward = operation.direction == Direction::kForward;
  const DataType type = is_forward ? operation.input.type : operation.output.type;
  FusedEpilogue epilogue{operation.alpha, operation.beta};
  GraphTensor& result = operation.get_result();
  while (!pointwise_operations.empty()) {
    const PointwiseOperation consumer = extract_consumer(pointwise_operations, result);
    append_to_epilogue(epilogue, consumer, type);
    result = consumer.y;
  }
  ConvolutionGraph graph{make_convolution(operation.direction, operation.input, operation.filter,
                                          operation.output, operation.descriptor),
                         operation.input,
                         operation.filter,
                         operation.output,
                         epilogue.addend,
                         epilogue.bias};
  for (const std::optional<GraphTensor>& tensor :
       {{graph.input}, {graph.filter}, {graph.output}, graph.addend, graph.bias}) {
    if (!tensor) continue;
    require_supported(!tensor->is_virtual,
                      "tensor {} is virtual, but is an input or the result of the graph",
                      tensor->id);
  }
  if (graph.addend) validate_addend(*graph.addend, result);
  if (graph.bias) {
    require_supported(is_forward, "a bias after a backward convolution is not supported");
    validate_bias(*graph.bias, result);
    graph.convolution.bias_type = graph.bias->type;
  }
  graph.convolution.alpha = epilogue.alpha;
  graph.convolution.beta = epilogue.beta;
  graph.convolution.activation = epilogue.activation;
  gemm::validate_convolution(graph.convolution);
  return graph;
}

void execute_graph(const ConvolutionGraph& graph, const BackendDescriptor& variant_pack,
                   kernels::Stream stream) {
  gemm::Convolution convolution = graph.convolution;
  const std::int64_t workspace_size = get_workspace_size(convolution);
  const std::int64_t workspace = variant_pack.get_integer(Attribute::kVariantWorkspace, 0);
  require_valid(workspace != 0 || workspace_size == 0,
                "the variant pack has no workspace; the plan needs {} bytes", workspace_size);
  set_data_pointers(convolution, get_tensor_address(variant_pack, graph.input),
                    get_tensor_address(variant_pack, graph.filter),
                    get_tensor_address(variant_pack, graph.output));
  if (graph.addend) convolution.addend = get_tensor_address(variant_pack, *graph.addend);
  if (graph.bias) convolution.bias = get_tensor_address(variant_pack, *graph.bias);
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  void* const workspace_data = reinterpret_cast<void*>(workspace);
  run_convolution(convolution, align_workspace(workspace_data, workspace_size), stream);
}

}  // namespace gputlm::cudnn
