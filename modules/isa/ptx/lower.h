// From a parsed PTX program to kernels that can run.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "modules/isa/ir/kernel.h"
#include "modules/isa/ptx/program.h"
#include "modules/isa/target/issue_rules.h"

namespace gputlm::isa::ptx {

/// Where each of the program's .global and .const variables is in memory.
using GlobalAddresses = std::function<std::optional<Address>(const Declaration*)>;

/// The leading bytes of `variable` that its initialiser sets; the rest are zero.
std::vector<Byte> initial_bytes(const Program& program, const Program::Entity& variable,
                                const GlobalAddresses& globals);

/// Decodes `entry` with every function that it can call. Throws InputError for a malformed
/// instruction and SimulationError for an unsupported one, naming file, line and opcode.
Kernel lower_kernel(const std::shared_ptr<const Program>& program, const Program::Entity& entry,
                    const GlobalAddresses& globals, const IssueRules& rules);

}  // namespace gputlm::isa::ptx
