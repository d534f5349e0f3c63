#pragma once

#include <deque>
#include <optional>
#include <string>
#include <vector>

#include "modules/isa/ir/kernel.h"
#include "modules/isa/state/fault.h"

namespace gputlm {
namespace isa {
class SystemCalls;
}  // namespace isa

/// What a driver and its GPU exchange outside the modelled links: things that hardware keeps in
/// memory in forms that are not modelled, and diagnosis that hardware cannot give.
class SideBand {
 public:
  virtual ~SideBand() = default;

  /// Instruction memory is not modelled, so a driver puts decoded kernels here.
  virtual std::deque<isa::Kernel>& kernels() = 0;
  /// The printf buffer and the heap.
  virtual isa::SystemCalls& system_calls() = 0;
  /// The first since the last ClearFaultCommand.
  virtual const std::optional<isa::Fault>& fault() const = 0;
  /// Ends the running kernels, as if they had met this fault of another GPU.
  virtual void abort(const isa::Fault& fault) = 0;
  /// For a checkpoint, by virtual address. False if one is not mapped.
  virtual bool read_untimed(Address address, Byte* bytes, Bytes size) = 0;
  /// The managed pages of a batch of faults that has become due, by their address on the bus.
  virtual std::vector<Address> take_page_faults() = 0;
  /// Returns nullopt if the GPU has progressed since the previous call, or still can. Otherwise it
  /// returns what the resident warps wait for, which is empty if the GPU is idle.
  virtual std::optional<std::string> detect_deadlock() = 0;
  /// It has been reset since it was given a ring.
  virtual bool has_lost_ring() const = 0;
};

}  // namespace gputlm
