#include "platforms/config/toml_file.h"

#include <fmt/core.h>

#include <algorithm>
#include <sstream>
#include <vector>

#include "modules/common/error.h"
#include "modules/common/os/files.h"

namespace gputlm {
namespace {

constexpr Bytes kMaxTomlBytes = 64 * kMiB;
constexpr unsigned kMaxNestingDepth = 64;

/// Returns the offset of the last character of the string that opens at `begin`.
std::size_t find_string_end(std::string_view text, std::size_t begin) {
  const char quote = text[begin];
  const std::string triple(3, quote);
  const std::string delimiter = text.substr(begin, 3) == triple ? triple : std::string(1, quote);
  std::size_t end = begin + delimiter.size();
  while (end < text.size() && text.substr(end, delimiter.size()) != delimiter)
    end += quote == '"' && text[end] == '\\' ? 2 : 1;
  // The contents of a multi-line string may end with quotes.
  if (delimiter == triple) return std::min(text.find_first_not_of(quote, end), text.size()) - 1;
  return end;
}

/// toml++ recurses once for each level of a dotted key or table header, with no limit.
void check_nesting_depth(std::string_view text, const std::string& file) {
  std::vector<unsigned> bracket_depths{0};  // Inside each open array, inline table or header.
  unsigned depth = 0;
  for (std::size_t offset = 0; offset < text.size(); ++offset) {
    switch (text[offset]) {
      case '#': offset = std::min(text.find('\n', offset), text.size()) - 1; break;
      case '"':
      case '\'': offset = find_string_end(text, offset); break;
      case '.': ++depth; break;
      case '[':
      case '{': bracket_depths.push_back(++depth); break;
      case ']':
      case '}':
        if (bracket_depths.size() > 1) bracket_depths.pop_back();
        break;
      case ',':
      case '\n': depth = bracket_depths.back(); break;
      default: break;
    }
    if (depth > kMaxNestingDepth) {
      throw InputError(fmt::format(
          "{}:{}: keys, tables and arrays are nested too deeply; the limit is {} levels", file,
          1 + std::count(text.begin(), text.begin() + offset, '\n'), kMaxNestingDepth));
    }
  }
}

}  // namespace

toml::table parse_toml(std::string_view text, const std::string& file) {
  check_nesting_depth(text, file);
  try {
    return toml::parse(text, file);
  } catch (const toml::parse_error& error) {
    throw InputError(
        fmt::format("{}:{}: {}", file, error.source().begin.line, error.description()));
  }
}

toml::table read_toml(const std::filesystem::path& path) {
  return parse_toml(read_file(path, kMaxTomlBytes), path.string());
}

void fail_at(const toml::node& node, std::string_view message) {
  throw InputError(fmt::format("{}: {}", location_of(node), message));
}

std::string location_of(const toml::node& node) {
  const toml::source_region& source = node.source();
  return fmt::format("{}:{}", source.path ? *source.path : "", source.begin.line);
}

std::string scalar_text(const toml::node& node) {
  if (node.is_string()) return node.as_string()->get();
  if (node.is_integer()) return std::to_string(node.as_integer()->get());
  std::ostringstream text;
  text << toml::toml_formatter(node);
  return text.str();
}

std::string describe_value(const toml::node& node) {
  if (node.is_table()) return "a table";
  if (node.is_array()) return "an array";
  return fmt::format("the {} '{}'", node.is_string() ? "string" : "value", scalar_text(node));
}

}  // namespace gputlm
