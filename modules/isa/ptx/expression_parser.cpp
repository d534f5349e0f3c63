#include "modules/isa/ptx/expression_parser.h"

#include <fmt/core.h>

#include <charconv>
#include <utility>

namespace gputlm::isa::ptx {
namespace {

Expression literal(Expression::Kind kind, std::uint64_t value) {
  Expression expression;
  expression.kind = kind;
  expression.value = value;
  return expression;
}

template <typename T, typename... Format>
T convert(const Lexer& lexer, std::string_view digits, Format... format) {
  T value{};
  const char* end = digits.data() + digits.size();
  const auto parsed = std::from_chars(digits.data(), end, value, format...);
  if (parsed.ec != std::errc() || parsed.ptr != end) lexer.fail_expecting("a valid number");
  return value;
}

Expression read_number(const Lexer& lexer) {
  std::string_view text = lexer.peek().text;
  const char prefix = text.size() > 2 && text[0] == '0' ? static_cast<char>(text[1] | 0x20) : '\0';
  if (prefix == 'f') return literal(Expression::kFloat32, convert<Word>(lexer, text.substr(2), 16));
  if (prefix == 'd')
    return literal(Expression::kFloat64, convert<std::uint64_t>(lexer, text.substr(2), 16));
  if (prefix != 'x' && text.find_first_of(".eE") != std::string_view::npos) {
    return literal(Expression::kFloat64, bit_cast<std::uint64_t>(convert<double>(lexer, text)));
  }
  if (text.back() == 'U') text.remove_suffix(1);
  const int base = prefix == 'x' ? 16 : prefix == 'b' ? 2 : text[0] == '0' ? 8 : 10;
  if (base == 16 || base == 2) text.remove_prefix(2);
  return literal(Expression::kInteger, convert<std::uint64_t>(lexer, text, base));
}

Expression parse_items(Lexer& lexer, Expression::Kind kind, std::string_view closer) {
  Expression group = literal(kind, 0);
  if (lexer.accept(closer)) return group;
  do {
    group.items.push_back(parse_expression(lexer));
  } while (lexer.accept(","));
  lexer.expect(closer);
  return group;
}

Expression parse_name(Lexer& lexer) {
  Expression name = literal(Expression::kName, 0);
  name.name = lexer.next().text;
  if (name.name == "generic" && lexer.accept("(")) {
    name = parse_expression(lexer);  // Global and constant addresses are generic already.
    lexer.expect(")");
  } else if (lexer.peek().kind == Token::kDirective) {
    name.component = lexer.next().text.substr(1);
  }
  return name;
}

Expression parse_unary(Lexer& lexer) {
  const Lexer::Nested nested(lexer);
  if (lexer.peek().kind == Token::kName) return parse_name(lexer);
  if (lexer.peek().kind == Token::kNumber) {
    Expression number = read_number(lexer);
    lexer.next();
    if (!lexer.accept("(")) return number;
    Expression masked = parse_expression(lexer);
    lexer.expect(")");
    if (number.value == 0) lexer.fail("a mask cannot be zero");
    if (masked.kind == Expression::kInteger)
      masked.value = (masked.value & number.value) >> lowest_bit(number.value);
    masked.mask = number.value;
    return masked;
  }
  if (lexer.accept("{")) return parse_items(lexer, Expression::kVector, "}");
  if (lexer.accept("[")) return parse_items(lexer, Expression::kAddress, "]");
  if (lexer.accept("(")) {
    Expression inner = parse_expression(lexer);
    lexer.expect(")");
    return inner;
  }
  if (!lexer.at("-") && !lexer.at("+") && !lexer.at("~") && !lexer.at("!"))
    lexer.fail_expecting("an operand");
  const char sign = lexer.next().text[0];
  Expression operand = parse_unary(lexer);
  if (operand.kind == Expression::kName && sign == '!') {
    operand.negated = !operand.negated;
  } else if (operand.kind == Expression::kInteger) {
    const std::uint64_t value = operand.value;
    operand.value = sign == '-'   ? 0 - value
                    : sign == '~' ? ~value
                    : sign == '!' ? static_cast<std::uint64_t>(value == 0)
                                  : value;
  } else if (operand.is_literal() && (sign == '-' || sign == '+')) {
    if (sign == '-') operand.value ^= bit(operand.kind == Expression::kFloat32 ? 31 : 63);
  } else {
    lexer.fail(fmt::format("'{}' cannot be applied to this operand", sign));
  }
  return operand;
}

int precedence(const Token& token) {
  if (token.kind != Token::kPunctuation) return 0;
  switch (token.text[0]) {
    case '|': return 1;
    case '^': return 2;
    case '&': return 3;
    case '<':
    case '>': return token.text.size() == 2 ? 4 : 0;
    case '+':
    case '-': return 5;
    case '*':
    case '/':
    case '%': return 6;
    default: return 0;
  }
}

std::uint64_t evaluate(const Lexer& lexer, char operation, std::uint64_t a, std::uint64_t b) {
  if ((operation == '/' || operation == '%') && b == 0) lexer.fail("division by zero");
  const auto signed_a = static_cast<std::int64_t>(a);
  const auto signed_b = static_cast<std::int64_t>(b);
  switch (operation) {
    case '|': return a | b;
    case '^': return a ^ b;
    case '&': return a & b;
    case '<': return b < 64 ? a << b : 0;
    case '>': return signed_a >> (b < 64 ? b : 63);
    case '+': return a + b;
    case '-': return a - b;
    case '*': return a * b;
    case '/': return signed_b == -1 ? 0 - a : signed_a / signed_b;
    default: return a % b;
  }
}

Expression parse_binary(Lexer& lexer, int weakest) {
  Expression left = parse_unary(lexer);
  for (int level = precedence(lexer.peek()); level >= weakest; level = precedence(lexer.peek())) {
    const char operation = lexer.next().text[0];
    Expression right = parse_binary(lexer, level + 1);
    const bool offsets_name =
        left.kind == Expression::kName && (operation == '+' || operation == '-');
    if (right.kind == Expression::kInteger && (left.kind == Expression::kInteger || offsets_name)) {
      left.value = evaluate(lexer, operation, left.value, right.value);
    } else if (operation == '|' && left.kind != Expression::kPair &&
               right.kind == Expression::kName) {
      Expression pair = literal(Expression::kPair, 0);
      pair.items = {std::move(left), std::move(right)};
      left = std::move(pair);
    } else {
      lexer.fail(fmt::format("'{}' needs constant integers here", operation));
    }
  }
  return left;
}

}  // namespace

Expression parse_expression(Lexer& lexer) { return parse_binary(lexer, 1); }

Expression parse_list(Lexer& lexer) {
  lexer.expect("(");
  return parse_items(lexer, Expression::kList, ")");
}

std::uint64_t parse_count(Lexer& lexer, std::uint64_t limit) {
  if (lexer.peek().kind != Token::kNumber) lexer.fail_expecting("a number");
  const Expression number = read_number(lexer);
  if (number.kind != Expression::kInteger || number.value > limit) {
    lexer.fail_expecting(fmt::format("a whole number of at most {}", limit));
  }
  lexer.next();
  return number.value;
}

}  // namespace gputlm::isa::ptx
