// The level-1 operations that write vectors.
#pragma once

#include "platforms/runtime/cublas/vector_traversal.h"

namespace gputlm::cublas {

enum class Update { kAxpy, kScal, kRot, kCopy, kSwap };

struct UpdateParameters {
  Vectors vectors;  // Not empty.
  Scalar alpha;     // For rot, the cosine.
  Scalar sine;
  DataType scalar_type;
};

/// Throws LibraryError.
void run_update(Update update, const UpdateParameters& parameters, Stream stream);

}  // namespace gputlm::cublas
