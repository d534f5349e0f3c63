// The level-1 operations that reduce vectors to a scalar. The order of the sums depends only on the
// arguments and the GPU.
#pragma once

#include "platforms/runtime/cublas/vector_traversal.h"

namespace gputlm::cublas {

enum class Reduction { kDot, kNrm2, kAsum, kIamax, kIamin };

/// Writes `result_size` bytes to `result`, which is in host or device memory by the handle's
/// pointer mode: an element of the vectors' type, or a 1-based index. Empty vectors give 0. In host
/// mode it waits for the stream. Throws LibraryError.
void run_reduction(const Handle& handle, Reduction reduction, const Vectors& vectors, void* result,
                   int result_size);

}  // namespace gputlm::cublas
