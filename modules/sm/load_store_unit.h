#pragma once

#include <functional>
#include <vector>

#include "interconnect/kernel/clock.h"
#include "modules/sm/report_queue.h"
#include "modules/sm/sub_core.h"

namespace gputlm {

/// The SM's side of its socket to the L1. It routes each completion to the client that started the
/// operation, and stops the sub-cores' memory pipes while the L1 is blocked.
class LoadStoreUnit {
 public:
  class Client {
   public:
    virtual ~Client() = default;
    /// `warp_slot` and `tag` are those given to make_token.
    virtual void on_access_completed(unsigned warp_slot, std::uint32_t tag,
                                     const L1Message& completion) = 0;
    virtual void on_l1_unblocked(Cycles /*cycle*/) {}
  };
  using ClientId = std::uint16_t;

  /// `window_ticker` is woken for each response. The references must outlive the unit.
  LoadStoreUnit(UnitInitiator<L1Message>& to_l1, SubCoreGroup& group, ReportQueue& reports,
                Ticker& window_ticker, unsigned sm_index);

  /// Called for each event that the L1 reports.
  std::function<void(const CacheEvent&)> on_cache_event;

  /// `client` must outlive the simulation.
  ClientId add_client(Client& client);
  /// The L1Message::token of an operation that may complete later.
  static std::uint64_t make_token(ClientId client, unsigned warp_slot, std::uint32_t tag) {
    return bit_cast<std::uint64_t>(Token{client, static_cast<std::uint16_t>(warp_slot), tag});
  }
  static unsigned get_warp_slot(std::uint64_t token) { return bit_cast<Token>(token).warp_slot; }
  Origin get_origin(const WarpSlot& slot, std::uint32_t pc) const {
    return {pc, static_cast<std::uint32_t>(slot.block->block.index()), sm_index_,
            static_cast<std::uint16_t>(slot.warp.slot())};
  }
  /// The message for an access by the instruction at `pc`.
  L1Message make_access(const WarpSlot& slot, std::uint32_t pc, const isa::WarpAccess& access,
                        Cycles cycle) const {
    return {L1Message::kAccess,
            cycle,
            &access,
            slot.block->shared_bytes,
            slot.block->index,
            0,
            get_origin(slot, pc),
            group_.reports_cache_events};
  }

  /// The L1 fills in the reply fields of `message`.
  void send(L1Message& message) {
    to_l1_.send(message);
    next_event_ = message.next_event;
    if (is_blocked_ != message.blocked) set_blocked(message.blocked, message.cycle);
  }
  /// For an access that no resident warp issues. Returns the reply.
  L1Message access_shared(const BlockSlot& block, const isa::WarpAccess& access, Cycles cycle);
  /// Occupies the L1's pipeline for `bytes` of the block's shared memory. Returns the reply.
  L1Message access_shared_bulk(const BlockSlot& block, Bytes bytes, Cycles cycle);

  bool is_blocked() const { return is_blocked_; }
  Cycles get_next_event() const { return next_event_; }
  /// Lets the L1 process the responses that are due at `cycle`.
  void advance(Cycles cycle);
  /// The window that ends at `end` is over, so the L1's requests may enter the crossbar.
  void publish(Cycles end);

 private:
  struct Token {
    ClientId client;
    std::uint16_t warp_slot;
    std::uint32_t tag;
  };

  void on_message(const L1Message& message);
  void set_blocked(bool is_blocked, Cycles cycle);

  UnitInitiator<L1Message>& to_l1_;
  SubCoreGroup& group_;
  Cycles next_event_ = kNever;
  bool is_blocked_ = false;
  std::uint16_t sm_index_;
  std::vector<Client*> clients_;
  ReportQueue& reports_;
  Ticker& window_ticker_;
};

}  // namespace gputlm
