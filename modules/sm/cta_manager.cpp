#include "modules/sm/cta_manager.h"

#include <algorithm>
#include <utility>

namespace gputlm {

CtaManager::CtaManager(SubCoreGroup& group, LoadStoreUnit& load_store_unit, ReportQueue& reports,
                       unsigned sm_index, Bytes l1_size)
    : group_(group),
      config_(group.config),
      load_store_unit_(load_store_unit),
      client_id_(load_store_unit.add_client(*this)),
      reports_(reports),
      sm_index_(sm_index),
      l1_size_(l1_size) {
  load_store_unit.on_cache_event = [this](const CacheEvent& event) { forward_cache_event(event); };
}

void CtaManager::report_capacity(BlockMessage& query) const {
  const Occupancy occupancy =
      find_occupancy(config_, l1_size_, query.launch->kernel(), query.launch->shape());
  query.count = occupancy.blocks;
  query.needed = occupancy.needed;
  query.available = occupancy.available;
}

/// A kernel must see what earlier ones wrote, and the carve-out must hold all shared memory.
bool CtaManager::allocate_shared_memory(const isa::Launch& launch, Cycles cycle) {
  if (std::exchange(occupancy_launch_id_, launch.id()) != launch.id())
    occupancy_ = find_occupancy(config_, l1_size_, launch.kernel(), launch.shape());
  allocated_shared_bytes_ += occupancy_.shared_per_block;
  if (newest_launch_id_ >= launch.id() &&
      (allocated_shared_bytes_ <= carve_out_bytes_ || config_.has_shared_apart()))
    return false;
  newest_launch_id_ = std::max(newest_launch_id_.value_or(0), launch.id());
  carve_out_bytes_ =
      std::max(occupancy_.carve_out, carve_out(config_, l1_size_, allocated_shared_bytes_));
  L1Message partition{L1Message::kPartition, cycle, nullptr, carve_out_bytes_};
  load_store_unit_.send(partition);
  return true;
}

bool CtaManager::start_block(const BlockMessage& launch_message, InstructionCounts* counts,
                             Cycles cycle) {
  const isa::Launch& launch = *launch_message.launch;
  blocks_.resize(config_.max_blocks);
  warps_.resize(config_.max_warps);
  const bool has_invalidated_l1 = allocate_shared_memory(launch, cycle);
  if (resident_block_count_++ == 0) {
    active_since_ = cycle;
    for (const auto& subcore : group_.subcores) subcore->start_charging(cycle);
  }
  // The idle interval that a new warp ends is charged to the warps that were resident in it.
  for (const auto& subcore : group_.subcores) subcore->charge_idle_cycles(cycle);
  ++group_.stats.blocks;

  const auto block = std::find_if(blocks_.begin(), blocks_.end(), std::mem_fn(&BlockSlot::is_free));
  block->block.start(launch, launch_message.index, sm_index_);
  block->index = block - blocks_.begin();
  block_slot_end_ = std::max(block_slot_end_, block->index + 1);
  block->cluster = launch_message.cluster;
  block->shared_bytes = occupancy_.shared_per_block;
  const unsigned subcore_count = group_.subcores.size();
  for (unsigned index = 0; block->warp_slots.size() < launch.warps_per_block(); ++index) {
    WarpSlot& slot = warps_[index];
    if (slot.block != nullptr) continue;
    slot.block = &*block;
    slot.counts = counts;
    slot.launched_at = cycle;
    slot.warp.start(block->block, index, sm_index_ * config_.max_warps + index);
    slot.scoreboard.reset(launch.kernel().scoreboard_entries());
    slot.copy_groups.reset();
    slot.wgmma_groups.reset();
    block->warp_slots.push_back(index);
    group_.subcores[index % subcore_count]->admit_warp(slot, index / subcore_count, cycle);
  }
  return has_invalidated_l1;
}

BlockSlot* CtaManager::find_block(std::uint64_t launch_id, std::uint64_t block_index) {
  for (BlockSlot& slot : blocks_) {
    if (!slot.is_free() && slot.block.index() == block_index &&
        slot.block.launch().id() == launch_id)
      return &slot;
  }
  return nullptr;
}

void CtaManager::list_resident_blocks(std::vector<isa::Block*>& blocks) {
  for (BlockSlot& slot : blocks_) {
    if (!slot.is_free()) blocks.push_back(&slot.block);
  }
}

/// A line can outlive the warp that loaded it, whose slot may then hold another warp.
void CtaManager::forward_cache_event(const CacheEvent& event) {
  WarpSlot& slot = warps_[event.origin.warp];
  if (slot.is_running() &&
      static_cast<std::uint32_t>(slot.block->block.index()) == event.origin.block)
    slot.subcore->notify_scheduler(SchedulerMessage::kCacheEvent, slot, event.cycle, &event);
}

void CtaManager::stop_warp(WarpSlot& slot, Cycles cycle) {
  BlockSlot& block = *slot.block;
  const bool has_exited = slot.warp.flow.finished();
  if (has_exited) {
    group_.stats.warp_cycles += slot.idle_since - slot.launched_at;
    slot.subcore->notify_scheduler(SchedulerMessage::kExit, slot, cycle);
  }
  // Warpgroup and cluster barriers do not use the barrier unit.
  if (!has_exited && slot.warp.arrival.barrier >= isa::Block::kBarriers)
    return resume_warps(block, block.block.on_stopped(slot.warp), cycle + 1);
  const Cycles counted_at = std::max(cycle, barrier_unit_free_at_);
  if (!has_exited) barrier_unit_free_at_ = counted_at + config_.barrier_interval;
  release_barrier(block, block.block.on_stopped(slot.warp), counted_at);
}

void CtaManager::release_barrier(BlockSlot& block, isa::Block::WarpMask warps, Cycles cycle) {
  resume_warps(block, warps, cycle + config_.barrier_latency);
}

void CtaManager::resume_warps(BlockSlot& block, isa::Block::WarpMask warps, Cycles resume_at) {
  for (const unsigned index : SetBits(warps)) {
    WarpSlot& slot = warps_[block.warp_slots[index]];
    slot.not_before = {std::max(slot.idle_since, resume_at), Stall::kBarrier};
    slot.subcore->update_warp_readiness(slot);
  }
}

void CtaManager::retire(BlockSlot& block, Cycles cycle) {
  for (const unsigned index : block.warp_slots) warps_[index].block = nullptr;
  freed_warp_slots_.swap(block.warp_slots);
  block.warp_slots.clear();
  while (block_slot_end_ != 0 && blocks_[block_slot_end_ - 1].is_free()) --block_slot_end_;
  allocated_shared_bytes_ -= block.shared_bytes;
  if (--resident_block_count_ == 0) count_active_cycles(cycle);
  BlockMessage retired{BlockMessage::kRetired, cycle, &block.block.launch(), block.block.index()};
  retired.retired = block.block.retired;
  reports_.push(retired);

  L1Message drain{L1Message::kDrain, cycle};
  drain.token = LoadStoreUnit::make_token(client_id_, 0, 0);
  load_store_unit_.send(drain);
  if (drain.done_at == kNever) return draining_launches_.push(retired.launch);
  reports_.push({BlockMessage::kSettled, cycle, retired.launch});
}

void CtaManager::on_access_completed(unsigned /*warp_slot*/, std::uint32_t /*tag*/,
                                     const L1Message& completion) {
  reports_.push({BlockMessage::kSettled, completion.cycle, draining_launches_.pop()});
}

void CtaManager::report_fault(const WarpSlot& slot, const isa::MicroOp& op, const isa::Fault& fault,
                              Cycles cycle) {
  reports_.push_fault(slot.warp.locate(fault, op), cycle);
}

void CtaManager::abort_block(BlockSlot& block, Cycles cycle) {
  release_barrier(block, block.block.abort(), cycle);
}

void CtaManager::abort_all_blocks(Cycles cycle) {
  for (BlockSlot& block : blocks_) {
    if (!block.is_free()) abort_block(block, cycle);
  }
}

/// Counts up to `cycle`, or to the end of the last issue if that is later. Returns that end.
Cycles CtaManager::count_active_cycles(Cycles cycle) {
  for (const auto& subcore : group_.subcores) cycle = std::max(cycle, subcore->get_charged_until());
  for (const auto& subcore : group_.subcores) subcore->charge_idle_cycles(cycle);
  group_.stats.active_cycles += cycle - std::exchange(active_since_, cycle);
  return cycle;
}

void CtaManager::preload_resident_blocks(PreloadQueue& queue) const {
  constexpr Bytes kHotBytes = 3 * kHostLineBytes;  // Up to barrier 0.
  for (unsigned index = 0; index < block_slot_end_; ++index) queue.add(&blocks_[index], kHotBytes);
}

void CtaManager::preload_free_slots(PreloadQueue& queue) const {
  for (const unsigned index : freed_warp_slots_) queue.add(&warps_[index], sizeof(WarpSlot));
}

void CtaManager::preload_free_slot_storage(PreloadQueue& queue) const {
  for (const unsigned index : freed_warp_slots_) {
    warps_[index].scoreboard.preload_all_entries(queue);
    queue.add(warps_[index].warp.get_predicates());
  }
}

void CtaManager::finalize_stats(Cycles cycle) {
  if (resident_block_count_ == 0) return;
  const Cycles end = count_active_cycles(cycle);
  for (WarpSlot& slot : warps_) {
    if (slot.is_running()) group_.stats.warp_cycles += end - std::exchange(slot.launched_at, end);
  }
}

}  // namespace gputlm
