#pragma once

#include <deque>

#include "modules/isa/memory/async_copy.h"
#include "modules/sm/cta_manager.h"

namespace gputlm {

/// The outstanding cp.async instructions of one SM. Each is a global load into a buffer, and then a
/// store to shared memory, which completes its entry in the warp's commit group.
class AsyncCopyTracker : private LoadStoreUnit::Client {
 public:
  using CopyId = std::uint32_t;

  /// The references must outlive it.
  AsyncCopyTracker(LoadStoreUnit& load_store_unit, CtaManager& cta_manager);

  /// Fills in `load`, which has no lanes if the copy only writes zeros, or throws a Fault for a bad
  /// address. The caller then sends `load` with get_token(), and calls finish_copy unless the L1
  /// will complete it later.
  CopyId start_copy(WarpSlot& slot, const isa::MicroOp& op, LaneMask lanes, isa::WarpAccess& load);
  std::uint64_t get_token(const WarpSlot& slot, CopyId id) const {
    return LoadStoreUnit::make_token(client_id_, slot.warp.slot(), id);
  }
  void finish_copy(WarpSlot& slot, CopyId id, Cycles cycle);

 private:
  struct OutstandingCopy {
    AsyncGroups::GroupId group;
    isa::AsyncCopy copy;
  };

  void on_access_completed(unsigned warp_slot, std::uint32_t tag,
                           const L1Message& completion) override;

  LoadStoreUnit& load_store_unit_;
  CtaManager& cta_manager_;
  LoadStoreUnit::ClientId client_id_;
  Slab<OutstandingCopy, std::deque> copies_;
};

}  // namespace gputlm
