#pragma once

#include <cstdint>
#include <list>

#include "interconnect/unit_protocols.h"
#include "modules/command_processor/command_observer.h"

namespace gputlm {

/// A launch that has started and not ended. Its blocks are dispatched in the order of their
/// indices, and a block that is not timed counts as dispatched and settled at once.
struct Grid {
  /// Of the grid's blocks in the FunctionalExecutor.
  enum class FunctionalState : std::uint8_t {
    kNone,
    kRunning,
    kPolling,  // They all poll memory, perhaps for blocks that have not been dispatched.
  };

  isa::Launch launch;
  QueueId queue = 0;
  std::int64_t priority = 0;
  Cycles start_cycle = 0;
  Cycles setup_cycles = 0;      // From start_cycle to the first dispatch.
  Resources block_resources{};  // What one block occupies of an SM.
  std::uint64_t wave_size = 0;  // The number of blocks that the GPU holds at once.
  std::uint64_t dispatched_count = 0;
  std::uint64_t finished_count = 0;
  std::uint64_t settled_count = 0;  // Finished blocks whose writes have reached the L2.
  isa::Retired timed_retired{};     // By the blocks that have finished on SMs.
  bool is_aborted = false;          // By a fault or a reset.
  bool was_overlapped = false;      // By another grid.

  // These keep their initial values in a launch that is timed in full.
  /// The cycle of the next functional turn, or the estimated end of a sampled launch.
  Cycles ready_cycle = start_cycle + setup_cycles;
  FunctionalState functional_state = FunctionalState::kNone;
  bool is_truncated = false;  // Sampling has ended its blocks early.
  isa::Retired untimed_retired{};
  Estimate estimate{};

  std::uint64_t get_block_count() const { return launch.shape().grid.volume(); }
  std::uint64_t get_cluster_count() const { return launch.shape().clusters().volume(); }
  bool has_functional_blocks() const { return functional_state != FunctionalState::kNone; }
  bool has_blocks_to_dispatch() const {
    return dispatched_count < get_block_count() && !is_aborted && !is_truncated;
  }
  /// Whether no block is running or still to run.
  bool is_drained() const {
    return !has_blocks_to_dispatch() && settled_count == dispatched_count &&
           (!has_functional_blocks() || is_aborted);
  }
  /// Whether it is drained, and `cycle` is within the estimated time of its untimed blocks.
  bool is_extended(Cycles cycle) const {
    return is_drained() && estimate.is_sampled() && !is_aborted && ready_cycle > cycle;
  }
  /// Excludes the instructions of blocks that are still resident on SMs.
  KernelProgress get_progress() const {
    KernelProgress progress{&launch,      queue,    finished_count, timed_retired,
                            setup_cycles, estimate, timed_retired};
    progress.retired += untimed_retired;
    return progress;
  }
};

/// By priority, and then by age.
using GridList = std::list<Grid>;

}  // namespace gputlm
