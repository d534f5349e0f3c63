#include "platforms/runtime/kernels/cuda_client.h"

#include <cstdlib>
#include <string_view>

#include "platforms/runtime/kernels/library_error.h"

extern "C" {
const char* cudaGetErrorName(int status);
int cudaGetDevice(int* device);
int cudaSetDevice(int device);
int cuCtxGetCurrent(void** context);
int gputlm_get_config_value(const char* key, std::int64_t* value);
}

namespace gputlm::kernels {

void check_cuda_status(int status, const char* call) {
  constexpr int kMemoryAllocationStatus = 2;
  if (status == 0) return;
  throw LibraryError(status == kMemoryAllocationStatus ? LibraryError::Cause::kAllocationFailed
                                                       : LibraryError::Cause::kExecutionFailed,
                     fmt::format("{} returned {}", call, cudaGetErrorName(status)));
}

void* get_current_context() {
  void* context = nullptr;
  if (cuCtxGetCurrent(&context) == 0 && context != nullptr) return context;
  int device = 0;
  check_cuda_status(cudaGetDevice(&device), "cudaGetDevice");
  check_cuda_status(cudaSetDevice(device), "cudaSetDevice");
  check_cuda_status(cuCtxGetCurrent(&context), "cuCtxGetCurrent");
  return context;
}

std::int64_t get_config_value(const char* key) {
  std::int64_t value = 0;
  check_cuda_status(gputlm_get_config_value(key, &value), key);
  return value;
}

bool is_tf32_disabled() {
  const char* const setting = std::getenv("NVIDIA_TF32_OVERRIDE");
  return setting != nullptr && std::string_view(setting) == "0";
}

}  // namespace gputlm::kernels
