// Versions, error strings and handles.
#include <cstdio>
#include <iterator>
#include <utility>

#include "platforms/runtime/cudnn/api_call.h"

extern "C" int cuDriverGetVersion(int* version);

namespace gputlm::cudnn {
namespace {

// Major, minor and patch level. PyTorch needs at least the minor version that it was compiled
// with, and above 9.15.0 it prefers cuDNN's attention, which this library lacks.
constexpr int kVersionParts[] = {9, 15, 0};
// The newest SASS target that the simulator runs is sm_90.
constexpr std::size_t kMaxDeviceVersion = 900;

}  // namespace

GPUTLM_LIBRARY_API std::size_t cudnnGetVersion() {
  return kVersionParts[0] * 10000 + kVersionParts[1] * 100 + kVersionParts[2];
}

GPUTLM_LIBRARY_API std::size_t cudnnGetMaxDeviceVersion() { return kMaxDeviceVersion; }

GPUTLM_LIBRARY_API std::size_t cudnnGetCudartVersion() {
  int version = 0;
  cuDriverGetVersion(&version);
  return version;
}

GPUTLM_LIBRARY_API Status cudnnGetProperty(int type, int* value) {
  return run_api_call(__func__, [&] {
    require_valid(type >= 0 && type < 3, "type is {}; expected 0 to 2", type);
    *require_pointer(value, "value") = kVersionParts[type];
  });
}

// NVIDIA's sublibraries compare their versions. Here they are all one library.
GPUTLM_LIBRARY_API Status cudnnGraphVersionCheck() { return Status::kSuccess; }
GPUTLM_LIBRARY_API Status cudnnOpsVersionCheck() { return Status::kSuccess; }
GPUTLM_LIBRARY_API Status cudnnCnnVersionCheck() { return Status::kSuccess; }
GPUTLM_LIBRARY_API Status cudnnAdvVersionCheck() { return Status::kSuccess; }

GPUTLM_LIBRARY_API const char* cudnnGetErrorString(int status) {
  static constexpr std::pair<int, const char*> kNames[] = {
      {0, "CUDNN_STATUS_SUCCESS"},
      {1001, "CUDNN_STATUS_NOT_INITIALIZED"},
      {2000, "CUDNN_STATUS_BAD_PARAM"},
      {3000, "CUDNN_STATUS_NOT_SUPPORTED"},
      {4000, "CUDNN_STATUS_INTERNAL_ERROR"},
      {4003, "CUDNN_STATUS_INTERNAL_ERROR_HOST_ALLOCATION_FAILED"},
      {4004, "CUDNN_STATUS_INTERNAL_ERROR_DEVICE_ALLOCATION_FAILED"},
      {5000, "CUDNN_STATUS_EXECUTION_FAILED"}};
  // A specific code that this library never returns gets the name of its category.
  for (const int code : {status, status < 1000 ? status : status / 1000 * 1000}) {
    for (const auto& [known_code, name] : kNames) {
      if (known_code == code) return name;
    }
  }
  return "CUDNN_UNKNOWN_STATUS";
}

GPUTLM_LIBRARY_API void cudnnGetLastErrorString(char* message, std::size_t max_size) {
  const std::string text = consume_last_error_message();
  if (message != nullptr) std::snprintf(message, max_size, "%s", text.c_str());
}

GPUTLM_LIBRARY_API Status cudnnCreate(Handle** handle) {
  return run_api_call(__func__, [&] {
    require_pointer(handle, "handle");
    kernels::get_current_context();
    *handle = new Handle;
  });
}

GPUTLM_LIBRARY_API Status cudnnDestroy(Handle* handle) { return destroy_object(handle); }

GPUTLM_LIBRARY_API Status cudnnSetStream(Handle* handle, kernels::Stream stream) {
  return run_api_call(__func__, [&] { require_pointer(handle, "handle")->stream = stream; });
}

GPUTLM_LIBRARY_API Status cudnnGetStream(const Handle* handle, kernels::Stream* stream) {
  return run_api_call(__func__, [&] { *require_pointer(stream, "streamId") = get_stream(handle); });
}

}  // namespace gputlm::cudnn
