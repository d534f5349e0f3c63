// What device code asks of the driver's library: printf, assert, malloc and free.
#pragma once

#include <string>

#include "modules/common/range_allocator.h"
#include "modules/isa/memory/untimed_memory.h"

namespace gputlm::isa {

class Warp;

class SystemCalls {
 public:
  explicit SystemCalls(UntimedMemory& memory) : memory_(memory) {}

  /// Executes a kSystemCall for each of `lanes`. Throws a Fault for a failed assertion.
  void execute(const MicroOp& op, Warp& warp, LaneMask lanes);

  // Waiting for the host to pass them on.
  std::string output;
  std::string errors;

  RangeAllocator heap;

 private:
  UntimedMemory& memory_;
};

}  // namespace gputlm::isa
