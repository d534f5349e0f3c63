// The 64 bits of an mbarrier, as machine code sets and reads them.
//
// The low word has the negated number of arrivals in each phase. The high word has the negated
// number still due, and in its top bit the phase's parity. On Hopper the bytes still due lie
// between the two.
#pragma once

#include "modules/common/types.h"
#include "modules/isa/ir/opcode.h"

namespace gputlm::isa::mbarrier {

inline constexpr Bytes kBytes = 8;
inline constexpr Word kPhaseBit = 0x80000000;
inline constexpr Word kMostArrivals = (1 << 20) - 1;

/// An arrival's type says which layout it meets.
inline constexpr Type kAmpere = Type::kU32;
inline constexpr Type kHopper = Type::kU64;
/// On Hopper: where each number starts in its word.
inline constexpr unsigned kExpectedShift = 1;
inline constexpr unsigned kDueShift = 11;

/// Counts `arrivals`, after adding `bytes` to those that the phase waits for. With `drops`, later
/// phases expect that many fewer.
constexpr std::uint64_t arrive(std::uint64_t state, Word arrivals, Word bytes, bool drops,
                               Type layout) {
  const unsigned expected_at = layout == kHopper ? kExpectedShift : 0;
  const unsigned due_at = 32 + (layout == kHopper ? kDueShift : 0);
  const std::uint64_t count_mask = layout == kHopper ? kMostArrivals : ~kPhaseBit;
  constexpr unsigned kBytesAt = 21;
  const std::uint64_t bytes_mask = layout == kHopper ? low_bits(21) : 0;

  const std::uint64_t expected = ((state >> expected_at) + (drops ? arrivals : 0)) & count_mask;
  const std::uint64_t due = ((state >> due_at) + arrivals) & count_mask;
  const std::uint64_t bytes_due = ((state >> kBytesAt) - bytes) & bytes_mask;
  const bool completes = due == 0 && bytes_due == 0;
  return (state >> 63 ^ (completes ? 1 : 0)) << 63 | (completes ? expected : due) << due_at |
         bytes_due << kBytesAt | expected << expected_at;
}

}  // namespace gputlm::isa::mbarrier
