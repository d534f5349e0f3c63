#pragma once

#include <list>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "platforms/runtime/driver/driver.h"

namespace gputlm {

/// Owns the loaded modules. It allocates and initializes their variables, and decodes each kernel
/// on first use, from the module's PTX fallback if its SASS is unsupported.
class ModuleLoader {
 public:
  using Function = Driver::Function;
  using Module = Driver::Module;

  ModuleLoader(Streams& streams, Memory& memory, const Config& config);

  /// Allocates the variables that have no nonzero entry in `addresses`. Throws InputError.
  Module& load(Driver::Code code, GpuIndex gpu, isa::DeviceCode::Addresses addresses);
  /// Loads the program of `module` on `gpu`. The two share only their managed variables.
  Module& load_copy(const Module& module, GpuIndex gpu);
  /// Both wait for the GPU before they free a module's variables.
  void unload(Module& module);
  void unload_all(GpuIndex gpu);

  /// Throws InputError if there is no kernel `name`, and SimulationError if it is unsupported.
  Function get_function(Module& module, std::string_view name);
  /// Stores a decoded kernel in the instruction memory of `gpu`.
  Function add_kernel(isa::Kernel kernel, GpuIndex gpu);
  /// The module or fallback from which `function` was decoded, or null if it is not loaded.
  const Module* find_module(const Function& function) const;

 private:
  Module& add_module(Module module);
  void initialize_variables(Module& module);
  Address allocate_variable(Module& module, const isa::DeviceCode::Variable& variable);
  void free_variables(const Module& module);
  Module& get_fallback(Module& module);
  Function decode_kernel(Module& module, std::string_view name, const std::string& why_ptx);

  Streams& streams_;
  Memory& memory_;
  const Config& config_;
  std::list<Module> modules_;
  /// By GPU. With a stream of its own, initialization does not wait for other work.
  std::vector<std::optional<StreamId>> loading_streams_;
};

}  // namespace gputlm
