#include "interconnect/tlm/transaction.h"

#include <fmt/core.h>

namespace gputlm {

void copy_enabled_bytes(Byte* to, const Byte* from, const Byte* enables, Bytes size) {
  for (Bytes i = 0; i < size; ++i) to[i] = (to[i] & ~enables[i]) | (from[i] & enables[i]);
}

void transfer(Payload& payload, Byte* memory) {
  if (!payload.is_read() && !payload.is_write()) return;
  Byte* const to = payload.is_read() ? payload.get_data_ptr() : memory;
  const Byte* const from = payload.is_read() ? memory : payload.get_data_ptr();
  const Byte* const enables = payload.get_byte_enable_ptr();
  const unsigned size = payload.get_data_length();
  if (enables == nullptr) {
    std::memcpy(to, from, size);
    return;
  }
  // The enables repeat if they are fewer than the bytes.
  const unsigned period = payload.get_byte_enable_length();
  for (unsigned first = 0; first < size; first += period)
    copy_enabled_bytes(to + first, from + first, enables, std::min(period, size - first));
}

void perform(Payload& request, Byte* memory) {
  GpuExtension* extension = extension_of(request);
  if (extension != nullptr && extension->performed) return;
  if (extension == nullptr || extension->atomic == nullptr) return transfer(request, memory);
  extension->atomic->apply(memory - request.get_address() % kLineBytes);
  extension->atomic->performed = true;
}

std::string get_status_name(tlm::tlm_response_status status) {
  Payload payload;
  payload.set_response_status(status);
  return payload.get_response_string();
}

SimulationError make_response_error(const sc_core::sc_object& unit, bool is_write, Bytes size,
                                    tlm::tlm_response_status status) {
  return SimulationError(fmt::format("{}: a {} of {} bytes got {}", unit.name(),
                                     is_write ? "write" : "read", size, get_status_name(status)));
}

void require_success(const Payload& payload, const sc_core::sc_object& unit) {
  if (!payload.is_response_ok())
    throw make_response_error(unit, payload.is_write(), payload.get_data_length(),
                              payload.get_response_status());
}

void Pool::grow() {
  for (Transaction& transaction :
       *batches_.emplace_back(std::make_unique<std::array<Transaction, kBatch>>())) {
    transaction.set_mm(this);
    free_.push_back(&transaction);
  }
}

void Pool::free(Payload* payload) {
  payload->reset();
  free_.push_back(static_cast<Transaction*>(payload));
}

}  // namespace gputlm
