// Allocation and free nodes, and the statistics of their memory.
#include "platforms/runtime/cuda/graph_memory_api.h"

#include "platforms/runtime/cuda/graph_node_api.h"

namespace gputlm::cuda {
namespace {

using Size = std::size_t;

/// cudaGraphMemAttributeType.
enum class GraphMemoryAttribute : int { kUsed, kPeakUsed, kReserved, kPeakReserved };

Graph& get_capture_graph(const Stream& stream, NodeType next_node_type) {
  require(!stream.captured.capture->invalidated, Status::kCaptureInvalidated);
  stream.captured.validate_dependencies(next_node_type);
  return *stream.captured.capture->graph;
}

}  // namespace

Address capture_allocation(Runtime& runtime, Stream& stream, Bytes size, GpuIndex gpu,
                           const std::set<GpuIndex>& users) {
  GraphAllocation allocation = runtime.get_graph_memory().make_allocation(
      get_capture_graph(stream, NodeType::kAllocation), stream.captured.get_dependencies(), size,
      gpu, users);
  for (const GpuIndex user : users) {
    allocation.accesses.push_back(
        {{MemoryLocation::kDevice, runtime.get_devices().get_ordinal(user)},
         AllocationNodeAccess::kReadWrite});
  }
  const Address address = allocation.memory->address;
  stream.captured.add_node(std::move(allocation));
  return address;
}

void capture_free(Runtime& runtime, Stream& stream, Address address) {
  stream.captured.add_node(
      runtime.get_graph_memory().make_free(get_capture_graph(stream, NodeType::kFree), address));
}

GraphAllocation make_allocation_node(Runtime& runtime, const NodeSite& site,
                                     AllocationNodeParameters& parameters) {
  require(parameters.allocation_type == AllocationNodeParameters::kPinnedType &&
          parameters.location.type == MemoryLocation::kDevice && parameters.size != 0 &&
          (parameters.accesses != nullptr || parameters.access_count == 0));
  require_with_message(parameters.handle_types == 0, Status::kInvalidValue,
                       "an allocation node has handleTypes {:#x}; expected cudaMemHandleTypeNone",
                       parameters.handle_types);
  const GpuIndex gpu = runtime.get_devices().get_gpu(parameters.location.id);
  std::set<GpuIndex> users;
  for (Size i = 0; i < parameters.access_count; ++i) {
    const auto [location, flags] = parameters.accesses[i];
    require_supported(flags != AllocationNodeAccess::kRead,
                      "read-only access to an allocation node");
    require(location.type == MemoryLocation::kDevice && flags == AllocationNodeAccess::kReadWrite);
    users.insert(runtime.get_devices().get_gpu(location.id));
  }
  GraphAllocation allocation = runtime.get_graph_memory().make_allocation(
      site.graph, site.dependencies, parameters.size, gpu, users);
  allocation.accesses.assign(parameters.accesses, parameters.accesses + parameters.access_count);
  parameters.pointer = pointer_to(allocation.memory->address);
  return allocation;
}

AllocationNodeParameters get_allocation_parameters(Runtime& runtime, const GraphNode& node) {
  const auto& [memory, size, accesses] = std::get<GraphAllocation>(node.work);
  const int device = runtime.get_devices().get_ordinal(memory->arena->gpu);
  return {AllocationNodeParameters::kPinnedType,
          0,
          {MemoryLocation::kDevice, device},
          {},
          accesses.data(),
          accesses.size(),
          size,
          pointer_to(memory->address)};
}

GPUTLM_CUDA_API Status cudaGraphAddMemAllocNode(GraphNode** node, Graph* graph,
                                                GraphNode* const* dependencies, Size count,
                                                AllocationNodeParameters* parameters) {
  return write_node(NewNode{node, graph, dependencies, count}, NodeType::kAllocation,
                    [&](Runtime& runtime, const NodeSite& site) {
                      require(parameters != nullptr);
                      return make_allocation_node(runtime, site, *parameters);
                    });
}
GPUTLM_CUDA_API Status cudaGraphMemAllocNodeGetParams(GraphNode* handle,
                                                      AllocationNodeParameters* parameters) {
  return access_node(handle, NodeType::kAllocation, [&](Runtime& runtime, GraphNode& node) {
    write_result(parameters, get_allocation_parameters(runtime, node));
  });
}

GPUTLM_CUDA_API Status cudaGraphAddMemFreeNode(GraphNode** node, Graph* graph,
                                               GraphNode* const* dependencies, Size count,
                                               Address address) {
  return write_node(NewNode{node, graph, dependencies, count}, NodeType::kFree,
                    [&](Runtime& runtime, const NodeSite& site) {
                      return runtime.get_graph_memory().make_free(site.graph, address);
                    });
}
GPUTLM_CUDA_API Status cudaGraphMemFreeNodeGetParams(GraphNode* handle, Address* address) {
  return access_node(handle, NodeType::kFree, [&](Runtime& /*runtime*/, GraphNode& node) {
    write_result(address, std::get<GraphFree>(node.work).memory->address);
  });
}

/// Physical memory is created for an arena and stays associated with one until it is released, so
/// the used and the reserved bytes are equal.
GPUTLM_CUDA_API Status cudaDeviceGetGraphMemAttribute(int device, GraphMemoryAttribute attribute,
                                                      std::uint64_t* value) {
  return device_call([&](Runtime& runtime) {
    const GraphMemoryPool::Statistics& statistics =
        runtime.get_graph_memory().get_statistics(runtime.get_devices().get_gpu(device));
    require(attribute >= GraphMemoryAttribute::kUsed &&
            attribute <= GraphMemoryAttribute::kPeakReserved);
    const Bytes values[] = {statistics.bytes, statistics.peak_used_bytes, statistics.bytes,
                            statistics.peak_reserved_bytes};
    write_result(value, values[static_cast<int>(attribute)]);
  });
}

GPUTLM_CUDA_API Status cudaDeviceSetGraphMemAttribute(int device, GraphMemoryAttribute attribute,
                                                      const std::uint64_t* value) {
  return device_call([&](Runtime& runtime) {
    GraphMemoryPool::Statistics& statistics =
        runtime.get_graph_memory().get_statistics(runtime.get_devices().get_gpu(device));
    const bool is_used = attribute == GraphMemoryAttribute::kPeakUsed;
    require((is_used || attribute == GraphMemoryAttribute::kPeakReserved) && value != nullptr &&
            *value == 0);
    (is_used ? statistics.peak_used_bytes : statistics.peak_reserved_bytes) = statistics.bytes;
  });
}

GPUTLM_CUDA_API Status cudaDeviceGraphMemTrim(int device) {
  return device_call([&](Runtime& runtime) {
    runtime.get_graph_memory().trim(runtime.get_devices().get_gpu(device));
  });
}

}  // namespace gputlm::cuda
