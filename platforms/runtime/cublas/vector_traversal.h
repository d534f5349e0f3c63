// The loop of a level-1 kernel over one or two vectors, in a kernel that is being generated.
#pragma once

#include <functional>
#include <string>

#include "platforms/runtime/cublas/grid.h"
#include "platforms/runtime/cublas/operands.h"
#include "platforms/runtime/kernels/memory_access.h"

namespace gputlm::cublas {

using kernels::Value;
using kernels::Values;

/// It can be a member of a kernel's parameter struct.
struct Vectors {
  std::int64_t length;
  gemm::Matrix x;  // From make_column.
  gemm::Matrix y;  // Has the type of x. Its `data` is null in an operation on one vector.
};

/// Consecutive elements that one thread accesses with one instruction.
struct VectorChunk {
  Value index;  // Of the first element.
  Value is_in_bounds;
  int element_count;
  kernels::Address x_address;
  kernels::Address y_address;
  Values x_words;  // Zeros if the chunk is out of bounds.
  Values y_words;
};

/// Such as "f32_x4": everything about `vectors`, except whether it has y, that a kernel depends on.
std::string format_traversal_name(const Vectors& vectors);
kernels::LaunchShape make_traversal_shape(const Vectors& vectors);

/// Calls `visit` for the chunks of the calling thread, in increasing order of index. `vectors` is a
/// member of the parameter struct. `y_words` is empty unless `loads_y`.
void emit_traversal(const Vectors& vectors, bool loads_y,
                    const std::function<void(const VectorChunk&)>& visit);

}  // namespace gputlm::cublas
