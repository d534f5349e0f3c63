#pragma once

#include <functional>
#include <map>
#include <string>

#include "modules/command_processor/commands.h"
#include "modules/isa/target/issue_rules.h"

namespace gputlm {

/// Executes LoadCommands. Kernels that are loaded from the same PTX text, with the same address for
/// its variables, belong to one module and share those variables.
class KernelLoader {
 public:
  using WriteFunction = std::function<void(Address, std::vector<Byte>)>;

  /// Decodes the kernel `name` of `ptx`. Calls `write` with the variables' initial values if the
  /// module is new, or if `command.kernel` already names this kernel of it. Throws InputError or
  /// SimulationError.
  isa::Kernel load(const LoadCommand& command, std::string ptx, const std::string& name,
                   const isa::IssueRules& rules, const WriteFunction& write);
  /// Unloads the modules whose variables overlap `size` bytes at `address`.
  void invalidate_variables(Address address, Bytes size);

 private:
  struct Module {
    std::string ptx;
    Bytes variables_size;
    std::map<std::uint64_t, std::string> kernel_names;  // By LoadCommand::kernel.
  };

  std::map<Address, Module> modules_;  // By LoadCommand::variables; only those with variables.
};

}  // namespace gputlm
