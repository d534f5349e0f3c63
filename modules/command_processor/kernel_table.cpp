#include "modules/command_processor/kernel_table.h"

#include <fmt/core.h>

#include <utility>

#include "modules/common/error.h"

namespace gputlm {

const isa::Kernel& KernelTable::get_kernel(std::uint32_t number) const {
  if (const auto loaded = kernels_by_number_.find(number); loaded != kernels_by_number_.end())
    return *loaded->second;
  if (number < driver_kernels_.size()) return driver_kernels_[number];
  throw SimulationError(
      fmt::format("there is no kernel {:#x}; expected the number of a completed Load command, or "
                  "an index below {} in the driver's kernels",
                  number, driver_kernels_.size()));
}

Byte* KernelTable::begin_load(QueueId queue, const LoadCommand& command, const std::string& name) {
  PendingLoad& load = pending_loads_[queue];
  load = {command, name.substr(0, name.find('\0')), std::string(command.text_size, ' ')};
  return reinterpret_cast<Byte*>(load.ptx.data());
}

void KernelTable::finish_load(QueueId queue, const KernelLoader::WriteFunction& write) {
  PendingLoad load = std::move(pending_loads_.extract(queue).mapped());
  loaded_kernels_.push_back(
      loader_.load(load.command, std::move(load.ptx), load.name, rules_, write));
  kernels_by_number_[load.command.kernel] = &loaded_kernels_.back();
}

void KernelTable::unload_kernels() {
  kernels_by_number_.clear();
  loader_ = {};
}

}  // namespace gputlm
