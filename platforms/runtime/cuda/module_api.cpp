// libcuda: modules. Its handles are the runtime's, so a program may mix the two APIs.
#include "platforms/runtime/cuda/module_api.h"

#include <fmt/core.h>

#include <algorithm>

#include "modules/common/os/files.h"
#include "modules/isa/ptx/syntax.h"
#include "platforms/config/config.h"
#include "platforms/runtime/cuda/jit_linker.h"
#include "platforms/runtime/cuda/offer.h"
#include "platforms/runtime/loader/cubin_file.h"

namespace gputlm::cuda {
namespace {

using Size = std::size_t;

Status get_load_status(const InputError& error) {
  if (dynamic_cast<const MemoryExhaustedError*>(&error) != nullptr)
    return Status::kMemoryAllocation;
  const auto* image_error = dynamic_cast<const code::ImageError*>(&error);
  // The driver's other errors are about PTX: its target, or an initialiser.
  if (image_error == nullptr) return Status::kInvalidPtx;
  using Cause = code::ImageError::Cause;
  switch (image_error->cause) {
    case Cause::kInvalidImage: return Status::kInvalidImage;
    case Cause::kInvalidPtx: return Status::kInvalidPtx;
    case Cause::kUnsupportedPtxVersion: return Status::kUnsupportedPtxVersion;
    case Cause::kNoBinaryForGpu: return Status::kNoKernelImage;
    case Cause::kAssemblerFailure: break;
  }
  return Status::kUnknown;
}

void load_module(Runtime& runtime, Image** image, const void* bytes, std::optional<Size> size,
                 const std::string& name, const JitOptions& options) {
  require(image != nullptr && bytes != nullptr);
  Context& context = runtime.contexts.get_current();
  run_with_jit_logs("load " + name, options, [&] {
    *image = &runtime.get_modules().load_image(
        select_image_code(runtime, bytes, size, name, options), context);
  });
}

}  // namespace

std::string read_image_file(const char* path) {
  require(path != nullptr);
  try {
    return read_file(path, isa::ptx::kMaxPtxBytes);
  } catch (const InputError& error) {
    warn(error.what());
    throw CudaApiError{Status::kFileNotFound};
  }
}

void run_with_jit_logs(const std::string& operation, const JitOptions& options,
                       FunctionRef<void()> action) {
  try {
    action();
    options.write_outputs("");
  } catch (const InputError& error) {
    warn(fmt::format("cannot {}: {}", operation, error.what()));
    options.write_outputs(error.what());
    throw CudaApiError{get_load_status(error)};
  }
}

Driver::Code select_image_code(Runtime& runtime, const void* bytes, std::optional<Size> size,
                               const std::string& name, const JitOptions& options) {
  const unsigned architecture = runtime.get_config().gpu.isa;
  const std::string assembler_options =
      code::is_elf(bytes) ? "" : options.get_assembler_options(architecture);
  code::Offer offer = offer_module_image(bytes, size, name, architecture);
  offer.ptx = [assembler_options, get_files = offer.ptx] {
    std::vector<code::PtxFile> files = get_files();
    for (code::PtxFile& file : files) file.assembler_options += assembler_options;
    return files;
  };
  if (!assembler_options.empty()) offer.defer_ptx = nullptr;  // It would omit the options.
  if (code::is_elf(bytes)) {
    std::vector<code::PtxFile> files = JitLinker::find_linked_ptx(code::elf_at(bytes));
    if (!files.empty()) offer.ptx = [linked_files = std::move(files)] { return linked_files; };
  }
  return runtime.select_code(offer);
}

void write_kernel_handles(ModuleRegistry& modules, Image& image, const void** handles,
                          unsigned capacity) {
  require(handles != nullptr || capacity == 0);
  const auto program = modules.get_program(image);
  for (Size i = 0; i < std::min<Size>(capacity, program->kernel_names.size()); ++i)
    handles[i] = modules.get_kernel_handle(image, program->kernel_names[i]);
}

void write_variable_range(const Driver::Module& module, const char* name, Address* address,
                          Size* size) {
  require(name != nullptr);
  const std::optional<Driver::Variable> variable = Driver::variable(module, name);
  require(variable.has_value(), Status::kSymbolNotFound);
  write_optional_result(address, variable->address);
  write_optional_result(size, variable->size);
}

GPUTLM_CUDA_API Status cuModuleLoadDataEx(Image** image, const void* bytes, unsigned option_count,
                                          const int* keys, void** values) {
  return driver_device_call([&](Runtime& runtime) {
    static unsigned module_count = 0;
    load_module(runtime, image, bytes, std::nullopt, fmt::format("[module {}]", ++module_count),
                {"cuModuleLoadDataEx", option_count, keys, values});
  });
}
GPUTLM_CUDA_API Status cuModuleLoadData(Image** image, const void* bytes) {
  return cuModuleLoadDataEx(image, bytes, 0, nullptr, nullptr);
}

GPUTLM_CUDA_API Status cuModuleLoad(Image** image, const char* path) {
  return driver_device_call([&](Runtime& runtime) {
    const std::string bytes = read_image_file(path);
    load_module(runtime, image, bytes.c_str(), bytes.size(), path, {});
  });
}

GPUTLM_CUDA_API Status cuModuleUnload(Image* image) {
  return driver_device_call([&](Runtime& runtime) {
    ModuleRegistry& modules = runtime.get_modules();
    modules.unload_image(modules.find_image(image));
  });
}

GPUTLM_CUDA_API Status cuModuleGetFunction(const void** function, Image* image, const char* name) {
  return driver_device_call([&](Runtime& runtime) {
    require(name != nullptr);
    ModuleRegistry& modules = runtime.get_modules();
    write_result(function, modules.get_kernel_handle(modules.find_image(image), name));
  });
}

GPUTLM_CUDA_API Status cuModuleGetFunctionCount(unsigned* count, Image* image) {
  return driver_device_call([&](Runtime& runtime) {
    ModuleRegistry& modules = runtime.get_modules();
    write_result(count, modules.get_program(modules.find_image(image))->kernel_names.size());
  });
}

GPUTLM_CUDA_API Status cuModuleEnumerateFunctions(const void** functions, unsigned capacity,
                                                  Image* image) {
  return driver_device_call([&](Runtime& runtime) {
    ModuleRegistry& modules = runtime.get_modules();
    write_kernel_handles(modules, modules.find_image(image), functions, capacity);
  });
}

GPUTLM_CUDA_API Status cuModuleGetGlobal_v2(Address* address, Size* size, Image* image,
                                            const char* name) {
  return driver_device_call([&](Runtime& runtime) {
    ModuleRegistry& modules = runtime.get_modules();
    write_variable_range(modules.get_module(modules.find_image(image)), name, address, size);
  });
}

/// Images and kernels always load on first use.
GPUTLM_CUDA_API Status cuModuleGetLoadingMode(int* mode) {
  constexpr int kLazyLoading = 2;
  return driver_host_call([&](Runtime& /*runtime*/) { write_result(mode, kLazyLoading); });
}

}  // namespace gputlm::cuda
