// Temporary device memory for the kernels of one call.
#pragma once

#include "platforms/runtime/cublas/api_call.h"
#include "platforms/runtime/kernels/stream_allocation.h"

namespace gputlm::cublas {

/// It is the handle's workspace if that has `size` bytes. Otherwise it is allocated and freed in
/// the order of the handle's stream, so concurrent streams, devices and graphs never share it.
class ScratchBuffer {
 public:
  ScratchBuffer(const Handle& handle, std::int64_t size);

  void* get_data() const { return data_; }
  /// Copies its first `size` bytes after the stream's kernels, and waits for the copy.
  void copy_to_host(void* destination, std::size_t size) const;

 private:
  Stream stream_;
  kernels::StreamAllocation allocation_;
  void* data_;
};

/// `handle` with the default workspace, for a call that needs two buffers at once.
inline Handle remove_workspace(Handle handle) {
  handle.workspace.reset();
  return handle;
}

}  // namespace gputlm::cublas
