#pragma once

#include <deque>
#include <map>
#include <string>

#include "modules/command_processor/kernel_loader.h"

namespace gputlm {

/// The kernels that a LaunchCommand can name: those that a driver has decoded, by their index, and
/// those of LoadCommands, by their number. It stands for instruction memory, which is not modelled.
class KernelTable {
 public:
  explicit KernelTable(const isa::IssueRules& rules) : rules_(rules) {}

  std::deque<isa::Kernel>& get_driver_kernels() { return driver_kernels_; }
  /// Throws SimulationError if no kernel has that index or number.
  const isa::Kernel& get_kernel(std::uint32_t number) const;

  /// Starts the load of the kernel `name` on `queue`. Returns a buffer for the `command.text_size`
  /// bytes of PTX, which must be filled before finish_load.
  Byte* begin_load(QueueId queue, const LoadCommand& command, const std::string& name);
  /// Decodes the kernel, and calls `write` with the initial values of a new module's variables.
  /// Throws InputError or SimulationError, which also ends the load.
  void finish_load(QueueId queue, const KernelLoader::WriteFunction& write);
  void cancel_load(QueueId queue) { pending_loads_.erase(queue); }

  /// The next load of a module whose variables overlap `size` bytes at `address` initialises them.
  void invalidate_variables(Address address, Bytes size) {
    loader_.invalidate_variables(address, size);
  }
  /// Invalidates the numbers and modules of all LoadCommands. References to kernels stay valid.
  void unload_kernels();

 private:
  struct PendingLoad {
    LoadCommand command;
    std::string name;
    std::string ptx;
  };

  isa::IssueRules rules_;
  KernelLoader loader_;
  std::deque<isa::Kernel> driver_kernels_;
  std::deque<isa::Kernel> loaded_kernels_;  // Never removed, since KernelRecords point to them.
  std::map<std::uint64_t, const isa::Kernel*> kernels_by_number_;
  std::map<QueueId, PendingLoad> pending_loads_;
};

}  // namespace gputlm
