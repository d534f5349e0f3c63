#pragma once

#include <optional>
#include <vector>

#include "modules/sm/load_store_unit.h"
#include "modules/sm/occupancy.h"

namespace gputlm {

/// The resident thread blocks (CTAs) of one SM: their slots, their share of shared memory, their
/// barriers, and their retirement. Warp slot n belongs to sub-core n modulo sm.subcores.
class CtaManager : private LoadStoreUnit::Client {
 public:
  /// The references must outlive it.
  CtaManager(SubCoreGroup& group, LoadStoreUnit& load_store_unit, ReportQueue& reports,
             unsigned sm_index, Bytes l1_size);

  /// Fills in the reply to a BlockMessage::kCapacity.
  void report_capacity(BlockMessage& query) const;
  /// Makes the block of a BlockMessage::kLaunch resident; `counts` may be null. Returns whether it
  /// invalidated the L1, as it does for a new kernel and for a larger shared memory carve-out.
  bool start_block(const BlockMessage& launch_message, InstructionCounts* counts, Cycles cycle);

  WarpSlot& get_warp(unsigned warp_slot) { return warps_[warp_slot]; }
  /// Null if that block is not resident.
  BlockSlot* find_block(std::uint64_t launch_id, std::uint64_t block_index);
  void list_resident_blocks(std::vector<isa::Block*>& blocks);

  /// For a warp that has exited or reached a barrier. After an exit, call retire_if_done.
  void stop_warp(WarpSlot& slot, Cycles cycle);
  /// `warps` leave a barrier whose last arrival was at `cycle`.
  void release_barrier(BlockSlot& block, isa::Block::WarpMask warps, Cycles cycle);
  /// Balances an increment of the block's outstanding_access_count.
  void end_access(BlockSlot& block, Cycles cycle) {
    --block.outstanding_access_count;
    retire_if_done(block, cycle);
  }
  void retire_if_done(BlockSlot& block, Cycles cycle) {
    if (block.block.finished() && block.outstanding_access_count == 0) retire(block, cycle);
  }

  /// Reports `fault`, with the position of the warp and of `op`.
  void report_fault(const WarpSlot& slot, const isa::MicroOp& op, const isa::Fault& fault,
                    Cycles cycle);
  /// Each warp of an aborted block exits at its next issue.
  void abort_block(BlockSlot& block, Cycles cycle);
  void abort_all_blocks(Cycles cycle);

  /// For a run that ends early: counts the cycles of the blocks that are still resident.
  void finalize_stats(Cycles cycle);

  void preload_resident_blocks(PreloadQueue& queue) const;
  /// Adds the warp slots that the next block is likely to get, and then what they point to.
  void preload_free_slots(PreloadQueue& queue) const;
  void preload_free_slot_storage(PreloadQueue& queue) const;

 private:
  /// The writes of a retired block have reached the L2.
  void on_access_completed(unsigned warp_slot, std::uint32_t tag,
                           const L1Message& completion) override;
  void forward_cache_event(const CacheEvent& event);
  bool allocate_shared_memory(const isa::Launch& launch, Cycles cycle);
  void resume_warps(BlockSlot& block, isa::Block::WarpMask warps, Cycles resume_at);
  void retire(BlockSlot& block, Cycles cycle);
  Cycles count_active_cycles(Cycles cycle);

  std::vector<WarpSlot> warps_;  // These two are allocated at the first launch.
  std::vector<BlockSlot> blocks_;
  SubCoreGroup& group_;
  const SmConfig& config_;
  LoadStoreUnit& load_store_unit_;
  LoadStoreUnit::ClientId client_id_;
  ReportQueue& reports_;
  unsigned sm_index_;
  Bytes l1_size_;

  Cycles barrier_unit_free_at_ = 0;
  unsigned resident_block_count_ = 0;
  unsigned block_slot_end_ = 0;             // The slots from this one on are free.
  std::vector<unsigned> freed_warp_slots_;  // Of the block that retired last; only for preloading.
  Cycles active_since_ = 0;
  std::optional<std::uint64_t> newest_launch_id_;
  std::optional<std::uint64_t> occupancy_launch_id_;  // The launch that occupancy_ describes.
  Occupancy occupancy_{};
  Bytes allocated_shared_bytes_ = 0;
  Bytes carve_out_bytes_ = 0;
  Fifo<const isa::Launch*> draining_launches_;  // One for each retired block with pending writes.
};

}  // namespace gputlm
