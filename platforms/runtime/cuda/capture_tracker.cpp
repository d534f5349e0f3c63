#include "platforms/runtime/cuda/capture_tracker.h"

#include <algorithm>
#include <memory>
#include <utility>

#include "platforms/runtime/cuda/api_error.h"

namespace gputlm::cuda {
namespace {

thread_local CaptureMode thread_capture_mode = CaptureMode::kGlobal;

void validate_mode(CaptureMode mode) {
  require(mode >= CaptureMode::kGlobal && mode <= CaptureMode::kRelaxed);
}

/// Whether `stream` is a legacy stream that implicitly waits for `other`.
bool waits_implicitly(const Stream& stream, const Stream& other) {
  return stream.is_legacy() && other.flags == 0 && other.gpu == stream.gpu;
}

/// Whether all captured work precedes `end`.
bool is_joined(const CapturePoint& end) {
  std::unordered_set<const GraphNode*> reached_nodes;
  for (std::vector<Edge> pending = end.get_dependencies(); !pending.empty();) {
    const GraphNode& node = *pending.back().node;
    pending.pop_back();
    if (!reached_nodes.insert(&node).second) continue;
    pending.insert(pending.end(), node.dependencies.begin(), node.dependencies.end());
  }
  const std::set<const GraphNode*>& nodes = end.capture->nodes_to_join;
  return std::all_of(nodes.begin(), nodes.end(),
                     [&](const GraphNode* node) { return reached_nodes.count(node) != 0; });
}

}  // namespace

void CaptureTracker::begin_capture(Stream& stream, CaptureMode mode, Graph* graph,
                                   const std::vector<Edge>& dependencies) {
  validate_mode(mode);
  require(!stream.is_legacy(), Status::kCaptureUnsupported);
  require(!stream.captured.capture, Status::kIllegalState);
  Graph& target = graph != nullptr ? *graph : graphs_.create_graph();
  ++target.active_capture_count;
  stream.captured.capture = std::make_shared<Capture>(
      Capture{target.shared_from_this(), graph == nullptr, next_capture_id_++, &stream, mode});
  stream.captured.add_dependencies(dependencies);
  ++active_capture_count_;
}

Graph& CaptureTracker::end_capture(Stream& stream) {
  const CapturePoint end = stream.captured;
  require(end.capture != nullptr, Status::kIllegalState);
  Capture& capture = *end.capture;
  if (capture.origin != &stream) {
    capture.invalidated = true;
    throw CudaApiError{Status::kCaptureUnmatched};
  }
  const bool is_wrong_thread =
      capture.mode != CaptureMode::kRelaxed && capture.thread != std::this_thread::get_id();
  const Status status = is_wrong_thread       ? Status::kCaptureWrongThread
                        : capture.invalidated ? Status::kCaptureInvalidated
                        : !is_joined(end)     ? Status::kCaptureUnjoined
                                              : Status::kSuccess;
  Graph& graph = *capture.graph;
  finish_capture(capture, status == Status::kSuccess);
  require(status == Status::kSuccess, status);
  return graph;
}

void CaptureTracker::discard_capture(const Stream& stream) {
  // A copy, because finish_capture drops the streams' references.
  const auto capture =
      stream.captured.capture;  // NOLINT(performance-unnecessary-copy-initialization)
  if (capture && capture->origin == &stream) finish_capture(*capture, false);
}

/// Returns the streams of `capture` to normal operation.
void CaptureTracker::finish_capture(Capture& capture, bool has_succeeded) {
  streams_.for_each_stream([&](Stream& stream) {
    if (stream.captured.capture.get() == &capture) stream.captured = {};
  });
  --active_capture_count_;
  const std::shared_ptr<Graph> graph = std::exchange(capture.graph, nullptr);
  --graph->active_capture_count;
  if (!has_succeeded && capture.owns_graph && graph->active_capture_count == 0)
    graphs_.remove_graph(graph.get());
}

void CaptureTracker::join_capture(Stream& stream, const CapturePoint& point) {
  require(point.capture->graph != nullptr);
  require(!point.capture->invalidated, Status::kCaptureInvalidated);
  const bool is_in_other_capture =
      stream.captured.capture && stream.captured.capture != point.capture;
  if (stream.is_legacy() || is_in_other_capture) {
    invalidate_captures(stream.is_legacy() ? Status::kCaptureImplicit : Status::kCaptureMerge,
                        [&](const Stream& other) {
                          return other.captured.capture == point.capture || &other == &stream;
                        });
  }
  stream.captured.capture = point.capture;
  stream.captured.add_dependencies(point.get_dependencies());
}

void CaptureTracker::require_no_capture(const Stream& stream) {
  invalidate_captures(
      stream.is_legacy() ? Status::kCaptureImplicit : Status::kCaptureUnsupported,
      [&](const Stream& other) { return &other == &stream || waits_implicitly(stream, other); });
}

void CaptureTracker::require_capture_safety() {
  invalidate_captures(Status::kCaptureUnsupported, [](const Stream& stream) {
    const Capture& capture = *stream.captured.capture;
    return capture.thread == std::this_thread::get_id()
               ? thread_capture_mode != CaptureMode::kRelaxed &&
                     capture.mode != CaptureMode::kRelaxed
               : thread_capture_mode == CaptureMode::kGlobal &&
                     capture.mode == CaptureMode::kGlobal;
  });
}

void CaptureTracker::require_no_implicit_capture(const Stream& stream) {
  if (active_capture_count_ == 0 || !stream.is_legacy()) return;
  streams_.for_each_stream([&](const Stream& other) {
    require(!other.captured.capture || !waits_implicitly(stream, other), Status::kCaptureImplicit);
  });
}

void CaptureTracker::invalidate_captures(Status status,
                                         FunctionRef<bool(const Stream&)> is_affected) {
  if (active_capture_count_ == 0) return;
  bool is_any_affected = false;
  streams_.for_each_stream([&](Stream& stream) {
    if (stream.captured.capture && is_affected(stream))
      is_any_affected = stream.captured.capture->invalidated = true;
  });
  require(!is_any_affected, status);
}

CaptureMode CaptureTracker::exchange_thread_mode(CaptureMode mode) {
  validate_mode(mode);
  return std::exchange(thread_capture_mode, mode);
}

}  // namespace gputlm::cuda
