#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <vector>

#include "interconnect/kernel/clock.h"
#include "platforms/config/topology.h"
#include "platforms/gpu/gpu_options.h"

namespace gputlm {

class Driver;
class Fabric;
class Gpu;

/// A host and GPUs, however they are bound, that `gputlm run` can run a program on. System is ours.
/// A plugin puts its own in that one's place with a RegisterPlatform.
class Platform : public sc_core::sc_module {
 public:
  /// A derived class's constructor fills it in.
  struct Parts {
    Driver* driver = nullptr;
    std::vector<Gpu*> gpus{};        // As many as system.gpus.
    const Fabric* fabric = nullptr;  // Optional; for the statistics of links.
  };
  using Factory = std::function<std::unique_ptr<Platform>(const Config&, const GpuOptions&)>;

  const Config config;
  const Topology topology;
  Clock clock;  // For the host, and whatever else is not in a GPU.
  Parts parts;

  ~Platform() override;

  /// The registered one, or else a System. Throws InputError if two have been registered.
  static std::unique_ptr<Platform> make(const Config& config, const GpuOptions& options);
  static void add_factory(Factory factory);

 protected:
  /// An impossible config is an SC_REPORT_ERROR.
  Platform(const sc_core::sc_module_name& name, const Config& machine);
};

/// `P` is constructed from a module name, a Config and GpuOptions.
template <typename P>
struct RegisterPlatform {
  RegisterPlatform() {
    Platform::add_factory([](const Config& config, const GpuOptions& options) {
      return std::make_unique<P>("system", config, options);
    });
  }
};

}  // namespace gputlm
