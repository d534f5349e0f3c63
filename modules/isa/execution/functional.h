// Runs a kernel for its results alone.
#pragma once

#include <cstdint>
#include <deque>
#include <memory>
#include <optional>
#include <utility>

#include "modules/common/range_allocator.h"
#include "modules/isa/execution/system_calls.h"
#include "modules/isa/state/block.h"

namespace gputlm::isa {

/// Runs a grid's blocks, or its clusters, one after another. When one is polling, more are started,
/// up to the number that the GPU would hold at once. The clock counts instructions.
class FunctionalGrid {
 public:
  /// What all the grids of a GPU share.
  struct Machine {
    UntimedMemory& memory;
    SystemCalls& system_calls;
    RangeAllocator& warp_slots;  // They place local memory.
  };
  enum class State { kRunning, kPolling, kFinished };

  /// Whole clusters, from `first` up to `end`.
  struct Blocks {
    std::uint64_t first;
    std::uint64_t end;
  };

  /// With no `blocks` it runs all.
  FunctionalGrid(const Launch& launch, std::uint64_t resident_blocks, const Machine& machine,
                 std::optional<Blocks> blocks = std::nullopt);
  FunctionalGrid(const FunctionalGrid&) = delete;
  FunctionalGrid& operator=(const FunctionalGrid&) = delete;
  ~FunctionalGrid();

  /// It then finishes with the blocks that it has started. Returns how many it leaves out.
  std::uint64_t start_no_more() {
    return std::exchange(blocks_.end, blocks_.first + started_) - (blocks_.first + started_);
  }

  /// Runs a few milliseconds' worth. kPolling means that every block waits on memory, so that
  /// others should have a turn. Throws a Fault.
  State run_a_while();

  std::uint64_t finished_blocks() const { return finished_; }
  Retired retired() const;
  /// The blocks that have begun and not ended.
  std::vector<Block*> resident_blocks() const;

 private:
  class Runner;

  State run_until(std::uint64_t clock);
  std::vector<Block*> unretired_blocks() const;

  const Launch& launch_;
  std::uint64_t max_runners_;
  Machine machine_;
  std::deque<std::unique_ptr<Runner>> runners_;  // The first is running.
  std::size_t polling_in_a_row_ = 0;
  Blocks blocks_;
  std::uint64_t started_ = 0;
  std::uint64_t finished_ = 0;
  std::uint64_t clock_ = 0;
  Retired retired_;  // By finished blocks.
};

}  // namespace gputlm::isa
