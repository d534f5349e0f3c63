#include "platforms/runtime/launch_file/array.h"

#include <fmt/core.h>

#include <cmath>
#include <random>

#include "modules/common/error.h"
#include "modules/common/float16.h"
#include "modules/common/join.h"

namespace gputlm::launch_file {
namespace {

using Type = ElementType;
constexpr Type kTypes[] = {
    {"u8", Type::kUnsigned, 1},  {"u16", Type::kUnsigned, 2}, {"u32", Type::kUnsigned, 4},
    {"u64", Type::kUnsigned, 8}, {"s8", Type::kSigned, 1},    {"s16", Type::kSigned, 2},
    {"s32", Type::kSigned, 4},   {"s64", Type::kSigned, 8},   {"f16", Type::kFloat, 2},
    {"f32", Type::kFloat, 4},    {"f64", Type::kFloat, 8},    {"bf16", Type::kBFloat, 2},
};

std::uint64_t integer_bits(Real value, ElementType type) {
  const unsigned value_bits = 8 * type.size - (type.kind == Type::kSigned ? 1 : 0);
  const auto most = static_cast<Real>(low_bits(value_bits));
  if (value >= (type.kind == Type::kSigned ? -most - 1 : 0) && value <= most) {
    const std::uint64_t magnitude = static_cast<std::uint64_t>(std::abs(value));
    if (static_cast<Real>(magnitude) == std::abs(value))
      return value < 0 ? 0 - magnitude : magnitude;
  }
  throw InputError(fmt::format("{} does not fit in {}", value, type.name));
}

std::uint64_t bits_of(Real value, ElementType type) {
  if (type.is_integer()) return integer_bits(value, type);
  const auto number = static_cast<double>(value);
  if (type.size == 2)
    return type.kind == Type::kBFloat ? round_to_bfloat(number) : round_to_half(number);
  return type.size == 4 ? bit_cast<Word>(static_cast<float>(value))
                        : bit_cast<std::uint64_t>(number);
}

template <typename GetValue>
SparseBytes generate_elements(ElementType type, std::uint64_t count, GetValue get_value) {
  ZeroedMemory memory(count * type.size);
  for (std::uint64_t index = 0; index < count; ++index) {
    if (const std::uint64_t bits = bits_of(get_value(index), type); bits != 0)
      std::memcpy(memory.data() + index * type.size, &bits, type.size);
  }
  return SparseBytes(std::move(memory));
}

}  // namespace

ElementType ElementType::named(std::string_view name) {
  std::vector<std::string_view> names;
  for (const Type& type : kTypes) {
    if (type.name == name) return type;
    names.push_back(type.name);
  }
  throw InputError(fmt::format("type '{}' is not one of {}", name, join_items(names, ", ")));
}

std::optional<ElementType> ElementType::find(Kind kind, Bytes size) {
  for (const Type& type : kTypes) {
    if (type.kind == kind && type.size == size) return type;
  }
  return std::nullopt;
}

Real ElementType::load(const char* bytes) const {
  std::uint64_t bits = 0;
  std::memcpy(&bits, bytes, size);
  const unsigned spare = 64 - 8 * size;
  if (kind == kUnsigned) return static_cast<Real>(bits);
  if (kind == kSigned) return static_cast<Real>(static_cast<std::int64_t>(bits << spare) >> spare);
  if (size == 2) return kind == kBFloat ? bfloat_to_float(bits) : half_to_float(bits);
  return size == 4 ? bit_cast<float>(static_cast<Word>(bits)) : bit_cast<double>(bits);
}

void ElementType::store(Real value, char* bytes) const {
  const std::uint64_t bits = bits_of(value, *this);
  std::memcpy(bytes, &bits, size);
}

SparseBytes generate(const Contents& contents, ElementType type, std::uint64_t count) {
  if (const auto* bytes = std::get_if<SparseBytes>(&contents)) return *bytes;
  if (const auto* sequence = std::get_if<Sequence>(&contents)) {
    if (sequence->step == 0 && bits_of(sequence->start, type) == 0)
      return SparseBytes(count * type.size);
    return generate_elements(type, count, [sequence](std::uint64_t i) {
      const auto position = static_cast<Real>(sequence->period != 0 ? i % sequence->period : i);
      // Adding nothing would turn a fill of -0 into +0.
      return sequence->step == 0 ? sequence->start : sequence->start + sequence->step * position;
    });
  }
  const auto& random = std::get<Random>(contents);
  // The standard fixes this engine's output, but not that of its distributions.
  std::mt19937_64 engine(random.seed);
  const Real span = random.max - random.min + (type.is_integer() ? 1 : 0);
  return generate_elements(type, count, [&](std::uint64_t /*index*/) {
    const Real offset = static_cast<Real>(engine()) * 0x1p-64L * span;
    return random.min +
           (type.is_integer() ? static_cast<Real>(static_cast<std::uint64_t>(offset)) : offset);
  });
}

}  // namespace gputlm::launch_file
