// Handles and their modes, and the names of statuses.
#include "platforms/runtime/cublas/api_call.h"

namespace gputlm::cublas {
namespace {

constexpr int kDisallowReducedPrecisionReduction = 16;

struct StatusText {
  int status;
  const char* name;
  const char* description;
};

const StatusText& get_status_text(int status) {
  static constexpr StatusText kTexts[] = {
      {0, "CUBLAS_STATUS_SUCCESS", "success"},
      {1, "CUBLAS_STATUS_NOT_INITIALIZED", "the handle is not initialized"},
      {3, "CUBLAS_STATUS_ALLOC_FAILED", "a memory allocation failed"},
      {7, "CUBLAS_STATUS_INVALID_VALUE", "an argument is invalid"},
      {8, "CUBLAS_STATUS_ARCH_MISMATCH", "the GPU architecture lacks a required feature"},
      {11, "CUBLAS_STATUS_MAPPING_ERROR", "an access to device memory failed"},
      {13, "CUBLAS_STATUS_EXECUTION_FAILED", "a kernel or a copy failed to execute"},
      {14, "CUBLAS_STATUS_INTERNAL_ERROR", "an internal operation failed"},
      {15, "CUBLAS_STATUS_NOT_SUPPORTED", "the request is not supported"},
      {16, "CUBLAS_STATUS_LICENSE_ERROR", "a license check failed"}};
  static constexpr StatusText kUnknown{-1, "<unknown>", "unknown status"};
  for (const StatusText& text : kTexts)
    if (text.status == status) return text;
  return kUnknown;
}

Status create_handle_for(const char* name, Handle** handle) {
  return run_call(name, [&] {
    require_pointer(handle, "handle");
    *handle = create_handle();
  });
}

bool parse_binary_mode(int mode) {
  require_valid(mode == 0 || mode == 1, "mode is {}; expected 0 or 1", mode);
  return mode == 1;
}

}  // namespace

GPUTLM_LIBRARY_API Status cublasCreate_v2(Handle** handle) {
  return create_handle_for(__func__, handle);
}
GPUTLM_LIBRARY_API Status cublasLtCreate(Handle** handle) {
  return create_handle_for(__func__, handle);
}
GPUTLM_LIBRARY_API Status cublasDestroy_v2(Handle* handle) {
  return run_call(__func__, handle, [&] { destroy_handle(handle); });
}
GPUTLM_LIBRARY_API Status cublasLtDestroy(Handle* handle) {
  return run_call(__func__, handle, [&] { destroy_handle(handle); });
}

/// As documented, it also restores the default workspace.
GPUTLM_LIBRARY_API Status cublasSetStream_v2(Handle* handle, Stream stream) {
  return run_call(__func__, handle, [&] {
    handle->stream = stream;
    handle->workspace.reset();
  });
}
GPUTLM_LIBRARY_API Status cublasGetStream_v2(Handle* handle, Stream* stream) {
  return run_call(__func__, handle, [&] { write_result(stream, handle->stream); });
}

GPUTLM_LIBRARY_API Status cublasSetWorkspace_v2(Handle* handle, void* data, std::size_t size) {
  return run_call(__func__, handle, [&] { handle->workspace = make_workspace(data, size); });
}

GPUTLM_LIBRARY_API Status cublasSetPointerMode_v2(Handle* handle, int mode) {
  return run_call(__func__, handle, [&] {
    handle->pointer_mode = parse_binary_mode(mode) ? PointerMode::kDevice : PointerMode::kHost;
  });
}
GPUTLM_LIBRARY_API Status cublasGetPointerMode_v2(Handle* handle, PointerMode* mode) {
  return run_call(__func__, handle, [&] { write_result(mode, handle->pointer_mode); });
}

GPUTLM_LIBRARY_API Status cublasSetAtomicsMode(Handle* handle, int mode) {
  return run_call(__func__, handle, [&] { handle->allows_atomics = parse_binary_mode(mode); });
}
GPUTLM_LIBRARY_API Status cublasGetAtomicsMode(Handle* handle, int* mode) {
  return run_call(__func__, handle, [&] { write_result(mode, handle->allows_atomics ? 1 : 0); });
}

GPUTLM_LIBRARY_API Status cublasSetMathMode(Handle* handle, int mode) {
  constexpr int kEmulationFlags = 4 | 8;
  return run_call(__func__, handle, [&] {
    require_valid(mode >= 0 && mode < 2 * kDisallowReducedPrecisionReduction,
                  "mode is {}; expected a cublasMath_t", mode);
    require_supported((mode & kEmulationFlags) == 0,
                      "mode {} is not supported: it selects floating-point emulation", mode);
    handle->math_mode = static_cast<MathMode>(mode & ~kDisallowReducedPrecisionReduction);
    handle->allows_reduced_precision_reduction = (mode & kDisallowReducedPrecisionReduction) == 0;
  });
}
GPUTLM_LIBRARY_API Status cublasGetMathMode(Handle* handle, int* mode) {
  return run_call(__func__, handle, [&] {
    const int flag =
        handle->allows_reduced_precision_reduction ? 0 : kDisallowReducedPrecisionReduction;
    write_result(mode, static_cast<int>(handle->math_mode) | flag);
  });
}

GPUTLM_LIBRARY_API Status cublasSetSmCountTarget(Handle* handle, int target) {
  return run_call(__func__, handle, [&] {
    validate_sm_count_target(target, "smCountTarget");
    handle->sm_count_target = target;
  });
}
GPUTLM_LIBRARY_API Status cublasGetSmCountTarget(Handle* handle, int* target) {
  return run_call(__func__, handle, [&] { write_result(target, handle->sm_count_target); });
}

GPUTLM_LIBRARY_API const char* cublasGetStatusName(int status) {
  return get_status_text(status).name;
}
GPUTLM_LIBRARY_API const char* cublasGetStatusString(int status) {
  return get_status_text(status).description;
}
GPUTLM_LIBRARY_API const char* cublasLtGetStatusName(int status) {
  return cublasGetStatusName(status);
}
GPUTLM_LIBRARY_API const char* cublasLtGetStatusString(int status) {
  return cublasGetStatusString(status);
}

}  // namespace gputlm::cublas
