#include "modules/command_processor/kernel_loader.h"

#include <fmt/core.h>

#include <utility>

#include "modules/common/error.h"
#include "modules/isa/ptx/source.h"

namespace gputlm {

isa::Kernel KernelLoader::load(const LoadCommand& command, std::string ptx, const std::string& name,
                               const isa::IssueRules& rules, const WriteFunction& write) {
  ptx.resize(std::min(ptx.size(), ptx.find('\0')));
  const auto code = isa::ptx::link_sources({{ptx, "[loaded PTX]"}});
  isa::DeviceCode::Addresses addresses;
  Address next = command.variables;
  for (const isa::DeviceCode::Variable& variable : code->variables) {
    next = addresses.emplace_back(round_up(next, variable.alignment)) + variable.size;
    if (next - command.variables > command.variables_size)
      throw InputError(
          fmt::format("Load has {} bytes for variables; expected at least {} to hold '{}'",
                      command.variables_size, next - command.variables, variable.name));
  }
  isa::Kernel kernel = code->decode(name, addresses, rules);
  if (addresses.empty()) return kernel;
  if (const auto module = modules_.find(command.variables);
      module != modules_.end() && module->second.ptx == ptx &&
      std::exchange(module->second.kernel_names[command.kernel], name) != name)
    return kernel;
  const Bytes size = next - command.variables;
  invalidate_variables(command.variables, size);
  modules_[command.variables] = {std::move(ptx), size, {{command.kernel, name}}};
  for (std::size_t variable = 0; variable < addresses.size(); ++variable) {
    std::vector<Byte> bytes = code->initial_bytes(variable, addresses);
    bytes.resize(code->variables[variable].size);
    write(addresses[variable], std::move(bytes));
  }
  return kernel;
}

void KernelLoader::invalidate_variables(Address address, Bytes size) {
  for (auto module = modules_.begin(); module != modules_.end();) {
    const bool overlaps =
        module->first - address < size || address - module->first < module->second.variables_size;
    module = overlaps ? modules_.erase(module) : std::next(module);
  }
}

}  // namespace gputlm
