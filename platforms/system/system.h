#pragma once

#include <deque>
#include <memory>

#include "modules/host/host.h"
#include "platforms/gpu/gpu.h"
#include "platforms/runtime/driver/driver.h"
#include "platforms/system/fabric.h"
#include "platforms/system/platform.h"

namespace gputlm {

class QuantumScheduler;

/// A host and its GPUs on their links, with the driver that the host runs.
class System : public Platform {
  std::unique_ptr<QuantumScheduler> quantum_scheduler_;  // First, since the clocks refer to it.

 public:
  /// An impossible config is an SC_REPORT_ERROR.
  System(const sc_core::sc_module_name& name, const Config& machine,
         const GpuOptions& options = {});
  ~System() override;

  std::deque<Gpu> gpus;
  /// The first.
  Gpu& gpu;
  Host host;
  Fabric fabric;
  Driver driver;

 private:
  Gpu& build_gpus(const GpuOptions& options);
  std::vector<SideBand*> side_bands();
};

}  // namespace gputlm
