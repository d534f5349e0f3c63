#pragma once

#include <functional>
#include <optional>

#include "interconnect/tlm/transaction.h"
#include "modules/command_processor/command_ring.h"
#include "modules/isa/state/fault.h"

namespace gputlm {

/// The register file of registers.h and the interrupt line, as doc/device.md specifies them.
class ControlRegisters {
 public:
  /// What the status and error registers show.
  struct Status {
    bool is_busy;
    bool is_resetting;
    const isa::Fault* fault;  // Null if there is none.
  };
  struct Callbacks {
    std::function<Status()> get_status;
    std::function<void()> start_reset;
    std::function<void(const isa::Fault&, Cycles)> raise_fault;
    /// A write to Register::kRelease may have added a command to the ring in that cycle.
    std::function<void(Cycles)> on_release;
    /// Called when the level changes.
    std::function<void(bool)> set_interrupt_level;
  };

  /// `ring` must outlive the registers.
  ControlRegisters(Bytes memory_size, CommandRing& ring, Callbacks callbacks);

  /// Performs a read or write whose address is an offset in the register file.
  tlm::tlm_response_status access(Payload& payload, Cycles cycle);
  /// Sets the bits of `causes` in Register::kInterruptStatus.
  void raise_interrupt(std::uint64_t causes);
  void clear_interrupts(std::uint64_t causes);

 private:
  std::optional<std::uint64_t> read_register(Register which) const;
  bool write_register(Register which, std::uint64_t value, Cycles cycle);
  void write_doorbell(std::uint64_t value, Cycles cycle);
  tlm::tlm_response_status write_release(Payload& payload, Cycles cycle);
  void update_interrupt_level();

  Bytes memory_size_;
  CommandRing& ring_;
  Callbacks callbacks_;
  std::uint64_t interrupt_status_ = 0;
  std::uint64_t interrupt_enable_ = 0;
  bool interrupt_level_ = false;
};

}  // namespace gputlm
