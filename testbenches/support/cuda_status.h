#pragma once

#include "platforms/runtime/cuda/api_error.h"

namespace gputlm::test {

/// The status that an entry point with this `body` would return.
template <typename Body>
cuda::Status get_status(Body body) {
  try {
    body();
    return cuda::Status::kSuccess;
  } catch (const cuda::CudaApiError& error) {
    return error.status;
  }
}

}  // namespace gputlm::test

#define EXPECT_CUDA_STATUS(expression, expected) \
  EXPECT_EQ(gputlm::test::get_status([&] { expression; }), gputlm::cuda::Status::expected)
