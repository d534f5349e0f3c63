#pragma once

#include <array>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

#include "platforms/runtime/cuda/context_table.h"
#include "platforms/runtime/cuda/handles.h"
#include "platforms/runtime/driver/driver.h"

namespace gputlm::cuda {

/// Device code that the program has registered or loaded: a fat binary's handle, a CUlibrary or
/// a CUmodule. The first two are libraries, which load into each context that uses them.
struct Image {
  /// Parses the code when a context first needs it. Null for a CUmodule, and after an unload.
  std::function<Driver::Code()> select_code;
  /// The only context of a CUmodule. Null for a library.
  Context* owner = nullptr;
  std::map<const Context*, Driver::Module*> modules{};
  /// Each managed variable's name, and the host pointer that receives its address.
  std::vector<std::pair<void**, std::string>> managed_variables{};
  /// For the CUmodule that represents a library in `owner`: the library, which holds the module.
  Image* library = nullptr;
  std::map<const Context*, Image*> context_images{};  // A library's CUmodules.
  std::map<std::string, const void*, std::less<>> kernel_handles{};
  bool is_registered = false;  // The runtime owns it, so the program cannot unload it.
};

/// What cudaFuncSetAttribute and cudaFuncSetCacheConfig have set.
struct FunctionSettings {
  std::optional<Bytes> max_dynamic_shared = std::nullopt;
  int preferred_carve_out = -1;
  CachePreference cache_preference = CachePreference::kNone;
  std::array<std::uint32_t, 3> cluster{};
  int cluster_scheduling_policy = 0;
  bool allows_large_clusters = false;
  /// A bit for each attribute that was set for this context, which overrides the device's value.
  std::uint64_t overridden_attributes = 0;
};

/// A kernel or a device variable. A registered one's handle is the address of its host stub or
/// shadow variable.
struct DeviceSymbol {
  Image* image;
  std::string name;
  std::map<const Context*, FunctionSettings> settings{};
  /// What cuKernelSetAttribute has set: the initial settings of each context of a GPU.
  std::map<GpuIndex, FunctionSettings> device_settings{};
};

/// The program's images, kernels and device variables. An image loads into a context on first use.
/// An invalid handle or name throws CudaApiError.
class ModuleRegistry {
 public:
  /// Registration never calls `get_driver`, so it does not start the simulation.
  ModuleRegistry(ContextTable& contexts, std::function<Driver&()> get_driver);
  ~ModuleRegistry();

  Image& register_image(std::function<Driver::Code()> select_code);
  void register_kernel(const void* handle, Image& image, std::string name);
  void register_variable(const void* handle, Image& image, std::string name);

  /// cuModuleLoad: loads `code` now, and only into `context`. Throws InputError.
  Image& load_image(Driver::Code code, Context& context);
  Image& find_image(Image* handle) const;
  void unload_image(Image& image);
  /// cuLibraryLoadData.
  Image& load_library(Driver::Code code);
  Image& find_library(Image* handle) const;
  void unload_library(Image& library);
  /// The CUmodule of `image`: itself, or for a library the one in the current context.
  Image& get_context_image(Image& image);
  /// Needs no context.
  std::shared_ptr<const isa::DeviceCode> get_program(const Image& image);
  /// The CUfunction of a CUmodule's kernel, or the CUkernel of a library's.
  const void* get_kernel_handle(Image& image, std::string_view name);

  DeviceSymbol& find_kernel(const void* handle);
  /// The same, but for a CUfunction of a library it returns the CUkernel, which has the settings.
  DeviceSymbol& find_base_kernel(const void* handle);
  /// The owner of `image`, or else the current context. The next four functions use that context.
  Context& get_context(const Image& image);
  Driver::Module& get_module(Image& image);
  Driver::Function get_function(const void* handle);
  FunctionSettings& get_function_settings(const void* handle);
  /// Returns nullopt if `handle` has not been registered.
  std::optional<Driver::Variable> find_variable(const void* handle);

  /// The same in a given context, which must be the image's owner if it has one.
  Driver::Module& get_module(Image& image, const Context& context);
  Driver::Function get_function(const void* handle, const Context& context);

  /// Unloads the modules of `context`, and erases its function settings.
  void release_context(const Context& context);
  /// Loads each unloaded image that has managed variables into the primary context of `gpu`, since
  /// the host may access such a variable without an API call.
  void reload_managed_variables(GpuIndex gpu);

 private:
  void unload_modules(Image& image);
  Driver::Module& load_module(const Image& image, GpuIndex gpu);

  ContextTable& contexts_;
  std::function<Driver&()> get_driver_;
  Handles<Image> images_;
  std::unordered_map<const void*, DeviceSymbol> kernels_;
  std::unordered_map<const void*, DeviceSymbol> variables_;
};

}  // namespace gputlm::cuda
