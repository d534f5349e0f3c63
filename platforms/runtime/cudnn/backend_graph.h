// Operation graphs. The supported ones are a convolution followed by the pointwise operations that
// its epilogue can do: a scaled addend, a per-channel bias, and last an activation.
#pragma once

#include "platforms/runtime/cudnn/backend_operations.h"

namespace gputlm::cudnn {

struct ConvolutionGraph {
  gemm::Convolution convolution;  // Without pointers.
  // The tensors in memory. The graph's result stands in for that of the convolution.
  GraphTensor input;
  GraphTensor filter;
  GraphTensor output;
  std::optional<GraphTensor> addend;
  std::optional<GraphTensor> bias;
};

/// Throws LibraryError for a graph of any other form. The operations may be in any order.
ConvolutionGraph fuse_operations(const DescriptorList& operations);

/// Enqueues the kernels, with the addresses in a finalized `variant_pack`.
void execute_graph(const ConvolutionGraph& graph, const BackendDescriptor& variant_pack,
                   kernels::Stream stream);

}  // namespace gputlm::cudnn
