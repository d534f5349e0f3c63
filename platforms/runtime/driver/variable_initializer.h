#pragma once

#include <vector>

#include "platforms/runtime/driver/memory.h"

namespace gputlm {

/// Writes the initial values of a module's variables with few commands. Each variable has its own
/// allocation, but adjacent allocations share one fill and one copy, which also cover the unused
/// bytes between them.
class VariableInitializer {
 public:
  VariableInitializer(Streams& streams, Memory& memory, StreamId stream);

  /// Adds the new allocation of `size` bytes at `address`, which gets `leading_bytes` and then
  /// zeros.
  void add_variable(Address address, Bytes size, const std::vector<Byte>& leading_bytes);
  /// Submits the commands, and waits for them. Takes no simulated time if there are none.
  void write_variables();

 private:
  struct Range {
    Address begin;
    Address end;
  };
  struct Copy {
    Address address;
    std::vector<Byte> bytes;
  };
  /// Adjacent device allocations, or the initialized bytes of one managed allocation.
  struct Extent {
    Range range;
    bool needs_fill = false;
    std::vector<Copy> copies{};
  };

  void clear_nonzero_chunks(Range range);

  Streams& streams_;
  Memory& memory_;
  StreamId stream_;
  std::vector<Extent> extents_;
  std::vector<Range> large_zero_ranges_;  // The parts of large variables that no extent includes.
};

}  // namespace gputlm
