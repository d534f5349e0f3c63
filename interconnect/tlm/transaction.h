// What travels on the memory-mapped sockets: generic payloads from a pool, with one extension
// that a partner may ignore.
#pragma once

#include <array>
#include <memory>
#include <tlm>
#include <typeinfo>
#include <vector>

#include "modules/common/atomic_operation.h"
#include "modules/common/error.h"
#include "modules/common/origin.h"
#include "modules/common/preload.h"

namespace gputlm {

using Payload = tlm::tlm_generic_payload;

/// The ports through which a payload came, as a stack of bits. Popping an empty one gives zeros.
class Route {
 public:
  /// `bits` is from 1 to 63.
  void push(std::uint64_t port, unsigned bits) {
    high_ = high_ << bits | low_ >> (64 - bits);
    low_ = low_ << bits | port;
  }
  unsigned pop(unsigned bits) {
    const unsigned port = low_ & (bit(bits) - 1);
    low_ = low_ >> bits | high_ << (64 - bits);
    high_ >>= bits;
    return port;
  }

 private:
  std::uint64_t low_ = 0;
  std::uint64_t high_ = 0;
};

/// Everything that our units add to a generic payload.
struct GpuExtension : tlm::tlm_extension<GpuExtension> {
  /// The sectors of a read that are wanted; zero means all that its length covers.
  SectorMask sectors = 0;
  /// A write whose initiator only needs to know that it has left, in order, for the host.
  bool posted = false;
  /// Its data has been moved already, and it travels only to take its time; see Mmu.
  bool performed = false;
  /// Its line should be the next that a cache evicts.
  bool evicts_first = false;
  /// What its request takes of the wires within a chip, if that is not just its data.
  std::uint16_t wire_bytes = 0;
  Origin origin;
  Route route;
  AtomicOperation* atomic = nullptr;

  tlm_extension_base* clone() const override { return new GpuExtension(*this); }
  void copy_from(const tlm_extension_base& other) override {
    *this = static_cast<const GpuExtension&>(other);
  }
};

/// The payload that our units send. Its extension and data lie beside it, because with tens of
/// thousands under way, every further line of the host's cache that one touches is a miss.
class alignas(64) Transaction final : public Payload {
 public:
  Transaction() { set_extension(&extension); }
  Transaction(const Transaction&) = delete;
  Transaction& operator=(const Transaction&) = delete;
  ~Transaction() override { clear_extension(&extension); }

  // For the initiator's own use.
  std::uint32_t index = 0;
  Address line = 0;
  GpuExtension extension;
  alignas(64) std::array<Byte, kLineBytes> bytes{};
};

inline GpuExtension* extension_of(Payload& payload) {
  if (&typeid(payload) == &typeid(Transaction))
    return &static_cast<Transaction&>(payload).extension;
  return payload.get_extension<GpuExtension>();
}

/// Someone else's payload is given the extension, and keeps it for its next use.
inline GpuExtension& get_or_add_extension(Payload& payload) {
  if (extension_of(payload) == nullptr) payload.set_extension(new GpuExtension);
  return *extension_of(payload);
}
inline Route& route_of(Payload& payload) { return get_or_add_extension(payload).route; }

/// Without its data.
inline void preload_payload(const Payload* payload) {
  preload(payload, sizeof(Transaction) - kLineBytes);
}

/// The sectors that a payload within one line touches.
inline SectorMask sectors_of(Payload& payload) {
  const GpuExtension* extension = extension_of(payload);
  if (extension != nullptr && extension->sectors != 0) return extension->sectors;
  return sectors_touched(payload.get_address(), payload.get_data_length());
}

inline AtomicOperation* atomic_of(Payload& payload) {
  const GpuExtension* extension = extension_of(payload);
  return extension != nullptr ? extension->atomic : nullptr;
}

inline Origin origin_of(Payload& payload) {
  const GpuExtension* extension = extension_of(payload);
  return extension != nullptr ? extension->origin : Origin();
}

/// The data that travels with a payload's request, and with its response.
inline std::uint32_t request_bytes(Payload& payload) {
  if (payload.is_write()) return payload.get_data_length();
  return atomic_of(payload) != nullptr ? count_sectors(sectors_of(payload)) * kSectorBytes : 0;
}
inline std::uint32_t request_bytes_on_chip(Payload& payload) {
  const GpuExtension* extension = extension_of(payload);
  const bool is_stated = extension != nullptr && extension->wire_bytes != 0;
  return is_stated ? extension->wire_bytes : request_bytes(payload);
}
inline std::uint32_t response_bytes(Payload& payload) {
  if (!payload.is_read()) return 0;
  const GpuExtension* extension = extension_of(payload);
  const bool sectored = extension != nullptr && extension->sectors != 0;
  return sectored ? count_sectors(extension->sectors) * kSectorBytes : payload.get_data_length();
}

/// Readies a payload for a plain access.
inline void prepare(Payload& payload, tlm::tlm_command command, Address address, Byte* data,
                    Bytes size) {
  payload.set_command(command);
  payload.set_address(address);
  payload.set_data_ptr(data);
  payload.set_data_length(size);
  payload.set_streaming_width(size);
  payload.set_byte_enable_ptr(nullptr);
  payload.set_byte_enable_length(0);
  payload.set_dmi_allowed(false);
  payload.set_response_status(tlm::TLM_INCOMPLETE_RESPONSE);
}

inline void grant_direct(tlm::tlm_dmi& dmi, Address address, Byte* bytes, Bytes size) {
  dmi.set_dmi_ptr(bytes);
  dmi.set_start_address(address);
  dmi.set_end_address(address + size - 1);
}

/// A debug transaction with this command tells caches of a use that took no time. Its bytes are
/// zero, except for the marks at the offsets below.
inline constexpr tlm::tlm_command kWarmCommand = tlm::TLM_IGNORE_COMMAND;
inline constexpr Bytes kWarmModifiedMark = 0;      // In a line that was written.
inline constexpr Bytes kWarmUnusedMark = 1;        // In a sector that was not accessed.
inline constexpr Bytes kWarmUnreplicatedMark = 2;  // In a line that was read, but not by an SM.

/// Copies those of `size` bytes whose enable is TLM_BYTE_ENABLED.
void copy_enabled_bytes(Byte* to, const Byte* from, const Byte* enables, Bytes size);

/// Reads or writes `memory`, which stands at the payload's address, honouring byte enables.
void transfer(Payload& payload, Byte* memory);

/// The same for a request that may be an atomic, or have been performed already.
void perform(Payload& request, Byte* memory);

/// Such as "TLM_ADDRESS_ERROR_RESPONSE".
std::string get_status_name(tlm::tlm_response_status status);

/// The error for an access of `unit` that got the response `status`.
SimulationError make_response_error(const sc_core::sc_object& unit, bool is_write, Bytes size,
                                    tlm::tlm_response_status status);

/// Throws SimulationError, naming `unit`, unless the payload succeeded.
void require_success(const Payload& payload, const sc_core::sc_object& unit);

/// Hands out transactions. Each comes with one reference, and returns when the last is released.
class Pool : private tlm::tlm_mm_interface {
 public:
  Transaction& take() {
    if (free_.empty()) grow();
    Transaction& transaction = *free_.back();
    free_.pop_back();
    transaction.acquire();
    return transaction;
  }

 private:
  static constexpr unsigned kBatch = 8;

  void grow();
  void free(Payload* payload) override;

  std::vector<std::unique_ptr<std::array<Transaction, kBatch>>> batches_;
  std::vector<Transaction*> free_;
};

}  // namespace gputlm
