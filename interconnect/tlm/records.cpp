#include "interconnect/tlm/records.h"

namespace gputlm {

void Request::set_byte_enables(const Byte* enables) {
  byte_enables = enables;
  for (const unsigned sector : SetBits(overwritten_sectors)) {
    const Byte* const first = enables + (sector * kSectorBytes - address % kLineBytes);
    if (std::memchr(first, TLM_BYTE_DISABLED, kSectorBytes) != nullptr)
      overwritten_sectors &= ~bit(sector);
  }
}

Request::Command get_command(Payload& payload) {
  if (atomic_of(payload) != nullptr) return Request::kAtomic;
  return payload.is_write()  ? Request::kWrite
         : payload.is_read() ? Request::kRead
                             : Request::kIgnore;
}

Request to_request(Payload& payload) {
  Request request = Request::make(get_command(payload), payload.get_address(),
                                  payload.get_data_ptr(), payload.get_data_length());
  if (request.command == Request::kAtomic) {
    request.atomic = atomic_of(payload);
  } else if (payload.get_byte_enable_ptr() != nullptr) {
    // With enables that repeat, no sector counts as overwritten.
    if (payload.get_byte_enable_length() < request.size) request.overwritten_sectors = 0;
    request.set_byte_enables(payload.get_byte_enable_ptr());
  }
  request.payload = &payload;
  request.has_payload = true;

  if (const GpuExtension* extension = extension_of(payload)) {
    request.returns_sectors = extension->sectors != 0;
    if (request.returns_sectors) request.sectors = extension->sectors;
    request.wire_bytes = request_bytes_on_chip(payload);
    request.origin = extension->origin;
    request.is_performed = extension->performed;
    request.evicts_first = extension->evicts_first;
  }
  return request;
}

void fill_transaction(Transaction& transaction, const Request& request) {
  const tlm::tlm_command command = request.command == Request::kWrite    ? tlm::TLM_WRITE_COMMAND
                                   : request.command == Request::kIgnore ? tlm::TLM_IGNORE_COMMAND
                                                                         : tlm::TLM_READ_COMMAND;
  prepare(transaction, command, request.address, request.data, request.size);
  if (request.command != Request::kAtomic && request.byte_enables != nullptr) {
    transaction.set_byte_enable_ptr(const_cast<Byte*>(request.byte_enables));
    transaction.set_byte_enable_length(request.size);
  }
  GpuExtension& extension = transaction.extension;
  extension.sectors = request.returns_sectors ? request.sectors : 0;
  extension.performed = request.is_performed;
  extension.evicts_first = request.evicts_first;
  extension.wire_bytes = request.wire_bytes;
  extension.origin = request.origin;
  extension.atomic = request.command == Request::kAtomic ? request.atomic : nullptr;
}

}  // namespace gputlm
