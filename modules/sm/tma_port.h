#pragma once

#include "modules/sm/cluster_interface.h"
#include "modules/sm/functional_unit_port.h"

namespace gputlm {

/// The port of the tensor memory accelerator. It gives the unit access to shared memory, in this SM
/// and through the cluster network. A bulk store joins the warp's commit group; a bulk load signals
/// an mbarrier instead.
class TmaPort final : public FunctionalUnitPort {
 public:
  /// The references must outlive it.
  TmaPort(FunctionalUnitList& list, UnitInitiator<TmaMessage>& socket,
          LoadStoreUnit& load_store_unit, ClusterInterface& cluster);

  void start_copy(WarpSlot& slot, std::uint32_t pc, const isa::BulkCopy& copy, Cycles cycle);

 private:
  void advance(Cycles cycle) override { send({TmaMessage::kAdvance, cycle}); }
  void publish(Cycles end) override { send({TmaMessage::kPublish, end}); }
  void invalidate(Cycles cycle) override { send({TmaMessage::kForgetMaps, cycle}); }
  void send(TmaMessage message);
  void on_message(TmaMessage& message);

  UnitInitiator<TmaMessage>& socket_;
  LoadStoreUnit& load_store_unit_;
  ClusterInterface& cluster_;
};

}  // namespace gputlm
