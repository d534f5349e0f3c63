// The CUDA API as its clients see it. It is declared here so that gputlm builds with no toolkit.
#pragma once

#include <cstddef>
#include <cstdint>

#define GPUTLM_LIBRARY_API extern "C" __attribute__((visibility("default")))

namespace gputlm::kernels {

using Stream = struct OpaqueStream*;  // cudaStream_t

/// Device memory that a library call may overwrite. It is aligned to 256 bytes.
struct Workspace {
  void* data = nullptr;
  std::int64_t size = 0;
};

/// Throws LibraryError, naming `call` and the CUDA error, unless `status` is 0.
void check_cuda_status(int status, const char* call);

/// The calling thread's context. If it has none, the primary context of its device becomes current.
void* get_current_context();

/// The numeric value of a key of the simulated GPU's configuration, such as "sm.count". For a key
/// with named choices, it is the index of the choice.
std::int64_t get_config_value(const char* key);

/// Whether the environment has NVIDIA_TF32_OVERRIDE=0.
bool is_tf32_disabled();

}  // namespace gputlm::kernels
