#include "modules/command_processor/control_registers.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "modules/common/bus_map.h"

namespace gputlm {
namespace {

constexpr Bytes kRegisterBytes = sizeof(std::uint64_t);

}  // namespace

ControlRegisters::ControlRegisters(Bytes memory_size, CommandRing& ring, Callbacks callbacks)
    : memory_size_(memory_size), ring_(ring), callbacks_(std::move(callbacks)) {}

tlm::tlm_response_status ControlRegisters::access(Payload& payload, Cycles cycle) {
  const Address offset = payload.get_address() % kRegisterBytes;
  const Bytes size = payload.get_data_length();
  const auto which = static_cast<Register>(payload.get_address() - offset);
  if (which == Register::kRelease && offset == 0) return write_release(payload, cycle);
  const std::optional<std::uint64_t> old_value = read_register(which);
  if (!old_value) return tlm::TLM_ADDRESS_ERROR_RESPONSE;
  if ((size != kRegisterBytes && size != sizeof(Word)) || offset % size != 0 ||
      payload.get_streaming_width() < size)
    return tlm::TLM_BURST_ERROR_RESPONSE;
  // The half that a 32-bit write does not cover keeps its value, and so must clear no interrupt.
  std::uint64_t value = payload.is_write() && which == Register::kInterruptStatus ? 0 : *old_value;
  transfer(payload, reinterpret_cast<Byte*>(&value) + offset);
  // The low half of the doorbell carries into the high one, since no order of writing both is safe.
  if (which == Register::kDoorbell && size == sizeof(Word) && offset == 0)
    value = std::max<std::int64_t>(static_cast<std::int32_t>(value - *old_value), 0) + *old_value;
  return !payload.is_write() || write_register(which, value, cycle)
             ? tlm::TLM_OK_RESPONSE
             : tlm::TLM_COMMAND_ERROR_RESPONSE;
}

/// Returns nullopt for an offset that has no readable register.
std::optional<std::uint64_t> ControlRegisters::read_register(Register which) const {
  const Status status = callbacks_.get_status();
  switch (which) {
    case Register::kId: return kDeviceId;
    case Register::kMemorySize: return memory_size_;
    case Register::kControl: return 0;
    case Register::kStatus:
      return (status.is_busy ? kStatusBusy : 0U) | (status.is_resetting ? kStatusResetting : 0U);
    case Register::kInterruptStatus: return interrupt_status_;
    case Register::kInterruptEnable: return interrupt_enable_;
    case Register::kRingBase: return ring_.base;
    case Register::kRingSize: return ring_.size;
    case Register::kDoorbell: return ring_.doorbell();
    case Register::kFetched: return ring_.fetched();
    case Register::kError:
      return status.fault != nullptr && !status.is_resetting ? status.fault->kind + 1 : 0;
    case Register::kErrorAddress:
      return status.fault != nullptr ? status.fault->address.value_or(0) : 0;
    default: return std::nullopt;
  }
}

/// Returns false for a read-only register.
bool ControlRegisters::write_register(Register which, std::uint64_t value, Cycles cycle) {
  switch (which) {
    case Register::kControl:
      if ((value & kControlReset) != 0) callbacks_.start_reset();
      break;
    case Register::kInterruptStatus: clear_interrupts(value); break;
    case Register::kInterruptEnable:
      interrupt_enable_ = value;
      update_interrupt_level();
      break;
    case Register::kRingBase: ring_.base = value; break;
    case Register::kRingSize: ring_.size = value; break;
    case Register::kDoorbell: write_doorbell(value, cycle); break;
    default: return false;
  }
  return true;
}

void ControlRegisters::write_doorbell(std::uint64_t value, Cycles cycle) {
  std::string error;
  if (ring_.base > bus::kManaged || ring_.size > bus::kManaged - ring_.base) {
    error = fmt::format("the command ring of {} bytes at {:#x} exceeds the address limit {:#x}",
                        ring_.size, ring_.base, bus::kManaged);
  } else if (!ring_.ring(value, cycle)) {
    error = fmt::format("doorbell value {} leaves {} bytes to fetch; the ring size is {}", value,
                        value - ring_.fetched(), ring_.size);
  }
  if (!error.empty()) callbacks_.raise_fault({isa::Fault::kBadCommand, error}, cycle);
}

tlm::tlm_response_status ControlRegisters::write_release(Payload& payload, Cycles cycle) {
  Signal signal{};
  if (!payload.is_write()) return tlm::TLM_COMMAND_ERROR_RESPONSE;
  if (payload.get_data_length() != sizeof(signal)) return tlm::TLM_BURST_ERROR_RESPONSE;
  transfer(payload, reinterpret_cast<Byte*>(&signal));
  // A wait for zero commands completes at once, which counts as a completion of its queue.
  if (!callbacks_.get_status().is_resetting)
    ring_.insert({CommandKind::kWait, static_cast<QueueId>(signal.value),
                  std::vector<Byte>(sizeof(WaitCommand)), cycle});
  callbacks_.on_release(cycle);
  return tlm::TLM_OK_RESPONSE;
}

void ControlRegisters::raise_interrupt(std::uint64_t causes) {
  interrupt_status_ |= causes;
  update_interrupt_level();
}

void ControlRegisters::clear_interrupts(std::uint64_t causes) {
  interrupt_status_ &= ~causes;
  update_interrupt_level();
}

void ControlRegisters::update_interrupt_level() {
  const bool level = (interrupt_status_ & interrupt_enable_) != 0;
  if (std::exchange(interrupt_level_, level) != level) callbacks_.set_interrupt_level(level);
}

}  // namespace gputlm
