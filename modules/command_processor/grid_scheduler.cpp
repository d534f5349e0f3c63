#include "modules/command_processor/grid_scheduler.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "modules/common/error.h"

namespace gputlm {
namespace {

/// Whether the untimed part of a sampled grid would be filling the GPU at `cycle`.
bool reserves_gpu(const Grid& grid, Cycles cycle) {
  if (!grid.estimate.is_sampled() || grid.get_block_count() < grid.wave_size) return false;
  return (grid.functional_state == Grid::FunctionalState::kRunning && !grid.is_aborted) ||
         grid.is_extended(cycle);
}

}  // namespace

GridScheduler::GridScheduler(const CommandProcessorConfig& config, const Floorplan& floorplan,
                             std::unique_ptr<PlacementPolicy> placement,
                             const std::vector<CommandObserver*>& observers, Callbacks callbacks)
    : config_(config),
      floorplan_(floorplan),
      observers_(observers),
      callbacks_(std::move(callbacks)),
      dispatcher_(floorplan, std::move(placement)) {}

Grid& GridScheduler::add_grid(isa::Launch launch, const LaunchCommand& command, QueueId queue,
                              Cycles cycle) {
  if (grids_.empty()) dispatcher_.rewind();
  BlockMessage capacity{BlockMessage::kCapacity, cycle, &launch};
  callbacks_.send_to_sm(0, capacity);
  if (capacity.count == 0) {
    throw SimulationError(fmt::format(
        "kernel {}: a block of {} threads and {} bytes of shared memory does not fit on an SM",
        launch.kernel().name, launch.shape().block.volume(), launch.shared_bytes()));
  }
  const unsigned cluster_size = launch.blocks_per_cluster();
  const std::uint64_t wave_size =
      cluster_size * floorplan_.count_resident_clusters(capacity.count, cluster_size);
  if (wave_size == 0) {
    throw SimulationError(fmt::format(
        "kernel {}: a cluster of {} blocks does not fit in a GPC, which holds at most {}",
        launch.kernel().name, cluster_size, capacity.count * floorplan_.count_sms_in_gpc(0)));
  }
  sm_resources_ = capacity.available;

  const auto position = std::find_if(grids_.begin(), grids_.end(), [&](const Grid& grid) {
    return grid.priority > command.priority;
  });
  const Cycles setup_cycles = command.is_prepared != 0 ? config_.graph_setup : config_.launch_setup;
  Grid& added = *grids_.insert(position, {std::move(launch), queue, command.priority, cycle,
                                          setup_cycles, capacity.needed, wave_size});
  for (Grid& grid : grids_) grid.was_overlapped |= grids_.size() > 1;
  return added;
}

Grid* GridScheduler::dispatch(Cycles cycle) {
  for (Grid& grid : grids_) {
    if (reserves_gpu(grid, cycle)) return nullptr;
    if (!grid.has_blocks_to_dispatch()) continue;
    const Cycles setup_end = grid.start_cycle + grid.setup_cycles;
    if (const Cycles due = std::max(setup_end, next_dispatch_cycle_); due > cycle)
      callbacks_.wake_at(due);
    if (setup_end > cycle) continue;
    if (next_dispatch_cycle_ > cycle) return nullptr;
    const std::optional<ClusterSms> sms =
        dispatcher_.place(grid.launch, grid.dispatched_count, grid.block_resources, sm_resources_);
    if (!sms) return nullptr;
    send_blocks(grid, *sms, cycle);
    return &grid;
  }
  return nullptr;
}

void GridScheduler::send_blocks(Grid& grid, const ClusterSms& sms, Cycles cycle) {
  const unsigned cluster_size = grid.launch.blocks_per_cluster();
  for (unsigned rank = 0; rank < cluster_size; ++rank) {
    for (CommandObserver* observer : observers_)
      observer->block_placed(grid.launch, grid.dispatched_count, sms[rank], cycle);
    BlockMessage block{BlockMessage::kLaunch, cycle, &grid.launch, grid.dispatched_count++};
    block.cluster = sms;
    callbacks_.send_to_sm(sms[rank], block);
  }
  next_dispatch_cycle_ = cycle + cluster_size * config_.dispatch_interval;
  callbacks_.wake_at(next_dispatch_cycle_);
}

void GridScheduler::handle_report(unsigned sm, const BlockMessage& report) {
  Grid& grid = *std::find_if(grids_.begin(), grids_.end(), [&](const Grid& candidate) {
    return &candidate.launch == report.launch;
  });
  if (report.kind == BlockMessage::kRetired) {
    for (CommandObserver* observer : observers_)
      observer->block_retired(grid.launch, report.index, sm, report.cycle);
    dispatcher_.release(grid.launch, sm, grid.block_resources);
    ++grid.finished_count;
    grid.timed_retired += report.retired;
  } else if (++grid.settled_count != grid.dispatched_count) {
    return;
  }
  callbacks_.wake_at(report.cycle);
}

void GridScheduler::remove_finished_grids(Cycles cycle,
                                          const std::function<void(const Grid&)>& on_end) {
  for (auto grid = grids_.begin(); grid != grids_.end();) {
    const bool is_extended = grid->is_extended(cycle);
    if (is_extended) callbacks_.wake_at(grid->ready_cycle);
    if (!grid->is_drained() || is_extended) {
      ++grid;
      continue;
    }
    on_end(*grid);
    grid = grids_.erase(grid);
  }
}

void GridScheduler::abort_grids(Cycles cycle) {
  for (Grid& grid : grids_) grid.is_aborted = true;
  abort_blocks(cycle);
}

void GridScheduler::truncate_grid(Grid& grid, Cycles cycle) {
  grid.is_truncated = true;
  abort_blocks(cycle);
}

void GridScheduler::abort_blocks(Cycles cycle) {
  for (unsigned sm = 0; sm < floorplan_.get_sm_count(); ++sm) {
    BlockMessage abort{BlockMessage::kAbort, cycle};
    callbacks_.send_to_sm(sm, abort);
  }
  callbacks_.wake_at(cycle);
}

void GridScheduler::warm_instruction_caches(const std::vector<std::uint32_t>& code_ids) {
  BlockMessage warm{BlockMessage::kWarmCode};
  warm.code_ids = &code_ids;
  for (unsigned sm = 0; sm < floorplan_.get_sm_count(); ++sm) callbacks_.send_to_sm(sm, warm);
}

bool GridScheduler::is_aborting() const {
  return std::any_of(grids_.begin(), grids_.end(), [](const Grid& grid) {
    return grid.is_aborted || (grid.is_truncated && !grid.is_drained());
  });
}

std::vector<isa::Block*> GridScheduler::get_resident_blocks() const {
  std::vector<isa::Block*> blocks;
  for (unsigned sm = 0; sm < floorplan_.get_sm_count(); ++sm) {
    BlockMessage inspect{BlockMessage::kInspect};
    inspect.blocks = &blocks;
    callbacks_.send_to_sm(sm, inspect);
  }
  return blocks;
}

KernelProgress GridScheduler::get_live_progress(const Grid& grid) const {
  KernelProgress progress = grid.get_progress();
  for (const isa::Block* block : get_resident_blocks()) {
    if (&block->launch() != &grid.launch) continue;
    progress.retired += block->retired;
    progress.timed += block->retired;
  }
  return progress;
}

}  // namespace gputlm
