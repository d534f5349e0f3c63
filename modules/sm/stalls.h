// What the SM tells a profiler about each instruction.
#pragma once

#include <array>
#include <cstdint>

#include "modules/common/types.h"
#include "modules/sm/stall_reason.h"

namespace gputlm {
namespace isa {
class Warp;
}  // namespace isa

/// The executions of one instruction, and the scheduler-cycles that are charged to it.
struct InstructionCounts {
  std::uint64_t executed = 0;
  std::uint64_t threads = 0;
  std::array<Cycles, kStallCount> stalls{};
};

/// A warp issues its next op, which has yet to execute.
struct Issued {
  const isa::Warp& warp;
  Cycles cycle;
  unsigned issues;  // The cycles that it takes to issue.
  Cycles idle_since;
  Cycles ready_at;
  Stall waited_for;  // From idle_since to ready_at.
};

}  // namespace gputlm
