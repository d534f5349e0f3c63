// Reductions across threads in a kernel that is being generated.
#pragma once

#include <functional>

#include "platforms/runtime/kernels/ptx_value.h"

namespace gputlm::kernels {

inline constexpr int kWarpSize = 32;

/// Combines two threads' tuples. It must be associative and commutative.
using Combiner = std::function<Values(const Values& left, const Values& right)>;
/// The Combiner that adds element by element.
Values add_values(const Values& left, const Values& right);

/// `value` of the lane whose index is this lane's xor `lane_mask`.
Value shuffle_xor(const Value& value, int lane_mask);
/// Gives every lane the combination of its group: `lane_count` lanes, `lane_stride` apart.
Values reduce_across_lanes(Values values, const Combiner& combine, int lane_count = kWarpSize,
                           int lane_stride = 1);
/// Gives every thread the block's combination. `thread_count` is a power of two, at least 32. It
/// overwrites the first get_reduction_shared_size() bytes of shared memory.
Values reduce_across_block(const Values& values, const Combiner& combine, int thread_count);
inline int get_reduction_shared_size(int value_count) { return value_count * kWarpSize * 8; }

}  // namespace gputlm::kernels
