#pragma once

#include <map>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "modules/isa/ptx/syntax.h"

namespace gputlm::isa::ptx {

/// Modules linked together: one, or several that were compiled separately.
class Program {
 public:
  /// A function or a variable at a module's top level.
  struct Entity {
    const Module* module = nullptr;
    const Function* function = nullptr;
    const Declaration* variable = nullptr;

    Linkage linkage() const { return function != nullptr ? function->linkage : variable->linkage; }
    std::string_view name() const { return function != nullptr ? function->name : variable->name; }
    bool is_defined() const {
      return function != nullptr ? function->body.has_value() : linkage() != Linkage::kExtern;
    }
  };

  explicit Program(std::vector<Module> modules);
  Program(const Program&) = delete;
  Program& operator=(const Program&) = delete;

  const std::vector<Module>& modules() const { return modules_; }

  /// What `name` means in `module`: its definition if any module has one. Null if it is undeclared.
  const Entity* find(const Module& module, std::string_view name) const;
  /// A definition in any module, as the host names kernels and variables.
  const Entity* find(std::string_view name) const;
  /// Throws InputError if there is none.
  const Entity& kernel(std::string_view name) const;
  std::vector<std::string> kernel_names() const;

  /// The .global and .const variables, each once, with those declared inside functions.
  const std::vector<Entity>& device_variables() const { return device_variables_; }
  /// The functions that an indirect call might reach.
  const std::vector<Entity>& address_taken() const { return address_taken_; }
  /// A function's address is the same in every kernel, but is not a place in memory.
  Address address_of(const Function& function) const { return addresses_.at(&function); }

 private:
  using Names = std::unordered_map<std::string_view, Entity>;
  void declare(const Entity& entity);
  void find_taken_addresses(const Module& module);
  void assign_function_addresses();

  std::vector<Module> modules_;
  std::map<const Module*, Names> own_names_;
  Names shared_names_;
  std::vector<Entity> device_variables_;
  std::vector<Entity> address_taken_;
  std::unordered_map<const Function*, Address> addresses_;
};

/// A comment line that, appended to a module's text, makes `address` the value of a pointer to
/// `function`. It lets the program exchange function pointers with the kernels of a cubin.
std::string format_function_address(std::string_view function, Address address);

}  // namespace gputlm::isa::ptx
