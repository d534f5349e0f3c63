#pragma once

#include <vector>

#include "modules/common/os/zeroed_memory.h"
#include "modules/common/page_table.h"
#include "modules/isa/memory/warp_access.h"

namespace gputlm::isa {

/// The physical address of bytes within one line of a bulk copy. Throws a Fault unless they are
/// allocated.
Address translate_piece(const PageTable& pages, bool writes, Address address, Bytes size);

/// Global memory by virtual address, for whatever takes no simulated time. It keeps direct
/// pointers where the memory grants them. Elsewhere it works on copies of device memory until
/// `write_back`, and on the bus a line at a time.
class UntimedMemory {
 public:
  static constexpr Bytes kGranule = PageTable::kGranuleBytes;

  /// What has been accessed of one granule.
  struct GranuleUse {
    static constexpr unsigned kAllSectors = low_bits(kGranule / kSectorBytes);
    unsigned written_lines = 0;  // A bit for each line.
    unsigned sectors = 0;        // A bit for each sector that was read or written.
    bool is_read = false;
  };

  /// The memory system, by physical address.
  class Backing {
   public:
    virtual ~Backing() = default;
    /// A pointer to the whole granule at `address`, or null.
    virtual Byte* direct(Address address) = 0;
    virtual void transfer(bool writes, Address address, Byte* bytes, Bytes size) = 0;
    /// The granule at `address` has been used. Caches may take it in.
    virtual void note_use(Address /*address*/, GranuleUse /*use*/) {}
    /// The same by virtual address. Of the last granule of an allocation it reports only reads.
    virtual void record_virtual_use(Address /*address*/, GranuleUse /*use*/) {}
  };

  UntimedMemory(const PageTable& pages, Backing& backing);

  /// Throws a Fault for an address that is not allocated.
  void perform(const WarpAccess& access);
  /// Within one line. Throws the same.
  void transfer(bool writes, Address address, Byte* bytes, Bytes size);
  /// False if an address is not mapped. It takes no direct pointer, so caches stay as they are.
  bool read(Address address, Byte* bytes, Bytes size);

  /// Must be called after `perform` and `transfer`, before anything else uses the memory.
  void write_back();
  /// For when the page table has changed, or the direct pointers are no longer valid.
  void forget();

 private:
  /// Only granules that allow every access are kept.
  struct Entry {
    Address last;  // The granule's last address, which tells it from an empty entry.
    Byte* bytes;
  };
  struct Copy {
    Entry* entry;
    Address physical;
    std::array<Byte, kGranule> bytes;
    std::array<Byte, kGranule> original;
    GranuleUse use{};
  };
  static constexpr std::size_t kMostCopies = 4096;
  static constexpr std::size_t kEntries = 1 << 17;

  Entry& entry_of(Address address) const {
    const Address index = address / kGranule;
    return reinterpret_cast<Entry*>(entries_.data())[(index ^ index >> 17) % kEntries];
  }
  Byte* find(Address address) const {
    const Entry& entry = entry_of(address);
    return entry.last == (address | (kGranule - 1)) ? entry.bytes : nullptr;
  }
  void move_lanes(const WarpAccess& access);
  void record_use(Address address, Bytes size, Opcode kind);
  Byte* direct(Address address, Address physical);
  Byte* copy_of(Entry& entry, Address physical);
  LaneMask perform_slowly(const WarpAccess& access, LaneMask lanes);

  const PageTable& pages_;
  Backing& backing_;
  ZeroedMemory entries_;
  std::vector<Entry*> used_;
  std::vector<Copy> copies_;
};

}  // namespace gputlm::isa
