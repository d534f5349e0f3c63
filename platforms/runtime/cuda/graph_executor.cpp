#include "platforms/runtime/cuda/graph_executor.h"

#include <unordered_map>

namespace gputlm::cuda {

void GraphExecutor::launch(StreamId stream, GraphExecutable& executable) {
  memory_pool_.run_launch(stream, executable, [&] {
    wait_for_previous_launch(stream, executable);
    submit_graph(stream, *executable.graph, executable);
    executable.last_launch_end = driver_streams_.end_of(stream);
  });
}

void GraphExecutor::upload(StreamId stream, const GraphExecutable& executable) {
  memory_pool_.map_memory(stream, *executable.graph);
  wait_for_previous_launch(stream, executable);
}

void GraphExecutor::wait_for_previous_launch(StreamId stream, const GraphExecutable& executable) {
  if (executable.last_launch_end) driver_streams_.wait_in(stream, *executable.last_launch_end);
}

/// `graph` is that of `executable`, or one of its child graphs.
void GraphExecutor::submit_graph(StreamId stream, const Graph& graph,
                                 const GraphExecutable& executable) {
  Streams& streams = driver_streams_;
  streams.as_one_submission([&] {
    const Streams::Point start = streams.begin_of_next(stream);
    std::unordered_map<const GraphNode*, Streams::Point> node_ends(graph.nodes.size());
    std::vector<StreamId> used_streams;
    std::map<GpuIndex, std::size_t> branch_counts;
    const auto select_stream = [&](const GraphNode& node) {
      for (const Edge& edge : node.dependencies) {
        const Streams::Point end = node_ends.at(edge.node);
        if (streams.end_of(end.stream).commands == end.commands) return end.stream;
      }
      if (used_streams.empty()) return used_streams.emplace_back(stream);
      const auto* kernel = std::get_if<KernelLaunch>(&node.work);
      const GpuIndex gpu = kernel != nullptr ? kernel->launch.function.gpu : streams.gpu_of(stream);
      return used_streams.emplace_back(get_branch_stream(stream, gpu, branch_counts[gpu]++));
    };
    for (const GraphNode* node : graph.sort_topologically()) {
      const StreamId node_stream = select_stream(*node);
      if (node->dependencies.empty()) streams.wait_in(node_stream, start);
      for (const Edge& edge : node->dependencies)
        streams.wait_in(node_stream, node_ends.at(edge.node));
      if (node->is_enabled) submitter_.submit(node_stream, node->work, &executable);
      if (const Graph* child = node->get_child()) submit_graph(node_stream, *child, executable);
      node_ends[node] = streams.end_of(node_stream);
    }
    for (const StreamId branch : used_streams) streams.wait_in(stream, streams.end_of(branch));
    // The launch retains the user objects until it completes.
    if (!graph.user_objects.empty())
      streams.call_on_host(
          stream, [retained = graph.user_objects] { return true; }, false);
  });
}

StreamId GraphExecutor::get_branch_stream(StreamId stream, GpuIndex gpu, std::size_t branch_index) {
  const std::size_t index = branch_index % kMaxBranchStreams;
  std::vector<StreamId>& branches = branch_streams_[stream][gpu];
  while (branches.size() <= index) branches.push_back(driver_streams_.create(false, 0, gpu));
  driver_streams_.set_priority(branches[index], driver_streams_.priority(stream));
  return branches[index];
}

void GraphExecutor::destroy_branch_streams(StreamId stream) {
  const auto entry = branch_streams_.extract(stream);
  if (!entry) return;
  for (const auto& [gpu, branches] : entry.mapped()) {
    for (const StreamId branch : branches) {
      driver_streams_.destroy(branch);
      destroy_branch_streams(branch);
    }
  }
}

}  // namespace gputlm::cuda
