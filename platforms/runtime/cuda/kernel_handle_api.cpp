// Kernel handles: conversions, names and parameters. A CUkernel runs in any context, and a
// CUfunction in one. The address of a host stub is the CUkernel of its kernel.
#include "platforms/runtime/cuda/module_registry.h"
#include "platforms/runtime/cuda/runtime.h"

namespace gputlm::cuda {
namespace {

/// Throws CudaApiError if `handle` is a CUfunction.
Image& find_library_of_kernel(ModuleRegistry& modules, const void* handle) {
  return modules.find_library(modules.find_kernel(handle).image);
}

/// The layout is the same in every context, so a CUkernel needs no current one.
const std::vector<isa::Parameter>& get_kernel_parameters(Runtime& runtime, const void* handle) {
  ModuleRegistry& modules = runtime.get_modules();
  const Context* owner = modules.find_kernel(handle).image->owner;
  const Context& context =
      owner != nullptr ? *owner : runtime.contexts.get_any(runtime.get_devices().get_gpu(0));
  return modules.get_function(handle, context).kernel->parameters;
}

}  // namespace

GPUTLM_CUDA_API Status cudaGetKernel(const void** kernel, const void* host_function) {
  return host_call([&](Runtime& runtime) {
    runtime.get_modules().find_kernel(host_function);
    write_result(kernel, host_function);
  });
}

GPUTLM_CUDA_API Status cudaGetFuncBySymbol(const void** function, const void* kernel) {
  return device_call([&](Runtime& runtime) {
    ModuleRegistry& modules = runtime.get_modules();
    Image& module = modules.get_context_image(find_library_of_kernel(modules, kernel));
    write_result(function, modules.get_kernel_handle(module, modules.find_kernel(kernel).name));
  });
}

GPUTLM_CUDA_API Status cuKernelGetLibrary(Image** library, const void* kernel) {
  return driver_host_call([&](Runtime& runtime) {
    write_result(library, &find_library_of_kernel(runtime.get_modules(), kernel));
  });
}

GPUTLM_CUDA_API Status cuFuncGetModule(Image** module, const void* function) {
  return driver_device_call([&](Runtime& runtime) {
    ModuleRegistry& modules = runtime.get_modules();
    write_result(module, &modules.get_context_image(*modules.find_kernel(function).image));
  });
}

GPUTLM_CUDA_API Status cudaFuncGetName(const char** name, const void* handle) {
  return host_call([&](Runtime& runtime) {
    write_result(name, runtime.get_modules().find_kernel(handle).name.c_str());
  });
}

GPUTLM_CUDA_API Status cudaFuncGetParamCount(const void* handle, std::size_t* count) {
  return device_call([&](Runtime& runtime) {
    write_result(count, get_kernel_parameters(runtime, handle).size());
  });
}

GPUTLM_CUDA_API Status cudaFuncGetParamInfo(const void* handle, std::size_t index,
                                            std::size_t* offset, std::size_t* size) {
  return device_call([&](Runtime& runtime) {
    const std::vector<isa::Parameter>& parameters = get_kernel_parameters(runtime, handle);
    require(index < parameters.size());
    write_result(offset, parameters[index].offset);
    write_optional_result(size, parameters[index].size);
  });
}

/// A function is loaded once it has been decoded.
GPUTLM_CUDA_API Status cuFuncIsLoaded(int* is_loaded, const void* function) {
  return driver_device_call([&](Runtime& runtime) {
    ModuleRegistry& modules = runtime.get_modules();
    const DeviceSymbol& symbol = modules.find_kernel(function);
    write_result(is_loaded, modules.get_module(*symbol.image).kernels.count(symbol.name));
  });
}

GPUTLM_CUDA_API Status cuFuncLoad(const void* function) {
  return driver_device_call(
      [&](Runtime& runtime) { runtime.get_modules().get_function(function); });
}

}  // namespace gputlm::cuda
