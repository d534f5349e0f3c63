#include "modules/command_processor/deadlock_detector.h"

#include <fmt/core.h>

#include <utility>

#include "modules/common/text.h"

namespace gputlm {
namespace {

constexpr std::size_t kMaxDescribedBlocks = 4;

std::string describe_grid(const Grid& grid, const std::vector<isa::Block*>& resident_blocks) {
  std::uint64_t resident_count = 0;
  std::string waits;
  for (const isa::Block* block : resident_blocks) {
    if (&block->launch() == &grid.launch && resident_count++ < kMaxDescribedBlocks)
      waits += "\n" + block->describe_waits();
  }
  return fmt::format(
      "\nkernel {}: {} blocks are resident, and {} cannot start until one of those ends{}{}",
      demangle(grid.launch.kernel().name), resident_count,
      grid.get_block_count() - grid.finished_count - resident_count, waits,
      resident_count > kMaxDescribedBlocks ? "\n  ..." : "");
}

}  // namespace

std::optional<std::string> DeadlockDetector::detect_deadlock(
    const GridList& grids, const std::vector<isa::Block*>& resident_blocks, bool has_pending_work,
    Cycles cycle) {
  bool is_stalled = !std::exchange(has_progressed_, false) && !has_pending_work &&
                    resident_blocks.empty() == grids.empty();
  for (const Grid& grid : grids)
    is_stalled &= grid.has_functional_blocks() || grid.ready_cycle < cycle;
  // No short circuit: was_stuck also starts the block's next interval of observation.
  for (isa::Block* block : resident_blocks) is_stalled &= block->was_stuck();
  if (!is_stalled) return std::nullopt;

  std::string description;
  for (const Grid& grid : grids) description += describe_grid(grid, resident_blocks);
  return description;
}

}  // namespace gputlm
