#pragma once

#include <cstdint>

#include "platforms/runtime/cuda/function_ref.h"
#include "platforms/runtime/cuda/graph_table.h"
#include "platforms/runtime/cuda/stream_table.h"

namespace gputlm::cuda {

/// The active stream captures, and the rules that they impose on other calls. A violation throws
/// CudaApiError, and invalidates the captures that CUDA invalidates.
class CaptureTracker {
 public:
  CaptureTracker(StreamTable& streams, GraphTable& graphs) : streams_(streams), graphs_(graphs) {}

  /// Captures into `graph` after its nodes `dependencies`, or into a new graph if it is null.
  void begin_capture(Stream& stream, CaptureMode mode, Graph* graph = nullptr,
                     const std::vector<Edge>& dependencies = {});
  /// Returns the captured graph. If the capture has failed, it ends, and a new graph is destroyed.
  Graph& end_capture(Stream& stream);
  /// If a capture began in `stream`, ends it as if it had failed.
  void discard_capture(const Stream& stream);
  /// Adds `stream` to the capture of an event that it waits for, which was captured at `point`.
  void join_capture(Stream& stream, const CapturePoint& point);

  /// For an operation on `stream` that cannot be captured.
  void require_no_capture(const Stream& stream);
  /// For calls such as cudaMalloc, which the modes of the active captures may forbid.
  void require_capture_safety();
  /// Fails, but invalidates nothing, if `stream` is a legacy stream that waits for a captured one.
  void require_no_implicit_capture(const Stream& stream);
  /// Invalidates the capture of each affected stream, and then fails with `status` if any was.
  void invalidate_captures(Status status, FunctionRef<bool(const Stream&)> is_affected);

  /// Sets how strictly the calling thread's calls are checked, and returns the previous mode.
  static CaptureMode exchange_thread_mode(CaptureMode mode);

 private:
  void finish_capture(Capture& capture, bool has_succeeded);

  StreamTable& streams_;
  GraphTable& graphs_;
  unsigned active_capture_count_ = 0;
  std::uint64_t next_capture_id_ = 1;
};

}  // namespace gputlm::cuda
