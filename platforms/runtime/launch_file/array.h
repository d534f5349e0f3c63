// Typed arrays as a launch file describes them.
#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "modules/common/sparse_bytes.h"

namespace gputlm::launch_file {

/// Holds any 64-bit integer and any double exactly.
using Real = long double;
static_assert(std::numeric_limits<Real>::digits >= 64);

struct Number {
  Real value;
  bool is_float;  // Written with a point or an exponent.
};

struct ElementType {
  enum Kind : std::uint8_t { kUnsigned, kSigned, kFloat, kBFloat };
  std::string_view name;
  Kind kind;
  Bytes size;

  /// Throws InputError for an unknown name.
  static ElementType named(std::string_view name);
  static std::optional<ElementType> find(Kind kind, Bytes size);

  bool is_integer() const { return kind <= kSigned; }
  Real load(const char* bytes) const;
  /// Rounds to a float type. Throws InputError for what an integer type cannot hold.
  void store(Real value, char* bytes) const;
};

struct Sequence {
  Real start;
  Real step;
  std::uint64_t period;  // Zero for none.
};
struct Random {
  Real min;
  Real max;
  std::uint64_t seed;
};
/// Bytes as they are, or a rule that gives each element.
using Contents = std::variant<SparseBytes, Sequence, Random>;

/// The bytes of `count` elements. Throws InputError as ElementType::store does.
SparseBytes generate(const Contents& contents, ElementType type, std::uint64_t count);

/// NumPy's .npy format, or raw little-endian elements.
enum class ArrayFormat { kNpy, kRaw };

}  // namespace gputlm::launch_file
