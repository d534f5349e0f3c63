#pragma once

#include <optional>

#include "modules/sm/functional_unit_port.h"

namespace gputlm {

/// The port of a unit that speaks CoprocessorMessage: the texture unit or the RT core. Such a unit
/// has no path to memory of its own, so this passes its loads to the L1.
class CoprocessorPort final : public FunctionalUnitPort, private LoadStoreUnit::Client {
 public:
  /// The references must outlive it.
  CoprocessorPort(FunctionalUnitList& list, Stall stall_reason,
                  UnitInitiator<CoprocessorMessage>& socket, LoadStoreUnit& load_store_unit,
                  SubCoreGroup& group);

  // Each starts the instruction at `pc`, whose results arrive as one part; see Scoreboard.

  /// The sub-core's texture pipe is busy until the unit sends kTaken.
  void start_sample(WarpSlot& slot, std::uint32_t pc, const isa::MicroOp& op, LaneMask lanes,
                    Cycles cycle);
  void start_ray_query(WarpSlot& slot, std::uint32_t pc, const isa::WarpAccess& access,
                       Cycles cycle);

 private:
  /// A CoprocessorMessage::token. kTaken may follow kDone, when `operation` is no longer valid.
  struct Token {
    OperationId operation;
    std::uint32_t subcore;
  };

  void advance(Cycles cycle) override;
  void on_access_completed(unsigned warp_slot, std::uint32_t tag,
                           const L1Message& completion) override;
  void on_l1_unblocked(Cycles cycle) override;
  CoprocessorMessage begin_instruction(WarpSlot& slot, std::uint32_t pc, const isa::MicroOp& op,
                                       Cycles cycle);
  void send_start(const CoprocessorMessage& start);
  void send(CoprocessorMessage message);
  void on_message(CoprocessorMessage& message);
  void forward_load(const Operation& operation, CoprocessorMessage& request);

  UnitInitiator<CoprocessorMessage>& socket_;
  LoadStoreUnit& load_store_unit_;
  LoadStoreUnit::ClientId client_id_;
  SubCoreGroup& group_;
  bool has_refused_load_ = false;         // Since the L1 became blocked.
  std::optional<isa::Fault> load_fault_;  // What the reply to the last kLoad points to.
};

}  // namespace gputlm
