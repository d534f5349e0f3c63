#include "interconnect/tlm/ports.h"

#include <algorithm>
#include <utility>

namespace gputlm {

template <typename Transmit>
inline void Outbox::drain(Cycles cycle, Transmit transmit) {
  draining_ = true;
  while (!held_ && !arrived_.empty()) {
    const Cycles arrival = std::max({arrived_.next_cycle(), not_before_, cycle});
    transmit(arrived_.pop(), arrival);
  }
  Cycles next = next_departure();
  for (; next <= cycle; next = next_departure()) {
    const Item item = queue_.pop();
    if (!queue_.empty()) preload_payload(queue_.front().payload);
    const Cycles arrival = wire_.send(cycle, item.bytes);
    if (held_) {
      arrived_.push(arrival, item);
    } else {
      transmit(item, std::max(arrival, not_before_));
    }
  }
  draining_ = false;
  ticker_.wake_at(held_ || arrived_.empty() ? next : 0);
}

InitiatorPort::InitiatorPort(const char* name, Clock& clock, Wire& wire, Ticker::Phase phase)
    : tlm_initiator_socket(name),
      clock_(clock),
      outbox_(clock, wire, phase,
              [this](const Outbox::Item& request, Cycles arrival) { transmit(request, arrival); }) {
  m_export.bind(backward_);
}

// Out of line, since destroying a socket instantiates much of SystemC.
InitiatorPort::~InitiatorPort() = default;
TargetPort::~TargetPort() = default;

void InitiatorPort::send(Payload& payload, Cycles cycle, std::uint32_t tag) {
  outbox_.push({&payload, request_bytes_on_chip(payload), tag}, cycle);
}

bool InitiatorPort::debug(tlm::tlm_command command, Address address, Byte* data, Bytes size) {
  prepare(debug_payload_, command, address, data, size);
  return (*this)->transport_dbg(debug_payload_) == size;
}

bool InitiatorPort::direct(Address address, tlm::tlm_dmi& dmi) {
  prepare(debug_payload_, tlm::TLM_WRITE_COMMAND, address, nullptr, 0);
  dmi.init();
  return (*this)->get_direct_mem_ptr(debug_payload_, dmi) && dmi.is_read_write_allowed();
}

inline tlm::tlm_sync_enum InitiatorPort::call_forward(Payload& payload, tlm::tlm_phase& phase,
                                                      sc_core::sc_time& delay) {
  return monitors.around(Monitor::Path::kForward, payload, phase, delay,
                         [&] { return (*this)->nb_transport_fw(payload, phase, delay); });
}

[[gnu::always_inline]] inline void InitiatorPort::transmit(const Outbox::Item& request,
                                                           Cycles arrival) {
  Payload& payload = *request.payload;
  tlm::tlm_phase phase = tlm::BEGIN_REQ;
  sc_core::sc_time delay = clock_.delay_until(arrival);
  const sc_core::sc_time sent = delay;
  open_request_ = request;
  outbox_.hold();
  const tlm::tlm_sync_enum status = call_forward(payload, phase, delay);
  if (status == tlm::TLM_ACCEPTED) return;

  const Cycles cycle = delay == sent ? arrival : clock_.cycle_after(delay);
  end_request(cycle);
  if (status == tlm::TLM_UPDATED) {
    if (phase != tlm::BEGIN_RESP) return;
    phase = tlm::END_RESP;
    call_forward(payload, phase, delay);
  }
  on_response(payload, cycle);
}

inline void InitiatorPort::end_request(Cycles cycle) {
  open_request_.payload = nullptr;
  outbox_.resume(cycle);
  if (on_accepted) on_accepted(open_request_.tag);
}

tlm::tlm_sync_enum InitiatorPort::Backward::nb_transport_bw(Payload& payload, tlm::tlm_phase& phase,
                                                            sc_core::sc_time& delay) {
  return port.monitors.around(Monitor::Path::kBackward, payload, phase, delay,
                              [&] { return port.on_backward(payload, phase, delay); });
}

inline tlm::tlm_sync_enum InitiatorPort::on_backward(Payload& payload, tlm::tlm_phase& phase,
                                                     const sc_core::sc_time& delay) {
  if (phase != tlm::END_REQ && phase != tlm::BEGIN_RESP) return tlm::TLM_ACCEPTED;  // Ignorable.
  const Cycles cycle = clock_.cycle_after(delay);
  if (&payload == open_request_.payload) end_request(cycle);  // BEGIN_RESP implies it.
  if (phase == tlm::END_REQ) return tlm::TLM_ACCEPTED;
  on_response(payload, cycle);
  // TLM_COMPLETED would say the same, but some targets, DRAMSys among them, then wait for ever.
  phase = tlm::END_RESP;
  return tlm::TLM_UPDATED;
}

TargetPort::TargetPort(const char* name, Clock& clock, Wire& wire, unsigned capacity,
                       Ticker::Phase phase)
    : tlm_target_socket(name),
      clock_(clock),
      wire_(wire),
      room_(capacity),
      outbox_(clock, wire, phase, [this](const Outbox::Item& response, Cycles arrival) {
        transmit(response, arrival);
      }) {
  bind(forward_);
}

TargetPort* TargetPort::find_port(sc_core::sc_interface* interface) {
  auto* const forward = dynamic_cast<Forward*>(interface);
  return forward != nullptr ? &forward->port : nullptr;
}

inline bool TargetPort::admit(Payload& payload, Cycles arrival) {
  if (payload.has_mm()) payload.acquire();
  if (room_ == 0) {
    waiting_.push({&payload, arrival});
    return false;
  }
  if (room_ != kUnlimited) --room_;
  on_request(payload, arrival);
  return true;
}

void TargetPort::invalidate_direct() {
  // Telling only those that hold a pointer also ends the call's way round a fabric with loops.
  const Address start = std::exchange(dmi_start_, ~Address{0});
  const Address end = std::exchange(dmi_end_, 0);
  if (start <= end) (*this)->invalidate_direct_mem_ptr(start, end);
}

void TargetPort::make_room() {
  if (waiting_.empty()) {
    if (room_ != kUnlimited) ++room_;
    return;
  }
  const Waiting next = waiting_.pop();
  const Cycles arrival = std::max(next.arrival, clock_.now());
  if (caller_of(*next.payload) == nullptr) {
    tlm::tlm_phase phase = tlm::END_REQ;
    sc_core::sc_time delay = clock_.delay_until(arrival);
    (*this)->nb_transport_bw(*next.payload, phase, delay);
  }
  on_request(*next.payload, arrival);
}

void TargetPort::respond(Payload& payload, Cycles cycle, tlm::tlm_response_status status) {
  payload.set_response_status(status);
  Caller* caller = caller_of(payload);
  if (caller == nullptr) return outbox_.push({&payload, response_bytes(payload), 0}, cycle);
  // The exclusion rules do not hold a blocking call up.
  caller->done.notify(clock_.delay_until(std::max(cycle, clock_.now()) + wire_.latency()));
  caller->release();
}

[[gnu::always_inline]] inline void TargetPort::transmit(const Outbox::Item& response,
                                                        Cycles arrival) {
  Payload& payload = *response.payload;
  sc_core::sc_time delay = clock_.delay_until(arrival);
  tlm::tlm_phase phase = tlm::BEGIN_RESP;
  const sc_core::sc_time sent = delay;
  outbox_.hold();
  if ((*this)->nb_transport_bw(payload, phase, delay) == tlm::TLM_ACCEPTED) return;
  end_response(payload, delay == sent ? arrival : clock_.cycle_after(delay));
}

inline void TargetPort::end_response(Payload& payload, Cycles cycle) {
  outbox_.resume(cycle);
  if (payload.has_mm()) payload.release();
}

TargetPort::Caller* TargetPort::caller_of(const Payload& payload) {
  for (Caller& caller : callers_) {
    if (&caller == &payload) return &caller;
  }
  return nullptr;
}

/// Whoever has responded may still be looking at it, so it is kept for the next call.
void TargetPort::free(Payload* payload) { payload->free_all_extensions(); }

tlm::tlm_sync_enum TargetPort::Forward::nb_transport_fw(Payload& payload, tlm::tlm_phase& phase,
                                                        sc_core::sc_time& delay) {
  if (phase == tlm::END_RESP) {
    port.end_response(payload, port.clock_.cycle_after(delay));
    return tlm::TLM_COMPLETED;
  }
  if (phase != tlm::BEGIN_REQ || !port.admit(payload, port.clock_.cycle_after(delay)))
    return tlm::TLM_ACCEPTED;
  phase = tlm::END_REQ;
  return tlm::TLM_UPDATED;
}

bool TargetPort::Forward::get_direct_mem_ptr(Payload& payload, tlm::tlm_dmi& dmi) {
  const Address address = payload.get_address();
  const bool granted = port.on_direct && port.on_direct(address, dmi);
  if (granted) {
    port.dmi_start_ = std::min<Address>(port.dmi_start_, dmi.get_start_address());
    port.dmi_end_ = std::max<Address>(port.dmi_end_, dmi.get_end_address());
  } else {
    dmi.set_start_address(address);
    dmi.set_end_address(address);
  }
  dmi.allow_read_write();  // What is granted, or what is denied.
  return granted;
}

void TargetPort::Forward::b_transport(Payload& payload, sc_core::sc_time& delay) {
  const auto idle = std::find_if(port.callers_.begin(), port.callers_.end(),
                                 [](const Caller& each) { return each.get_ref_count() == 0; });
  Caller& copy = idle != port.callers_.end() ? *idle : port.callers_.emplace_back();
  copy.done.cancel();
  copy.data.resize(payload.get_data_ptr() != nullptr ? payload.get_data_length() : 0);
  copy.enables.resize(payload.get_byte_enable_ptr() != nullptr ? payload.get_byte_enable_length()
                                                               : 0);
  copy.set_data_ptr(copy.data.data());
  copy.set_byte_enable_ptr(copy.enables.empty() ? nullptr : copy.enables.data());
  copy.deep_copy_from(payload);
  copy.set_mm(&port);
  copy.acquire();
  const std::unique_ptr<Payload, void (*)(Payload*)> held(&copy,
                                                          [](Payload* own) { own->release(); });
  port.admit(copy, port.clock_.cycle_after(delay));
  sc_core::wait(copy.done);
  delay = sc_core::SC_ZERO_TIME;
  payload.update_original_from(copy);
}

void pass_untimed(TargetPort& in, InitiatorPort& out) {
  in.on_direct = [&out](Address address, tlm::tlm_dmi& dmi) { return out.direct(address, dmi); };
  in.on_debug = [&out](Payload& payload) { return out->transport_dbg(payload); };
  out.on_invalidate = [&in] { in.invalidate_direct(); };
}

}  // namespace gputlm
