// One instruction of nvdisasm's listing, taken apart.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "modules/common/types.h"

namespace gputlm::isa::sass {

/// R3, UR3, P3 or UP3.
struct Register {
  enum Kind : std::uint8_t { kGeneral, kUniform, kPredicate, kUniformPredicate };
  static constexpr unsigned kFixed = 255;  // RZ and PT, and their uniform twins.

  Kind kind = kGeneral;
  unsigned number = kFixed;

  bool is_predicate() const { return kind >= kPredicate; }
  bool is_fixed() const { return number == kFixed; }
};

struct Argument {
  enum Kind : std::uint8_t {
    kRegister,
    kInteger,
    kFloat,              // One, or a pair of halves. Only the encoding has their exact bits.
    kConstant,           // c[bank][base + uniform + value], in which the value has 16 bits.
    kAddress,            // [base * scale + uniform + value]
    kMatrixDescriptors,  // gdesc[uniform].name
    kLabel,
    kRelocated,
    kName,  // Anything else, such as SR_TID.X or B0.
  };

  Kind kind = kName;
  bool negated = false;   // -
  bool inverted = false;  // ~ or !
  bool absolute = false;  // | |
  bool reused = false;
  Register base;
  Register uniform{Register::kUniform};
  std::int64_t value = 0;
  unsigned bank = 0;
  std::string_view name;  // Of a name or a label. For the others, a suffix such as H0_H0 or X4.

  bool is_predicate() const { return kind == kRegister && base.is_predicate(); }
};

struct Instruction {
  Argument guard{Argument::kRegister, false, false, false, false, {Register::kPredicate}};
  std::string_view mnemonic;
  std::vector<std::string_view> modifiers;
  std::vector<Argument> arguments;
};

/// What cannot be understood becomes a kName, for the decoder to refuse.
Instruction parse_instruction(std::string_view text);

/// The fields of an instruction's 128 bits that the listing leaves out or rounds.
struct Encoding {
  static constexpr unsigned kNoCounter = 7;

  std::uint64_t low;
  std::uint64_t high;

  Word immediate() const { return low >> 32; }
  unsigned stall() const { return high >> 41 & 15; }
  bool yields() const { return (high >> 45 & 1) == 0; }
  unsigned write_counter() const { return high >> 46 & 7; }
  unsigned read_counter() const { return high >> 49 & 7; }
  unsigned awaited_counters() const { return high >> 52 & 63; }
};

}  // namespace gputlm::isa::sass
