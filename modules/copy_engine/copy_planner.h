#pragma once

#include "modules/copy_engine/copy_ports.h"

namespace gputlm {

/// A copy that an engine is executing.
struct CopyJob {
  CopyMessage copy{};
  const CopyPorts* ports = nullptr;
  Bytes pipeline_bytes = 0;  // The most that the engine's buffers hold of this copy.
  Bytes offset = 0;          // The first byte that has not been issued, counted through the rows.

  Bytes get_remaining_bytes() const { return copy.size * copy.rows - offset; }
};

/// Divides the copies of engines into segments that are timed or untimed. An untimed segment is
/// moved in zero time, so the engine's buffers stay full, and the end of the copy is delayed
/// instead. Without a planner, a copy is one segment.
class CopyPlanner {
 public:
  struct Segment {
    Bytes size = 0;
    bool is_timed = true;
  };

  virtual ~CopyPlanner() = default;

  /// Called when the engine has issued the previous segment and has a free buffer. Returns the
  /// segment at job.offset, which is empty only at the end of the copy.
  virtual Segment plan_segment(const CopyJob& job, Cycles cycle) = 0;
  /// Called when no access of `job` is outstanding. Returns the cycles of its untimed segments.
  virtual Cycles finish_copy(const CopyJob& job, Cycles cycle) = 0;
};

}  // namespace gputlm
