#pragma once

#include <cstdint>

#include "modules/isa/state/block.h"

namespace gputlm {

/// What a kernel's micro-ops tell the sampling methods.
struct KernelTraits {
  static KernelTraits analyze_kernel(const isa::Kernel& kernel);

  /// The count that time is taken to be proportional to. It does not depend on timing.
  std::uint64_t get_progress(const isa::Retired& retired) const {
    return has_polling_loop ? retired.steady : retired.warp_instructions;
  }

  /// The instruction count then depends on timing, and perhaps on other kernels.
  bool has_polling_loop = false;
  /// It calls printf or malloc, or reads the result of an atomic outside shared memory, as a work
  /// queue does. One block that runs alone is then not representative of the others.
  bool has_dependent_blocks = false;
  bool reads_device_memory = false;
};

}  // namespace gputlm
