// Moves between lane masks and host vectors. Highway includes this once for each target.
#if defined(GPUTLM_VECTOR_ROWS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef GPUTLM_VECTOR_ROWS_INL_H
#undef GPUTLM_VECTOR_ROWS_INL_H
#else
#define GPUTLM_VECTOR_ROWS_INL_H
#endif

#include <hwy/highway.h>

#include "modules/common/types.h"

HWY_BEFORE_NAMESPACE();
namespace gputlm::isa::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;
using Vectors = hn::CappedTag<Word, 16>;

/// Warps are handled this many lanes at a time, so that every loop has a fixed length.
inline constexpr unsigned kChunk = 32;

/// The vector mask for the lowest lanes of `lanes`.
HWY_INLINE auto vector_mask(LaneMask lanes) {
  return hn::LoadMaskBits(Vectors(), reinterpret_cast<const std::uint8_t*>(&lanes));
}

template <typename Mask>
HWY_INLINE LaneMask lane_mask(Mask mask) {
  LaneMask lanes = 0;
  hn::StoreMaskBits(Vectors(), mask, reinterpret_cast<std::uint8_t*>(&lanes));
  // GCC 12 can spill a widened AVX-512 mask with a 16-bit store, and reload it as 64 bits. The
  // barrier keeps it from merging the comparison with the widening.
  static_assert(hn::MaxLanes(Vectors()) <= 16);
  auto narrow_lanes = static_cast<std::uint16_t>(lanes);
  asm("" : "+r"(narrow_lanes));
  return narrow_lanes;
}

/// Copies one chunk's `values` to `row` in the lanes named by the low bits of `lanes`.
HWY_INLINE void store_chunk(const Word* values, LaneMask lanes, Word* row) {
  const Vectors d;
  if (static_cast<Word>(lanes) == ~Word{0}) {
    // Not reading the old row spares the host a cache miss.
    for (unsigned i = 0; i < kChunk; i += hn::Lanes(d))
      hn::Store(hn::Load(d, values + i), d, row + i);
    return;
  }
  for (unsigned i = 0; i < kChunk; i += hn::Lanes(d)) {
    const auto merged =
        hn::IfThenElse(vector_mask(lanes >> i), hn::Load(d, values + i), hn::Load(d, row + i));
    hn::Store(merged, d, row + i);
  }
}

}  // namespace gputlm::isa::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
