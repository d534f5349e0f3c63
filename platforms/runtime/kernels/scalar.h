// A coefficient such as alpha, which a caller gives by value or in device memory.
#pragma once

#include "platforms/runtime/kernels/data_type.h"
#include "platforms/runtime/kernels/ptx_value.h"

namespace gputlm::kernels {

/// It can be a member of a kernel's parameter struct.
struct Scalar {
  double value = 0;
  /// If not null, the kernel reads the coefficient from here instead.
  const void* device_pointer = nullptr;
};

/// Reads one element of `type` from host memory.
double read_host_element(const void* element, DataType type);

/// In a generator: loads `scalar`, a member of the parameter struct, in the arithmetic type of
/// `type`. `is_on_device` says whether its device_pointer is set, and `type` is what that points
/// to.
Value load_scalar(const Scalar& scalar, DataType type, bool is_on_device);

}  // namespace gputlm::kernels
