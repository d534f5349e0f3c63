#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "modules/command_processor/block_dispatcher.h"
#include "modules/command_processor/grid.h"
#include "modules/common/floorplan.h"

namespace gputlm {

/// Tracks the running grids and dispatches their blocks to the SMs, one block in each
/// command_processor.dispatch_interval. Grids share the GPU by the leftover policy: a later one
/// gets SM resources only when those before it have no blocks left to dispatch.
class GridScheduler {
 public:
  struct Callbacks {
    std::function<void(unsigned sm, BlockMessage&)> send_to_sm;
    /// Requests a call of `dispatch` and `remove_finished_grids` at that cycle.
    std::function<void(Cycles)> wake_at;
  };

  /// `config` and `observers` must outlive the scheduler. It reports only the events of blocks.
  GridScheduler(const CommandProcessorConfig& config, const Floorplan& floorplan,
                std::unique_ptr<PlacementPolicy> placement,
                const std::vector<CommandObserver*>& observers, Callbacks callbacks);

  /// Starts `launch` at `cycle`, with the priority and setup time that `command` asks for. Throws
  /// SimulationError if its block does not fit on an SM, or its cluster in a GPC.
  Grid& add_grid(isa::Launch launch, const LaunchCommand& command, QueueId queue, Cycles cycle);
  /// Dispatches at most one block or cluster. Returns its grid, or null.
  Grid* dispatch(Cycles cycle);
  /// For an SM's kRetired or kSettled.
  void handle_report(unsigned sm, const BlockMessage& report);
  /// Calls `on_end` for each grid that has ended by `cycle`, and then removes it.
  void remove_finished_grids(Cycles cycle, const std::function<void(const Grid&)>& on_end);

  void abort_grids(Cycles cycle);
  /// Ends the blocks of `grid`, which must be the only one, without marking it as aborted.
  void truncate_grid(Grid& grid, Cycles cycle);
  /// Whether SMs may still be ending blocks for one of those two calls.
  bool is_aborting() const;

  /// Sends BlockMessage::kWarmCode to each SM. They must all be idle.
  void warm_instruction_caches(const std::vector<std::uint32_t>& code_ids);

  GridList& get_grids() { return grids_; }
  std::vector<isa::Block*> get_resident_blocks() const;
  /// Includes the instructions of the blocks that are resident on SMs.
  KernelProgress get_live_progress(const Grid& grid) const;

 private:
  void send_blocks(Grid& grid, const ClusterSms& sms, Cycles cycle);
  void abort_blocks(Cycles cycle);

  const CommandProcessorConfig& config_;
  Floorplan floorplan_;
  const std::vector<CommandObserver*>& observers_;
  Callbacks callbacks_;
  BlockDispatcher dispatcher_;
  GridList grids_;
  Resources sm_resources_{};  // The capacity of one SM.
  Cycles next_dispatch_cycle_ = 0;
};

}  // namespace gputlm
