// What the L1s, TMAs, crossbar, L2 slices and DRAM controllers exchange among themselves: compact
// records that are passed by value, instead of generic payloads.
#pragma once

#include <cstring>

#include "interconnect/tlm/transaction.h"
#include "modules/common/memory_storage.h"

namespace gputlm {

/// With its cycle in a queue, it fills one line of the host's cache.
struct Request {
  enum Command : std::uint8_t { kRead, kWrite, kAtomic, kIgnore };

  /// A read of `size` bytes into `data`, or a write from it. An access that crosses a line has no
  /// sectors.
  static Request make(Command command, Address address, Byte* data, Bytes size);

  /// `enables` has one for each byte.
  void set_byte_enables(const Byte* enables);

  bool modifies_memory() const { return command == kWrite || command == kAtomic; }
  /// The data that travels with its response.
  unsigned get_response_bytes() const {
    if (command != kRead && command != kAtomic) return 0;
    return returns_sectors ? count_sectors(sectors) * kSectorBytes : size;
  }

  Address address;
  Byte* data;  // The bytes from `address` on. They stay valid until the response.
  union {
    const Byte* byte_enables;  // One for each byte, or null if all are enabled.
    AtomicOperation* atomic;   // For kAtomic.
  };
  union {
    std::uint64_t token;  // The initiator's, which the response returns.
    Payload* payload;     // If has_payload.
  };
  Origin origin;
  std::uint16_t size;
  std::uint16_t wire_bytes;  // What it occupies of a wire within the chip.
  std::uint16_t input;       // The crossbar's input, for the route of its response.
  Command command;
  SectorMask sectors;
  SectorMask overwritten_sectors;  // Those of which it writes every byte.
  /// It refers to `payload`, whose byte enables apply.
  bool has_payload : 1;
  /// Its data has been moved already, so it models only timing.
  bool is_performed : 1;
  bool evicts_first : 1;     // Its line should be the next that a cache evicts.
  bool returns_sectors : 1;  // Its response carries whole sectors, and not `size` bytes.
  bool is_external : 1;      // See Crossbar.
};
static_assert(sizeof(Request) + sizeof(Cycles) == 64);

struct Response {
  /// The response to `request`.
  static Response make(const Request& request,
                       tlm::tlm_response_status status = tlm::TLM_OK_RESPONSE) {
    return {request.data,
            {request.token},
            static_cast<std::uint16_t>(request.get_response_bytes()),
            request.input,
            request.command,
            request.sectors,
            static_cast<std::int8_t>(status),
            request.has_payload,
            request.is_external};
  }

  tlm::tlm_response_status get_status() const {
    return static_cast<tlm::tlm_response_status>(status);
  }
  bool is_ok() const { return status == tlm::TLM_OK_RESPONSE; }

  Byte* data;
  union {
    std::uint64_t token;
    Payload* payload;
  };
  std::uint16_t wire_bytes;
  std::uint16_t input;
  Request::Command command;
  SectorMask sectors;
  std::int8_t status;
  bool has_payload : 1;
  bool is_external : 1;
};
static_assert(sizeof(Response) + sizeof(Cycles) == 32);

/// A request with the cycle at which it arrives.
struct TimedRequest {
  Cycles cycle;
  Request request;
};

inline Request Request::make(Command command, Address address, Byte* data, Bytes size) {
  Request request{};
  request.address = address;
  request.data = data;
  request.size = size;
  request.command = command;
  const Bytes offset = address % kLineBytes;
  if (offset + size <= kLineBytes) request.sectors = sectors_touched(address, size);
  if (command != kWrite) return request;
  request.wire_bytes = size;
  request.overwritten_sectors = request.sectors & low_bits((offset + size) / kSectorBytes) &
                                ~low_bits(ceil_div(offset, kSectorBytes));
  return request;
}

Request::Command get_command(Payload& payload);

inline constexpr Bytes kMaxRequestBytes = 0xffff;
/// A record that refers to `payload` and its data, of at most kMaxRequestBytes.
Request to_request(Payload& payload);

/// Gives a payload the attributes of `request`.
void fill_transaction(Transaction& transaction, const Request& request);

/// Like std::memcpy, without a call or a string instruction for the common sizes.
inline void copy_line_bytes(Byte* to, const Byte* from, Bytes size) {
  const auto copy_sector = [=](unsigned sector) {
    std::memcpy(to + sector * kSectorBytes, from + sector * kSectorBytes, kSectorBytes);
  };
  if (size != kSectorBytes && size != kLineBytes) return (void)std::memcpy(to, from, size);
  copy_sector(0);
  if (size == kSectorBytes) return;
  copy_sector(1);
  copy_sector(2);
  copy_sector(3);
}

/// Reads, writes or updates `memory`, which points to the byte at `request.address`, unless the
/// request has been performed already.
inline void perform(const Request& request, Byte* memory) {
  if (request.is_performed) return;
  if (request.command == Request::kAtomic) {
    request.atomic->apply(memory - request.address % kLineBytes);
    request.atomic->performed = true;
  } else if (request.has_payload) {
    transfer(*request.payload, memory);
  } else if (request.command != Request::kIgnore) {
    Byte* const to = request.command == Request::kRead ? request.data : memory;
    const Byte* const from = request.command == Request::kRead ? memory : request.data;
    request.byte_enables == nullptr
        ? copy_line_bytes(to, from, request.size)
        : copy_enabled_bytes(to, from, request.byte_enables, request.size);
  }
}

/// The same for a request that lies within one chunk of `storage`.
inline void perform(const Request& request, MemoryStorage& storage) {
  if (request.is_performed ||
      (request.command == Request::kWrite &&
       storage.is_redundant_write(request.address, request.data, request.size)))
    return;
  perform(request, storage.get_pointer(request.address));
}

}  // namespace gputlm
