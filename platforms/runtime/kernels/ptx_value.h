// Operands of a kernel that is being generated. An operator on them appends its PTX instruction to
// the calling thread's KernelBuilder, unless the result is known at generation time.
#pragma once

#include <fmt/core.h>

#include <cstdint>
#include <optional>
#include <string>
#include <type_traits>
#include <vector>

namespace gputlm::kernels {

/// Integers are signed, but division and right shifts assume that they are not negative.
enum class Type { kPredicate, kBits16, kInt32, kInt64, kFloat32, kFloat64 };

/// A register or an immediate. Copying a Value copies the operand, not the register's contents.
class Value {
 public:
  Value() = default;
  Value(Type type, std::string text);
  /// A bool gives a predicate; any other integer gives kInt32 if it fits, and otherwise kInt64.
  template <typename T, typename = std::enable_if_t<std::is_integral_v<T>>>
  Value(T constant)  // NOLINT(google-explicit-constructor): so that `index + 1` compiles.
      : Value(make_integer(static_cast<std::int64_t>(constant), std::is_same_v<T, bool>)) {}
  // Out of line, because generators copy values in thousands of places.
  Value(const Value& other);
  Value& operator=(const Value& other);
  ~Value();

  Type get_type() const { return type_; }
  const std::string& get_text() const { return text_; }
  /// The value of an integer or a predicate that is known at generation time.
  std::optional<std::int64_t> get_constant() const { return constant_; }
  /// The same bits as `type`, which has the same size.
  Value reinterpret(Type type) const;

 private:
  friend Value make_constant(Type type, double number);
  friend Value convert(const Value& value, Type type);
  static Value make_integer(std::int64_t constant, bool is_predicate);

  Type type_ = Type::kInt32;
  std::string text_ = "0";
  std::optional<std::int64_t> constant_ = 0;
};
using Values = std::vector<Value>;

/// A register that the kernel modifies. A Value that is copied from it names the same register.
class Variable : public Value {
 public:
  explicit Variable(const Value& initial_value);
  void assign(const Value& value) const;
  void operator+=(const Value& increment) const;
};

Value make_constant(Type type, double number);
/// Converts numerically. Floating-point results, and integers from them, round to nearest even.
Value convert(const Value& value, Type type);
inline Value widen(const Value& value) { return convert(value, Type::kInt64); }

// With operands of two types, the one that comes first in Type is converted to the other.
Value operator+(const Value& left, const Value& right);
Value operator-(const Value& left, const Value& right);
Value operator*(const Value& left, const Value& right);
Value operator/(const Value& left, const Value& right);
Value operator%(const Value& left, const Value& right);
Value operator<<(const Value& left, const Value& right);
Value operator>>(const Value& left, const Value& right);
// These three also combine predicates.
Value operator&(const Value& left, const Value& right);
Value operator|(const Value& left, const Value& right);
Value operator^(const Value& left, const Value& right);
Value operator!(const Value& predicate);
Value operator==(const Value& left, const Value& right);
Value operator!=(const Value& left, const Value& right);
Value operator<(const Value& left, const Value& right);
Value operator<=(const Value& left, const Value& right);
Value operator>(const Value& left, const Value& right);
Value operator>=(const Value& left, const Value& right);
Value min(const Value& left, const Value& right);
Value max(const Value& left, const Value& right);
Value select(const Value& condition, const Value& if_true, const Value& if_false);
/// left * right + addend, with one rounding.
Value multiply_add(const Value& left, const Value& right, const Value& addend);
/// A unary instruction such as "abs" or "sqrt.rn". The operand's type is appended to `opcode`.
Value apply_unary(const char* opcode, const Value& operand);

/// The suffix of arithmetic instructions, such as "s32".
const char* get_suffix(Type type);
/// "{a, b, c}"
std::string format_vector(const Values& values);

}  // namespace gputlm::kernels

template <>
struct fmt::formatter<gputlm::kernels::Value> : fmt::formatter<fmt::string_view> {
  format_context::iterator format(const gputlm::kernels::Value& value,
                                  format_context& context) const;
};
template <>
struct fmt::formatter<gputlm::kernels::Variable> : fmt::formatter<gputlm::kernels::Value> {};
