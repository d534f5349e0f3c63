#include "modules/sm/async_copy_tracker.h"

namespace gputlm {

AsyncCopyTracker::AsyncCopyTracker(LoadStoreUnit& load_store_unit, CtaManager& cta_manager)
    : load_store_unit_(load_store_unit),
      cta_manager_(cta_manager),
      client_id_(load_store_unit.add_client(*this)) {}

AsyncCopyTracker::CopyId AsyncCopyTracker::start_copy(WarpSlot& slot, const isa::MicroOp& op,
                                                      LaneMask lanes, isa::WarpAccess& load) {
  const CopyId id = copies_.take();
  copies_[id].copy.start(op, slot.warp, lanes, load);
  copies_[id].group = slot.copy_groups.begin_operation();
  return id;
}

void AsyncCopyTracker::finish_copy(WarpSlot& slot, CopyId id, Cycles cycle) {
  OutstandingCopy& outstanding = copies_[id];
  preload(&outstanding.group);
  preload(&slot.copy_groups);
  isa::WarpAccess store;
  outstanding.copy.finish(store);
  const Cycles stored_at = load_store_unit_.access_shared(*slot.block, store, cycle).started_at + 1;
  if (const auto resume_at = slot.copy_groups.complete_operation(outstanding.group, stored_at))
    slot.subcore->wake_warp(slot, {*resume_at, Stall::kGlobalMemory});
  copies_.give_back(id);
}

void AsyncCopyTracker::on_access_completed(unsigned warp_slot, std::uint32_t tag,
                                           const L1Message& completion) {
  WarpSlot& slot = cta_manager_.get_warp(warp_slot);
  finish_copy(slot, tag, completion.cycle);
  cta_manager_.end_access(*slot.block, completion.cycle);
}

}  // namespace gputlm
