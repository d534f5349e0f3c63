#pragma once

#include <array>
#include <deque>
#include <optional>

#include "modules/sm/cta_manager.h"

namespace gputlm {

/// The SM's side of its GPC's cluster network: accesses to other blocks' shared memory, the lines
/// of bulk copies to them, and arrivals at the cluster barrier, in both directions.
class ClusterInterface {
 public:
  /// `window_ticker` is woken for each incoming message. The references must outlive it.
  ClusterInterface(LoadStoreUnit& load_store_unit, CtaManager& cta_manager, Ticker& window_ticker,
                   unsigned sm_index);
  /// Without a socket, sending throws SimulationError.
  void connect(UnitInitiator<ClusterMessage>& to_network);

  /// Starts an access to the shared memory of the block `access.rank`. Returns the cycle at which
  /// the network accepts it. Any result arrives as one part; see Scoreboard.
  Cycles access_remote_shared(WarpSlot& slot, const isa::WarpAccess& access, Cycles cycle);
  /// When the last remote write arrives, which a fence must wait for.
  Cycles get_writes_done_at() const { return writes_done_at_; }
  /// Writes `deposit` to the shared memory of each block in the mask `ranks`, which may have
  /// `block`.
  void deposit_to_ranks(BlockSlot& block, std::uint64_t ranks, const isa::Deposit& deposit,
                        Cycles cycle);
  /// If all warps of `block` have now arrived at the cluster barrier, tells each block of its
  /// cluster.
  void send_barrier_arrival(BlockSlot& block, Cycles cycle);

  Cycles get_next_event() const {
    return incoming_.empty() ? kNever : incoming_.next_cycle() >> kSenderBits;
  }
  /// Handles the messages that arrive at `cycle`.
  void advance(Cycles cycle) {
    while (get_next_event() == cycle) handle_message(incoming_.pop(), cycle);
  }
  /// The window that ends at `end` is over, so the network may deliver what was sent in it.
  void publish(Cycles end);

 private:
  static constexpr unsigned kSenderBits = 12;

  /// The operands and results of `access` are in `buffer`, since another SM's thread uses them.
  struct RemoteAccess {
    isa::WarpAccess access;
    isa::Destination destination;
    std::array<std::array<Word, kMaxLanes>, 3 * isa::kMaxResults> buffer;
    WarpSlot* slot;
  };

  ClusterMessage make_message(ClusterMessage::Kind kind, const BlockSlot& sender,
                              unsigned target_rank, Cycles cycle) const;
  void send(ClusterMessage& message);
  void handle_message(const ClusterMessage& message, Cycles cycle);
  void serve_access(const ClusterMessage& request, const BlockSlot* block, Cycles cycle);
  void complete_access(const ClusterMessage& response, Cycles cycle);
  void apply_deposit(BlockSlot& block, const isa::Deposit& deposit, Cycles cycle);

  TimedQueue<ClusterMessage> incoming_;  // By cycle and then sender, packed in one number.
  bool has_unpublished_messages_ = false;
  Cycles writes_done_at_ = 0;
  UnitInitiator<ClusterMessage>* to_network_ = nullptr;
  LoadStoreUnit& load_store_unit_;
  CtaManager& cta_manager_;
  Ticker& window_ticker_;
  unsigned sm_index_;
  Slab<RemoteAccess, std::deque> remote_accesses_;
};

}  // namespace gputlm
