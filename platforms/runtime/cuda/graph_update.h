// The changes that an executable graph accepts.
#pragma once

#include "platforms/runtime/cuda/graph.h"

namespace gputlm::cuda {

/// cudaGraphExecUpdateResultInfo. Its nodes belong to the graph that has the new parameters.
struct UpdateResult {
  enum Code : int {
    kSuccess,
    kError,
    kTopologyChanged,
    kNodeTypeChanged,
    kParametersChanged = 5,
    kNotSupported,
    kUnsupportedFunctionChange,
    kAttributesChanged
  };
  Code code = kSuccess;
  const GraphNode* node = nullptr;
  const GraphNode* from_node = nullptr;
};

/// Gives `executable` the parameters and user objects of `graph`, or changes nothing and says why.
UpdateResult update_executable(GraphExecutable& executable, const Graph& graph);
/// Gives `node` of `executable` new parameters, or changes nothing and throws CudaApiError.
void update_executable_node(const GraphExecutable& executable, GraphNode& node, Work work);

}  // namespace gputlm::cuda
