// What all entry points share: the handle, argument checks, and the conversion of errors to
// statuses.
#pragma once

#include <functional>
#include <optional>

#include "platforms/runtime/cublas/abi.h"
#include "platforms/runtime/kernels/library_error.h"
#include "platforms/runtime/kernels/scalar.h"

namespace gputlm::cublas {

using kernels::DataType;
using kernels::require_supported;
using kernels::require_valid;
using kernels::Scalar;
using kernels::Stream;
using kernels::Workspace;

/// Both cublasHandle_t and cublasLtHandle_t. It owns nothing on a device.
struct Handle {
  Stream stream = nullptr;
  std::optional<Workspace> workspace;  // From cublasSetWorkspace.
  PointerMode pointer_mode = PointerMode::kHost;
  MathMode math_mode = MathMode::kDefault;
  int sm_count_target = 0;
  // No kernel uses these two permissions: each sums in a fixed order, in its accumulators' type.
  bool allows_atomics = false;
  bool allows_reduced_precision_reduction = true;
};

/// Runs `body`. If it throws, prints the error with the entry point's `name`, and returns its
/// status.
Status run_call(const char* name, const std::function<void()>& body);
/// The same, but returns kNotInitialized unless `handle` is from create_handle.
Status run_call(const char* name, const Handle* handle, const std::function<void()>& body);

Handle* create_handle();
void destroy_handle(Handle* handle);

// These throw LibraryError. `name` is the parameter's name in NVIDIA's header.

void require_pointer(const void* pointer, const char* name);
void require_at_least(std::int64_t value, std::int64_t minimum, const char* name);
/// Returns a workspace from the program's arguments.
Workspace make_workspace(void* data, std::size_t size);
/// Kernels are chosen for the whole GPU, so `target` must be 0 or at least its SM count.
void validate_sm_count_target(int target, const char* name);
Scalar read_scalar(const void* pointer, DataType type, PointerMode mode, const char* name);

/// Whether `scalar` is in host memory and equals `value`.
inline bool is_constant(const Scalar& scalar, double value) {
  return scalar.device_pointer == nullptr && scalar.value == value;
}

/// `pointer` + `byte_count`
inline const void* add_offset(const void* pointer, std::int64_t byte_count) {
  return static_cast<const char*>(pointer) + byte_count;
}

template <typename T>
void write_result(T* result, T value) {
  require_pointer(result, "the result pointer");
  *result = value;
}

}  // namespace gputlm::cublas
