// Conversion between host pointers and addresses of the unified address space.
#pragma once

#include <cstdint>

#include "modules/common/types.h"

namespace gputlm {

inline Address address_of(const void* pointer) { return reinterpret_cast<std::uintptr_t>(pointer); }
inline void* pointer_to(Address address) {
  return reinterpret_cast<void*>(address);  // NOLINT(performance-no-int-to-ptr)
}

}  // namespace gputlm
