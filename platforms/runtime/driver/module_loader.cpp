#include "platforms/runtime/driver/module_loader.h"

#include <fmt/core.h>

#include <algorithm>
#include <deque>
#include <utility>

#include "platforms/config/config.h"
#include "platforms/runtime/driver/variable_initializer.h"

namespace gputlm {

ModuleLoader::ModuleLoader(Streams& streams, Memory& memory, const Config& config)
    : streams_(streams), memory_(memory), config_(config), loading_streams_(config.system.gpus) {}

Driver::Module& ModuleLoader::load(Driver::Code code, GpuIndex gpu,
                                   isa::DeviceCode::Addresses addresses) {
  if (code.program->architecture > config_.gpu.isa) {
    throw InputError(fmt::format("{} is for sm_{}, but this GPU accepts only up to sm_{} (gpu.isa)",
                                 code.program->file, code.program->architecture,
                                 config_.gpu.isa.value()));
  }
  return add_module({gpu, std::move(code), std::move(addresses)});
}

Driver::Module& ModuleLoader::load_copy(const Module& module, GpuIndex gpu) {
  Module copy{gpu, module.code, module.addresses};
  copy.managed_allocations = module.managed_allocations;
  for (std::size_t index = 0; index < copy.addresses.size(); ++index) {
    if (!module.code.program->variables[index].is_managed) copy.addresses[index] = 0;
  }
  return add_module(std::move(copy));
}

Driver::Module& ModuleLoader::add_module(Module module) {
  const auto added = modules_.insert(modules_.end(), std::move(module));
  try {
    initialize_variables(*added);
  } catch (const InputError&) {
    free_variables(*added);
    modules_.erase(added);
    throw;
  }
  return *added;
}

/// Allocates and initializes the variables whose address is zero.
void ModuleLoader::initialize_variables(Module& module) {
  const isa::DeviceCode& program = *module.code.program;
  module.addresses.resize(program.variables.size());
  std::vector<std::size_t> allocated_indices;
  for (std::size_t index = 0; index < program.variables.size(); ++index) {
    if (module.addresses[index] != 0) continue;
    module.addresses[index] = allocate_variable(module, program.variables[index]);
    allocated_indices.push_back(index);
  }
  std::optional<StreamId>& stream = loading_streams_[module.gpu];
  if (!stream) stream = streams_.create(false, 0, module.gpu);
  VariableInitializer initializer(streams_, memory_, *stream);
  for (const std::size_t index : allocated_indices) {
    initializer.add_variable(module.addresses[index], program.variables[index].size,
                             program.initial_bytes(index, module.addresses));
  }
  initializer.write_variables();
}

Address ModuleLoader::allocate_variable(Module& module, const isa::DeviceCode::Variable& variable) {
  const Bytes size = std::max<Bytes>(variable.size, 1) +
                     (variable.alignment > DeviceAllocator::kAlignment ? variable.alignment : 0);
  std::optional<Address> address;
  if (size >= variable.size) {  // The sum has not overflowed.
    address = variable.is_managed
                  ? memory_.allocate_on_host(size, Memory::Kind::kManaged, Memory::kNoGpu)
                  : memory_.allocate(size, module.gpu);
  }
  if (!address)
    throw MemoryExhaustedError(fmt::format("{}: no room in device memory for '{}' of {} bytes",
                                           module.code.program->file, variable.name,
                                           variable.size));
  (variable.is_managed ? module.managed_allocations : module.allocations).push_back(*address);
  return round_up(*address, variable.alignment);
}

/// A managed variable is freed with the last module that shares it.
void ModuleLoader::free_variables(const Module& module) {
  if (module.fallback) free_variables(*module.fallback);
  for (const Address address : module.allocations) memory_.free(address);
  for (const Address address : module.managed_allocations) {
    const auto shares_allocation = [&](const Module& other) {
      const std::vector<Address>& managed = other.managed_allocations;
      return &other != &module && std::count(managed.begin(), managed.end(), address) != 0;
    };
    if (std::none_of(modules_.begin(), modules_.end(), shares_allocation)) memory_.free(address);
  }
}

void ModuleLoader::unload(Module& module) {
  streams_.synchronize_gpu(module.gpu);
  free_variables(module);
  modules_.remove_if([&module](const Module& loaded) { return &loaded == &module; });
}

void ModuleLoader::unload_all(GpuIndex gpu) {
  std::vector<Module*> loaded;
  for (Module& module : modules_) {
    if (module.gpu == gpu) loaded.push_back(&module);
  }
  for (Module* module : loaded) unload(*module);
}

Driver::Function ModuleLoader::add_kernel(isa::Kernel kernel, GpuIndex gpu) {
  std::deque<isa::Kernel>& kernels = streams_.side_band(gpu).kernels();
  const auto index = static_cast<std::uint32_t>(kernels.size());
  return {index, &kernels.emplace_back(std::move(kernel)), gpu};
}

const Driver::Module* ModuleLoader::find_module(const Function& function) const {
  for (const Module& loaded : modules_) {
    for (const Module* module : {static_cast<const Module*>(loaded.fallback.get()), &loaded}) {
      if (module == nullptr) continue;
      const auto found = module->kernels.find(function.kernel->name);
      if (found != module->kernels.end() && found->second.kernel == function.kernel) return module;
    }
  }
  return nullptr;
}

Driver::Module& ModuleLoader::get_fallback(Module& module) {
  if (module.fallback) return *module.fallback;
  Driver::Fallback fallback = module.code.load_fallback();
  const auto added = std::make_shared<Module>(Module{module.gpu, std::move(fallback.code)});
  for (const std::optional<isa::DeviceCode::Symbol>& symbol : fallback.shared_variables)
    added->addresses.push_back(symbol ? module.addresses[symbol->variable] + symbol->offset : 0);
  try {
    initialize_variables(*added);
  } catch (const InputError&) {
    free_variables(*added);
    throw;
  }
  // Another host thread may have added one while the variables were being initialized.
  module.fallback ? free_variables(*added) : void(module.fallback = added);
  return *module.fallback;
}

Driver::Function ModuleLoader::decode_kernel(Module& module, std::string_view name,
                                             const std::string& why_ptx) {
  if (const auto known = module.kernels.find(name); known != module.kernels.end())
    return known->second;
  isa::Kernel kernel = module.code.program->decode(name, module.addresses, config_.issue_rules());
  kernel.why_ptx = why_ptx;
  return module.kernels.emplace(name, add_kernel(std::move(kernel), module.gpu)).first->second;
}

Driver::Function ModuleLoader::get_function(Module& module, std::string_view name) {
  std::string why_ptx;
  try {
    return decode_kernel(module, name, module.code.why_ptx);
  } catch (const SimulationError& error) {
    if (!module.code.load_fallback) throw;
    why_ptx = error.what();
  }
  const auto describe = [&](const std::exception& error) {
    return fmt::format("{}; and its PTX cannot run instead: {}", why_ptx, error.what());
  };
  Module* fallback = nullptr;
  try {
    fallback = &get_fallback(module);
  } catch (const InputError& error) {
    throw SimulationError(describe(error));
  }
  try {
    return module.kernels.emplace(name, decode_kernel(*fallback, name, why_ptx)).first->second;
  } catch (const std::runtime_error& error) {
    throw SimulationError(describe(error));
  }
}

}  // namespace gputlm
