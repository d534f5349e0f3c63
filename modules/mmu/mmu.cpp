#include "modules/mmu/mmu.h"

#include <fmt/core.h>

#include <map>

#include "modules/common/bus_map.h"
#include "modules/common/error.h"

namespace gputlm {

Mmu::Mmu(const sc_core::sc_module_name& name, Clock& clock, const Config& config)
    : sc_module(name),
      faulting("faulting", clock, wire_),
      replayed("replayed", clock, wire_),
      to_host("to_host", clock, wire_),
      clock_(clock),
      config_(config),
      ticker_(clock, [this](Cycles cycle) { keep_awake(cycle); }) {
  from_command_processor.on_message = [this](ResidencyMessage& message) { on_message(message); };
  pass_untimed(faulting, to_host);
  to_host.on_invalidate = [this] {
    for (auto& [address, page] : pages_) page.home = nullptr;
    faulting.invalidate_direct();
  };
  faulting.on_request = [this](Payload& request, Cycles cycle) { on_fault(request, cycle); };
  replayed.on_response = [this](Payload& copy, Cycles cycle) {
    const auto index = static_cast<Transaction&>(copy).index;
    faulting.respond(*originals_[index], cycle, copy.get_response_status());
    originals_.give_back(index);
    copy.release();
  };
}

/// A simulation in which a fault waits for the driver must not look as if it had nothing to do.
void Mmu::keep_awake(Cycles cycle) {
  if (!faults_.empty())
    ticker_.wake_at(std::max(faults_.next_cycle(), cycle + clock_.cycles_in(kMicrosecond)));
}

Mmu::Page& Mmu::page_at(Address address) {
  return pages_[bus::offset_of(address) & ~(config_.page - 1)];
}

/// Returns the pointer to `size` bytes at `address`, and caches it if the grant covers `page`.
Byte* Mmu::request_dmi_pointer(Page& page, Address address, Bytes size) {
  tlm::tlm_dmi dmi;
  if (!to_host.direct(address, dmi) || dmi.get_end_address() < address + size - 1)
    throw SimulationError(fmt::format(
        "managed memory needs a host that grants DMI; it was denied for {} bytes at {:#x}", size,
        address));
  const Address page_start = address & ~(config_.page - 1);
  if (dmi.get_start_address() <= page_start &&
      dmi.get_end_address() >= page_start + config_.page - 1)
    page.home = dmi.get_dmi_ptr() + (page_start - dmi.get_start_address());
  return dmi.get_dmi_ptr() + (address - dmi.get_start_address());
}

void Mmu::translate(Request& request) {
  const Address address = bus::offset_of(request.address);
  const Bytes offset = address & (config_.page - 1);
  Page& page = page_at(address);
  perform(request, page.home != nullptr ? page.home + offset
                                        : request_dmi_pointer(page, address, request.size));
  request.is_performed = true;
  if (page.frame != ResidencyMessage::kAbsent) request.address = page.frame + offset;
}

void Mmu::on_fault(Payload& request, Cycles cycle) {
  if (abandons_) return faulting.respond(request, cycle);
  Page& page = page_at(request.get_address());
  if (page.frame != ResidencyMessage::kAbsent) return replay(request, page.frame, cycle);
  page.waiting.push_back(&request);
  if (page.waiting.size() > 1) return;
  ++stats_.page_faults;
  if (cycle >= batch_due_) batch_due_ = cycle + clock_.cycles_in(config_.fault_time) + 1;
  faults_.push(batch_due_, request.get_address() & ~(config_.page - 1));
  ticker_.wake_at(batch_due_);
}

void Mmu::on_message(ResidencyMessage& message) {
  if (message.kind == ResidencyMessage::kCollect) {
    // The driver asks by SystemC's time, of which the clock may be ahead.
    while (faults_.next_cycle() <= clock_.cycle_after(sc_core::SC_ZERO_TIME))
      message.faults->push_back(faults_.pop());
    return;
  }
  if (message.kind != ResidencyMessage::kReside) {
    abandons_ = message.kind == ResidencyMessage::kAbandon;
    std::map<Address, Page> in_order(pages_.begin(), pages_.end());
    for (const auto& [address, page] : in_order) {
      for (Payload* request : page.waiting) faulting.respond(*request, clock_.now());
    }
    pages_.clear();
    faults_ = {};
    return;
  }
  for (Bytes offset = 0; offset < message.size; offset += config_.page) {
    Page& page = page_at(message.address + offset);
    const bool leaves = message.frame == ResidencyMessage::kAbsent;
    page.frame = message.frame + (leaves ? 0 : offset);
    if (leaves) continue;
    for (Payload* request : std::exchange(page.waiting, {}))
      replay(*request, page.frame, clock_.now());
  }
}

/// It sends a copy, since a payload may not pass a socket on which it is still under way.
void Mmu::replay(Payload& request, Address frame, Cycles cycle) {
  ++stats_.replays;
  Transaction& copy = pool_.take();
  prepare(copy, request.get_command(), frame + (request.get_address() & (config_.page - 1)),
          request.get_data_ptr(), request.get_data_length());
  copy.set_byte_enable_ptr(request.get_byte_enable_ptr());
  copy.set_byte_enable_length(request.get_byte_enable_length());
  const GpuExtension* extension = extension_of(request);
  copy.extension = extension != nullptr ? *extension : GpuExtension();
  copy.index = originals_.take();
  originals_[copy.index] = &request;
  replayed.send(copy, cycle);
}

}  // namespace gputlm
