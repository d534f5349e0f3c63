#pragma once

#include <array>

#include "modules/common/types.h"
#include "modules/isa/ir/opcode.h"

namespace gputlm::isa {

/// A CUtensorMap. The fields lie where ptxas's code for tensormap.replace writes them.
class TensorMap {
 public:
  static constexpr Bytes kBytes = 128;
  static constexpr Bytes kAlignment = 64;
  static constexpr unsigned kMaxRank = 5;

  struct Field {
    unsigned first_bit;
    unsigned bits;
  };
  static constexpr Field kAddressLow{0, 32};
  static constexpr Field kAddressHigh{32, 32};
  static constexpr Field kLastAxis{68, 3};
  static constexpr Field kType{71, 4};  // An elemtype of PTX, up to bf16.
  static constexpr Field kInterleave{75, 2};
  static constexpr Field kSwizzle{77, 2};
  static constexpr Field kFillsNan{79, 1};
  static constexpr Field kRoundsToTf32{80, 1};
  /// The pitch of axis + 1, in units of 16 bytes.
  static constexpr Field pitch_low(unsigned axis) { return {96 + 32 * axis, 32}; }
  static constexpr Field pitch_high(unsigned axis) { return {224 + 4 * axis, 4}; }
  /// These are all one less.
  static constexpr Field extent(unsigned axis) { return {256 + 32 * axis, 32}; }
  static constexpr Field step(unsigned axis) { return {416 + 3 * axis, 3}; }
  static constexpr Field box(unsigned axis) { return {440 + 8 * axis, 8}; }

  /// By PTX's elemtype, of which the last two are f32 that is rounded to tf32.
  struct ElementType {
    Type type;
    Bytes bytes;
  };
  static constexpr std::array<ElementType, 11> kElementTypes{{{Type::kU8, 1},
                                                              {Type::kU16, 2},
                                                              {Type::kU32, 4},
                                                              {Type::kS32, 4},
                                                              {Type::kU64, 8},
                                                              {Type::kS64, 8},
                                                              {Type::kF16, 2},
                                                              {Type::kF32, 4},
                                                              {Type::kF32, 4},
                                                              {Type::kF64, 8},
                                                              {Type::kBF16, 2}}};
  static constexpr unsigned kFirstTf32 = kElementTypes.size();
  static constexpr Word stored_type(Word elemtype) {
    return elemtype < kFirstTf32 ? elemtype : elemtype - 4;
  }

  Word operator[](Field field) const {
    return words_[field.first_bit / 32] >> field.first_bit % 32 & low_bits(field.bits);
  }
  void set(Field field, std::uint64_t value) {
    Word& word = words_[field.first_bit / 32];
    word ^= (((*this)[field] ^ value) & low_bits(field.bits)) << field.first_bit % 32;
  }

  Address address() const { return Address{(*this)[kAddressHigh]} << 32 | (*this)[kAddressLow]; }
  Bytes pitch(unsigned axis) const {
    return (Bytes{(*this)[pitch_high(axis - 1)]} << 32 | (*this)[pitch_low(axis - 1)]) * 16;
  }
  Byte* bytes() { return reinterpret_cast<Byte*>(words_.data()); }

 private:
  std::array<Word, kBytes / sizeof(Word)> words_{};
};

}  // namespace gputlm::isa
