#pragma once

#include <optional>
#include <string>
#include <vector>

#include "modules/command_processor/grid.h"

namespace gputlm {

/// Decides whether a GPU has made no progress between two checks and cannot make any by itself.
/// It is a diagnostic that hardware does not have, and takes no simulated time.
class DeadlockDetector {
 public:
  /// Call when a command starts or completes, an SM reports, or an untimed block finishes.
  void record_progress() { has_progressed_ = true; }

  /// Returns nullopt if the GPU has progressed since the previous call, or still can. Otherwise it
  /// returns what the warps of each grid wait for, which is empty if there is no grid.
  /// `resident_blocks` has the timed and untimed blocks of all `grids`. `has_pending_work` says
  /// that a ring fetch, a copy or the decoding of a launch is in progress.
  std::optional<std::string> detect_deadlock(const GridList& grids,
                                             const std::vector<isa::Block*>& resident_blocks,
                                             bool has_pending_work, Cycles cycle);

 private:
  bool has_progressed_ = false;
};

}  // namespace gputlm
