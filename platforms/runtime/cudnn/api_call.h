// What every entry point of cuDNN shares: the handle, status codes and error reporting.
#pragma once

#include <functional>
#include <string>

#include "platforms/runtime/kernels/cuda_client.h"
#include "platforms/runtime/kernels/library_error.h"

namespace gputlm::cudnn {

using kernels::require_supported;
using kernels::require_valid;

/// cudnnStatus_t
enum class Status {
  kSuccess = 0,
  kNotInitialized = 1001,
  kBadParameter = 2000,
  kNotSupported = 3000,
  kInternalError = 4000,
  kHostAllocationFailed = 4003,
  kDeviceAllocationFailed = 4004,
  kExecutionFailed = 5000,
};

/// What a cudnnHandle_t points to.
struct Handle {
  kernels::Stream stream = nullptr;
};

/// A backend descriptor was read before cudnnBackendFinalize, or modified after it.
struct FinalizationError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// Runs `body`. If it throws, this prints `function_name` with the message, saves that text for
/// cudnnGetLastErrorString, and returns the corresponding status.
Status run_api_call(const char* function_name, const std::function<void()>& body);

/// Returns the message of the calling thread's last failed call, and clears it.
std::string consume_last_error_message();

/// `name` is the argument's name in NVIDIA's header.
template <typename T>
T* require_pointer(T* pointer, const char* name) {
  require_valid(pointer != nullptr, "{} is null", name);
  return pointer;
}

inline kernels::Stream get_stream(const Handle* handle) {
  return require_pointer(handle, "handle")->stream;
}

/// Stores a result that the caller may decline with a null `destination`.
template <typename T, typename Source>
void write_optional(T* destination, const Source& value) {
  if (destination != nullptr) *destination = static_cast<T>(value);
}

template <typename T>
Status create_object(const char* function_name, T** object) {
  return run_api_call(function_name, [&] {
    require_pointer(object, "the result pointer");
    *object = new T;
  });
}

template <typename T>
Status destroy_object(T* object) {
  delete object;
  return Status::kSuccess;
}

}  // namespace gputlm::cudnn
