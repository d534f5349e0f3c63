#pragma once

namespace gputlm::cuda {

/// The flags of cudaMallocArray and cudaMalloc3DArray.
enum ArrayFlag : unsigned {
  kArrayLayered = 0x01,
  kArraySurfaceLoadStore = 0x02,
  kArrayCubemap = 0x04,
  kArrayTextureGather = 0x08,
  kArraySparse = 0x40,
  kArrayDeferredMapping = 0x80
};

}  // namespace gputlm::cuda
