#include "modules/isa/sass/syntax.h"

#include <charconv>

#include "modules/common/text.h"

namespace gputlm::isa::sass {
namespace {

bool take_prefix(std::string_view& text, std::string_view prefix) {
  if (!starts_with(text, prefix)) return false;
  text.remove_prefix(prefix.size());
  return true;
}

template <typename T>
bool read_number(std::string_view text, T& number, int base) {
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number, base);
  return error == std::errc() && end == text.data() + text.size();
}

bool read_integer(std::string_view text, std::int64_t& value) {
  const bool negative = take_prefix(text, "-");
  std::uint64_t magnitude = 0;
  if (!take_prefix(text, "0x") || !read_number(text, magnitude, 16)) return false;
  value = static_cast<std::int64_t>(negative ? 0 - magnitude : magnitude);
  return true;
}

bool is_float(std::string_view text) {
  if (!take_prefix(text, "-")) take_prefix(text, "+");
  return text == "INF" || text == "QNAN" || text == "SNAN" ||
         (!text.empty() && text.find_first_not_of("0123456789.e+-") == std::string_view::npos);
}

bool read_register(std::string_view text, Register& found) {
  const bool uniform = take_prefix(text, "U");
  const bool predicate = take_prefix(text, "P");
  if (!predicate && !take_prefix(text, "R")) return false;
  found = {static_cast<Register::Kind>((predicate ? Register::kPredicate : Register::kGeneral) +
                                       (uniform ? 1 : 0))};
  return text == (predicate ? "T" : "Z") ||
         (read_number(text, found.number, 10) && found.number < (predicate ? 7 : Register::kFixed));
}

/// The sum between brackets.
bool read_address(std::string_view text, Argument& argument) {
  while (!text.empty()) {
    std::string_view term = take_until(text, "+");
    if (read_integer(term, argument.value)) continue;
    Register part;
    if (!read_register(take_until(term, "."), part) || part.is_predicate()) return false;
    (part.kind == Register::kUniform ? argument.uniform : argument.base) = part;
    if (part.kind == Register::kGeneral) argument.name = term;
  }
  return true;
}

bool read_suffixes(std::string_view text, Argument& argument) {
  while (!text.empty()) {
    const std::string_view suffix = take_until(text, ".");
    if (suffix == "reuse") {
      argument.reused = true;
    } else if (suffix != "ROW" && suffix != "COL" && !suffix.empty() &&
               !std::exchange(argument.name, suffix).empty()) {
      return false;
    }
  }
  return true;
}

Argument::Kind read_argument(std::string_view text, Argument& argument) {
  if (text.find('@') != std::string_view::npos) return Argument::kRelocated;
  if (take_prefix(text, "`(")) {
    argument.name = text.substr(0, text.size() - 1);
    return Argument::kLabel;
  }
  if (read_integer(text, argument.value)) return Argument::kInteger;
  if (is_float(text)) return Argument::kFloat;
  if (take_prefix(text, "gdesc[")) {
    if (!read_register(take_until(text, "]"), argument.uniform)) return Argument::kName;
    argument.name = text;
    return Argument::kMatrixDescriptors;
  }
  // A descriptor only carries hints for the caches.
  if (take_prefix(text, "desc[")) take_until(text, "]");
  if (take_prefix(text, "["))
    return read_address(take_until(text, "]"), argument) && text.empty() ? Argument::kAddress
                                                                         : Argument::kName;

  argument.negated = take_prefix(text, "-");
  argument.inverted = take_prefix(text, "~") || take_prefix(text, "!");
  argument.absolute = take_prefix(text, "|");
  std::string_view body = argument.absolute ? take_until(text, "|") : std::exchange(text, {});
  const bool is_constant = take_prefix(body, "c[0x");
  const bool understood = is_constant ? read_number(take_until(body, "]"), argument.bank, 16) &&
                                            take_prefix(body = trim(body), "[") &&
                                            read_address(take_until(body, "]"), argument)
                                      : read_register(take_until(body, "."), argument.base);
  if (!understood || !read_suffixes(body, argument) || !read_suffixes(text, argument))
    return Argument::kName;
  return is_constant ? Argument::kConstant : Argument::kRegister;
}

Argument parse_argument(std::string_view text) {
  Argument argument;
  argument.kind = read_argument(text, argument);
  if (argument.kind == Argument::kName) argument.name = text;
  return argument;
}

/// Arguments are parted by commas, and those of branches by blanks too.
std::string_view take_argument(std::string_view& text) {
  std::size_t end = 0;
  for (int depth = 0; end < text.size(); ++end) {
    const char letter = text[end];
    const bool parts = letter == ',' || (letter == ' ' && text.substr(end + 1, 1) != "[");
    if (depth == 0 && parts) break;
    depth += letter == '(' ? 1 : letter == ')' ? -1 : 0;
  }
  const std::string_view argument = text.substr(0, end);
  text.remove_prefix(std::min(text.find_first_not_of(", ", end), text.size()));
  return argument;
}

}  // namespace

Instruction parse_instruction(std::string_view text) {
  Instruction instruction;
  if (take_prefix(text, "@")) instruction.guard = parse_argument(take_argument(text));
  std::string_view opcode = take_until(text, " ");
  instruction.mnemonic = take_until(opcode, ".");
  while (!opcode.empty()) instruction.modifiers.push_back(take_until(opcode, "."));
  std::vector<Argument>& arguments = instruction.arguments;
  for (text = trim(text); !text.empty() && !starts_with(text, "(*");) {
    const Argument next = parse_argument(take_argument(text));
    const bool completes_pair = next.kind == Argument::kFloat && !arguments.empty() &&
                                arguments.back().kind == Argument::kFloat;
    if (!completes_pair) arguments.push_back(next);
  }
  return instruction;
}

}  // namespace gputlm::isa::sass
