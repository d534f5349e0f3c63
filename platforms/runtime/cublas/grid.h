// The launch shape of kernels that are bound by memory bandwidth.
#pragma once

#include <algorithm>

#include "platforms/runtime/kernels/launch.h"

namespace gputlm::cublas {

inline constexpr int kThreadsPerBlock = 256;
/// The widest load or store, in bytes.
inline constexpr int kVectorSize = 16;

inline std::int64_t divide_rounding_up(std::int64_t dividend, std::int64_t divisor) {
  return (dividend + divisor - 1) / divisor;
}

inline bool is_vector_aligned(const void* pointer) {
  return reinterpret_cast<std::uintptr_t>(pointer) % kVectorSize == 0;
}

/// At most one wave of blocks, which loop over `tile_count` tiles.
inline kernels::LaunchShape make_streaming_shape(std::int64_t tile_count) {
  kernels::LaunchShape shape;
  shape.thread_count = kThreadsPerBlock;
  shape.blocks_per_sm = 4;
  shape.grid[0] = std::min(tile_count, shape.blocks_per_sm * kernels::get_config_value("sm.count"));
  return shape;
}

}  // namespace gputlm::cublas
