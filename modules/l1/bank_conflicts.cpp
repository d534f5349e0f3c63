#include "modules/l1/bank_conflicts.h"

#include <algorithm>
#include <array>

#include "modules/isa/ir/micro_op.h"

namespace gputlm {
namespace {

/// Wide accesses are aligned, so they conflict in whole groups of banks, each of one unit.
struct Banks {
  unsigned unit_bits;
  unsigned groups;
};

/// Whether lanes that access one word are served together.
bool shares_words(const isa::WarpAccess& access) {
  return access.kind != isa::Opcode::kAtomic || access.op->increments;
}

/// The maximum over the groups of the number of `lanes` in one.
unsigned count_lanes_in_busiest_group(const isa::WarpAccess& access, LaneMask lanes, Banks banks) {
  std::array<std::uint8_t, kMaxLanes> counts{};  // By group.
  unsigned max_count = 0;
  for (const unsigned lane : SetBits(lanes)) {
    const unsigned group = access.low[lane] >> banks.unit_bits & (banks.groups - 1);
    max_count = std::max<unsigned>(max_count, ++counts[group]);
  }
  return max_count;
}

/// As in hardware, each round serves one unit of each group, and replays the other lanes.
unsigned count_replay_rounds(const isa::WarpAccess& access, LaneMask lanes, Banks banks) {
  std::array<Word, kMaxLanes> served_units;  // By group.
  unsigned round_count = 0;
  for (; lanes != 0; ++round_count) {
    for (const unsigned lane : SetBits(lanes)) {
      const Word unit = access.low[lane] >> banks.unit_bits;
      served_units[unit & (banks.groups - 1)] = unit;
    }
    LaneMask replayed = 0;
    for (const unsigned lane : SetBits(lanes)) {
      const Word unit = access.low[lane] >> banks.unit_bits;
      replayed |= static_cast<LaneMask>(served_units[unit & (banks.groups - 1)] != unit) << lane;
    }
    lanes = replayed;
  }
  return round_count;
}

/// The maximum over the groups of the number of different units that `lanes` access in one. Mostly
/// the units of a group ascend with the lanes, and one pass counts them.
unsigned count_units_in_busiest_group(const isa::WarpAccess& access, LaneMask lanes, Banks banks) {
  struct Group {
    Word unit_end;  // One more than its highest unit so far.
    unsigned unit_count;
  };
  std::array<Group, kMaxLanes> groups;
  std::fill_n(groups.begin(), banks.groups, Group{0, 0});
  unsigned max_count = 0;
  for (const unsigned lane : SetBits(lanes)) {
    const Word unit = access.low[lane] >> banks.unit_bits;
    Group& group = groups[unit & (banks.groups - 1)];
    if (unit + 1 < group.unit_end) return count_replay_rounds(access, lanes, banks);
    group.unit_count += unit >= group.unit_end ? 1 : 0;
    group.unit_end = unit + 1;
    max_count = std::max(max_count, group.unit_count);
  }
  return max_count;
}

/// Whether each lane has the address of the one `kDistance` away in its pair, if both are active.
template <unsigned kDistance>
bool pairs_agree(const isa::WarpAccess& access) {
  constexpr LaneMask kLower = kDistance == 1 ? 0x5555'5555'5555'5555 : 0x3333'3333'3333'3333;
  if (access.lanes == low_bits(32)) {
    Word differences = 0;
    for (unsigned lane = 0; lane < 32; lane += 2 * kDistance) {
      for (unsigned i = lane; i < lane + kDistance; ++i)
        differences |= access.low[i] ^ access.low[i + kDistance];
    }
    return differences == 0;
  }
  for (const unsigned lane : SetBits(access.lanes & access.lanes >> kDistance & kLower)) {
    if (access.low[lane] != access.low[lane + kDistance]) return false;
  }
  return true;
}

unsigned lanes_in_phase(const isa::WarpAccess& access, Banks banks) {
  if (access.layout != isa::Layout::kByLane) return isa::Product::kTileRows;
  if (access.size() <= sizeof(Word)) return kMaxLanes;
  const bool packs =
      access.kind == isa::Opcode::kLoad && (pairs_agree<1>(access) || pairs_agree<2>(access));
  return packs ? 2 * banks.groups : banks.groups;
}

template <typename Visitor>
void for_each_phase(LaneMask lanes, unsigned lanes_in_each, Visitor visit) {
  while (lanes != 0) {
    const LaneMask phase = low_bits(lanes_in_each) << (lowest_bit(lanes) & ~(lanes_in_each - 1));
    visit(lanes & phase);
    lanes &= ~phase;
  }
}

}  // namespace

Wavefronts shared_wavefronts(const isa::WarpAccess& access, unsigned banks) {
  const unsigned unit_bits = lowest_bit(std::max<Bytes>(access.size(), sizeof(Word)));
  const Banks own{unit_bits, std::max<unsigned>(banks * sizeof(Word) >> unit_bits, 1)};
  const bool spans_banks_once =
      shares_words(access) &&
      (access.greatest_low >> unit_bits) - (access.least_low >> unit_bits) < own.groups;
  if (spans_banks_once && access.size() <= sizeof(Word) && access.layout == isa::Layout::kByLane &&
      access.lanes != 0)
    return {1, 0};  // The most frequent case.
  Wavefronts wavefronts;
  for_each_phase(access.lanes, lanes_in_phase(access, own), [&](LaneMask lanes) {
    const unsigned depth = spans_banks_once ? 1
                           : shares_words(access)
                               ? count_units_in_busiest_group(access, lanes, own)
                               : count_lanes_in_busiest_group(access, lanes, own);
    wavefronts.count += depth;
    wavefronts.conflicts += depth - 1;
  });
  return wavefronts;
}

Wavefronts global_wavefronts(const isa::WarpAccess& access, unsigned lines, unsigned lookups,
                             unsigned banks) {
  // One cycle is for where the data is to go.
  if (is_copy_past_cache(access)) return {lookups + 1, 0};
  unsigned least = 0;
  if (access.kind == isa::Opcode::kLoad && access.size() > sizeof(Word))
    for_each_phase(access.lanes, kLineBytes / access.size(), [&](LaneMask /*lanes*/) { ++least; });
  least = std::max(least, 1U);
  unsigned count = std::max(least, lookups);
  // Atomics do not use the banks, and within a line there is no conflict.
  if (lines > 1 && access.kind != isa::Opcode::kAtomic)
    count = std::max(
        count,
        shared_wavefronts(access, std::max<unsigned>(banks, kLineBytes / sizeof(Word))).count);
  return {count, count - least};
}

bool is_copy_past_cache(const isa::WarpAccess& access) {
  return access.op->opcode == isa::Opcode::kCopyAsync && access.op->bypass_l1;
}

bool keeps_sectors_whole(const isa::WarpAccess& access) {
  for (const unsigned lane : SetBits(access.lanes & access.lanes >> 1 & 0x5555'5555'5555'5555)) {
    if ((access.low[lane] ^ access.low[lane + 1]) >= kSectorBytes) return false;
  }
  return true;
}

unsigned tag_bank(Address line, unsigned banks) {
  if (banks == 1) return 0;
  Address folded = line / kLineBytes;
  for (unsigned shift = lowest_bit(banks); shift < 32; shift *= 2) folded ^= folded >> shift;
  return folded & (banks - 1);
}

AtomicTurns atomic_turns(const isa::WarpAccess& access, LaneMask lanes) {
  std::array<std::uint8_t, kLineBytes / sizeof(Word)> uses_of_word{};
  std::array<std::uint8_t, kMaxLanes> lanes_in_turn{};
  std::array<std::uint8_t, kMaxLanes> sectors_in_turn{};
  AtomicTurns turns;
  for (const unsigned lane : SetBits(lanes)) {
    const Word offset = access.low[lane] & isa::kWithinLine;
    const unsigned turn = uses_of_word[offset / sizeof(Word)]++;
    ++lanes_in_turn[turn];
    sectors_in_turn[turn] |= bit(offset / kSectorBytes);
    turns.count = std::max(turns.count, turn + 1);
  }
  for (unsigned turn = 0; turn < turns.count; ++turn) {
    turns.sectors += count_sectors(sectors_in_turn[turn]);
    turns.lone += lanes_in_turn[turn] == 1 ? 1 : 0;
  }
  return turns;
}

}  // namespace gputlm
