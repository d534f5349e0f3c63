// The private function tables of NVIDIA's driver, which gputlm does not provide. Only NVIDIA's own
// libraries and its CUDA runtime request them.
#include <dlfcn.h>
#include <fmt/core.h>

#include <filesystem>
#include <string>
#include <utility>

#include "modules/common/error.h"
#include "modules/common/text.h"
#include "platforms/runtime/cuda/runtime.h"

namespace gputlm::cuda {
namespace {

/// These work without the tables.
constexpr const char* kNvidiaCompilerLibraries[] = {"libnvrtc", "libnvJitLink", "libnvvm",
                                                    "libnvfatbin"};

constexpr std::pair<const char*, const char*> kVendorLibraries[] = {
    {"libcublas", "NVIDIA's cuBLAS"},
    {"libcudart", "NVIDIA's CUDA runtime"},
    {"libcudnn", "NVIDIA's cuDNN"},
    {"libcudss", "cuDSS"},
    {"libcufft", "cuFFT"},
    {"libcufile", "cuFile"},

    {"libcurand", "cuRAND's host API"},
    {"libcusolver", "cuSOLVER"},
    {"libcusparse", "cuSPARSE"},
    {"libcutensor", "cuTENSOR"},
    {"libnpp", "NPP"},
    {"libnvjpeg", "nvJPEG"}};

std::string describe_export_table_caller(const std::filesystem::path& path) {
  const std::string file_name = path.filename().string();
  for (const auto& [prefix, product] : kVendorLibraries) {
    if (!starts_with(file_name, prefix)) continue;
    return fmt::format(
        "the program calls {} ({}), which is not supported: it depends on private interfaces of "
        "NVIDIA's driver",
        product, file_name);
  }
  return fmt::format(
      "'{}' uses a private interface of NVIDIA's driver, so it has a statically linked NVIDIA "
      "library, or a statically linked CUDA runtime and no symbol table; do not strip it, and link "
      "NVIDIA's libraries dynamically (nvcc -cudart shared)",
      path.string());
}

/// After an error code, a runtime fails in ways that its program may not notice, so the run ends.
Status reject_export_table_request(const void** table, const void* return_address) {
  write_optional_result(table, nullptr);
  Dl_info caller{};
  dladdr(return_address, &caller);
  const std::filesystem::path path = caller.dli_fname != nullptr ? caller.dli_fname : "the program";
  for (const char* prefix : kNvidiaCompilerLibraries) {
    if (starts_with(path.filename().string(), prefix)) return Status::kNotSupported;
  }
  // PyTorch's profiler initializes CUPTI even for host activity, and continues without it.
  if (starts_with(path.filename().string(), "libcupti")) {
    warn(
        "CUPTI is not supported, so a profiler records no GPU activity; use --report or "
        "--timeline");
    return Status::kNotSupported;
  }
  return host_call([&](Runtime& runtime) {
    runtime.start_simulation();
    throw InputError(describe_export_table_caller(path));
  });
}

}  // namespace

GPUTLM_CUDA_API Status cuGetExportTable(const void** table) {
  return reject_export_table_request(table, __builtin_return_address(0));
}

GPUTLM_CUDA_API Status cudaGetExportTable(const void** table) {
  return reject_export_table_request(table, __builtin_return_address(0));
}

}  // namespace gputlm::cuda
