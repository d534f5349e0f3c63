// Temporary device memory for one library call.
#pragma once

#include "platforms/runtime/kernels/cuda_client.h"

namespace gputlm::kernels {

/// Memory from the device's pool, which is allocated and freed in the order of `stream`.
class StreamAllocation {
 public:
  /// A `size` of 0 allocates nothing.
  StreamAllocation(std::int64_t size, Stream stream);
  StreamAllocation(const StreamAllocation&) = delete;
  StreamAllocation& operator=(const StreamAllocation&) = delete;
  ~StreamAllocation();

  char* get_data() const { return static_cast<char*>(data_); }

 private:
  void* data_ = nullptr;
  Stream stream_;
};

}  // namespace gputlm::kernels
