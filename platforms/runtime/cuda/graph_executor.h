#pragma once

#include <map>
#include <vector>

#include "platforms/runtime/cuda/graph.h"
#include "platforms/runtime/cuda/graph_memory_pool.h"
#include "platforms/runtime/cuda/work_submitter.h"

namespace gputlm::cuda {

/// Launches executable graphs. A node continues the stream of one of its dependencies where it
/// can, and otherwise takes a branch stream, so that independent branches run concurrently.
class GraphExecutor {
 public:
  /// For one launching stream on one GPU. Further branches share these streams.
  static constexpr std::size_t kMaxBranchStreams = 16;

  GraphExecutor(Streams& driver_streams, WorkSubmitter& submitter, GraphMemoryPool& memory_pool)
      : driver_streams_(driver_streams), submitter_(submitter), memory_pool_(memory_pool) {}

  /// The launch follows the previous one of `executable`, and costs the host one submission.
  /// Throws CudaApiError if a memory node allocates live memory or frees unallocated memory.
  void launch(StreamId stream, GraphExecutable& executable);
  /// Maps the memory of the allocation nodes, and orders `stream` after the previous launch.
  void upload(StreamId stream, const GraphExecutable& executable);
  /// Destroys the branch streams of the graphs that `stream` has launched.
  void destroy_branch_streams(StreamId stream);

 private:
  void wait_for_previous_launch(StreamId stream, const GraphExecutable& executable);
  void submit_graph(StreamId stream, const Graph& graph, const GraphExecutable& executable);
  StreamId get_branch_stream(StreamId stream, GpuIndex gpu, std::size_t branch_index);

  Streams& driver_streams_;
  WorkSubmitter& submitter_;
  GraphMemoryPool& memory_pool_;
  std::map<StreamId, std::map<GpuIndex, std::vector<StreamId>>> branch_streams_;
};

}  // namespace gputlm::cuda
