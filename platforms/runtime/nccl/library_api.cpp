// The entry points that need no communicator.
#include "platforms/runtime/cuda/allocation_api.h"
#include "platforms/runtime/nccl/api.h"

namespace gputlm::nccl {
namespace {

/// NVIDIA's library has a private CUDA runtime, so its errors do not reach cudaGetLastError.
template <typename Function, typename... Arguments>
ncclResult_t call_cuda(const char* function_name, Function function, Arguments... arguments) {
  const cuda::LastStatusGuard guard;
  const cuda::Status status = function(arguments...);
  if (status == cuda::Status::kSuccess) return ncclSuccess;
  return report_failure(function_name, make_cuda_failure(status));
}

}  // namespace

extern "C" {
#pragma GCC visibility push(default)

ncclResult_t ncclGetVersion(int* version) {
  if (version != nullptr) *version = NCCL_VERSION_CODE;
  return version != nullptr ? ncclSuccess : ncclInvalidArgument;
}

const char* ncclGetErrorString(ncclResult_t result) {
  constexpr const char* kTexts[ncclNumResults] = {
      "no error",       "unhandled cuda error", "unhandled system error",
      "internal error", "invalid argument",     "invalid usage",
      "remote error",   "operation in progress"};
  return static_cast<unsigned>(result) < ncclNumResults ? kTexts[result] : "unknown result code";
}

const char* ncclGetLastError(ncclComm_t /*comm*/) {
  thread_local auto& copy = *new std::string;
  run_api_call(__func__, [](cuda::Runtime& /*runtime*/) { copy = get_last_error_message(); });
  return copy.c_str();
}

/// Reloads the logging variables. Errors are always printed, so there are none.
void ncclResetDebugInit() {}
decltype(ncclResetDebugInit) ncclResetDebugInitInternal
    __attribute__((alias("ncclResetDebugInit")));

ncclResult_t ncclMemAlloc(void** pointer, size_t size) {
  return call_cuda(__func__, cuda::cudaMalloc, pointer, size);
}
ncclResult_t ncclMemFree(void* pointer) { return call_cuda(__func__, cuda::cudaFree, pointer); }

GPUTLM_PROFILING_ALIAS(ncclGetVersion);
GPUTLM_PROFILING_ALIAS(ncclGetErrorString);
GPUTLM_PROFILING_ALIAS(ncclGetLastError);
GPUTLM_PROFILING_ALIAS(ncclResetDebugInit);
GPUTLM_PROFILING_ALIAS(ncclMemAlloc);
GPUTLM_PROFILING_ALIAS(ncclMemFree);

#pragma GCC visibility pop
}  // extern "C"

}  // namespace gputlm::nccl
