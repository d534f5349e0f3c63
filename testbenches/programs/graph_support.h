// Support for programs that capture, build and launch graphs.
#pragma once

#include <vector>

#include "testbenches/programs/contract.h"

using NodeList = std::vector<cudaGraphNode_t>;

inline cudaStream_t begin_capture(unsigned flags = cudaStreamNonBlocking) {
  const cudaStream_t stream = create_stream(flags);
  EXPECT_OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  return stream;
}

inline cudaGraph_t end_capture(cudaStream_t stream) {
  cudaGraph_t graph = nullptr;
  EXPECT_OK(cudaStreamEndCapture(stream, &graph));
  return graph;
}

inline cudaGraphExec_t instantiate_graph(cudaGraph_t graph, unsigned long long flags = 0) {
  cudaGraphExec_t executable = nullptr;
  EXPECT_OK(cudaGraphInstantiate(&executable, graph, flags));
  return executable;
}

inline cudaGraph_t create_graph() {
  cudaGraph_t graph = nullptr;
  EXPECT_OK(cudaGraphCreate(&graph, 0));
  return graph;
}

inline cudaGraphNode_t add_empty_node(cudaGraph_t graph, const NodeList& dependencies = {}) {
  cudaGraphNode_t node = nullptr;
  EXPECT_OK(cudaGraphAddEmptyNode(&node, graph, dependencies.data(), dependencies.size()));
  return node;
}

/// A node that sets the integer at `pointer`.
inline cudaGraphNode_t add_memset_node(cudaGraph_t graph, void* pointer, unsigned value,
                                       const NodeList& dependencies = {}) {
  const cudaMemsetParams parameters{pointer, 0, value, sizeof(int), 1, 1};
  cudaGraphNode_t node = nullptr;
  EXPECT_OK(
      cudaGraphAddMemsetNode(&node, graph, dependencies.data(), dependencies.size(), &parameters));
  return node;
}

inline NodeList list_nodes(cudaGraph_t graph) {
  size_t count = 0;
  EXPECT_OK(cudaGraphGetNodes(graph, nullptr, &count));
  NodeList nodes(count);
  EXPECT_OK(cudaGraphGetNodes(graph, nodes.data(), &count));
  return nodes;
}

inline int launch_and_read(cudaGraphExec_t executable, const int* pointer) {
  EXPECT_OK(cudaGraphLaunch(executable, nullptr));
  return read_integer(pointer);
}
