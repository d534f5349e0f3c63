// Libraries: device code that belongs to no context, and loads into each one on first use.
#include <fmt/core.h>

#include "platforms/runtime/cuda/module_api.h"

namespace gputlm::cuda {
namespace {

/// The code is always copied, so CU_LIBRARY_BINARY_IS_PRESERVED needs no action.
void validate_library_options(const int* keys, void** values, unsigned count) {
  constexpr int kHostFunctionTable = 0;
  constexpr int kBinaryIsPreserved = 1;
  require(count == 0 || (keys != nullptr && values != nullptr));
  for (unsigned i = 0; i < count; ++i) {
    require_supported(keys[i] != kHostFunctionTable,
                      "CU_LIBRARY_HOST_UNIVERSAL_FUNCTION_AND_DATA_TABLE");
    require(keys[i] == kBinaryIsPreserved);
  }
}

void load_library(Runtime& runtime, Image** library, const void* bytes,
                  std::optional<std::size_t> size, const std::string& name,
                  const JitOptions& options) {
  require(library != nullptr && bytes != nullptr);
  run_with_jit_logs("load " + name, options, [&] {
    *library =
        &runtime.get_modules().load_library(select_image_code(runtime, bytes, size, name, options));
  });
}

}  // namespace

GPUTLM_CUDA_API Status cudaLibraryLoadData(Image** library, const void* bytes, const int* jit_keys,
                                           void** jit_values, unsigned jit_count, const int* keys,
                                           void** values, unsigned count) {
  return device_call([&](Runtime& runtime) {
    static unsigned library_count = 0;
    validate_library_options(keys, values, count);
    load_library(runtime, library, bytes, std::nullopt,
                 fmt::format("[library {}]", ++library_count),
                 {"cuLibraryLoadData", jit_count, jit_keys, jit_values});
  });
}

GPUTLM_CUDA_API Status cudaLibraryLoadFromFile(Image** library, const char* path,
                                               const int* jit_keys, void** jit_values,
                                               unsigned jit_count, const int* keys, void** values,
                                               unsigned count) {
  return device_call([&](Runtime& runtime) {
    validate_library_options(keys, values, count);
    const std::string bytes = read_image_file(path);
    load_library(runtime, library, bytes.c_str(), bytes.size(), path,
                 {"cuLibraryLoadFromFile", jit_count, jit_keys, jit_values});
  });
}

GPUTLM_CUDA_API Status cudaLibraryUnload(Image* library) {
  return device_call([&](Runtime& runtime) {
    ModuleRegistry& modules = runtime.get_modules();
    modules.unload_library(modules.find_library(library));
  });
}

GPUTLM_CUDA_API Status cudaLibraryGetKernel(const void** kernel, Image* library, const char* name) {
  return host_call([&](Runtime& runtime) {
    require(name != nullptr);
    ModuleRegistry& modules = runtime.get_modules();
    write_result(kernel, modules.get_kernel_handle(modules.find_library(library), name));
  });
}

GPUTLM_CUDA_API Status cudaLibraryGetKernelCount(unsigned* count, Image* library) {
  return host_call([&](Runtime& runtime) {
    ModuleRegistry& modules = runtime.get_modules();
    write_result(count, modules.get_program(modules.find_library(library))->kernel_names.size());
  });
}

GPUTLM_CUDA_API Status cudaLibraryEnumerateKernels(const void** kernels, unsigned capacity,
                                                   Image* library) {
  return host_call([&](Runtime& runtime) {
    ModuleRegistry& modules = runtime.get_modules();
    write_kernel_handles(modules, modules.find_library(library), kernels, capacity);
  });
}

GPUTLM_CUDA_API Status cuLibraryGetModule(Image** module, Image* library) {
  return driver_device_call([&](Runtime& runtime) {
    ModuleRegistry& modules = runtime.get_modules();
    write_result(module, &modules.get_context_image(modules.find_library(library)));
  });
}

GPUTLM_CUDA_API Status cudaLibraryGetGlobal(Address* address, std::size_t* size, Image* library,
                                            const char* name) {
  return device_call([&](Runtime& runtime) {
    require(address != nullptr || size != nullptr);
    ModuleRegistry& modules = runtime.get_modules();
    write_variable_range(modules.get_module(modules.find_library(library)), name, address, size);
  });
}

/// All contexts share a managed variable, so this needs no current one.
GPUTLM_CUDA_API Status cudaLibraryGetManaged(Address* address, std::size_t* size, Image* library,
                                             const char* name) {
  return device_call([&](Runtime& runtime) {
    require(name != nullptr && (address != nullptr || size != nullptr));
    ModuleRegistry& modules = runtime.get_modules();
    Image& image = modules.find_library(library);
    const auto program = modules.get_program(image);
    const auto symbol = program->find_symbol(name);
    require(symbol && program->variables[symbol->variable].is_managed, Status::kSymbolNotFound);
    const Context& context = runtime.contexts.get_any(runtime.get_devices().get_gpu(0));
    write_variable_range(modules.get_module(image, context), name, address, size);
  });
}

/// This is the documented result where no device has unified function pointers.
GPUTLM_CUDA_API Status cudaLibraryGetUnifiedFunction(void** function, Image* library,
                                                     const char* name) {
  return host_call([&](Runtime& runtime) {
    require(function != nullptr && name != nullptr);
    runtime.get_modules().find_library(library);
    require_supported(false, "cuLibraryGetUnifiedFunction", Status::kSymbolNotFound);
  });
}

}  // namespace gputlm::cuda
