#pragma once

#include <map>
#include <memory>

#include "modules/isa/ir/device_code.h"
#include "modules/isa/sass/cubin.h"

namespace gputlm::isa::sass {

class Image;

/// The kernels and variables of one cubin.
class Program : public DeviceCode {
 public:
  explicit Program(Cubin cubin);

  std::optional<Symbol> find_symbol(std::string_view name) const override;
  std::vector<Byte> initial_bytes(std::size_t variable, const Addresses& addresses) const override;
  Kernel decode(std::string_view name, const Addresses& addresses,
                const IssueRules& rules) const override;
  /// The kernel's parameters, resources and launch bounds, without its instructions, so it needs no
  /// listing. Returns nullopt if there is no kernel `name`.
  std::optional<Kernel> read_kernel_declaration(std::string_view name) const;

  // Both use the names of the PTX that the cubin was assembled from. A name with internal linkage
  // may occur more than once.

  std::multimap<std::string_view, Symbol> get_variable_symbols() const;
  /// The value of a pointer to each function whose address is taken.
  std::multimap<std::string_view, Address> get_function_addresses() const;

 private:
  std::shared_ptr<const Image> image_;
};

/// Throws InputError if it is damaged.
std::shared_ptr<const Program> load_cubin(Cubin cubin);

}  // namespace gputlm::isa::sass
