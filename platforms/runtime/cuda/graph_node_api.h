// What the calls that add, set and get the parameters of graph nodes share.
#pragma once

#include <variant>

#include "platforms/runtime/cuda/graph_abi.h"
#include "platforms/runtime/cuda/graph_table.h"
#include "platforms/runtime/cuda/runtime.h"

namespace gputlm::cuda {

// The node that a call gives parameters to, as unvalidated handles.
struct NewNode {
  GraphNode** output;
  Graph* graph;
  GraphNode* const* dependencies;
  std::size_t dependency_count;
  const EdgeData* edge_data = nullptr;
};
struct ExistingNode {
  GraphNode* node;
};
struct ExecutableNode {
  GraphExecutable* executable;
  GraphNode* node;
};
using NodeTarget = std::variant<NewNode, ExistingNode, ExecutableNode>;

/// The same after validation.
struct NodeSite {
  Graph& graph;
  const std::vector<Edge>& dependencies;
  const GraphNode* old_node;  // Null for a new node.
};

/// The body of an entry point that gives `target` the work that `make_work` returns, of `type`.
Status write_node(const NodeTarget& target, NodeType type,
                  FunctionRef<Work(Runtime&, const NodeSite&)> make_work);
/// The body of an entry point that calls `access` on the node `handle`, which must be of `type`.
Status access_node(GraphNode* handle, NodeType type,
                   FunctionRef<void(Runtime&, GraphNode&)> access);

// Conversions between the API's parameters and work. Each throws CudaApiError.
KernelLaunch make_kernel_node(Runtime& runtime, const NodeSite& site,
                              const DriverKernelParameters& parameters);
KernelParameters get_kernel_parameters(GraphNode& node);
DriverKernelParameters get_driver_kernel_parameters(Runtime& runtime, GraphNode& node);
Copy make_copy_node(Runtime& runtime, const DriverCopyParameters& parameters, Context* context);
Copy3DParameters get_copy_parameters(const GraphNode& node);
DriverCopyParameters get_driver_copy_parameters(Runtime& runtime, const GraphNode& node);
Fill make_fill_node(Runtime& runtime, const FillParameters* parameters, Context* context);
FillParameters get_fill_parameters(const GraphNode& node);
/// Writes the address to `parameters`.
GraphAllocation make_allocation_node(Runtime& runtime, const NodeSite& site,
                                     AllocationNodeParameters& parameters);
AllocationNodeParameters get_allocation_parameters(Runtime& runtime, const GraphNode& node);

}  // namespace gputlm::cuda
