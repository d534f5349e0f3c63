#include "modules/isa/memory/untimed_memory.h"

#include <fmt/core.h>

#include <utility>

namespace gputlm::isa {

Address translate_piece(const PageTable& pages, bool writes, Address address, Bytes size) {
  const PageTable::Translation found = pages.translate(line_of(address), writes);
  if (address % PageTable::kGranuleBytes + size <= found.allowed)
    return found.physical + address % kLineBytes;
  throw Fault(Fault::kIllegalAddress,
              fmt::format("a bulk {} at address {:#x} is outside every allocation",
                          writes ? "write" : "read", address),
              std::nullopt, address);
}

UntimedMemory::UntimedMemory(const PageTable& pages, Backing& backing)
    : pages_(pages), backing_(backing), entries_(kEntries * sizeof(Entry)) {}

void UntimedMemory::perform(const WarpAccess& access) {
  move_lanes(access);
  if (copies_.empty()) return;
  Address previous_sector = PageTable::kUnmapped;
  for (const unsigned lane : SetBits(access.lanes)) {
    const Address sector = access.address(lane) / kSectorBytes;
    if (sector != std::exchange(previous_sector, sector))
      record_use(access.address(lane), 1, access.kind);
  }
}

/// Within one line. Caches must know of a write even if it has changed nothing.
void UntimedMemory::record_use(Address address, Bytes size, Opcode kind) {
  const std::size_t index = (reinterpret_cast<std::uintptr_t>(find(address)) -
                             reinterpret_cast<std::uintptr_t>(copies_.data())) /
                            sizeof(Copy);
  if (index >= copies_.size()) return;
  const Bytes offset = address % kGranule;
  GranuleUse& use = copies_[index].use;
  use.sectors |= low_bits(ceil_div(offset + size, kSectorBytes)) & ~low_bits(offset / kSectorBytes);
  use.is_read |= kind != Opcode::kStore;
  if (kind != Opcode::kLoad) use.written_lines |= bit(offset / kLineBytes);
}

inline void UntimedMemory::move_lanes(const WarpAccess& access) {
  LaneMask remaining = access.lanes;
  if (access.one_high && (access.least_low ^ access.greatest_low) < kGranule) {
    if (Byte* bytes = find(access.address(0)))
      return isa::perform(access, kGranule - 1, remaining, bytes);
  }
  const bool loads_word = access.kind == Opcode::kLoad && access.size() == sizeof(Word);
  while (remaining != 0) {
    const unsigned lane = lowest_bit(remaining);
    Byte* bytes = find(access.address(lane));
    if (bytes == nullptr) {
      remaining &= ~perform_slowly(access, remaining);
      continue;
    }
    if (loads_word) {
      std::memcpy(&access.destination.rows[0][lane], bytes + access.low[lane] % kGranule,
                  sizeof(Word));
    } else {
      isa::perform(access, kGranule - 1, bit(lane), bytes);
    }
    remaining &= remaining - 1;
  }
}

Byte* UntimedMemory::direct(Address address, Address physical) {
  physical -= physical % kGranule;
  Byte* bytes = backing_.direct(physical);
  const bool can_be_kept = pages_.translate(line_of(address), true).allowed == kGranule;
  if (!can_be_kept && physical < PageTable::kBusAperture)
    backing_.record_virtual_use(address - address % kGranule,
                                {0, 1U << address % kGranule / kSectorBytes, true});
  if (!can_be_kept || (bytes == nullptr && physical >= PageTable::kBusAperture)) return bytes;
  Entry& entry = entry_of(address);
  // A copy that lost its entry could be made again, and the two would differ.
  if (entry.last != 0 || copies_.size() == kMostCopies) write_back();
  if (bytes == nullptr) {
    bytes = copy_of(entry, physical);
  } else if (entry.last == 0) {
    used_.push_back(&entry);
  }
  entry = {address | (kGranule - 1), bytes};
  return bytes;
}

Byte* UntimedMemory::copy_of(Entry& entry, Address physical) {
  std::array<Byte, kGranule> bytes;
  backing_.transfer(false, physical, bytes.data(), kGranule);
  copies_.reserve(kMostCopies);
  return copies_.emplace_back(Copy{&entry, physical, bytes, bytes}).bytes.data();
}

void UntimedMemory::write_back() {
  for (Copy& copy : copies_) {
    const Address address = std::exchange(*copy.entry, {}).last - (kGranule - 1);
    for (Bytes at = 0; at < kGranule; at += kLineBytes) {
      if (std::memcmp(&copy.bytes[at], &copy.original[at], kLineBytes) == 0) continue;
      backing_.transfer(true, copy.physical + at, &copy.bytes[at], kLineBytes);
      copy.use.written_lines |= bit(at / kLineBytes);
    }
    // The access that made the copy may have been interrupted by this call.
    if (copy.use.sectors == 0) copy.use.sectors = GranuleUse::kAllSectors;
    backing_.note_use(copy.physical, copy.use);
    backing_.record_virtual_use(address, copy.use);
  }
  copies_.clear();
}

void UntimedMemory::transfer(bool writes, Address address, Byte* bytes, Bytes size) {
  Byte* granule = find(address);
  if (granule == nullptr) {
    const Address physical = translate_piece(pages_, writes, address, size);
    granule = direct(address, physical);
    if (granule == nullptr) return backing_.transfer(writes, physical, bytes, size);
  }
  Byte* const place = granule + address % kGranule;
  std::memcpy(writes ? place : bytes, writes ? bytes : place, size);
  if (!copies_.empty()) record_use(address, size, writes ? Opcode::kStore : Opcode::kLoad);
}

/// Performs the first line of `lanes`, and returns its lanes.
LaneMask UntimedMemory::perform_slowly(const WarpAccess& access, LaneMask lanes) {
  LineAccess line;
  coalesce(access, lanes, &line, 1);
  const PageTable::Translation found = pages_.translate(line.line, access.kind != Opcode::kLoad);
  const LaneMask beyond =
      found.allowed < kGranule ? lanes_beyond(access, line.lanes, found.allowed) : 0;
  if (beyond != 0) throw outside_fault(access, beyond);
  if (Byte* bytes = direct(line.line, found.physical)) {
    isa::perform(access, kGranule - 1, line.lanes, bytes);
    return line.lanes;
  }
  const Bytes first = lowest_bit(line.sectors) * kSectorBytes;
  const Bytes size = (highest_bit(line.sectors) + 1) * kSectorBytes - first;
  Byte bytes[kLineBytes];
  backing_.transfer(false, found.physical + first, bytes + first, size);
  isa::perform(access, kWithinLine, line.lanes, bytes);
  if (access.kind != Opcode::kLoad)
    backing_.transfer(true, found.physical + first, bytes + first, size);
  return line.lanes;
}

bool UntimedMemory::read(Address address, Byte* bytes, Bytes size) {
  write_back();
  for (Bytes done = 0, part = 0; done < size; done += part) {
    const Address physical = pages_.translate(address + done, false).physical;
    if (physical == PageTable::kUnmapped) return false;
    part = std::min(size - done, kLineBytes - physical % kLineBytes);
    backing_.transfer(false, physical, bytes + done, part);
  }
  return true;
}

void UntimedMemory::forget() {
  for (Entry* entry : used_) *entry = {};
  used_.clear();
}

}  // namespace gputlm::isa
