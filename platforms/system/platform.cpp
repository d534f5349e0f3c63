#include "platforms/system/platform.h"

#include <fmt/core.h>

#include "platforms/system/system.h"

namespace gputlm {
namespace {

std::vector<Platform::Factory>& factories() {
  static auto& all = *new std::vector<Platform::Factory>;
  return all;
}

}  // namespace

Platform::Platform(const sc_core::sc_module_name& name, const Config& machine)
    : sc_module(name),
      config(reported_if_invalid(machine)),
      topology(config),
      clock("clock", config.gpu.clock) {}

Platform::~Platform() = default;

void Platform::add_factory(Factory factory) { factories().push_back(std::move(factory)); }

std::unique_ptr<Platform> Platform::make(const Config& config, const GpuOptions& options) {
  if (factories().empty()) return std::make_unique<System>("system", config, options);
  if (factories().size() > 1)
    throw InputError(fmt::format("plugins have registered {} platforms; expected at most 1",
                                 factories().size()));
  std::unique_ptr<Platform> platform = factories()[0](config, options);
  if (platform->parts.driver == nullptr ||
      platform->parts.gpus.size() != platform->config.system.gpus) {
    throw InputError(fmt::format(
        "the plugin's platform has {} driver and {} GPUs in Platform::parts; expected a "
        "driver and {} GPUs (system.gpus)",
        platform->parts.driver != nullptr ? "a" : "no", platform->parts.gpus.size(),
        platform->config.system.gpus.value()));
  }
  return platform;
}

}  // namespace gputlm
