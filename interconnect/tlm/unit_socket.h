// Sockets between a GPU's inner units. Each kind carries a message type of its own, which holds
// the cycle, so a call never involves the SystemC kernel and completes before it returns.
#pragma once

#include <functional>
#include <tlm>

#include "modules/common/preload_queue.h"

namespace gputlm {

template <typename Message>
struct UnitProtocol {
  using tlm_payload_type = Message;
  using tlm_phase_type = tlm::tlm_phase;
};

template <typename Message>
class UnitInitiator : public tlm::tlm_initiator_socket<32, UnitProtocol<Message>> {
 public:
  explicit UnitInitiator(const char* name)
      : tlm::tlm_initiator_socket<32, UnitProtocol<Message>>(name) {
    this->m_export.bind(backward_);
  }

  /// For protocols in which the target also speaks first.
  std::function<void(Message&)>& on_message = backward_.handler;
  /// Optional. Observes each sent message after the target has filled in its reply.
  std::function<void(const Message&)> on_reply;

  void send(Message& message) {
    if (target_ == nullptr) target_ = this->operator->();
    target_->nb_transport_fw(message, phase_, no_delay_);
    if (on_reply) on_reply(message);
  }
  void list_fixed_state(PreloadQueue& queue) const { queue.add_members(on_reply, backward_); }

 private:
  struct Backward : tlm::tlm_bw_transport_if<UnitProtocol<Message>> {
    tlm::tlm_sync_enum nb_transport_bw(Message& message, tlm::tlm_phase& /*phase*/,
                                       sc_core::sc_time& /*delay*/) override {
      handler(message);
      return tlm::TLM_COMPLETED;
    }
    void invalidate_direct_mem_ptr(sc_dt::uint64 /*start*/, sc_dt::uint64 /*end*/) override {}
    std::function<void(Message&)> handler;
  };

  tlm::tlm_fw_transport_if<UnitProtocol<Message>>* target_ = nullptr;
  Backward backward_;
  tlm::tlm_phase phase_ = tlm::BEGIN_REQ;
  sc_core::sc_time no_delay_;
};

/// A handler that is known when it is compiled, for sockets that are called for every instruction.
template <auto kMethod, typename Unit>
struct MethodOf {
  Unit* unit = nullptr;

  template <typename Message>
  void operator()(Message& message) const {
    (unit->*kMethod)(message);
  }
};

/// It may be left unbound, so that a unit can be built alone.
template <typename Message, typename Handler = std::function<void(Message&)>>
class UnitTarget
    : public tlm::tlm_target_socket<32, UnitProtocol<Message>, 1, sc_core::SC_ZERO_OR_MORE_BOUND> {
 public:
  explicit UnitTarget(const char* name)
      : tlm::tlm_target_socket<32, UnitProtocol<Message>, 1, sc_core::SC_ZERO_OR_MORE_BOUND>(name) {
    this->bind(forward_);
  }

  Handler& on_message = forward_.handler;

  void send(Message& message) {
    if (initiator_ == nullptr) initiator_ = this->operator->();
    initiator_->nb_transport_bw(message, phase_, no_delay_);
  }
  void list_fixed_state(PreloadQueue& queue) const { queue.add_members(forward_, initiator_); }

 private:
  struct Forward : tlm::tlm_fw_transport_if<UnitProtocol<Message>> {
    tlm::tlm_sync_enum nb_transport_fw(Message& message, tlm::tlm_phase& /*phase*/,
                                       sc_core::sc_time& /*delay*/) override {
      handler(message);
      return tlm::TLM_COMPLETED;
    }
    void b_transport(Message& message, sc_core::sc_time& /*delay*/) override { handler(message); }
    bool get_direct_mem_ptr(Message& /*message*/, tlm::tlm_dmi& /*dmi*/) override { return false; }
    unsigned transport_dbg(Message& /*message*/) override { return 0; }
    Handler handler;
  };

  Forward forward_;
  tlm::tlm_bw_transport_if<UnitProtocol<Message>>* initiator_ = nullptr;
  tlm::tlm_phase phase_ = tlm::BEGIN_RESP;
  sc_core::sc_time no_delay_;
};

}  // namespace gputlm
