#include "modules/isa/ptx/syntax.h"

#include <algorithm>
#include <array>
#include <utility>

#include "modules/common/float16.h"

namespace gputlm::isa::ptx {

std::optional<ScalarType> ScalarType::named(std::string_view name) {
  static constexpr std::array<std::pair<std::string_view, ScalarType>, 20> kTypes{{
      {"b32", {kBits, 32}},
      {"u32", {kUnsigned, 32}},
      {"s32", {kSigned, 32}},
      {"f32", {kFloat, 32}},
      {"b64", {kBits, 64}},
      {"u64", {kUnsigned, 64}},
      {"s64", {kSigned, 64}},
      {"f64", {kFloat, 64}},
      {"pred", {kPredicate, 1}},
      {"b16", {kBits, 16}},
      {"u16", {kUnsigned, 16}},
      {"s16", {kSigned, 16}},
      {"b8", {kBits, 8}},
      {"u8", {kUnsigned, 8}},
      {"s8", {kSigned, 8}},
      {"f16", {kFloat, 16}},
      {"f16x2", {kFloat, 32, true}},
      {"bf16", {kBFloat, 16}},
      {"bf16x2", {kBFloat, 32, true}},
      {"b128", {kBits, 128}},
  }};
  for (const auto& [spelling, type] : kTypes) {
    if (spelling == name) return type;
  }
  return std::nullopt;
}

std::uint64_t Expression::bits_as(ScalarType type) const {
  const bool wants_float = type.kind == ScalarType::kFloat || type.kind == ScalarType::kBFloat;
  if (kind == kInteger && (!wants_float || type.is_half())) return value;
  if (kind == kFloat32 && type.bits == 32) return value;
  const double number = kind == kInteger   ? static_cast<double>(static_cast<std::int64_t>(value))
                        : kind == kFloat32 ? bit_cast<float>(static_cast<Word>(value))
                                           : bit_cast<double>(value);
  if (type.bits == 64) return bit_cast<std::uint64_t>(number);
  if (type.bits == 32) return bit_cast<Word>(static_cast<float>(number));
  return type.kind == ScalarType::kBFloat ? round_to_bfloat(number) : round_to_half(number);
}

std::string Instruction::spelling() const {
  std::string text(opcode);
  for (const std::string_view modifier : modifiers) text.append(".").append(modifier);
  return text;
}

Bytes Declaration::alignment() const {
  return std::max({declared_alignment, vector_width * type.bytes(), Bytes{1}});
}

}  // namespace gputlm::isa::ptx
