#pragma once

#include <optional>
#include <vector>

#include "interconnect/control_protocols.h"
#include "modules/common/page_table.h"

namespace gputlm {

class InitiatorPort;

/// The address of byte `offset` of `copy`, counted through its rows, on the side `place`.
inline Address get_copy_address(const CopyMessage& copy, const CopyMessage::Place& place,
                                Bytes offset) {
  return place.address + offset / copy.size * place.pitch + offset % copy.size;
}

/// Writes the `size` bytes that a fill with `pattern` stores at `address`. `bytes` must have room
/// for a whole number of words.
void generate_pattern(Word pattern, Address address, Byte* bytes, Bytes size);

/// The two memory-mapped ports of a copy engine. It translates a copy's addresses to them, and
/// copies through them by debug transport, for functional mode and for sampling.
class CopyPorts {
 public:
  /// Contiguous bytes behind one port.
  struct Range {
    InitiatorPort* port;
    Address address;
    Bytes size;
    bool is_write;
  };

  /// The arguments must outlive it.
  CopyPorts(InitiatorPort& to_memory, InitiatorPort& to_bus, const PageTable& pages)
      : to_memory_(to_memory), to_bus_(to_bus), pages_(pages) {}

  /// Returns the longest contiguous prefix of the `size` bytes at `address` on the side `place`, or
  /// nullopt if `address` is unmapped.
  std::optional<Range> translate(const CopyMessage::Place& place, Address address, Bytes size,
                                 bool is_write) const;
  /// Executes bytes `begin` to `end` of `copy` in no simulated time. Returns the first address that
  /// cannot be accessed, if any.
  std::optional<Address> copy_untimed(const CopyMessage& copy, Bytes begin, Bytes end);
  /// The device memory that those bytes of `copy` read and write, in the order of access.
  std::vector<Range> list_device_ranges(const CopyMessage& copy, Bytes begin, Bytes end) const;

 private:
  template <typename Visitor>
  std::optional<Address> for_each_range(const CopyMessage::Place& place, Address address,
                                        Bytes size, bool is_write, Visitor visit) const;
  std::optional<Address> transfer_block(const CopyMessage::Place& place, Address address,
                                        Bytes size, bool is_write);

  InitiatorPort& to_memory_;
  InitiatorPort& to_bus_;
  const PageTable& pages_;
  std::vector<Byte> block_;
};

}  // namespace gputlm
