// The events of a command processor that a platform can observe. Free of SystemC.
#pragma once

#include <cstdint>

#include "modules/command_processor/commands.h"
#include "modules/isa/state/block.h"
#include "modules/sampling/estimate.h"

namespace gputlm {

/// The state of one launch.
struct KernelProgress {
  const isa::Launch* launch;
  QueueId queue;
  std::uint64_t finished_blocks;
  isa::Retired retired;  // By timed and untimed blocks.
  Cycles setup = 0;      // From the start to the dispatch of the first block.
  Estimate estimate{};   // Final only in kernel_ended.
  isa::Retired timed{};  // The part of `retired` that ran on the SMs.
};

class CommandObserver {
 public:
  virtual ~CommandObserver() = default;

  virtual void kernel_began(const KernelProgress& /*kernel*/, Cycles /*cycle*/) {}
  virtual void kernel_ended(const KernelProgress& /*kernel*/, Cycles /*cycle*/, bool /*aborted*/) {}
  virtual void copy_began(unsigned /*engine*/, const CopyMessage& /*copy*/, Cycles /*cycle*/) {}
  virtual void copy_ended(unsigned /*engine*/, Cycles /*cycle*/) {}
  virtual void block_placed(const isa::Launch& /*launch*/, std::uint64_t /*block*/, unsigned /*sm*/,
                            Cycles /*cycle*/) {}
  virtual void block_retired(const isa::Launch& /*launch*/, std::uint64_t /*block*/,
                             unsigned /*sm*/, Cycles /*cycle*/) {}
};

}  // namespace gputlm
