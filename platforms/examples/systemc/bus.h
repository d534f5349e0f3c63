#pragma once

#include <tlm_utils/simple_initiator_socket.h>
#include <tlm_utils/simple_target_socket.h>

#include <algorithm>
#include <deque>
#include <map>

namespace example {

/// A loosely timed bus that knows nothing of gputlm. Each target sees its addresses from zero.
template <unsigned kWidth>
class Bus : public sc_core::sc_module {
  using Payload = tlm::tlm_generic_payload;
  using Output = tlm_utils::simple_initiator_socket_tagged<Bus, kWidth>;

 public:
  std::deque<tlm_utils::simple_target_socket<Bus, kWidth>> inputs;
  /// By their bases, which must be given in ascending order from zero.
  std::map<sc_dt::uint64, Output> outputs;

  Bus(const sc_core::sc_module_name& name, unsigned initiators,
      std::initializer_list<sc_dt::uint64> bases)
      : sc_module(name) {
    int index = 0;
    for (const sc_dt::uint64 base : bases)
      outputs[base].register_invalidate_direct_mem_ptr(this, &Bus::invalidate, index++);
    inputs.resize(initiators);
    for (auto& input : inputs) {
      input.register_b_transport(this, &Bus::b_transport);
      input.register_transport_dbg(this, &Bus::transport_dbg);
      input.register_get_direct_mem_ptr(this, &Bus::get_direct_mem_ptr);
    }
  }

 private:
  Output& route(Payload& payload) {
    auto& [base, output] = *std::prev(outputs.upper_bound(payload.get_address()));
    payload.set_address(payload.get_address() - base);
    return output;
  }
  void b_transport(Payload& payload, sc_core::sc_time& delay) {
    delay += sc_core::sc_time(2, sc_core::SC_NS);
    route(payload)->b_transport(payload, delay);
  }
  unsigned transport_dbg(Payload& payload) { return route(payload)->transport_dbg(payload); }
  bool get_direct_mem_ptr(Payload& payload, tlm::tlm_dmi& dmi) {
    const sc_dt::uint64 address = payload.get_address();
    const bool is_granted = route(payload)->get_direct_mem_ptr(payload, dmi);
    const auto output = std::prev(outputs.upper_bound(address));
    dmi.set_start_address(to_bus_address(output, dmi.get_start_address()));
    dmi.set_end_address(to_bus_address(output, dmi.get_end_address()));
    return is_granted;
  }
  void invalidate(int index, sc_dt::uint64 start, sc_dt::uint64 end) {
    const auto output = std::next(outputs.begin(), index);
    for (auto& input : inputs)
      input->invalidate_direct_mem_ptr(to_bus_address(output, start), to_bus_address(output, end));
  }
  /// Clamps `offset` to the window of `output`, which ends at the next base.
  sc_dt::uint64 to_bus_address(typename std::map<sc_dt::uint64, Output>::iterator output,
                               sc_dt::uint64 offset) {
    const auto next = std::next(output);
    const sc_dt::uint64 last = next != outputs.end() ? next->first - 1 : ~0ULL;
    return output->first + std::min(offset, last - output->first);
  }
};

}  // namespace example
