// The vectorised half of warp_access.h.
#include "modules/isa/memory/warp_access.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "modules/isa/memory/warp_access.cpp"
#include <hwy/foreach_target.h>

#include "modules/isa/semantics/vector_rows-inl.h"

HWY_BEFORE_NAMESPACE();
namespace gputlm::isa::HWY_NAMESPACE {

bool set_addresses_here(WarpAccess& access, const Word* low, const Word* high, std::int64_t offset,
                        unsigned shift) {
  const Vectors d;
  const unsigned first = lowest_bit(access.lanes);
  const Address first_address = (Address{high[first]} << 32 | low[first] << shift) + offset;
  const auto first_low = hn::Set(d, static_cast<Word>(first_address));
  const auto first_high = hn::Set(d, static_cast<Word>(first_address >> 32));
  const auto offset_low = hn::Set(d, static_cast<Word>(offset));
  const auto offset_high = hn::Set(d, static_cast<Word>(offset >> 32));
  auto least = first_low;
  auto greatest = first_low;
  auto misalignment = hn::Zero(d);
  auto differences = hn::Zero(d);
  for (unsigned i = 0; i < access.width; i += hn::Lanes(d)) {
    const auto enabled = vector_mask(access.lanes >> i);
    auto sum_low = hn::Add(hn::ShiftLeftSame(hn::Load(d, low + i), shift), offset_low);
    const auto carry = hn::VecFromMask(d, hn::Lt(sum_low, offset_low));  // All ones, or -1.
    auto sum_high = hn::Sub(hn::Add(hn::Load(d, high + i), offset_high), carry);
    sum_low = hn::IfThenElse(enabled, sum_low, first_low);
    sum_high = hn::IfThenElse(enabled, sum_high, first_high);
    hn::Store(sum_low, d, access.low.data() + i);
    hn::Store(sum_high, d, access.high.data() + i);
    least = hn::Min(least, sum_low);
    greatest = hn::Max(greatest, sum_low);
    misalignment = hn::Or(misalignment, sum_low);
    differences = hn::Or(differences, hn::Xor(sum_high, first_high));
  }
  access.least_low = hn::GetLane(hn::MinOfLanes(d, least));
  access.greatest_low = hn::GetLane(hn::MaxOfLanes(d, greatest));
  access.one_high = hn::AllTrue(d, hn::Eq(differences, hn::Zero(d)));
  misalignment = hn::And(misalignment, hn::Set(d, access.size() - 1));
  return hn::AllTrue(d, hn::Eq(misalignment, hn::Zero(d)));
}

/// The lanes whose word, in the bits of `mask`, equals `value`.
HWY_INLINE LaneMask lanes_with(const Word* words, unsigned width, Word mask, Word value) {
  const Vectors d;
  const auto masks = hn::Set(d, mask);
  const auto values = hn::Set(d, value);
  LaneMask lanes = 0;
  for (unsigned first = 0; first < width; first += kChunk / 2) {
    for (unsigned i = first; i < first + kChunk / 2; i += hn::Lanes(d))
      lanes |= lane_mask(hn::Eq(hn::And(hn::LoadU(d, words + i), masks), values)) << i;
  }
  return lanes;
}

unsigned coalesce_here(const WarpAccess& access, LaneMask lanes, LineAccess* lines, unsigned most) {
  const Word* const low = access.low.data();
  const LaneMask even = lanes_with(low, access.width, kSectorBytes, 0);
  const LaneMask lower = lanes_with(low, access.width, 2 * kSectorBytes, 0);
  const bool lows_differ = (access.least_low ^ access.greatest_low) >= kLineBytes;
  unsigned count = 0;
  for (; lanes != 0 && count < most; ++count) {
    const Address line = line_of(access.address(lowest_bit(lanes)));
    LaneMask own = lanes;
    if (lows_differ) own &= lanes_with(low, access.width, ~kWithinLine, line);
    if (!access.one_high) own &= lanes_with(access.high.data(), access.width, ~Word{0}, line >> 32);
    const std::array<LaneMask, kSectorsPerLine> by_sector{
        own & lower & even, own & lower & ~even, own & ~lower & even, own & ~lower & ~even};
    SectorMask sectors = 0;
    for (unsigned sector = 0; sector < kSectorsPerLine; ++sector)
      sectors |= static_cast<unsigned>(by_sector[sector] != 0) << sector;
    lines[count] = {line, own, sectors, by_sector};
    lanes &= ~own;
  }
  return count;
}

template <typename T>
HWY_INLINE void gather(Word* row, const Word* low, Word offset_mask, LaneMask lanes,
                       const Byte* base) {
  for (const unsigned lane : SetBits(lanes)) {
    T value;
    std::memcpy(&value, base + (low[lane] & offset_mask), sizeof(T));
    row[lane] = static_cast<Word>(value);  // NOLINT(bugprone-signed-char-misuse): sign-extends.
  }
}

/// For all lanes of a chunk. Neighbours mostly read the same words, or neighbouring ones.
template <unsigned kWords>
HWY_INLINE void gather_chunk(const Destination& to, const Word* low, Word offset_mask,
                             const Byte* base) {
  const hn::CappedTag<Word, 8> d;
  const std::array<Word*, kMaxResults> rows = to.rows;
  const auto words_at = [=](unsigned lane) { return base + (low[lane] & offset_mask); };
  for (unsigned i = 0; i < kChunk; i += hn::Lanes(d)) {
    const auto steps = hn::Sub(hn::LoadU(d, low + i), hn::Set(d, low[i]));
    if (kWords == 1 && hn::AllTrue(d, hn::Eq(steps, hn::ShiftLeft<2>(hn::Iota(d, 0))))) {
      std::memcpy(rows[0] + i, words_at(i), hn::Lanes(d) * sizeof(Word));
      continue;
    }
    const bool are_same = hn::AllTrue(d, hn::Eq(steps, hn::Zero(d)));
    std::array<Word, kWords> words;
    for (unsigned lane = i; !are_same && lane < i + hn::Lanes(d); ++lane) {
      std::memcpy(words.data(), words_at(lane), sizeof(words));
      for (unsigned word = 0; word < kWords; ++word) rows[word][lane] = words[word];
    }
    if (!are_same) continue;
    std::memcpy(words.data(), words_at(i), sizeof(words));
    for (unsigned word = 0; word < kWords; ++word)
      hn::StoreU(hn::Set(d, words[word]), d, rows[word] + i);
  }
}

/// For lanes of the first chunk whose words are all in `line`. Any pattern is one permutation.
HWY_INLINE void permute_line(const Destination& to, const Word* low, LaneMask lanes,
                             const Byte* line) {
  const Vectors d;
  const unsigned vector_words = hn::Lanes(d);
  const auto* const words = reinterpret_cast<const Word*>(line);
  for (unsigned word = 0; word < to.size / sizeof(Word); ++word) {
    Word* const row = to.rows[word];
    for (unsigned i = 0; i < kChunk; i += vector_words) {
      const auto offsets = hn::And(hn::LoadU(d, low + i), hn::Set(d, kWithinLine));
      const auto positions = hn::Add(hn::ShiftRight<2>(offsets), hn::Set(d, word));
      const auto indices = hn::IndicesFromVec(d, hn::And(positions, hn::Set(d, vector_words - 1)));
      auto values = hn::TableLookupLanes(hn::LoadU(d, words), indices);
      for (unsigned first = vector_words; first < kLineBytes / sizeof(Word); first += vector_words)
        values = hn::IfThenElse(hn::Lt(positions, hn::Set(d, first)), values,
                                hn::TableLookupLanes(hn::LoadU(d, words + first), indices));
      hn::BlendedStore(values, vector_mask(lanes >> i), d, row + i);
    }
  }
}

void load_lanes_here(const Destination& to, const Word* low, Word offset_mask, LaneMask lanes,
                     const Byte* base) {
  constexpr bool kHasWideVectors = hn::MaxLanes(Vectors()) >= 8;
  constexpr unsigned kMinPermutedLanes = 8;  // Fewer are faster one by one.
  if (kHasWideVectors && to.size >= sizeof(Word) && lanes >> kChunk == 0 &&
      hwy::PopCount(lanes) >= kMinPermutedLanes) {
    const Word line_mask = offset_mask & ~kWithinLine;
    const Word line = low[lowest_bit(lanes)] & line_mask;
    if (line_mask == 0 || (lanes & ~lanes_with(low, kChunk, line_mask, line)) == 0)
      return permute_line(to, low, lanes, base + line);
  }
  Word* const row = to.rows[0];
  if (lanes == low_bits(kChunk)) {
    if (to.size == sizeof(Word)) return gather_chunk<1>(to, low, offset_mask, base);
    if (to.size == 2 * sizeof(Word)) return gather_chunk<2>(to, low, offset_mask, base);
    if (to.size == 4 * sizeof(Word)) return gather_chunk<4>(to, low, offset_mask, base);
  }
  if (to.size >= sizeof(Word)) {
    for (unsigned word = 0; word < to.size / sizeof(Word); ++word) {
      gather<Word>(to.rows[word], low, offset_mask, lanes, base + word * sizeof(Word));
    }
  } else if (to.size == 2) {
    to.sign_extend ? gather<std::int16_t>(row, low, offset_mask, lanes, base)
                   : gather<std::uint16_t>(row, low, offset_mask, lanes, base);
  } else {
    to.sign_extend ? gather<std::int8_t>(row, low, offset_mask, lanes, base)
                   : gather<std::uint8_t>(row, low, offset_mask, lanes, base);
  }
}

}  // namespace gputlm::isa::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
#include "modules/isa/semantics/dispatch.h"

namespace gputlm::isa {

const auto kSetAddresses = GPUTLM_BEST_VERSION(set_addresses_here);
const auto kCoalesce = GPUTLM_BEST_VERSION(coalesce_here);
const auto kLoadLanes = GPUTLM_BEST_VERSION(load_lanes_here);

bool set_addresses(WarpAccess& access, const Word* low, const Word* high, std::int64_t offset,
                   unsigned shift) {
  return kSetAddresses(access, low, high, offset, shift);
}

unsigned coalesce(const WarpAccess& access, LaneMask lanes, LineAccess* lines, unsigned most) {
  return kCoalesce(access, lanes, lines, most);
}

void load_lanes(const Destination& to, const Word* low, Word offset_mask, LaneMask lanes,
                const Byte* base) {
  kLoadLanes(to, low, offset_mask, lanes, base);
}

}  // namespace gputlm::isa
#endif
