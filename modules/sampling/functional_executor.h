#pragma once

#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "modules/command_processor/grid.h"
#include "modules/isa/execution/functional.h"
#include "modules/sampling/cluster_prober.h"
#include "modules/sampling/footprint.h"

namespace gputlm {

/// Does what takes no simulated time on one GPU: blocks that are not timed, kernels' system calls,
/// and accesses to memory by virtual address. It is a simulation method and models no hardware.
class FunctionalExecutor : private isa::UntimedMemory::Backing {
 public:
  struct Setting {
    /// The warp slots whose local memory the untimed blocks use.
    std::uint64_t first_warp_slot;
    std::uint64_t warp_slot_count;
    bool warms_caches;  // Whether to pass each use of a granule to Backing::note_use.
  };
  /// What the caches take in of the granules that a turn accesses.
  enum class Warming : std::uint8_t { kNothing, kGranules, kSectors };
  /// The outcome of run_turn.
  struct Turn {
    bool has_finished_block;
    /// False once the blocks have all finished, or if they only polled memory.
    bool is_advancing;
    Bytes warmed_bytes;
    std::optional<isa::Fault> fault;
  };

  /// `pages` and `physical_memory` must outlive the executor.
  FunctionalExecutor(const PageTable& pages, isa::UntimedMemory::Backing& physical_memory,
                     const Setting& setting);

  /// Takes over `block_count` blocks of `grid` from `first_block` on. The grid must have no others
  /// here.
  void start_blocks(Grid& grid, std::uint64_t first_block, std::uint64_t block_count);
  /// Runs the blocks for a bounded number of instructions, and updates the grid's finished_count,
  /// untimed_retired and functional_state. A fault ends them all.
  Turn run_turn(Grid& grid, Warming warming = Warming::kGranules);
  /// Drops the grid's blocks that have not started, and returns their number.
  std::uint64_t skip_unstarted_blocks(const Grid& grid);
  /// Drops all of the grid's blocks, if it has any here.
  void release_blocks(const Grid& grid);
  void append_resident_blocks(std::vector<isa::Block*>& blocks) const;

  /// Leaves the caches as if `range` had been accessed. Of a sparse range it takes the same evenly
  /// spaced granules each time. It ignores addresses that are no longer mapped.
  void warm_range(const AddressRange& range);
  ClusterProber& get_prober() { return prober_; }

  /// These leave the caches as they are, and return false at an address that is not mapped.
  bool read_memory(Address address, Byte* bytes, Bytes size);
  bool write_memory(Address address, std::vector<Byte> bytes);
  isa::UntimedMemory& get_memory() { return memory_; }
  isa::SystemCalls& get_system_calls() { return system_calls_; }

 private:
  struct BlockRange {
    std::unique_ptr<isa::FunctionalGrid> blocks;
    isa::Retired earlier_retired;  // The grid's untimed_retired when the range started.
  };

  bool transfer_virtual(bool writes, Address address, Byte* bytes, Bytes size);
  Byte* direct(Address address) override { return physical_memory_.direct(address); }
  void transfer(bool writes, Address address, Byte* bytes, Bytes size) override {
    physical_memory_.transfer(writes, address, bytes, size);
  }
  void note_use(Address address, isa::UntimedMemory::GranuleUse use) override;

  const PageTable& pages_;
  isa::UntimedMemory::Backing& physical_memory_;
  bool warms_caches_;
  isa::UntimedMemory memory_;
  isa::SystemCalls system_calls_;
  RangeAllocator warp_slots_;
  std::map<std::uint64_t, BlockRange> ranges_;  // By launch ID.
  Warming warming_ = Warming::kGranules;        // In the current turn.
  Bytes warmed_bytes_ = 0;                      // In the current turn.
  ClusterProber prober_;
};

}  // namespace gputlm
