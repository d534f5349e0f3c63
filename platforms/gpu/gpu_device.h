#pragma once

#include "interconnect/tlm/probe.h"
#include "interconnect/tlm/transaction.h"
#include "platforms/gpu/gpu.h"

namespace gputlm {

/// What a GpuDevice is at any width.
class GpuDeviceBase : public sc_core::sc_module {
 public:
  /// Both are active high, and may be left unbound.
  sc_core::sc_port<sc_core::sc_signal_inout_if<bool>, 1, sc_core::SC_ZERO_OR_MORE_BOUND> interrupt{
      "interrupt"};
  sc_core::sc_port<sc_core::sc_signal_in_if<bool>, 1, sc_core::SC_ZERO_OR_MORE_BOUND> reset{
      "reset"};

  Gpu gpu;

  /// The addresses, from zero, that the target socket serves.
  Bytes window_size() const { return bus::kMemoryOffset + gpu.config().dram.size; }

 protected:
  GpuDeviceBase(const sc_core::sc_module_name& name, const Config& config, GpuOptions options,
                GpuIndex index);

  /// Counts the transactions on both sockets as those of the PCIe link.
  void count_bus_traffic(Monitors& outward, Monitors& inward);
  bool serve_loosely(tlm::tlm_fw_transport_if<>& inner, Payload& payload,
                     sc_core::sc_time& delay) const;

 private:
  void watch_reset();

  bool level_ = false;
  sc_core::sc_event level_changed_;
};

/// A GPU as a device on someone else's bus, as doc/device.md specifies it.
template <unsigned kWidth = 32>
class GpuDevice : public GpuDeviceBase {
 public:
  /// Registers, and from bus::kMemoryOffset on the GPU's memory.
  tlm::tlm_target_socket<kWidth> target{"target"};
  tlm::tlm_initiator_socket<kWidth> dma{"dma"};

  /// `index` only numbers it in statistics.
  GpuDevice(const sc_core::sc_module_name& name, const Config& config,
            const GpuOptions& options = {}, GpuIndex index = 0)
      : GpuDeviceBase(name, config, options, index) {
    target.bind(inbound_.in);
    inbound_.out.bind(gpu.from_pcie);
    gpu.to_pcie.bind(outbound_.in);
    outbound_.out.bind(dma);
    count_bus_traffic(outbound_.monitors, inbound_.monitors);
    inbound_.shortcut = [this](Payload& payload, sc_core::sc_time& delay) {
      return serve_loosely(*inbound_.out[0], payload, delay);
    };
  }

  Monitors& target_monitors() { return inbound_.monitors; }

 private:
  Probe<kWidth, 32> inbound_{"inbound"};
  Probe<32, kWidth> outbound_{"outbound"};
};

}  // namespace gputlm
