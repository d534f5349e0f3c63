#include "platforms/runtime/kernels/ptx_value.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <functional>

#include "platforms/runtime/kernels/kernel_builder.h"

namespace gputlm::kernels {
namespace {

bool is_float(Type type) { return type == Type::kFloat32 || type == Type::kFloat64; }

Type get_common_type(const Value& left, const Value& right) {
  return std::max(left.get_type(), right.get_type());
}

/// The suffix of instructions that only move or combine bits.
const char* get_bit_suffix(Type type) {
  constexpr const char* kSuffixes[] = {"pred", "b16", "b32", "b64", "b32", "b64"};
  return kSuffixes[static_cast<int>(type)];
}

const char* get_unsigned_suffix(Type type) { return type == Type::kInt64 ? "u64" : "u32"; }

Value emit_binary(const char* opcode, const char* suffix, const Value& left, const Value& right) {
  const Type type = get_common_type(left, right);
  const Value first = convert(left, type);
  const Value second = convert(right, type);
  Value result = allocate_register(type);
  emit("{}.{} {}, {}, {}", opcode, suffix, result, first, second);
  return result;
}

/// The result if both operands are constants, or if `right` is the operation's `identity`.
template <typename Operation>
std::optional<Value> fold(const Value& left, const Value& right, Operation operation,
                          std::optional<std::int64_t> identity) {
  const Type type = get_common_type(left, right);
  if (is_float(type) || !right.get_constant()) return std::nullopt;
  if (!left.get_constant()) {
    if (right.get_constant() != identity) return std::nullopt;
    return convert(left, type);
  }
  const Value result = operation(*left.get_constant(), *right.get_constant());
  return type == Type::kPredicate ? Value(result.get_constant() != 0)
                                  : convert(result, std::max(type, result.get_type()));
}

template <typename Operation>
std::optional<Value> fold_commutative(const Value& left, const Value& right, Operation operation,
                                      std::optional<std::int64_t> identity) {
  return right.get_constant() ? fold(left, right, operation, identity)
                              : fold(right, left, operation, identity);
}

/// log2 of a constant that is a power of two.
std::optional<int> find_exponent(const Value& value) {
  const std::int64_t constant = value.get_constant().value_or(0);
  if (constant <= 0 || (constant & (constant - 1)) != 0) return std::nullopt;
  return __builtin_ctzll(constant);
}

Value emit_shift(const char* opcode, const char* suffix, const Value& value, const Value& count) {
  Value result = allocate_register(value.get_type());
  emit("{}.{} {}, {}, {}", opcode, suffix, result, value, count);
  return result;
}

template <typename Comparison>
Value compare(const char* name, Comparison comparison, const Value& left, const Value& right) {
  if (left.get_constant() && right.get_constant())
    return comparison(*left.get_constant(), *right.get_constant());
  const Type type = get_common_type(left, right);
  const Value first = convert(left, type);
  const Value second = convert(right, type);
  Value result = allocate_register(Type::kPredicate);
  emit("setp.{}.{} {}, {}, {}", name, get_suffix(type), result, first, second);
  return result;
}

}  // namespace

Value::Value(Type type, std::string text)
    : type_(type), text_(std::move(text)), constant_(std::nullopt) {}
Value::Value(const Value& other) = default;
Value& Value::operator=(const Value& other) = default;
Value::~Value() = default;

Value Value::make_integer(std::int64_t constant, bool is_predicate) {
  const bool fits = constant == static_cast<std::int32_t>(constant);
  Value value(is_predicate ? Type::kPredicate : (fits ? Type::kInt32 : Type::kInt64),
              std::to_string(constant));
  value.constant_ = constant;
  return value;
}

Value Value::reinterpret(Type type) const {
  if (type == type_) return *this;
  // An immediate is spelled differently in each type.
  return {type, text_[0] == '%' ? text_ : Variable(*this).get_text()};
}

Variable::Variable(const Value& initial_value)
    : Value(allocate_register(initial_value.get_type())) {
  assign(initial_value);
}

void Variable::assign(const Value& value) const {
  const Type type = get_type();
  emit("mov.{} {}, {}", get_suffix(type), *this, convert(value, type));
}

void Variable::operator+=(const Value& increment) const {
  emit("add.{0} {1}, {1}, {2}", get_suffix(get_type()), *this, convert(increment, get_type()));
}

Value make_constant(Type type, double number) {
  if (!is_float(type)) return convert(static_cast<std::int64_t>(number), type);
  std::uint64_t bits = 0;
  if (type == Type::kFloat64) {
    std::memcpy(&bits, &number, sizeof(number));
    return {type, fmt::format("0d{:016X}", bits)};
  }
  const auto narrow_number = static_cast<float>(number);
  std::memcpy(&bits, &narrow_number, sizeof(narrow_number));
  return {type, fmt::format("0f{:08X}", bits)};
}

Value convert(const Value& value, Type type) {
  const Type source_type = value.get_type();
  if (source_type == type) return value;
  if (value.constant_) {
    if (is_float(type)) return make_constant(type, static_cast<double>(*value.constant_));
    Value result = value;
    result.type_ = type;
    return result;
  }
  const char* rounding = "";
  if (is_float(type) && (source_type != Type::kFloat32)) rounding = ".rn";
  if (!is_float(type) && is_float(source_type)) rounding = ".rni";
  Value result = allocate_register(type);
  emit("cvt{}.{}.{} {}, {}", rounding, get_suffix(type), get_suffix(source_type), result, value);
  return result;
}

Value operator+(const Value& left, const Value& right) {
  if (auto result = fold_commutative(left, right, std::plus(), 0)) return *result;
  return emit_binary("add", get_suffix(get_common_type(left, right)), left, right);
}

Value operator-(const Value& left, const Value& right) {
  if (auto result = fold(left, right, std::minus(), 0)) return *result;
  return emit_binary("sub", get_suffix(get_common_type(left, right)), left, right);
}

Value operator*(const Value& left, const Value& right) {
  if (auto result = fold_commutative(left, right, std::multiplies(), 1)) return *result;
  const Type type = get_common_type(left, right);
  if (is_float(type)) return emit_binary("mul", get_suffix(type), left, right);
  if (left.get_constant() == 0 || right.get_constant() == 0) return convert(0, type);
  return emit_binary("mul.lo", get_suffix(type), left, right);
}

Value operator/(const Value& left, const Value& right) {
  if (auto result = fold(left, right, std::divides(), 1)) return *result;
  const Type type = get_common_type(left, right);
  if (is_float(type)) return emit_binary("div.rn", get_suffix(type), left, right);
  if (const auto exponent = find_exponent(right)) return convert(left, type) >> *exponent;
  return emit_binary("div", get_unsigned_suffix(type), left, right);
}

Value operator%(const Value& left, const Value& right) {
  if (auto result = fold(left, right, std::modulus(), std::nullopt)) return *result;
  if (find_exponent(right)) return left & (right - 1);
  return emit_binary("rem", get_unsigned_suffix(get_common_type(left, right)), left, right);
}

Value operator<<(const Value& left, const Value& right) {
  const auto shift = [](std::int64_t value, std::int64_t count) { return value << count; };
  if (auto result = fold(left, right, shift, 0)) return *result;
  return emit_shift("shl", get_bit_suffix(left.get_type()), left, right);
}

Value operator>>(const Value& left, const Value& right) {
  const auto shift = [](std::int64_t value, std::int64_t count) { return value >> count; };
  if (auto result = fold(left, right, shift, 0)) return *result;
  return emit_shift("shr", get_unsigned_suffix(left.get_type()), left, right);
}

Value operator&(const Value& left, const Value& right) {
  const Type type = get_common_type(left, right);
  const std::int64_t identity = type == Type::kPredicate ? 1 : -1;
  if (auto result = fold_commutative(left, right, std::bit_and(), identity)) return *result;
  if (left.get_constant() == 0 || right.get_constant() == 0) return convert(0, type);
  return emit_binary("and", get_bit_suffix(type), left, right);
}

Value operator|(const Value& left, const Value& right) {
  if (auto result = fold_commutative(left, right, std::bit_or(), 0)) return *result;
  const Type type = get_common_type(left, right);
  if (type == Type::kPredicate && (left.get_constant() || right.get_constant())) return true;
  return emit_binary("or", get_bit_suffix(type), left, right);
}

Value operator^(const Value& left, const Value& right) {
  if (auto result = fold_commutative(left, right, std::bit_xor(), 0)) return *result;
  return emit_binary("xor", get_bit_suffix(get_common_type(left, right)), left, right);
}

Value operator!(const Value& predicate) {
  return predicate.get_constant() ? Value(predicate.get_constant() == 0)
                                  : apply_unary("not", predicate);
}

Value operator==(const Value& left, const Value& right) {
  return compare("eq", std::equal_to(), left, right);
}
Value operator!=(const Value& left, const Value& right) {
  const bool is_unordered = is_float(get_common_type(left, right));
  return compare(is_unordered ? "neu" : "ne", std::not_equal_to(), left, right);
}
Value operator<(const Value& left, const Value& right) {
  return compare("lt", std::less(), left, right);
}
Value operator<=(const Value& left, const Value& right) {
  return compare("le", std::less_equal(), left, right);
}
Value operator>(const Value& left, const Value& right) { return right < left; }
Value operator>=(const Value& left, const Value& right) { return right <= left; }

Value min(const Value& left, const Value& right) {
  return emit_binary("min", get_suffix(get_common_type(left, right)), left, right);
}

Value max(const Value& left, const Value& right) {
  return emit_binary("max", get_suffix(get_common_type(left, right)), left, right);
}

Value select(const Value& condition, const Value& if_true, const Value& if_false) {
  const Type type = get_common_type(if_true, if_false);
  if (condition.get_constant())
    return convert(condition.get_constant() != 0 ? if_true : if_false, type);
  const Value first = convert(if_true, type);
  const Value second = convert(if_false, type);
  Value result = allocate_register(type);
  emit("selp.{} {}, {}, {}, {}", get_suffix(type), result, first, second, condition);
  return result;
}

Value multiply_add(const Value& left, const Value& right, const Value& addend) {
  const Type type = std::max(get_common_type(left, right), addend.get_type());
  const Values operands{convert(left, type), convert(right, type), convert(addend, type)};
  Value result = allocate_register(type);
  emit("{}.{} {}, {}, {}, {}", is_float(type) ? "fma.rn" : "mad.lo", get_suffix(type), result,
       operands[0], operands[1], operands[2]);
  return result;
}

Value apply_unary(const char* opcode, const Value& operand) {
  Value result = allocate_register(operand.get_type());
  emit("{}.{} {}, {}", opcode, get_suffix(operand.get_type()), result, operand);
  return result;
}

const char* get_suffix(Type type) {
  constexpr const char* kSuffixes[] = {"pred", "u16", "s32", "s64", "f32", "f64"};
  return kSuffixes[static_cast<int>(type)];
}

std::string format_vector(const Values& values) {
  return fmt::format("{{{}}}", fmt::join(values, ", "));
}

}  // namespace gputlm::kernels

fmt::format_context::iterator fmt::formatter<gputlm::kernels::Value>::format(
    const gputlm::kernels::Value& value, format_context& context) const {
  return formatter<string_view>::format(value.get_text(), context);
}
