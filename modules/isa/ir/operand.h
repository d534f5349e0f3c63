#pragma once

#include <cstdint>

namespace gputlm::isa {

/// Registers and constants are rows of one Word a lane; a predicate is one LaneMask.
enum class File : std::uint8_t { kRegister, kConstant, kPredicate };

struct Operand {
  std::uint32_t index = 0;
  File file = File::kPredicate;
  bool negated = false;  // Predicates only.

  bool operator==(const Operand& other) const {
    return index == other.index && file == other.file && negated == other.negated;
  }
  Operand operator!() const { return {index, file, !negated}; }
  /// False for constants and the true predicate.
  bool is_variable() const {
    return file != File::kConstant && (file == File::kRegister || index != 0);
  }
};

/// Predicate 0 is true in every lane.
inline constexpr Operand kTrue{};

}  // namespace gputlm::isa
