// The structs of the texture calls that abi.h lacks, and the calls whose structs grew in CUDA 13.
#pragma once

#include "platforms/runtime/cuda/abi.h"

namespace gputlm::cuda {

/// cudaResourceViewDesc of CUDA 12.
struct ResourceView {
  unsigned format;
  Triple extent;
  unsigned first_level;
  unsigned last_level;
  unsigned first_layer;
  unsigned last_layer;
};

/// cudaResourceViewDesc of CUDA 13.
struct ResourceView13 {
  ResourceView view;
  unsigned reserved[16];
};

/// cudaResourceDesc of CUDA 13.
struct ResourceDescription13 {
  ResourceDescription resource;
  int reserved[18];
  unsigned flags;
};

// libcudart.so.13 exports these without the suffix. The names without it take CUDA 12's structs.
GPUTLM_CUDA_API Status cudaCreateTextureObject_cuda13(std::uint64_t* handle,
                                                      const ResourceDescription13* resource,
                                                      const TextureDescription* sampler,
                                                      const ResourceView13* view);
GPUTLM_CUDA_API Status cudaGetTextureObjectResourceDesc_cuda13(ResourceDescription13* resource,
                                                               std::uint64_t handle);
GPUTLM_CUDA_API Status cudaGetTextureObjectResourceViewDesc_cuda13(ResourceView13* view,
                                                                   std::uint64_t handle);

}  // namespace gputlm::cuda
