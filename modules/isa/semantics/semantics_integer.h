// What the specialised integer operations mean, for one lane: saturating, packed and video
// arithmetic, and the rarer bit fields.
#pragma once

#include "modules/isa/semantics/semantics.h"

namespace gputlm::isa::semantics {

inline std::int64_t clamp_to_bits(std::int64_t value, unsigned bits, bool is_signed) {
  const auto most = static_cast<std::int64_t>(low_bits(is_signed ? bits - 1 : bits));
  return std::clamp<std::int64_t>(value, is_signed ? ~most : 0, most);
}

template <std::int64_t (*kOperation)(std::int64_t, std::int64_t)>
Word saturating(std::int32_t a, std::int32_t b) {
  return clamp_to_bits(kOperation(a, b), 32, true);
}

template <typename T>
T add_difference(T a, T b, T c) {
  return static_cast<Unsigned<T>>(maximum(a, b)) - static_cast<Unsigned<T>>(minimum(a, b)) + c;
}

/// Applies `kOperation` to each of the `Part`s in a word.
template <typename Part, std::int32_t (*kOperation)(std::int32_t, std::int32_t)>
Word on_parts(Word a, Word b, Modifiers modifiers) {
  Word result = 0;
  for (unsigned i = 0; i < sizeof(Word) / sizeof(Part); ++i) {
    const std::int32_t part = kOperation(part_of<Part>(a, i), part_of<Part>(b, i));
    result = insert_bits<Word>(modifiers.has(kRelu) ? maximum(part, 0) : part, result,
                               i * kBits<Part>, kBits<Part>);
  }
  return result;
}

/// Shifts `rest` up to make room for the two values, each clamped to `bits`.
template <bool kSigned>
Word pack_saturated(std::int32_t upper, std::int32_t lower, Word rest, Word bits) {
  for (const std::int32_t value : {upper, lower})
    rest = insert_bits<Word>(clamp_to_bits(value, bits, kSigned), rest << bits, 0, bits);
  return rest;
}

/// In these two, positions and lengths are masked by `wrap` and then limited to 32.
inline Word bit_mask(Word position, Word length, Word wrap) {
  return shift_left(~shift_left(~Word{0}, length & wrap), position & wrap);
}
template <typename T>
T extend_bits(T a, Word length, Word wrap) {
  return extract_bits(a, 0, std::min(length & wrap, Word{32}));
}

/// The position of set bit number `offset`, counting up or down from `base`, or all ones.
inline Word find_nth_bit(Word mask, Word base, std::int32_t offset) {
  if (offset == 0) return (shift_right(mask, base) & 1) != 0 ? base : ~Word{0};
  Word wanted = absolute(offset);
  for (Word position = base; position<32; position += offset> 0 ? 1 : -1) {
    if ((mask >> position & 1) != 0 && --wanted == 0) return position;
  }
  return ~Word{0};
}

/// `table` holds four sets of selectors.
inline Word permute_by_table(std::uint64_t pair, Word row, std::uint64_t table) {
  return permute_bytes(pair, table >> 16 * (row & 3));
}

inline std::int32_t video_part(std::int32_t a, std::int32_t b, VideoControl control) {
  switch (static_cast<VideoOp>(control.operation)) {
    case VideoOp::kAdd: return a + b;
    case VideoOp::kSubtract: return a - b;
    case VideoOp::kAverage: return (a + b + (a + b >= 0 ? 1 : 0)) >> 1;
    case VideoOp::kDifference: return absolute(a - b);
    case VideoOp::kMinimum: return minimum(a, b);
    case VideoOp::kMaximum: return maximum(a, b);
    default: return compare(a, b, control.relation) ? 1 : 0;
  }
}
inline Word video(Word a, Word b, Word c, Word control_word) {
  const auto control = bit_cast<VideoControl>(control_word);
  const Word bits = control.part_bits;
  for (const unsigned part : SetBits(control.parts)) {
    const auto read = [&](Word packed, bool is_signed) -> std::int32_t {
      if (is_signed) return extract_bits<std::int32_t>(packed, part * bits, bits);
      return extract_bits(packed, part * bits, bits);
    };
    std::int32_t value = video_part(read(a, control.a_signed), read(b, control.b_signed), control);
    if (control.saturates) value = clamp_to_bits(value, bits, control.result_signed);
    c = control.accumulates ? c + value : insert_bits<Word>(value, c, part * bits, bits);
  }
  return c;
}

}  // namespace gputlm::isa::semantics
