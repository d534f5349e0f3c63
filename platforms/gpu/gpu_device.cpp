#include "platforms/gpu/gpu_device.h"

#include "interconnect/kernel/process.h"
#include "platforms/gpu/link_counters.h"

namespace gputlm {

GpuDeviceBase::GpuDeviceBase(const sc_core::sc_module_name& name, const Config& config,
                             GpuOptions options, GpuIndex index)
    : sc_module(name),
      gpu("gpu", reported_if_invalid(config), options.leave_out(Part::kLink), {index, {}}) {
  // A signal may have only one writer, and the level also changes inside the bus's processes.
  gpu.on_interrupt() = [this](bool level) {
    level_ = level;
    level_changed_.notify(sc_core::SC_ZERO_TIME);
  };
  spawn_method("drive_interrupt", level_changed_, [this] {
    if (interrupt.size() != 0) interrupt->write(level_);
  });
  spawn_thread("watch_reset", [this] { watch_reset(); });
}

void GpuDeviceBase::count_bus_traffic(Monitors& outward, Monitors& inward) {
  count_external_link(gpu.counters(), false, 0, gpu.config().pcie.format(), outward, inward);
}

void GpuDeviceBase::watch_reset() {
  while (reset.size() != 0) {
    sc_core::wait(reset->posedge_event());
    gpu.reset();
  }
}

/// A blocking access to memory does not wait, so that its initiator keeps its quantum. It takes the
/// time of an L2 hit, and leaves the caches as they are.
bool GpuDeviceBase::serve_loosely(tlm::tlm_fw_transport_if<>& inner, Payload& payload,
                                  sc_core::sc_time& delay) const {
  const Address address = payload.get_address();
  const Bytes size = payload.get_data_length();
  if (address < bus::kMemoryOffset || address >= window_size() || size > window_size() - address ||
      payload.get_byte_enable_ptr() != nullptr || payload.get_streaming_width() < size ||
      inner.transport_dbg(payload) != size)
    return false;
  const Config& config = gpu.config();
  const Cycles cycles = 2 * config.crossbar_domain().latency(config.crossbar.latency) +
                        config.l2_domain().latency(config.l2.hit_latency) +
                        ceil_div(size, config.hub.width);
  delay += to_sc_time(gpu.clock().get_duration(cycles));
  tlm::tlm_dmi dmi;
  payload.set_dmi_allowed(inner.get_direct_mem_ptr(payload, dmi));
  payload.set_response_status(tlm::TLM_OK_RESPONSE);
  return true;
}

}  // namespace gputlm
