#pragma once

#include "modules/sm/functional_unit_port.h"

namespace gputlm {

/// The port of one sub-core's tensor core. A unit that knows its latency at issue, as ours does,
/// completes in its reply. Any other completes later, as TensorMessage describes.
class TensorPort final : public FunctionalUnitPort {
 public:
  UnitInitiator<TensorMessage> socket;

  /// The references must outlive it.
  TensorPort(FunctionalUnitList& list, LoadStoreUnit& load_store_unit, unsigned subcore_index);

  /// Starts `op`, of the instruction at `pc`. Returns when its results are usable, or kNever if
  /// they arrive as one part; see Scoreboard. A wgmma also joins the warp's commit group.
  Cycles start_mma(WarpSlot& slot, std::uint32_t pc, const isa::MicroOp& op, Cycles cycle);

  /// Adds the state that start_mma uses.
  void list_fixed_state(PreloadQueue& queue) const;
  /// For the warp's next few instructions, adds the scoreboard entries and the matrix operands.
  static void preload_operands(const WarpSlot& slot, PreloadQueue& queue);

 private:
  void advance(Cycles cycle) override;

  LoadStoreUnit& load_store_unit_;
};

}  // namespace gputlm
