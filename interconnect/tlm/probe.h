#pragma once

#include <functional>

#include "interconnect/tlm/monitor.h"

namespace gputlm {

/// Passes everything from one socket to the other at once, in sight of its monitors. The widths of
/// the two may differ, since the base protocol's data is the same at any width on a little-endian
/// host.
template <unsigned kInWidth = 32, unsigned kOutWidth = kInWidth>
class Probe : public sc_core::sc_module, tlm::tlm_fw_transport_if<>, tlm::tlm_bw_transport_if<> {
 public:
  using Payload = tlm::tlm_generic_payload;

  tlm::tlm_target_socket<kInWidth> in{"in"};
  tlm::tlm_initiator_socket<kOutWidth> out{"out"};
  Monitors monitors;
  /// Optional. It may serve a blocking call in place of `out`, and then returns true.
  std::function<bool(Payload&, sc_core::sc_time&)> shortcut;

  explicit Probe(const sc_core::sc_module_name& name) : sc_module(name) {
    in.bind(static_cast<tlm::tlm_fw_transport_if<>&>(*this));
    out.bind(static_cast<tlm::tlm_bw_transport_if<>&>(*this));
  }

 private:
  tlm::tlm_sync_enum nb_transport_fw(Payload& payload, tlm::tlm_phase& phase,
                                     sc_core::sc_time& delay) override {
    return monitors.around(Monitor::Path::kForward, payload, phase, delay,
                           [&] { return out->nb_transport_fw(payload, phase, delay); });
  }
  tlm::tlm_sync_enum nb_transport_bw(Payload& payload, tlm::tlm_phase& phase,
                                     sc_core::sc_time& delay) override {
    return monitors.around(Monitor::Path::kBackward, payload, phase, delay,
                           [&] { return in->nb_transport_bw(payload, phase, delay); });
  }
  void b_transport(Payload& payload, sc_core::sc_time& delay) override {
    for (const auto& monitor : monitors.all()) monitor->on_blocking_call(payload, delay);
    if (!shortcut || !shortcut(payload, delay)) out->b_transport(payload, delay);
    for (const auto& monitor : monitors.all()) monitor->on_blocking_return(payload, delay);
  }
  bool get_direct_mem_ptr(Payload& payload, tlm::tlm_dmi& dmi) override {
    return out->get_direct_mem_ptr(payload, dmi);
  }
  void invalidate_direct_mem_ptr(sc_dt::uint64 start, sc_dt::uint64 end) override {
    in->invalidate_direct_mem_ptr(start, end);
  }
  unsigned transport_dbg(Payload& payload) override { return out->transport_dbg(payload); }
};

}  // namespace gputlm
