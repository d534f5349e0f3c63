// The half of warp_access.h that changes memory: stores and atomics.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "modules/common/page_table.h"
#include "modules/isa/ir/micro_op.h"
#include "modules/isa/memory/mbarrier.h"
#include "modules/isa/memory/warp_access.h"
#include "modules/isa/semantics/combine.h"
#include "modules/isa/semantics/semantics.h"

namespace gputlm::isa {
namespace {

template <typename T>
void scatter(const Word* row, const Word* low, Word offset_mask, LaneMask lanes, Byte* base) {
  for (const unsigned lane : SetBits(lanes)) {
    const auto value = static_cast<T>(row[lane]);
    std::memcpy(base + (low[lane] & offset_mask), &value, sizeof(T));
  }
}

template <unsigned kWords>
void scatter_words(const WarpAccess& access, Word offset_mask, LaneMask lanes, Byte* base) {
  std::array<const Word*, kWords> rows;
  std::copy_n(access.data.begin(), kWords, rows.begin());
  for (const unsigned lane : SetBits(lanes)) {
    std::array<Word, kWords> words;
    for (unsigned word = 0; word < kWords; ++word) words[word] = rows[word][lane];
    std::memcpy(base + (access.low[lane] & offset_mask), words.data(), sizeof(words));
  }
}

/// Whether `lanes` are the first 32, and access consecutive words.
bool has_unit_stride(const Word* low, Word offset_mask, LaneMask lanes) {
  constexpr unsigned kLaneCount = kLineBytes / sizeof(Word);
  if (lanes != low_bits(kLaneCount)) return false;
  const Word first = low[0] & offset_mask;
  Word differences = 0;
  for (Word lane = 0; lane < kLaneCount; ++lane)
    differences |= (low[lane] & offset_mask) ^ (first + lane * Word{sizeof(Word)});
  return differences == 0;
}

/// Replaces the T at `place` by change(old, operand), and the lane's operand by the old value.
template <typename T, typename Change>
void update(Byte* place, AtomicLane& lane, Change change) {
  T old;
  T operand;
  std::memcpy(&old, place, sizeof(T));
  std::memcpy(&operand, lane.operand.data(), sizeof(T));
  const T updated = change(old, operand);
  std::memcpy(place, &updated, sizeof(T));
  std::memcpy(lane.operand.data(), &old, sizeof(T));
}

template <typename T>
void update_integer(AtomicOp operation, Byte* place, AtomicLane& lane) {
  update<T>(place, lane, [&](T old, T operand) {
    T replacement;
    std::memcpy(&replacement, lane.replacement.data(), sizeof(T));
    return combine(operation, old, operand, replacement);
  });
}

float flushed(float value) {
  return std::fpclassify(value) == FP_SUBNORMAL ? std::copysign(0.0F, value) : value;
}

/// Adds, or takes the lesser or greater of, two 16-bit floats.
template <auto kWiden, auto kRound>
std::uint16_t combine_16_bits(AtomicOp operation, std::uint16_t old, std::uint16_t operand) {
  const double a = kWiden(old);
  const double b = kWiden(operand);
  return kRound(operation == AtomicOp::kAdd   ? a + b
                : operation == AtomicOp::kMin ? std::fmin(a, b)
                                              : std::fmax(a, b),
                Rounding::kNearestEven);
}

template <auto kWiden, auto kRound>
void update_16_bits(AtomicOp operation, bool pair, Byte* place, AtomicLane& lane) {
  const auto one = [operation](Word old, Word operand) -> Word {
    return combine_16_bits<kWiden, kRound>(operation, old, operand);
  };
  if (!pair) return update<std::uint16_t>(place, lane, one);
  update<Word>(place, lane, [&](Word old, Word operand) {
    return one(old, operand) | one(old >> 16, operand >> 16) << 16;
  });
}

}  // namespace

void store_lanes(const WarpAccess& access, Word offset_mask, LaneMask lanes, Byte* base) {
  const Word* low = access.low.data();
  switch (access.size()) {
    case 1: return scatter<std::uint8_t>(access.data[0], low, offset_mask, lanes, base);
    case 2: return scatter<std::uint16_t>(access.data[0], low, offset_mask, lanes, base);
    case 4:
      if (!has_unit_stride(low, offset_mask, lanes))
        return scatter_words<1>(access, offset_mask, lanes, base);
      std::memcpy(base + (low[0] & offset_mask), access.data[0], kLineBytes);
      return;
    case 8: return scatter_words<2>(access, offset_mask, lanes, base);
    case 16: return scatter_words<4>(access, offset_mask, lanes, base);
    default:
      for (unsigned word = 0; word < access.size() / sizeof(Word); ++word)
        scatter<Word>(access.data[word], low, offset_mask, lanes, base + word * sizeof(Word));
  }
}

AtomicLane atomic_lane(const WarpAccess& access, Word offset_mask, unsigned lane) {
  AtomicLane part{{}, {}, access.low[lane] & offset_mask};
  const unsigned words = ceil_div(access.size(), sizeof(Word));
  for (unsigned word = 0; word < words; ++word) {
    part.operand[word] = access.data[word][lane];
    if (access.op->as<AtomicOp>() == AtomicOp::kCas)
      part.replacement[word] = access.data[words + word][lane];
  }
  return part;
}

void apply_atomic(AtomicOp operation, Type type, Space space, AtomicLane& lane, Byte* base) {
  Byte* place = base + lane.offset;
  if (operation >= AtomicOp::kArrive) {
    return update<std::uint64_t>(
        place, lane, [=](std::uint64_t barrier, std::uint64_t arrivals_and_bytes) {
          return mbarrier::arrive(barrier, arrivals_and_bytes, arrivals_and_bytes >> 32,
                                  operation == AtomicOp::kArriveAndDrop, type);
        });
  }
  switch (type) {
    case Type::kU16: return update_integer<std::uint16_t>(operation, place, lane);
    case Type::kB128: return update_integer<__uint128_t>(operation, place, lane);
    case Type::kF16:
    case Type::kF16x2:
      return update_16_bits<half_to_float, round_to_half>(operation, type == Type::kF16x2, place,
                                                          lane);
    case Type::kBF16:
    case Type::kBF16x2:
      return update_16_bits<bfloat_to_float, round_to_bfloat>(operation, type == Type::kBF16x2,
                                                              place, lane);
    case Type::kS32: return update_integer<std::int32_t>(operation, place, lane);
    case Type::kU64: return update_integer<std::uint64_t>(operation, place, lane);
    case Type::kS64: return update_integer<std::int64_t>(operation, place, lane);
    case Type::kF64: return update<double>(place, lane, semantics::add<double>);
    case Type::kF32:
      // PTX: f32 additions flush subnormals in global memory, but not in shared memory.
      return update<float>(place, lane, [space](float old, float operand) {
        const float sum =
            space == Space::kShared ? old + operand : flushed(flushed(old) + flushed(operand));
        return std::isnan(sum) ? bit_cast<float>(semantics::kCanonicalNan) : sum;
      });
    default: return update_integer<std::uint32_t>(operation, place, lane);
  }
}

void return_old_value(const Destination& to, unsigned lane, const AtomicLane::Value& value) {
  for (unsigned word = 0; word < kMaxResults && to.rows[word] != nullptr; ++word)
    to.rows[word][lane] = value[word];
}

void update_lanes(const WarpAccess& access, Word offset_mask, LaneMask lanes, Byte* base) {
  // Nearly all atomics are these, which need not be taken apart lane by lane.
  if (access.op->as<AtomicOp>() == AtomicOp::kAdd &&
      (access.op->type == Type::kU32 || access.op->type == Type::kS32)) {
    for (const unsigned lane : SetBits(lanes)) {
      AtomicLane part{{access.data[0][lane]}, {}, 0};
      update<Word>(base + (access.low[lane] & offset_mask), part, std::plus<>());
      if (Word* const row = access.destination.rows[0]) row[lane] = part.operand[0];
    }
    return;
  }
  for (const unsigned lane : SetBits(lanes)) {
    AtomicLane part = atomic_lane(access, offset_mask, lane);
    apply_atomic(access.op->as<AtomicOp>(), access.op->type, access.space, part, base);
    return_old_value(access.destination, lane, part.operand);
  }
}

LaneMask lanes_beyond(const WarpAccess& access, LaneMask lanes, Bytes allowed) {
  LaneMask beyond = 0;
  for (const unsigned lane : SetBits(lanes)) {
    if (access.low[lane] % PageTable::kGranuleBytes + access.size() > allowed) beyond |= bit(lane);
  }
  return beyond;
}

Fault outside_fault(const WarpAccess& access, LaneMask lanes) {
  return access_fault(Fault::kIllegalAddress, access, lowest_bit(lanes),
                      "is outside every allocation");
}

void make_load(WarpAccess& access, const MicroOp& op, const Address* addresses, unsigned count,
               const Destination& to) {
  constexpr unsigned kWidestVector = 16;
  access.op = &op;
  access.kind = Opcode::kLoad;
  access.space = Space::kGlobal;
  access.layout = Layout::kByLane;
  access.width = round_up(count, kWidestVector);
  access.lanes = low_bits(count);
  access.destination = to;
  for (unsigned lane = 0; lane < access.width; ++lane) {
    const Address address = addresses[lane < count ? lane : 0];
    access.low[lane] = static_cast<Word>(address);
    access.high[lane] = static_cast<Word>(address >> 32);
  }
  set_addresses(access, access.low.data(), access.high.data(), 0);
}

Fault access_fault(Fault::Kind kind, const WarpAccess& access, unsigned lane,
                   std::string_view problem) {
  const char* verb = access.kind == Opcode::kLoad    ? "read"
                     : access.kind == Opcode::kStore ? "write"
                                                     : "atomic";
  const bool global = access.space == Space::kGlobal;
  const std::string place =
      global ? fmt::format("address {:#x}", access.address(lane))
             : fmt::format("offset {}", static_cast<std::int32_t>(access.low[lane]));
  return {kind, fmt::format("a {}-byte {} at {} {}", access.size(), verb, place, problem), lane,
          global ? std::optional(access.address(lane)) : std::nullopt};
}

}  // namespace gputlm::isa
