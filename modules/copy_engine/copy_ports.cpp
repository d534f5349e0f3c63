#include "modules/copy_engine/copy_ports.h"

#include <algorithm>
#include <cstring>

#include "interconnect/tlm/ports.h"

namespace gputlm {
namespace {

using Side = CopyMessage::Side;

/// Untimed copies alternate between source and destination in blocks that fit the host's L2.
constexpr Bytes kBlockBytes = 128 * kKiB;

/// The size of the block at byte `offset` of `copy`. It ends at `end` or with its row at the
/// latest.
Bytes get_block_size(const CopyMessage& copy, Bytes offset, Bytes end) {
  return std::min({kBlockBytes, end - offset, copy.size - offset % copy.size});
}

}  // namespace

void generate_pattern(Word pattern, Address address, Byte* bytes, Bytes size) {
  const Word rotated = (std::uint64_t{pattern} << 32 | pattern) >> 8 * (address % sizeof(Word));
  std::memcpy(bytes, &rotated, sizeof(Word));
  for (Bytes done = sizeof(Word); done < size; done *= 2)
    std::memcpy(bytes + done, bytes, std::min(done, size - done));
}

std::optional<CopyPorts::Range> CopyPorts::translate(const CopyMessage::Place& place,
                                                     Address address, Bytes size,
                                                     bool is_write) const {
  const bool is_host = place.side == Side::kHost;
  const Address physical = place.physical ? address
                           : is_host      ? PageTable::kBusAperture + address
                                          : pages_.translate(address, is_write).physical;
  if (physical == PageTable::kUnmapped) return std::nullopt;
  if (!is_host) size = std::min(size, PageTable::kPageBytes - address % PageTable::kPageBytes);
  if (physical < PageTable::kBusAperture) return Range{&to_memory_, physical, size, is_write};
  return Range{&to_bus_, physical - PageTable::kBusAperture, size, is_write};
}

/// Calls `visit(range, offset)` for each part of the `size` bytes at `address`. Returns the address
/// of the first part that is unmapped, or for which `visit` returns false.
template <typename Visitor>
std::optional<Address> CopyPorts::for_each_range(const CopyMessage::Place& place, Address address,
                                                 Bytes size, bool is_write, Visitor visit) const {
  for (Bytes offset = 0; offset < size;) {
    const std::optional<Range> range = translate(place, address + offset, size - offset, is_write);
    if (!range || !visit(*range, offset)) return address + offset;
    offset += range->size;
  }
  return std::nullopt;
}

std::optional<Address> CopyPorts::transfer_block(const CopyMessage::Place& place, Address address,
                                                 Bytes size, bool is_write) {
  return for_each_range(place, address, size, is_write, [this](const Range& range, Bytes offset) {
    return range.port->debug(range.is_write ? tlm::TLM_WRITE_COMMAND : tlm::TLM_READ_COMMAND,
                             range.address, &block_[offset], range.size);
  });
}

std::optional<Address> CopyPorts::copy_untimed(const CopyMessage& copy, Bytes begin, Bytes end) {
  block_.resize(kBlockBytes);
  std::optional<Address> failed_at;
  for (Bytes offset = begin, size = 0; offset < end && !failed_at; offset += size) {
    size = get_block_size(copy, offset, end);
    const Address destination = get_copy_address(copy, copy.to, offset);
    if (copy.from.side == Side::kPattern) {
      generate_pattern(copy.from.address, destination, block_.data(), size);
    } else {
      failed_at = transfer_block(copy.from, get_copy_address(copy, copy.from, offset), size, false);
    }
    if (!failed_at) failed_at = transfer_block(copy.to, destination, size, true);
  }
  return failed_at;
}

std::vector<CopyPorts::Range> CopyPorts::list_device_ranges(const CopyMessage& copy, Bytes begin,
                                                            Bytes end) const {
  std::vector<Range> ranges;
  for (Bytes offset = begin, size = 0; offset < end; offset += size) {
    size = get_block_size(copy, offset, end);
    for (const CopyMessage::Place* place : {&copy.from, &copy.to}) {
      if (place->side != Side::kDevice && place->side != Side::kPeer) continue;
      for_each_range(*place, get_copy_address(copy, *place, offset), size, place == &copy.to,
                     [&ranges](const Range& range, Bytes /*offset*/) {
                       ranges.push_back(range);
                       return true;
                     });
    }
  }
  return ranges;
}

}  // namespace gputlm
