// cudnnBackendFinalize, and the engines that it offers.
//
// Engine 0 may use the tensor cores. An f32 graph also has engine 1, which does not round to tf32.
// Both are deterministic and have no knobs: the kernel's tiles follow from the simulated GPU.
#pragma once

#include "platforms/runtime/cudnn/backend_descriptor.h"

namespace gputlm::cudnn {

/// Validates the attributes of `descriptor`, and computes its read-only ones. Throws LibraryError.
void finalize_descriptor(BackendDescriptor& descriptor);

}  // namespace gputlm::cudnn
