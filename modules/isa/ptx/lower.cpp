#include "modules/isa/ptx/lower.h"

#include <fmt/core.h>

#include <algorithm>

#include "modules/common/error.h"
#include "modules/isa/ptx/lower_function.h"

namespace gputlm::isa::ptx {
namespace {

std::uint64_t address_named(const Program& program, const Program::Entity& variable,
                            const Expression& value, const GlobalAddresses& globals) {
  const Program::Entity* target = program.find(*variable.module, value.name);
  if (target != nullptr && target->function != nullptr)
    return program.address_of(*target->function);
  if (const auto found = target != nullptr ? globals(target->variable) : std::nullopt)
    return *found;
  throw InputError(
      fmt::format("{}:{}: the initialiser names '{}', which is not a global variable or a function",
                  variable.module->file, variable.variable->line, value.name));
}

}  // namespace

std::vector<Byte> initial_bytes(const Program& program, const Program::Entity& variable,
                                const GlobalAddresses& globals) {
  const ScalarType type = variable.variable->type;
  std::vector<Byte> bytes;
  for (const auto& [index, value] : variable.variable->initialiser) {
    const std::uint64_t bits =
        value.is_literal()
            ? value.bits_as(type)
            : ((address_named(program, variable, value, globals) + value.value) & value.mask) >>
                  lowest_bit(value.mask);
    bytes.resize((index + 1) * type.bytes());
    std::copy_n(reinterpret_cast<const Byte*>(&bits), std::min<Bytes>(type.bytes(), sizeof(bits)),
                bytes.end() - type.bytes());
  }
  return bytes;
}

Kernel lower_kernel(const std::shared_ptr<const Program>& program, const Program::Entity& entry,
                    const GlobalAddresses& globals, const IssueRules& rules) {
  const Function& function = *entry.function;
  Kernel kernel;
  kernel.name = function.name;
  kernel.input = program;
  kernel.isa = "ptx";
  kernel.warp_size = rules.warp_size;
  kernel.max_threads = function.max_threads;
  kernel.required_block = function.required_block;
  kernel.max_registers = function.max_registers;
  kernel.min_blocks_per_sm = function.min_blocks_per_sm;
  kernel.cluster = function.cluster;
  kernel.has_ranks_in_addresses =
      std::any_of(program->modules().begin(), program->modules().end(),
                  [](const Module& module) { return module.names_other_blocks; });

  Builder builder(kernel, rules.tensor);
  Symbols symbols(*program, globals, builder);
  std::vector<passes::Routine> routines;
  for (symbols.number_of(entry); routines.size() < symbols.functions().size();) {
    const Program::Entity next = symbols.functions()[routines.size()];
    routines.push_back(lower_function(next, builder, symbols));
  }
  symbols.finish();
  passes::link(std::move(routines), builder.pinned_count(), rules, kernel);
  return kernel;
}

}  // namespace gputlm::isa::ptx
