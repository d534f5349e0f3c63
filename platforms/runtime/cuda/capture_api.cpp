// The entry points of stream capture.
#include "platforms/runtime/cuda/capture_tracker.h"
#include "platforms/runtime/cuda/runtime.h"
#include "platforms/runtime/cuda/stream_table.h"

namespace gputlm::cuda {
namespace {

using Size = std::size_t;

enum class CaptureStatus : int { kNone, kActive, kInvalidated };

}  // namespace

GPUTLM_CUDA_API Status cudaStreamBeginCapture(Stream* handle, CaptureMode mode) {
  return device_call([&](Runtime& runtime) {
    runtime.get_captures().begin_capture(runtime.get_streams().find_stream(handle), mode);
  });
}

GPUTLM_CUDA_API Status cudaStreamBeginCaptureToGraph(Stream* handle, Graph* graph,
                                                     GraphNode* const* dependencies,
                                                     const EdgeData* edge_data, Size count,
                                                     CaptureMode mode) {
  return device_call([&](Runtime& runtime) {
    const std::vector<Edge> edges =
        runtime.get_graphs().find_graph(graph).parse_dependencies(dependencies, edge_data, count);
    runtime.get_captures().begin_capture(runtime.get_streams().find_stream(handle), mode, graph,
                                         edges);
  });
}

GPUTLM_CUDA_API Status cudaStreamEndCapture(Stream* handle, Graph** graph) {
  return device_call([&](Runtime& runtime) {
    Stream& stream = runtime.get_streams().find_stream(handle);
    write_optional_result(graph, nullptr);
    write_optional_result(graph, &runtime.get_captures().end_capture(stream));
  });
}

GPUTLM_CUDA_API Status cudaThreadExchangeStreamCaptureMode(CaptureMode* mode) {
  return host_call([&](Runtime& /*runtime*/) {
    require(mode != nullptr);
    *mode = CaptureTracker::exchange_thread_mode(*mode);
  });
}

/// CUDA 13's cudaStreamGetCaptureInfo.
GPUTLM_CUDA_API Status cudaStreamGetCaptureInfo_v3(Stream* handle, CaptureStatus* status,
                                                   unsigned long long* id, Graph** graph,
                                                   GraphNode* const** dependencies,
                                                   const EdgeData** edge_data,
                                                   Size* dependency_count) {
  return device_call([&](Runtime& runtime) {
    Stream& stream = runtime.get_streams().find_stream(handle);
    require(edge_data == nullptr || dependencies != nullptr);
    runtime.get_captures().require_no_implicit_capture(stream);
    const Capture* capture = stream.captured.capture.get();
    write_result(status, capture == nullptr     ? CaptureStatus::kNone
                         : capture->invalidated ? CaptureStatus::kInvalidated
                                                : CaptureStatus::kActive);
    if (capture == nullptr) return;
    const std::vector<Edge>& edges = stream.captured.get_dependencies();
    require(dependencies == nullptr || edge_data != nullptr || !has_edge_data(edges),
            Status::kLossyQuery);
    if (dependencies != nullptr) {
      stream.reported_dependencies.clear();
      stream.reported_edge_data.clear();
      for (const Edge& edge : edges) {
        stream.reported_dependencies.push_back(edge.node);
        stream.reported_edge_data.push_back(edge.data);
      }
    }
    write_optional_result(id, capture->id);
    write_optional_result(graph, capture->graph.get());
    write_optional_result(dependencies, stream.reported_dependencies.data());
    write_optional_result(edge_data, stream.reported_edge_data.data());
    write_optional_result(dependency_count, edges.size());
  });
}
GPUTLM_CUDA_API Status cudaStreamGetCaptureInfo_v2(Stream* stream, CaptureStatus* status,
                                                   unsigned long long* id, Graph** graph,
                                                   GraphNode* const** dependencies,
                                                   Size* dependency_count) {
  return cudaStreamGetCaptureInfo_v3(stream, status, id, graph, dependencies, nullptr,
                                     dependency_count);
}
GPUTLM_CUDA_API Status cudaStreamGetCaptureInfo_v1(Stream* stream, CaptureStatus* status,
                                                   unsigned long long* id) {
  return cudaStreamGetCaptureInfo_v2(stream, status, id, nullptr, nullptr, nullptr);
}
GPUTLM_CUDA_API Status cudaStreamIsCapturing(Stream* stream, CaptureStatus* status) {
  return cudaStreamGetCaptureInfo_v1(stream, status, nullptr);
}

GPUTLM_CUDA_API Status cudaStreamUpdateCaptureDependencies_v2(Stream* handle,
                                                              GraphNode* const* dependencies,
                                                              const EdgeData* edge_data, Size count,
                                                              unsigned flags) {
  constexpr unsigned kReplace = 1;
  return device_call([&](Runtime& runtime) {
    CapturePoint& point = runtime.get_streams().find_stream(handle).captured;
    require_flags(flags, kReplace);
    require(point.capture != nullptr, Status::kIllegalState);
    require(!point.capture->invalidated, Status::kCaptureInvalidated);
    const std::vector<Edge> edges =
        point.capture->graph->parse_dependencies(dependencies, edge_data, count);
    if (flags == kReplace) point.clear_dependencies();
    point.add_dependencies(edges);
  });
}
GPUTLM_CUDA_API Status cudaStreamUpdateCaptureDependencies_v1(Stream* stream,
                                                              GraphNode* const* dependencies,
                                                              Size count, unsigned flags) {
  return cudaStreamUpdateCaptureDependencies_v2(stream, dependencies, nullptr, count, flags);
}

}  // namespace gputlm::cuda
