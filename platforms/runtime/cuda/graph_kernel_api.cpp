// Kernel nodes: their parameters and attributes, in both APIs.
#include <algorithm>

#include "platforms/runtime/cuda/graph_node_api.h"
#include "platforms/runtime/cuda/launch_api.h"
#include "platforms/runtime/cuda/module_registry.h"

namespace gputlm::cuda {
namespace {

using Size = std::size_t;

/// `Parameters` is KernelParameters or DriverKernelParameters.
template <typename Parameters>
Status write_kernel_node(const NodeTarget& target, const Parameters* parameters) {
  return write_node(target, NodeType::kKernel, [&](Runtime& runtime, const NodeSite& site) {
    require(parameters != nullptr);
    return make_kernel_node(runtime, site, DriverKernelParameters{*parameters});
  });
}

/// Resolves the kernel's handle in `context`, or in the current context if that is null.
KernelLaunch make_launch_in_context(Runtime& runtime, const KernelParameters& parameters,
                                    const LaunchOptions& options, Context* context) {
  if (context == nullptr) return make_launch(runtime, parameters, options);
  const ContextStackGuard guard;
  ContextTable::set_current(&runtime.contexts.find(context));
  return make_launch(runtime, parameters, options);
}

void validate_node_attribute(AttributeId id) {
  constexpr AttributeId kLaunchOnlyIds[] = {
      AttributeId::kIgnore, AttributeId::kSynchronizationPolicy,
      AttributeId::kProgrammaticSerialization, AttributeId::kProgrammaticEvent,
      AttributeId::kLaunchCompletionEvent};
  const bool is_defined =
      (id >= AttributeId::kIgnore && id <= AttributeId::kPreferredCarveOut) ||
      (id >= AttributeId::kNvlinkScheduling && id <= AttributeId::kSharedMemoryMode);
  require_with_message(
      is_defined && std::count(std::begin(kLaunchOnlyIds), std::end(kLaunchOnlyIds), id) == 0,
      Status::kInvalidValue, "launch attribute {} is not an attribute of kernel nodes",
      static_cast<int>(id));
}

/// Validates the node's launch with `options`, and leaves the node unchanged if that fails.
void set_kernel_options(Runtime& runtime, GraphNode& node, const LaunchOptions& options) {
  auto& kernel = std::get<KernelLaunch>(node.work);
  if (kernel.handle != nullptr) {
    const KernelLaunch validated =
        make_launch_in_context(runtime, get_kernel_parameters(node), options, kernel.context);
    // The parameter buffer stays, since the program may hold pointers into it.
    kernel.launch.shape = validated.launch.shape;
    kernel.launch.cooperative = validated.launch.cooperative;
  } else {
    require_supported(
        !options.cooperative && options.cluster.volume() == 0 && !options.preferred_carve_out,
        "changing the launch shape of a captured NCCL kernel");
  }
  kernel.options = options;
}

}  // namespace

/// The attributes of the old node outlast its parameters.
KernelLaunch make_kernel_node(Runtime& runtime, const NodeSite& site,
                              const DriverKernelParameters& parameters) {
  KernelParameters common = parameters.common;
  const bool uses_kernel_field = common.function == nullptr;
  if (uses_kernel_field) common.function = parameters.kernel;
  return make_launch_in_context(runtime, common,
                                site.old_node != nullptr
                                    ? std::get<KernelLaunch>(site.old_node->work).options
                                    : LaunchOptions(),
                                uses_kernel_field ? parameters.context : nullptr);
}

KernelParameters get_kernel_parameters(GraphNode& node) {
  auto& kernel = std::get<KernelLaunch>(node.work);
  require(kernel.handle != nullptr, Status::kInvalidDeviceFunction);
  std::vector<Byte>& buffer = kernel.launch.parameters;
  std::vector<void*>& arguments = node.reported_arguments;
  arguments.clear();
  if (kernel.has_packed_arguments) {
    node.reported_argument_bytes = buffer.size();
    arguments.insert(arguments.end(),
                     {pointer_to(kExtraBufferPointer), buffer.data(), pointer_to(kExtraBufferSize),
                      &node.reported_argument_bytes});
  } else {
    for (const isa::Parameter& parameter : kernel.launch.function.kernel->parameters)
      arguments.push_back(buffer.data() + parameter.offset);
  }
  arguments.push_back(nullptr);
  const isa::LaunchShape& shape = kernel.launch.shape;
  KernelParameters common{kernel.handle, shape.grid, shape.block, shape.dynamic_shared_bytes,
                          nullptr,       nullptr};
  (kernel.has_packed_arguments ? common.extra : common.arguments) = arguments.data();
  return common;
}

DriverKernelParameters get_driver_kernel_parameters(Runtime& runtime, GraphNode& node) {
  DriverKernelParameters parameters{get_kernel_parameters(node), nullptr,
                                    std::get<KernelLaunch>(node.work).context};
  const ContextStackGuard guard;
  ContextTable::set_current(parameters.context);
  ModuleRegistry& modules = runtime.get_modules();
  const DeviceSymbol& symbol = modules.find_base_kernel(parameters.common.function);
  parameters.common.function =
      modules.get_kernel_handle(modules.get_context_image(*symbol.image), symbol.name);
  if (symbol.image->owner == nullptr)
    parameters.kernel = modules.get_kernel_handle(*symbol.image, symbol.name);
  return parameters;
}

GPUTLM_CUDA_API Status cudaGraphAddKernelNode(GraphNode** node, Graph* graph,
                                              GraphNode* const* dependencies, Size count,
                                              const KernelParameters* parameters) {
  return write_kernel_node(NewNode{node, graph, dependencies, count}, parameters);
}
GPUTLM_CUDA_API Status cudaGraphKernelNodeSetParams(GraphNode* node,
                                                    const KernelParameters* parameters) {
  return write_kernel_node(ExistingNode{node}, parameters);
}
GPUTLM_CUDA_API Status cudaGraphExecKernelNodeSetParams(GraphExecutable* executable,
                                                        GraphNode* node,
                                                        const KernelParameters* parameters) {
  return write_kernel_node(ExecutableNode{executable, node}, parameters);
}
GPUTLM_CUDA_API Status cudaGraphKernelNodeGetParams(GraphNode* handle,
                                                    KernelParameters* parameters) {
  return access_node(handle, NodeType::kKernel, [&](Runtime& /*runtime*/, GraphNode& node) {
    write_result(parameters, get_kernel_parameters(node));
  });
}

GPUTLM_CUDA_API Status cuGraphAddKernelNode_v2(GraphNode** node, Graph* graph,
                                               GraphNode* const* dependencies, Size count,
                                               const DriverKernelParameters* parameters) {
  return call_as_driver([&] {
    return write_kernel_node(NewNode{node, graph, dependencies, count}, parameters);
  });
}
GPUTLM_CUDA_API Status cuGraphKernelNodeSetParams_v2(GraphNode* node,
                                                     const DriverKernelParameters* parameters) {
  return call_as_driver([&] { return write_kernel_node(ExistingNode{node}, parameters); });
}
GPUTLM_CUDA_API Status cuGraphExecKernelNodeSetParams_v2(GraphExecutable* executable,
                                                         GraphNode* node,
                                                         const DriverKernelParameters* parameters) {
  return call_as_driver([&] {
    return write_kernel_node(ExecutableNode{executable, node}, parameters);
  });
}
GPUTLM_CUDA_API Status cuGraphKernelNodeGetParams_v2(GraphNode* handle,
                                                     DriverKernelParameters* parameters) {
  return call_as_driver([&] {
    return access_node(handle, NodeType::kKernel, [&](Runtime& runtime, GraphNode& node) {
      write_result(parameters, get_driver_kernel_parameters(runtime, node));
    });
  });
}

GPUTLM_CUDA_API Status cudaGraphKernelNodeSetAttribute(GraphNode* handle, AttributeId id,
                                                       const AttributeValue* value) {
  return access_node(handle, NodeType::kKernel, [&](Runtime& runtime, GraphNode& node) {
    require(value != nullptr);
    validate_node_attribute(id);
    LaunchOptions options = std::get<KernelLaunch>(node.work).options;
    options.set_attribute(id, *value);
    set_kernel_options(runtime, node, options);
  });
}
GPUTLM_CUDA_API Status cudaGraphKernelNodeGetAttribute(GraphNode* handle, AttributeId id,
                                                       AttributeValue* value) {
  return access_node(handle, NodeType::kKernel, [&](Runtime& /*runtime*/, GraphNode& node) {
    validate_node_attribute(id);
    write_result(value, std::get<KernelLaunch>(node.work).options.get_attribute(id));
  });
}
GPUTLM_CUDA_API Status cudaGraphKernelNodeCopyAttributes(GraphNode* to, GraphNode* from) {
  return access_node(to, NodeType::kKernel, [&](Runtime& runtime, GraphNode& node) {
    const auto* source = std::get_if<KernelLaunch>(&runtime.get_graphs().find_node(from).work);
    require(source != nullptr);
    require(source->context == std::get<KernelLaunch>(node.work).context, Status::kInvalidContext);
    set_kernel_options(runtime, node, source->options);
  });
}

}  // namespace gputlm::cuda
