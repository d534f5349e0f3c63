#include "platforms/runtime/kernels/launch.h"

#include <cstring>
#include <map>
#include <mutex>
#include <tuple>

#include "platforms/runtime/kernels/kernel_builder.h"
#include "platforms/runtime/kernels/library_error.h"

namespace gputlm::kernels {
namespace {

/// CUlaunchAttribute, for CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION.
struct ClusterAttribute {
  int id = 4;
  alignas(8) unsigned value[16] = {};
};

/// CUlaunchConfig.
struct LaunchConfig {
  unsigned grid[3];
  unsigned block[3];
  unsigned shared_size;
  Stream stream;
  const ClusterAttribute* attributes;
  unsigned attribute_count;
};

}  // namespace

extern "C" {
int cuLibraryLoadData(void** library, const void* code, const int* jit_keys, void** jit_values,
                      unsigned jit_count, const int* keys, void** values, unsigned count);
int cuLibraryGetKernel(void** kernel, void* library, const char* name);
int cudaFuncSetAttribute(const void* kernel, int attribute, int value);
int cuLaunchKernelEx(const void* config, void* function, void** arguments, void** extra);
}

namespace {

struct LoadedKernel {
  void* handle = nullptr;  // A CUkernel: valid in every context of every device, and after a reset.
  std::vector<ParameterField> fields;
};

const LoadedKernel& get_kernel(const std::string& name, const LaunchShape& shape,
                               const void* parameters, std::size_t parameter_size,
                               const std::function<void()>& generate) {
  // Never destroyed: a program's static destructors may still call the libraries.
  static auto& kernels = *new std::map<std::tuple<std::string, int, int>, LoadedKernel>;
  static std::mutex mutex;
  const std::lock_guard lock(mutex);
  LoadedKernel& kernel = kernels[{name, shape.thread_count, shape.blocks_per_sm}];
  if (kernel.handle != nullptr) return kernel;
  get_current_context();  // Initializes the driver.
  KernelBuilder builder(parameters, parameter_size);
  generate();
  const std::string ptx = builder.format_module(name, shape.thread_count, shape.blocks_per_sm);
  kernel.fields = builder.get_parameter_fields();
  void* library = nullptr;
  check_cuda_status(
      cuLibraryLoadData(&library, ptx.c_str(), nullptr, nullptr, 0, nullptr, nullptr, 0),
      "cuLibraryLoadData");
  check_cuda_status(cuLibraryGetKernel(&kernel.handle, library, name.c_str()),
                    "cuLibraryGetKernel");
  return kernel;
}

}  // namespace

void launch_untyped_kernel(const std::string& name, const LaunchShape& shape,
                           const void* parameters, std::size_t parameter_size, Stream stream,
                           const std::function<void()>& generate) {
  constexpr int kMaxDynamicSharedSizeAttribute = 8;
  constexpr std::array<std::int64_t, 3> kMaxGrid{0x7fffffff, 65535, 65535};
  const auto& [kernel, fields] = get_kernel(name, shape, parameters, parameter_size, generate);
  // As a runtime API call, this also activates a primary context that has been reset.
  check_cuda_status(cudaFuncSetAttribute(kernel, kMaxDynamicSharedSizeAttribute, shape.shared_size),
                    "cudaFuncSetAttribute");
  const ClusterAttribute cluster{4, {static_cast<unsigned>(shape.cluster_size), 1, 1}};
  LaunchConfig config{{},
                      {static_cast<unsigned>(shape.thread_count), 1, 1},
                      static_cast<unsigned>(shape.shared_size),
                      stream,
                      &cluster,
                      shape.cluster_size > 1 ? 1U : 0U};
  for (std::size_t axis = 0; axis < kMaxGrid.size(); ++axis) {
    require_supported(shape.grid[axis] <= kMaxGrid[axis],
                      "{} needs {} blocks along grid axis {}; the limit is {}", name,
                      shape.grid[axis], axis, kMaxGrid[axis]);
    config.grid[axis] = static_cast<unsigned>(shape.grid[axis]);
  }
  std::vector<char> packed(fields.empty() ? 1 : fields.back().packed_offset + fields.back().size);
  for (const ParameterField& field : fields) {
    std::memcpy(&packed[field.packed_offset],
                static_cast<const char*>(parameters) + field.struct_offset, field.size);
  }
  void* arguments[] = {packed.data()};
  check_cuda_status(cuLaunchKernelEx(&config, kernel, arguments, nullptr), "cuLaunchKernelEx");
}

}  // namespace gputlm::kernels
