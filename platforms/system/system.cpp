#include "platforms/system/system.h"

#include "interconnect/kernel/quantum_scheduler.h"

namespace gputlm {

System::System(const sc_core::sc_module_name& name, const Config& machine,
               const GpuOptions& options)
    : Platform(name, machine),
      gpu(build_gpus(options)),
      host("host", clock, config.host),
      fabric("fabric", clock, config, topology, options, host, gpus),
      driver(host, side_bands(), config) {
  quantum_scheduler_ = std::make_unique<QuantumScheduler>("quantum_scheduler", fabric.get_quantum(),
                                                          options.threads);
  parts = {&driver, {}, &fabric};
  for (Gpu& each : gpus) {
    parts.gpus.push_back(&each);
    quantum_scheduler_->add_clock(each.clock(), [&each] { return each.is_isolated(); });
  }
  for (const auto& [node, switch_clock] : fabric.get_switch_clocks())
    quantum_scheduler_->add_clock(*switch_clock);
}

System::~System() = default;

Gpu& System::build_gpus(const GpuOptions& options) {
  for (GpuIndex index = 0; index < config.system.gpus; ++index) {
    gpus.emplace_back(Node{Node::kGpu, index}.name().c_str(), config, options,
                      Gpu::Attachment{index, Fabric::nvlinks_of(topology, index)});
  }
  return gpus.front();
}

std::vector<SideBand*> System::side_bands() {
  std::vector<SideBand*> all;
  for (Gpu& each : gpus) all.push_back(&each.side_band());
  return all;
}

}  // namespace gputlm
