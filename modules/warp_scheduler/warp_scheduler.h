#pragma once

#include <memory>

#include "interconnect/tlm/unit_socket.h"
#include "interconnect/unit_protocols.h"
#include "modules/warp_scheduler/warp_scheduler_config.h"
#include "modules/warp_scheduler/warp_selector.h"

namespace gputlm {

/// Chooses which of a sub-core's warps issues each cycle. The SM says when each warp's operands
/// will be ready; a warp is eligible from then on, whenever its pipe is free.
class WarpScheduler : public sc_core::sc_module {
  void on_message(SchedulerMessage& message);

 public:
  UnitTarget<SchedulerMessage, MethodOf<&WarpScheduler::on_message, WarpScheduler>> from_sm{
      "from_sm"};

  using Config = WarpSchedulerConfig;

  WarpScheduler(const sc_core::sc_module_name& name, std::unique_ptr<SchedulingPolicy> policy);
  /// For an SM that calls it directly, instead of sending kReady and kSelect for each instruction.
  WarpSelector& get_selector() { return selector_; }

 private:
  WarpSelector selector_;
};

}  // namespace gputlm
