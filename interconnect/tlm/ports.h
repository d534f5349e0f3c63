// The one copy of the TLM-2.0 base protocol. Units see requests and responses with the cycle at
// which they arrive; the ports own the phases, the exclusion rules and the annotated delays.
#pragma once

#include <functional>
#include <list>
#include <tlm>
#include <vector>

#include "interconnect/kernel/clock.h"
#include "interconnect/kernel/wire.h"
#include "interconnect/tlm/monitor.h"
#include "interconnect/tlm/transaction.h"
#include "modules/common/queues.h"

namespace gputlm {

/// Payloads waiting for their cycle, for the wire, and for the partner to end the last phase.
class Outbox {
 public:
  struct Item {
    Payload* payload;
    std::uint32_t bytes;
    std::uint32_t tag;
  };
  /// `transmit(item, arrival)` gets each with the cycle of its arrival.
  template <typename Transmit>
  Outbox(Clock& clock, Wire& wire, Ticker::Phase phase, Transmit transmit)
      : ticker_(
            clock, [this, transmit](Cycles cycle) { drain(cycle, transmit); }, phase),
        wire_(wire) {}

  void push(const Item& item, Cycles cycle) {
    queue_.push(cycle, item);
    ticker_.wake_at(std::max(cycle, wire_.free_at()));
  }
  void hold() { held_ = true; }
  /// Lets the next item go, timed to arrive no earlier than `cycle`.
  void resume(Cycles cycle) {
    held_ = false;
    not_before_ = cycle;
    if (!draining_ && !arrived_.empty()) ticker_.wake_at(0);
  }
  Cycles get_resume_cycle() const { return not_before_; }

 private:
  Cycles next_departure() const { return std::max(queue_.next_cycle(), wire_.free_at()); }
  template <typename Transmit>
  void drain(Cycles cycle, Transmit transmit);

  Ticker ticker_;
  Wire& wire_;
  bool held_ = false;
  bool draining_ = false;
  Cycles not_before_ = 0;
  TimedQueue<Item> queue_;
  /// Those that crossed the wire while the partner was in an earlier phase. Were they kept from
  /// it, a partner that ends each phase on arrival would have one item on a long wire at a time.
  TimedQueue<Item> arrived_;
};

/// An initiator socket that works with any legal target. It always has room for a response.
class InitiatorPort : public tlm::tlm_initiator_socket<> {
 public:
  /// Requests travel on `wire`, which another port may share.
  InitiatorPort(const char* name, Clock& clock, Wire& wire,
                Ticker::Phase phase = Ticker::Phase::kNormal);
  ~InitiatorPort() override;

  /// Optional. Called when pointers from direct() are no longer valid.
  std::function<void()> on_invalidate;
  Monitors monitors;
  /// Called as soon as the response is known, with the cycle at which it arrives.
  std::function<void(Payload&, Cycles)> on_response;
  /// Optional. Called with the request's tag once the target has taken it.
  std::function<void(std::uint32_t)> on_accepted;

  /// Requests leave in order of `cycle`. The caller keeps the payload alive until its response.
  void send(Payload& payload, Cycles cycle, std::uint32_t tag = 0);

  /// Asks for DMI, for reading and writing, to a range that holds `address`.
  bool direct(Address address, tlm::tlm_dmi& dmi);

  /// Untimed access by debug transport. False unless all of it was served.
  bool debug(tlm::tlm_command command, Address address, Byte* data, Bytes size);

 protected:
  /// Within on_accepted: the cycle of the END_REQ.
  Cycles get_acceptance_cycle() const { return outbox_.get_resume_cycle(); }

 private:
  struct Backward : tlm::tlm_bw_transport_if<> {
    explicit Backward(InitiatorPort& owner) : port(owner) {}
    tlm::tlm_sync_enum nb_transport_bw(Payload& payload, tlm::tlm_phase& phase,
                                       sc_core::sc_time& delay) override;
    void invalidate_direct_mem_ptr(sc_dt::uint64 /*start*/, sc_dt::uint64 /*end*/) override {
      if (port.on_invalidate) port.on_invalidate();
    }
    InitiatorPort& port;
  };

  void transmit(const Outbox::Item& request, Cycles arrival);
  tlm::tlm_sync_enum call_forward(Payload& payload, tlm::tlm_phase& phase, sc_core::sc_time& delay);
  tlm::tlm_sync_enum on_backward(Payload& payload, tlm::tlm_phase& phase,
                                 const sc_core::sc_time& delay);
  void end_request(Cycles cycle);

  Clock& clock_;
  Backward backward_{*this};
  Outbox::Item open_request_{};  // Sent, and still without END_REQ.
  Outbox outbox_;
  Payload debug_payload_;
};

/// A target socket with room for `capacity` requests. While it is full it withholds END_REQ,
/// which is how back-pressure spreads. It serves blocking and debug transport and DMI too.
class TargetPort : public tlm::tlm_target_socket<>, private tlm::tlm_mm_interface {
 public:
  static constexpr unsigned kUnlimited = ~0U;

  /// Responses travel on `wire`, which another port may share.
  TargetPort(const char* name, Clock& clock, Wire& wire, unsigned capacity = kUnlimited,
             Ticker::Phase phase = Ticker::Phase::kNormal);
  ~TargetPort() override;

  /// The port that implements `interface`, or null if that is not a TargetPort.
  static TargetPort* find_port(sc_core::sc_interface* interface);

  /// Optional. Returns the bytes served.
  std::function<unsigned(Payload&)> on_debug;
  /// Optional. Describes a range around the address that can be read and written directly.
  std::function<bool(Address, tlm::tlm_dmi&)> on_direct;
  /// Called once there is room for a request, with the cycle at which it arrives.
  std::function<void(Payload&, Cycles)> on_request;

  /// Invalidates the smallest range that holds every grant. An interconnect can translate that
  /// range as it translated the grants, whereas (0, ~0) would wrap when a base is added.
  void invalidate_direct();

  /// Frees the room of one request. It may call on_request for one that was waiting.
  void make_room();
  /// Responses leave in order of `cycle`.
  void respond(Payload& payload, Cycles cycle,
               tlm::tlm_response_status status = tlm::TLM_OK_RESPONSE);

 private:
  struct Forward : tlm::tlm_fw_transport_if<> {
    explicit Forward(TargetPort& owner) : port(owner) {}
    tlm::tlm_sync_enum nb_transport_fw(Payload& payload, tlm::tlm_phase& phase,
                                       sc_core::sc_time& delay) override;
    void b_transport(Payload& payload, sc_core::sc_time& delay) override;
    bool get_direct_mem_ptr(Payload& payload, tlm::tlm_dmi& dmi) override;
    unsigned transport_dbg(Payload& payload) override {
      return port.on_debug ? port.on_debug(payload) : 0;
    }
    TargetPort& port;
  };
  struct Waiting {
    Payload* payload;
    Cycles arrival;
  };
  /// The copy that stands for a payload of b_transport, whose thread may be killed at any time.
  struct Caller : Payload {
    std::vector<Byte> data;
    std::vector<Byte> enables;
    sc_core::sc_event done;
  };

  bool admit(Payload& payload, Cycles arrival);
  void transmit(const Outbox::Item& response, Cycles arrival);
  void end_response(Payload& payload, Cycles cycle);
  Caller* caller_of(const Payload& payload);
  void free(Payload* payload) override;

  Clock& clock_;
  const Wire& wire_;
  Forward forward_{*this};
  unsigned room_;
  // Bounds of all DMI grants since the last invalidation; start > end if there are none.
  Address dmi_start_ = ~Address{0};
  Address dmi_end_ = 0;
  Fifo<Waiting> waiting_;
  std::list<Caller> callers_;
  Outbox outbox_;
};

/// Lets DMI and debug transport go straight from one port to the other.
void pass_untimed(TargetPort& in, InitiatorPort& out);

}  // namespace gputlm
