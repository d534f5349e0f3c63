// Memcpy and memset nodes, in both APIs.
#include <algorithm>

#include "platforms/runtime/cuda/copy_api.h"
#include "platforms/runtime/cuda/graph_node_api.h"
#include "platforms/runtime/cuda/texture_table.h"

namespace gputlm::cuda {
namespace {

using Size = std::size_t;

Status write_copy_node(const NodeTarget& target, FunctionRef<Copy(Runtime&)> make_work) {
  return write_node(target, NodeType::kMemcpy,
                    [&](Runtime& runtime, const NodeSite& /*site*/) { return make_work(runtime); });
}

Status write_3d_copy_node(const NodeTarget& target, const Copy3DParameters* parameters) {
  return write_copy_node(target, [&](Runtime& runtime) { return make_copy(runtime, parameters); });
}

Status write_1d_copy_node(const NodeTarget& target, void* to, const void* from, Size size,
                          CopyKind kind) {
  return write_copy_node(
      target, [&](Runtime& runtime) { return make_copy(runtime, at(to), at(from), {size}, kind); });
}

Status write_symbol_copy_node(const NodeTarget& target, const SymbolCopy& copy) {
  return write_copy_node(target, [&](Runtime& runtime) { return make_copy(runtime, copy); });
}

Status write_driver_copy_node(const NodeTarget& target, const DriverCopyParameters* parameters,
                              Context* context) {
  return call_as_driver([&] {
    return write_copy_node(target, [&](Runtime& runtime) {
      require(parameters != nullptr);
      return make_copy_node(runtime, *parameters, context);
    });
  });
}

Status write_fill_node(const NodeTarget& target, const FillParameters* parameters,
                       Context* context = nullptr) {
  return write_node(target, NodeType::kMemset, [&](Runtime& runtime, const NodeSite& /*site*/) {
    return make_fill_node(runtime, parameters, context);
  });
}

/// The runtime API counts the width of a copy that involves an array in its texels.
Bytes get_width_unit(Runtime& runtime, const Copy3DParameters& copy) {
  const Array* const array = copy.to.array != nullptr ? copy.to.array : copy.from.array;
  return array != nullptr ? runtime.get_textures().find_array(array).texel_bytes : 1;
}

}  // namespace

/// The operands determine which GPU does the work, so `context` only has to be valid or null.
Copy make_copy_node(Runtime& runtime, const DriverCopyParameters& parameters, Context* context) {
  using Given = DriverCopyParameters;
  if (context != nullptr) runtime.contexts.find(context);
  const auto convert_side = [](const Given::Side& side) -> Copy3DParameters::Side {
    require(side.type >= Given::kHost && side.type <= Given::kUnified && side.mipmap_level == 0);
    if (side.type == Given::kArray) return {side.array, side.position, {}};
    void* const pointer = side.type == Given::kHost ? side.host_pointer : side.device_pointer;
    return {nullptr, side.position, {pointer, side.pitch, side.pitch, side.height}};
  };
  const auto& [from, to, extent] = parameters;
  const bool is_unified = from.type == Given::kUnified || to.type == Given::kUnified;
  const int direction = 2 * int{from.type != Given::kHost} + int{to.type != Given::kHost};
  Copy3DParameters copy{convert_side(from), convert_side(to), extent,
                        is_unified ? CopyKind::kDefault : static_cast<CopyKind>(direction)};
  const Bytes unit = get_width_unit(runtime, copy);
  const auto convert_to_texels = [unit](Size& size) {
    require(size % unit == 0);
    size /= unit;
  };
  convert_to_texels(copy.extent.x);
  if (copy.from.array != nullptr) convert_to_texels(copy.from.position.x);
  if (copy.to.array != nullptr) convert_to_texels(copy.to.position.x);
  return make_copy(runtime, &copy);
}

Copy3DParameters get_copy_parameters(const GraphNode& node) {
  const auto* copy = std::get_if<Copy>(&node.work);
  require_supported(copy != nullptr, "querying the parameters of a captured prefetch");
  if (copy->parameters) return *copy->parameters;
  const Box box = copy->box;
  const auto make_side = [box](const Corner& corner) -> Copy3DParameters::Side {
    return {nullptr, {}, {pointer_to(corner.rows.address), corner.rows.pitch, box.size, box.rows}};
  };
  return {make_side(copy->from), make_side(copy->to), {box.size, box.rows, box.slices}, copy->kind};
}

DriverCopyParameters get_driver_copy_parameters(Runtime& runtime, const GraphNode& node) {
  using Result = DriverCopyParameters;
  const Copy3DParameters copy = get_copy_parameters(node);
  const Bytes unit = get_width_unit(runtime, copy);
  const auto convert_side = [&](const Copy3DParameters::Side& side, CopyKind kind_with_host) {
    const bool is_host = copy.kind == CopyKind::kHostToHost || copy.kind == kind_with_host;
    const Result::MemoryType type = side.array != nullptr             ? Result::kArray
                                    : copy.kind == CopyKind::kDefault ? Result::kUnified
                                    : is_host                         ? Result::kHost
                                                                      : Result::kDevice;
    Result::Side result{side.position,     0,          type,    nullptr,
                        nullptr,           side.array, nullptr, side.memory.pitch,
                        side.memory.height};
    if (side.array != nullptr) result.position.x *= unit;
    (is_host ? result.host_pointer : result.device_pointer) = side.memory.pointer;
    return result;
  };
  return {convert_side(copy.from, CopyKind::kHostToDevice),
          convert_side(copy.to, CopyKind::kDeviceToHost),
          {copy.extent.x * unit, copy.extent.y, copy.extent.z}};
}

Fill make_fill_node(Runtime& runtime, const FillParameters* parameters, Context* context) {
  if (context != nullptr) runtime.contexts.find(context);
  return make_fill(runtime, parameters);
}

FillParameters get_fill_parameters(const GraphNode& node) {
  const Fill& fill = std::get<Fill>(node.work);
  const Memory::Rows rows = fill.to.rows;
  require_supported(fill.box.slices <= 1 || fill.to.slice_pitch == rows.pitch * fill.box.rows,
                    "querying the parameters of a captured cudaMemset3DAsync that skips rows");
  return {pointer_to(rows.address),
          rows.pitch,
          static_cast<unsigned>(fill.pattern & low_bits(8 * fill.element_size)),
          fill.element_size,
          fill.box.size / fill.element_size,
          fill.box.rows * fill.box.slices};
}

GPUTLM_CUDA_API Status cudaGraphAddMemcpyNode(GraphNode** node, Graph* graph,
                                              GraphNode* const* dependencies, Size count,
                                              const Copy3DParameters* parameters) {
  return write_3d_copy_node(NewNode{node, graph, dependencies, count}, parameters);
}
GPUTLM_CUDA_API Status cudaGraphMemcpyNodeSetParams(GraphNode* node,
                                                    const Copy3DParameters* parameters) {
  return write_3d_copy_node(ExistingNode{node}, parameters);
}
GPUTLM_CUDA_API Status cudaGraphExecMemcpyNodeSetParams(GraphExecutable* executable,
                                                        GraphNode* node,
                                                        const Copy3DParameters* parameters) {
  return write_3d_copy_node(ExecutableNode{executable, node}, parameters);
}
GPUTLM_CUDA_API Status cudaGraphMemcpyNodeGetParams(GraphNode* handle,
                                                    Copy3DParameters* parameters) {
  return access_node(handle, NodeType::kMemcpy, [&](Runtime& /*runtime*/, GraphNode& node) {
    write_result(parameters, get_copy_parameters(node));
  });
}

GPUTLM_CUDA_API Status cudaGraphAddMemcpyNode1D(GraphNode** node, Graph* graph,
                                                GraphNode* const* dependencies, Size count,
                                                void* to, const void* from, Size size,
                                                CopyKind kind) {
  return write_1d_copy_node(NewNode{node, graph, dependencies, count}, to, from, size, kind);
}
GPUTLM_CUDA_API Status cudaGraphMemcpyNodeSetParams1D(GraphNode* node, void* to, const void* from,
                                                      Size size, CopyKind kind) {
  return write_1d_copy_node(ExistingNode{node}, to, from, size, kind);
}
GPUTLM_CUDA_API Status cudaGraphExecMemcpyNodeSetParams1D(GraphExecutable* executable,
                                                          GraphNode* node, void* to,
                                                          const void* from, Size size,
                                                          CopyKind kind) {
  return write_1d_copy_node(ExecutableNode{executable, node}, to, from, size, kind);
}

GPUTLM_CUDA_API Status cudaGraphAddMemcpyNodeToSymbol(GraphNode** node, Graph* graph,
                                                      GraphNode* const* dependencies, Size count,
                                                      const void* symbol, const void* from,
                                                      Size size, Size offset, CopyKind kind) {
  return write_symbol_copy_node(NewNode{node, graph, dependencies, count},
                                {symbol, true, from, size, offset, kind});
}
GPUTLM_CUDA_API Status cudaGraphMemcpyNodeSetParamsToSymbol(GraphNode* node, const void* symbol,
                                                            const void* from, Size size,
                                                            Size offset, CopyKind kind) {
  return write_symbol_copy_node(ExistingNode{node}, {symbol, true, from, size, offset, kind});
}
GPUTLM_CUDA_API Status cudaGraphExecMemcpyNodeSetParamsToSymbol(GraphExecutable* executable,
                                                                GraphNode* node, const void* symbol,
                                                                const void* from, Size size,
                                                                Size offset, CopyKind kind) {
  return write_symbol_copy_node(ExecutableNode{executable, node},
                                {symbol, true, from, size, offset, kind});
}

GPUTLM_CUDA_API Status cudaGraphAddMemcpyNodeFromSymbol(GraphNode** node, Graph* graph,
                                                        GraphNode* const* dependencies, Size count,
                                                        void* to, const void* symbol, Size size,
                                                        Size offset, CopyKind kind) {
  return write_symbol_copy_node(NewNode{node, graph, dependencies, count},
                                {symbol, false, to, size, offset, kind});
}
GPUTLM_CUDA_API Status cudaGraphMemcpyNodeSetParamsFromSymbol(GraphNode* node, void* to,
                                                              const void* symbol, Size size,
                                                              Size offset, CopyKind kind) {
  return write_symbol_copy_node(ExistingNode{node}, {symbol, false, to, size, offset, kind});
}
GPUTLM_CUDA_API Status cudaGraphExecMemcpyNodeSetParamsFromSymbol(GraphExecutable* executable,
                                                                  GraphNode* node, void* to,
                                                                  const void* symbol, Size size,
                                                                  Size offset, CopyKind kind) {
  return write_symbol_copy_node(ExecutableNode{executable, node},
                                {symbol, false, to, size, offset, kind});
}

GPUTLM_CUDA_API Status cuGraphAddMemcpyNode(GraphNode** node, Graph* graph,
                                            GraphNode* const* dependencies, Size count,
                                            const DriverCopyParameters* parameters,
                                            Context* context) {
  return write_driver_copy_node(NewNode{node, graph, dependencies, count}, parameters, context);
}
GPUTLM_CUDA_API Status cuGraphExecMemcpyNodeSetParams(GraphExecutable* executable, GraphNode* node,
                                                      const DriverCopyParameters* parameters,
                                                      Context* context) {
  return write_driver_copy_node(ExecutableNode{executable, node}, parameters, context);
}
GPUTLM_CUDA_API Status cuGraphMemcpyNodeSetParams(GraphNode* node,
                                                  const DriverCopyParameters* parameters) {
  return write_driver_copy_node(ExistingNode{node}, parameters, nullptr);
}
GPUTLM_CUDA_API Status cuGraphMemcpyNodeGetParams(GraphNode* handle,
                                                  DriverCopyParameters* parameters) {
  return call_as_driver([&] {
    return access_node(handle, NodeType::kMemcpy, [&](Runtime& runtime, GraphNode& node) {
      write_result(parameters, get_driver_copy_parameters(runtime, node));
    });
  });
}

GPUTLM_CUDA_API Status cudaGraphAddMemsetNode(GraphNode** node, Graph* graph,
                                              GraphNode* const* dependencies, Size count,
                                              const FillParameters* parameters) {
  return write_fill_node(NewNode{node, graph, dependencies, count}, parameters);
}
GPUTLM_CUDA_API Status cudaGraphMemsetNodeSetParams(GraphNode* node,
                                                    const FillParameters* parameters) {
  return write_fill_node(ExistingNode{node}, parameters);
}
GPUTLM_CUDA_API Status cudaGraphExecMemsetNodeSetParams(GraphExecutable* executable,
                                                        GraphNode* node,
                                                        const FillParameters* parameters) {
  return write_fill_node(ExecutableNode{executable, node}, parameters);
}
GPUTLM_CUDA_API Status cudaGraphMemsetNodeGetParams(GraphNode* handle, FillParameters* parameters) {
  return access_node(handle, NodeType::kMemset, [&](Runtime& /*runtime*/, GraphNode& node) {
    write_result(parameters, get_fill_parameters(node));
  });
}

GPUTLM_CUDA_API Status cuGraphAddMemsetNode(GraphNode** node, Graph* graph,
                                            GraphNode* const* dependencies, Size count,
                                            const FillParameters* parameters, Context* context) {
  return call_as_driver([&] {
    return write_fill_node(NewNode{node, graph, dependencies, count}, parameters, context);
  });
}
GPUTLM_CUDA_API Status cuGraphExecMemsetNodeSetParams(GraphExecutable* executable, GraphNode* node,
                                                      const FillParameters* parameters,
                                                      Context* context) {
  return call_as_driver([&] {
    return write_fill_node(ExecutableNode{executable, node}, parameters, context);
  });
}

}  // namespace gputlm::cuda
