#include "platforms/runtime/cuda/module_registry.h"

#include <algorithm>

#include "platforms/runtime/cuda/api_error.h"

namespace gputlm::cuda {

ModuleRegistry::ModuleRegistry(ContextTable& contexts, std::function<Driver&()> get_driver)
    : contexts_(contexts), get_driver_(std::move(get_driver)) {}

ModuleRegistry::~ModuleRegistry() = default;

Image& ModuleRegistry::register_image(std::function<Driver::Code()> select_code) {
  Image& image = *images_.add({std::move(select_code)});
  image.is_registered = true;
  return image;
}

void ModuleRegistry::register_kernel(const void* handle, Image& image, std::string name) {
  image.kernel_handles.insert_or_assign(name, handle);
  kernels_.insert_or_assign(handle, DeviceSymbol{&image, std::move(name)});
}

void ModuleRegistry::register_variable(const void* handle, Image& image, std::string name) {
  variables_.insert_or_assign(handle, DeviceSymbol{&image, std::move(name)});
}

Image& ModuleRegistry::load_image(Driver::Code code, Context& context) {
  Driver::Module& module = get_driver_().load(std::move(code), context.gpu);
  return *images_.add({nullptr, &context, {{&context, &module}}});
}

Image& ModuleRegistry::find_image(Image* handle) const {
  require(images_.contains(handle) && handle->owner != nullptr, Status::kInvalidResourceHandle);
  return *handle;
}

void ModuleRegistry::unload_image(Image& image) {
  require(image.library == nullptr, Status::kNotPermitted);
  get_module(image);  // Fails if it has already been unloaded.
  unload_modules(image);
}

void ModuleRegistry::unload_modules(Image& image) {
  for (const auto& [context, module] : std::exchange(image.modules, {}))
    get_driver_().unload(*module);
}

Image& ModuleRegistry::load_library(Driver::Code code) {
  return *images_.add({[code = std::move(code)] { return code; }});
}

Image& ModuleRegistry::find_library(Image* handle) const {
  require(images_.contains(handle) && handle->select_code != nullptr,
          Status::kInvalidResourceHandle);
  return *handle;
}

void ModuleRegistry::unload_library(Image& library) {
  require(!library.is_registered);
  library.select_code = nullptr;
  unload_modules(library);
}

Image& ModuleRegistry::get_context_image(Image& image) {
  get_module(image);  // Fails if it has been unloaded.
  if (image.owner != nullptr) return image;
  Context& context = contexts_.get_current();
  Image*& context_image = image.context_images[&context];
  if (context_image == nullptr) context_image = images_.add({nullptr, &context, {}, {}, &image});
  return *context_image;
}

std::shared_ptr<const isa::DeviceCode> ModuleRegistry::get_program(const Image& image) {
  if (image.library != nullptr) return get_program(*image.library);
  if (!image.modules.empty()) return image.modules.begin()->second->code.program;
  require(image.select_code != nullptr, Status::kInvalidResourceHandle);
  return image.select_code().program;
}

/// A new handle is the address of its own entry. Images are never deallocated, so it stays unique.
const void* ModuleRegistry::get_kernel_handle(Image& image, std::string_view name) {
  const auto program = get_program(image);
  if (const auto known = image.kernel_handles.find(name); known != image.kernel_handles.end())
    return known->second;
  const std::vector<std::string>& names = program->kernel_names;
  require(std::find(names.begin(), names.end(), name) != names.end(), Status::kSymbolNotFound);
  const void* const handle = &image.kernel_handles[std::string(name)];
  register_kernel(handle, image, std::string(name));
  return handle;
}

DeviceSymbol& ModuleRegistry::find_base_kernel(const void* handle) {
  DeviceSymbol& symbol = find_kernel(handle);
  Image* const library = symbol.image->library;
  return library != nullptr ? find_kernel(get_kernel_handle(*library, symbol.name)) : symbol;
}

DeviceSymbol& ModuleRegistry::find_kernel(const void* handle) {
  const auto found = kernels_.find(handle);
  require(found != kernels_.end(), Status::kInvalidDeviceFunction);
  return found->second;
}

Context& ModuleRegistry::get_context(const Image& image) {
  return image.owner != nullptr ? *image.owner : contexts_.get_current();
}

Driver::Module& ModuleRegistry::get_module(Image& image) {
  return get_module(image, get_context(image));
}

Driver::Module& ModuleRegistry::get_module(Image& image, const Context& context) {
  if (image.library != nullptr) return get_module(*image.library, context);
  if (const auto known = image.modules.find(&context); known != image.modules.end())
    return *known->second;
  Driver::Module* module = &load_module(image, context.gpu);
  // Loading runs the simulation, during which another thread may have loaded the image first.
  if (!image.modules.empty() && image.modules.begin()->second->code.program != module->code.program)
    module = &load_module(image, context.gpu);
  module = image.modules.emplace(&context, module).first->second;
  for (const auto& [pointer, name] : image.managed_variables) {
    if (const auto variable = Driver::variable(*module, name))
      *pointer = pointer_to(variable->address);
  }
  return *module;
}

Driver::Module& ModuleRegistry::load_module(const Image& image, GpuIndex gpu) {
  if (!image.modules.empty()) return get_driver_().load_again(*image.modules.begin()->second, gpu);
  require(image.select_code != nullptr, Status::kInvalidResourceHandle);
  return get_driver_().load(image.select_code(), gpu);
}

Driver::Function ModuleRegistry::get_function(const void* handle) {
  return get_function(handle, get_context(*find_kernel(handle).image));
}

Driver::Function ModuleRegistry::get_function(const void* handle, const Context& context) {
  const DeviceSymbol& symbol = find_kernel(handle);
  return get_driver_().function(get_module(*symbol.image, context), symbol.name);
}

FunctionSettings& ModuleRegistry::get_function_settings(const void* handle) {
  const Context& context = get_context(*find_kernel(handle).image);
  DeviceSymbol& kernel = find_base_kernel(handle);
  return kernel.settings.try_emplace(&context, kernel.device_settings[context.gpu]).first->second;
}

std::optional<Driver::Variable> ModuleRegistry::find_variable(const void* handle) {
  const auto found = variables_.find(handle);
  if (found == variables_.end()) return std::nullopt;
  const DeviceSymbol& symbol = found->second;
  const auto variable = Driver::variable(get_module(*symbol.image), symbol.name);
  require(variable.has_value(), Status::kInvalidSymbol);
  return variable;
}

void ModuleRegistry::release_context(const Context& context) {
  for (auto& [handle, symbol] : kernels_) symbol.settings.erase(&context);
  images_.for_each([&](Image& image) {
    if (const auto entry = image.modules.extract(&context)) get_driver_().unload(*entry.mapped());
    if (const auto entry = image.context_images.extract(&context))
      entry.mapped()->library = nullptr;
  });
}

void ModuleRegistry::reload_managed_variables(GpuIndex gpu) {
  images_.for_each([&](Image& image) {
    if (!image.managed_variables.empty() && image.modules.empty())
      get_module(image, contexts_.get_primary(gpu));
  });
}

}  // namespace gputlm::cuda
