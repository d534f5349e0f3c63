// map<f>: the LaneFunction that applies the scalar function f in every lane. The types in f's
// signature say how operands are read and written. Highway includes this once for each target.
//
// Writing results takes more code than most f do. So map<f> calls one writer for each result type,
// and only map<f, kFrequent> has a copy of its own.
#if defined(GPUTLM_LANE_MAP_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef GPUTLM_LANE_MAP_INL_H
#undef GPUTLM_LANE_MAP_INL_H
#else
#define GPUTLM_LANE_MAP_INL_H
#endif

#include <cmath>
#include <utility>

#include "modules/isa/semantics/lane_modifiers.h"
#include "modules/isa/semantics/semantics.h"
#include "modules/isa/semantics/semantics_conversion.h"
#include "modules/isa/semantics/vector_rows-inl.h"
#include "modules/isa/state/warp.h"

HWY_BEFORE_NAMESPACE();
namespace gputlm::isa::HWY_NAMESPACE {

template <typename T>
inline constexpr unsigned kOperandWords = std::is_same_v<T, Modifiers> ? 0
                                          : sizeof(T) == 8             ? 2
                                                                       : 1;

/// The bits that a subnormal f32 keeps: all of them, or only its sign when the op flushes.
HWY_INLINE Word subnormal_bits_kept(const MicroOp& op) {
  return op.flush_subnormals ? 0x80000000 : 0xffffffff;
}
HWY_INLINE Word flush(Word bits, Word kept) {
  return (bits & 0x7f800000) == 0 ? bits & kept : bits;
}

/// One chunk of a source operand, seen as values of type T.
template <typename T>
class Source {
 public:
  HWY_INLINE Source(const MicroOp& op, const Warp& warp, unsigned first_word, unsigned first_lane) {
    if constexpr (std::is_same_v<T, bool>) {
      extra_ = warp.predicate(op.sources[first_word]) >> first_lane;
    } else {
      low_ = warp.row(op.sources[first_word]) + first_lane;
      if constexpr (sizeof(T) == 8) high_ = warp.row(op.sources[first_word + 1]) + first_lane;
      extra_ = subnormal_bits_kept(op);
    }
  }
  HWY_INLINE T operator[](unsigned lane) const {
    if constexpr (std::is_same_v<T, bool>) {
      return (extra_ >> lane & 1) != 0;
    } else if constexpr (std::is_same_v<T, float>) {
      return bit_cast<float>(flush(low_[lane], extra_));
    } else if constexpr (sizeof(T) == 8) {
      return bit_cast<T>(std::uint64_t{high_[lane]} << 32 | low_[lane]);
    } else {
      return static_cast<T>(low_[lane]);
    }
  }

 private:
  const Word* low_ = nullptr;
  const Word* high_ = nullptr;
  Word extra_;  // A predicate's lanes, or subnormal_bits_kept.
};

template <>
class Source<Modifiers> {
 public:
  HWY_INLINE Source(const MicroOp& op, const Warp& /*warp*/, unsigned /*first_word*/,
                    unsigned /*first_lane*/)
      : modifiers_(op) {}
  HWY_INLINE Modifiers operator[](unsigned /*lane*/) const { return modifiers_; }

 private:
  Modifiers modifiers_;
};

template <typename T, Rounding kRounding>
HWY_INLINE void round_chunk(const Source<T>& source, T* __restrict values) {
  for (unsigned i = 0; i < kChunk; ++i)
    values[i] = semantics::round_to_integer<T, kRounding>(source[i]);
}

/// Rounds the whole chunk first, so that its users need no version for each rounding mode.
template <typename T>
class Source<semantics::Rounded<T>> {
 public:
  HWY_NOINLINE Source(const MicroOp& op, const Warp& warp, unsigned first_word,
                      unsigned first_lane) {
    const Source<T> source(op, warp, first_word, first_lane);
    switch (op.rounding) {
      case Rounding::kTowardZero: round_chunk<T, Rounding::kTowardZero>(source, values_); break;
      case Rounding::kDown: round_chunk<T, Rounding::kDown>(source, values_); break;
      case Rounding::kUp: round_chunk<T, Rounding::kUp>(source, values_); break;
      default: round_chunk<T, Rounding::kNearestEven>(source, values_);
    }
  }
  HWY_INLINE semantics::Rounded<T> operator[](unsigned lane) const { return {values_[lane]}; }

 private:
  alignas(64) T values_[kChunk];
};

/// The lanes of a chunk whose value is more than `bound`.
HWY_INLINE LaneMask lanes_above(const Word* values, Word bound) {
  const Vectors d;
  LaneMask found = 0;
  for (unsigned i = 0; i < kChunk; i += hn::Lanes(d))
    found |= lane_mask(hn::Gt(hn::Load(d, values + i), hn::Set(d, bound))) << i;
  return found;
}

/// The type as which a Result is written. Integers of up to 32 bits are extended to a word.
template <typename Result>
using Written =
    std::conditional_t<!std::is_integral_v<Result> || std::is_same_v<Result, bool>, Result,
                       std::conditional_t<sizeof(Result) == 8, std::uint64_t, Word>>;
/// The element type of the array that holds a chunk of results until they are written.
template <typename Result>
using Value = std::conditional_t<std::is_same_v<Result, bool>, Word, Written<Result>>;

/// Saturates and flushes `values` as the op says, and stores them in `lanes` of its results.
/// A GPU has one f32 NaN, which replaces any other unless `kKeepsPayload`.
template <typename Result, bool kKeepsPayload>
HWY_INLINE void write_chunk(const MicroOp& op, Warp& warp, unsigned first_lane, LaneMask lanes,
                            Value<Result>* __restrict values) {
  if constexpr (std::is_floating_point_v<Result>) {
    if (op.saturate) {
      for (unsigned i = 0; i < kChunk; ++i) values[i] = semantics::saturate(values[i]);
    }
  }

  if constexpr (std::is_same_v<Result, bool>) {
    warp.set_predicate(op.results[0], lanes_above(values, 0) << first_lane, lanes << first_lane);
  } else if constexpr (std::is_same_v<Result, semantics::Carried>) {
    alignas(64) Word words[kChunk];
    for (unsigned i = 0; i < kChunk; ++i) words[i] = static_cast<Word>(values[i]);
    store_chunk(words, lanes, warp.result_row(op.results[0]) + first_lane);
    for (unsigned i = 0; i < kChunk; ++i) words[i] = static_cast<std::uint64_t>(values[i]) >> 32;
    for (unsigned carry = 1; carry < op.results.size(); ++carry)
      warp.set_predicate(op.results[carry], lanes_above(words, carry - 1) << first_lane,
                         lanes << first_lane);
  } else {
    for (unsigned word = 0; word < kOperandWords<Result>; ++word) {
      alignas(64) Word words[kChunk];
      const Word kept = subnormal_bits_kept(op);
      for (unsigned i = 0; i < kChunk; ++i) {
        if constexpr (std::is_same_v<Result, float>) {
          words[i] = !kKeepsPayload && std::isnan(values[i])
                         ? semantics::kCanonicalNan
                         : flush(bit_cast<Word>(values[i]), kept);
        } else if constexpr (sizeof(Result) == 8) {
          words[i] = bit_cast<std::uint64_t>(values[i]) >> 32 * word;
        } else {
          words[i] = values[i];
        }
      }
      store_chunk(words, lanes, warp.result_row(op.results[word]) + first_lane);
    }
  }
}

template <typename Result, bool kKeepsPayload>
HWY_NOINLINE HWY_FLATTEN void write_chunk_out_of_line(const MicroOp& op, Warp& warp,
                                                      unsigned first_lane, LaneMask lanes,
                                                      Value<Result>* __restrict values) {
  write_chunk<Result, kKeepsPayload>(op, warp, first_lane, lanes, values);
}

/// Every value is computed before any is stored, so a result may share a register with a source.
template <auto kFunction, bool kInlinesWriter, typename Result, typename... Sources>
HWY_INLINE void map_chunk(const MicroOp& op, Warp& warp, unsigned first_lane, LaneMask lanes,
                          const Sources&... sources) {
  alignas(64) Value<Result> values[kChunk];
  // NOLINTNEXTLINE(bugprone-signed-char-misuse): the sign is extended.
  for (unsigned i = 0; i < kChunk; ++i) values[i] = kFunction(sources[i]...);
  // A conversion from f64 to f32 keeps a NaN's sign and payload.
  constexpr bool kKeepsPayload =
      std::is_same_v<Result, float> && (std::is_same_v<Sources, Source<double>> || ...);
  if constexpr (kInlinesWriter) {
    write_chunk<Written<Result>, kKeepsPayload>(op, warp, first_lane, lanes, values);
  } else {
    write_chunk_out_of_line<Written<Result>, kKeepsPayload>(op, warp, first_lane, lanes, values);
  }
}

template <typename Function>
struct Signature;

template <typename Result, typename... Arguments>
struct Signature<Result (*)(Arguments...)> {
  using Indices = std::index_sequence_for<Arguments...>;

  static constexpr unsigned first_word(unsigned argument) {
    constexpr unsigned kWords[] = {kOperandWords<Arguments>...};
    unsigned word = 0;
    for (unsigned i = 0; i < argument; ++i) word += kWords[i];
    return word;
  }

  template <auto kFunction, bool kInlinesWriter, std::size_t... kIndex>
  static HWY_INLINE void apply(const MicroOp& op, Warp& warp, LaneMask lanes,
                               std::index_sequence<kIndex...> /*indices*/) {
    for (unsigned first_lane = 0; lanes != 0; first_lane += kChunk, lanes >>= kChunk) {
      map_chunk<kFunction, kInlinesWriter, Result>(
          op, warp, first_lane, lanes & low_bits(kChunk),
          Source<Arguments>(op, warp, first_word(kIndex), first_lane)...);
    }
  }
};

template <auto kFunction, bool kInlinesWriter = false>
HWY_FLATTEN void map(const MicroOp& op, Warp& warp, LaneMask lanes) {
  using Shape = Signature<decltype(kFunction)>;
  Shape::template apply<kFunction, kInlinesWriter>(op, warp, lanes, typename Shape::Indices());
}

/// For the second argument of map. Inlining keeps results in vector registers, so it is worth
/// nothing on the scalar targets.
inline constexpr bool kFrequent = HWY_TARGET != HWY_SCALAR && HWY_TARGET != HWY_EMU128;

}  // namespace gputlm::isa::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
