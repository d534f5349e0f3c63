#include "platforms/tools/json/json.h"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "modules/common/error.h"

namespace gputlm {
namespace {

/// The parser's own depth callback takes quadratic time on an array of objects.
void check_nesting_depth(std::string_view text) {
  int depth = 0;
  bool is_in_string = false;
  for (std::size_t index = 0; index < text.size() && depth >= 0; ++index) {
    const char character = text[index];
    if (character == '\\') ++index;
    if (character == '"') is_in_string = !is_in_string;
    if (is_in_string) continue;
    if (character == ']' || character == '}') --depth;
    if ((character == '[' || character == '{') && ++depth > kMaxJsonDepth) {
      throw InputError(
          fmt::format("JSON is nested more than {} levels deep at byte {}", kMaxJsonDepth, index));
    }
  }
}

template <typename Value>
Value parse_value(std::string_view text) {
  check_nesting_depth(text);
  try {
    return Value::parse(text);
  } catch (const nlohmann::json::exception& error) {
    throw InputError(error.what());
  }
}

template <typename Value>
std::string format_value(const Value& value, int indent) {
  return value.dump(indent, ' ', false, Value::error_handler_t::replace);
}

}  // namespace

Json parse_json(std::string_view text) { return parse_value<Json>(text); }

nlohmann::json parse_sorted_json(std::string_view text) {
  return parse_value<nlohmann::json>(text);
}

std::string format_json(const Json& json, int indent) { return format_value(json, indent); }

std::string format_sorted_json(const nlohmann::json& json) { return format_value(json, -1); }

std::string quote_json_string(const std::string& bytes) { return format_json(bytes); }

std::string replace_invalid_utf8(const std::string& bytes) {
  return parse_json(quote_json_string(bytes));
}

}  // namespace gputlm
