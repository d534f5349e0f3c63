#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "modules/isa/ir/kernel.h"
#include "modules/isa/target/issue_rules.h"

namespace gputlm::isa {

/// Kernels and their variables, in any instruction set, as a loader sees them.
class DeviceCode {
 public:
  /// Memory that the loader must provide.
  struct Variable {
    std::string name;
    Bytes size;
    Bytes alignment;
    bool is_managed;
  };
  /// What a program calls a variable: a part of one of those.
  struct Symbol {
    std::size_t variable;
    Bytes offset;
    Bytes size;
  };
  /// Where each of `variables` has been put.
  using Addresses = std::vector<Address>;

  virtual ~DeviceCode() = default;

  virtual std::optional<Symbol> find_symbol(std::string_view name) const = 0;
  /// The leading bytes of a variable; the rest are zero.
  virtual std::vector<Byte> initial_bytes(std::size_t variable,
                                          const Addresses& addresses) const = 0;
  /// Throws InputError if there is no such kernel or it is malformed, and SimulationError if it is
  /// unsupported.
  virtual Kernel decode(std::string_view kernel, const Addresses& addresses,
                        const IssueRules& rules) const = 0;

  /// Decodes every kernel and every small variable, for what that may throw.
  void try_everything() const;

  std::string file;
  unsigned architecture = 0;      // 80 for sm_80.
  unsigned ptx_architecture = 0;  // The target of its PTX, by which libraries choose their kernels.
  Bytes constant_bytes = 0;       // Of the program's __constant__ variables.
  std::vector<Variable> variables;
  std::vector<std::string> kernel_names;
};

}  // namespace gputlm::isa
