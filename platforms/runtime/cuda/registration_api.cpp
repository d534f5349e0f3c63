// The calls that nvcc generates to register device code and to launch it.
#include <dlfcn.h>

#include <string>
#include <vector>

#include "platforms/config/config.h"
#include "platforms/runtime/cuda/module_registry.h"
#include "platforms/runtime/cuda/offer.h"
#include "platforms/runtime/cuda/runtime.h"

namespace gputlm::cuda {
namespace {

struct FatBinaryWrapper {
  std::int32_t magic;
  std::int32_t version;
  const void* fat_binary;
  /// In version 2, which nvlink makes: the fat binaries of the objects it linked, and then null.
  const void* const* linked;
};

/// What stood between <<< and >>>.
struct CallConfiguration {
  Dim3 grid;
  Dim3 block;
  std::size_t shared;
  Stream* stream;
};

std::vector<CallConfiguration>& call_configurations() {
  // Never destroyed: static destructors, which run after a thread's own, may still launch kernels.
  thread_local auto& stack = *new std::vector<CallConfiguration>;
  return stack;
}

/// The executable or library that holds `address`.
std::string get_file_path(const void* address) {
  Dl_info info{};
  return dladdr(address, &info) != 0 && info.dli_fname != nullptr ? info.dli_fname : "the program";
}

}  // namespace

// NOLINTBEGIN(bugprone-reserved-identifier)

GPUTLM_CUDA_API Image* __cudaRegisterFatBinary(const FatBinaryWrapper* wrapper) {
  Image* image = nullptr;
  host_call([&](Runtime& runtime) {
    std::vector<const void*> parts;
    for (const void* const* part = wrapper->linked; wrapper->version == 2 && *part != nullptr;
         ++part)
      parts.push_back(*part);
    image =
        &runtime.get_modules().register_image([&runtime, fat_binary = wrapper->fat_binary, parts] {
          return runtime.select_code(
              offer_of(fat_binary, parts, get_file_path(fat_binary), runtime.get_config().gpu.isa));
        });
  });
  return image;
}

/// Images load on first use, so this has nothing to do.
GPUTLM_CUDA_API void __cudaRegisterFatBinaryEnd(Image* /*image*/) {}

/// The library may be about to be unmapped, after which a reset must not write to its variables.
/// Its modules stay, since kernels may still be running.
GPUTLM_CUDA_API void __cudaUnregisterFatBinary(Image* image) {
  host_call([&](Runtime& /*runtime*/) { image->managed_variables.clear(); });
}

/// Called before the host first touches a managed variable.
GPUTLM_CUDA_API char __cudaInitModule(Image* image) {
  return static_cast<char>(host_call([&](Runtime& runtime) {
                             runtime.get_modules().get_module(*image);
                           }) == Status::kSuccess);
}

GPUTLM_CUDA_API void __cudaRegisterFunction(Image* image, const void* host_function,
                                            char* /*device_function*/, const char* name) {
  host_call([&](Runtime& runtime) {
    runtime.get_modules().register_kernel(host_function, *image, name);
  });
}

GPUTLM_CUDA_API void __cudaRegisterVar(Image* image, const void* host_variable,
                                       char* /*device_address*/, const char* name) {
  host_call([&](Runtime& runtime) {
    runtime.get_modules().register_variable(host_variable, *image, name);
  });
}

GPUTLM_CUDA_API void __cudaRegisterManagedVar(Image* image, void** host_pointer,
                                              char* /*device_address*/, const char* name) {
  host_call(
      [&](Runtime& /*runtime*/) { image->managed_variables.emplace_back(host_pointer, name); });
}

GPUTLM_CUDA_API unsigned __cudaPushCallConfiguration(Dim3 grid, Dim3 block, std::size_t shared,
                                                     Stream* stream) {
  call_configurations().push_back({grid, block, shared, stream});
  return 0;
}

GPUTLM_CUDA_API Status __cudaPopCallConfiguration(Dim3* grid, Dim3* block, std::size_t* shared,
                                                  Stream** stream) {
  if (call_configurations().empty()) return report_status(Status::kMissingConfiguration);
  const CallConfiguration call = call_configurations().back();
  call_configurations().pop_back();
  *grid = call.grid;
  *block = call.block;
  *shared = call.shared;
  *stream = call.stream;
  return Status::kSuccess;
}

// NOLINTEND(bugprone-reserved-identifier)

}  // namespace gputlm::cuda
