// A memory operation as the memory system sees it, and the moves between its lanes and bytes.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "modules/isa/ir/address_space.h"
#include "modules/isa/ir/op_variants.h"
#include "modules/isa/ir/opcode.h"
#include "modules/isa/ir/words.h"
#include "modules/isa/state/fault.h"

namespace gputlm::isa {

struct MicroOp;

/// Hardware allocates shared memory in lines, and working programs read into what is left over.
constexpr Bytes readable_shared_bytes(Bytes size) { return round_up(size, kLineBytes); }

/// Where a load's or an atomic's values go, which may be long after it was issued.
struct Destination {
  std::array<Word*, kMaxResults> rows{};  // All null if the values are not wanted.
  std::uint8_t size = 0;                  // Bytes a lane.
  bool sign_extend = false;
};

/// One warp's access to global or to shared memory. Addresses are checked for alignment, so no
/// lane crosses a sector. Lanes outside `lanes` repeat the address of one inside it.
struct WarpAccess {
  alignas(64) std::array<Word, kMaxLanes> low;  // Address words; for shared memory, offsets.
  alignas(64) std::array<Word, kMaxLanes> high;
  const MicroOp* op;
  Opcode kind;  // kLoad, kStore or kAtomic.
  Space space;
  Layout layout = Layout::kByLane;
  std::uint8_t rank = 0;  // For kCluster: of the other block whose memory it is.
  unsigned width;
  LaneMask lanes;
  Word least_low;
  Word greatest_low;
  bool one_high;  // All lanes have the same upper address word.
  Destination destination;
  std::array<const Word*, 2 * kMaxResults> data;  // To store, or an atomic's operands.

  Bytes size() const { return destination.size; }
  Address address(unsigned lane) const { return Address{high[lane]} << 32 | low[lane]; }
};

/// The lanes of an access that fall in one line.
struct LineAccess {
  Address line;
  LaneMask lanes;
  SectorMask sectors;
  std::array<LaneMask, kSectorsPerLine> by_sector;
};

/// Fills in the addresses of `access` as rows, the low one shifted left, plus `offset`, for
/// `access.lanes`, and their summary. Returns whether all are aligned. The rows may be the access's
/// own.
bool set_addresses(WarpAccess& access, const Word* low, const Word* high, std::int64_t offset,
                   unsigned shift = 0);

/// Makes `access` a load of global memory for a unit other than the lanes, from `count` addresses.
void make_load(WarpAccess& access, const MicroOp& op, const Address* addresses, unsigned count,
               const Destination& to);

/// The coalescer: sorts `lanes` into at most `most` lines, in the order of the lowest lane of each.
/// Returns how many.
unsigned coalesce(const WarpAccess& access, LaneMask lanes, LineAccess* lines, unsigned most);

// In these, a lane's bytes are at `base` + (its `low` word & `offset_mask`).
inline constexpr Word kWithinLine = kLineBytes - 1;
inline constexpr Word kWholeOffset = ~Word{0};

/// For several lanes, it may read all of an aligned line from `base` that one of them reads.
void load_lanes(const Destination& to, const Word* low, Word offset_mask, LaneMask lanes,
                const Byte* base);
/// The highest lane wins where several store to one place.
void store_lanes(const WarpAccess& access, Word offset_mask, LaneMask lanes, Byte* base);
/// Applies the atomic lane by lane and returns each old value to the destination.
void update_lanes(const WarpAccess& access, Word offset_mask, LaneMask lanes, Byte* base);

/// ldmatrix or stmatrix.
void move_matrices(const WarpAccess& access, Byte* shared);
/// An 8 x 8 matrix of halves, with two neighbours in each lane.
void transpose_halves(const Word* matrix, Word* transposed);

/// Whichever of those the access is, for memory that answers at once.
inline void perform(const WarpAccess& access, Word offset_mask, LaneMask lanes, Byte* base) {
  if (access.layout != Layout::kByLane) return move_matrices(access, base);
  switch (access.kind) {
    case Opcode::kLoad:
      return load_lanes(access.destination, access.low.data(), offset_mask, lanes, base);
    case Opcode::kStore: return store_lanes(access, offset_mask, lanes, base);
    default: return update_lanes(access, offset_mask, lanes, base);
  }
}

/// One lane's part in an atomic operation.
struct AtomicLane {
  using Value = std::array<Word, kMaxResults>;
  Value operand;      // Replaced by the old value once applied.
  Value replacement;  // For compare-and-swap, where `operand` is what is compared.
  Word offset;
};
AtomicLane atomic_lane(const WarpAccess& access, Word offset_mask, unsigned lane);
void apply_atomic(AtomicOp operation, Type type, Space space, AtomicLane& lane, Byte* base);
void return_old_value(const Destination& to, unsigned lane, const AtomicLane::Value& value);

/// Those of `lanes` that access bytes which are not allocated. They lie in one granule of the page
/// table, whose first `allowed` bytes may be accessed.
LaneMask lanes_beyond(const WarpAccess& access, LaneMask lanes, Bytes allowed);
Fault outside_fault(const WarpAccess& access, LaneMask lanes);

/// The fault of `lane`'s access, which is `problem`.
Fault access_fault(Fault::Kind kind, const WarpAccess& access, unsigned lane,
                   std::string_view problem);

}  // namespace gputlm::isa
