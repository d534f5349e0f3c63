// Parsing and serializing JSON. nlohmann's parser and serializer take seconds to compile, so only
// json.cpp calls them. A source that builds or inspects values also includes <nlohmann/json.hpp>.
#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>
#include <string_view>

namespace gputlm {

/// Keeps the keys of an object in the order of their insertion.
using Json = nlohmann::ordered_json;

/// Copying, comparing and serializing values is recursive, so the depth of input is limited.
inline constexpr int kMaxJsonDepth = 128;

/// Throws InputError if `text` is malformed, or is nested more than kMaxJsonDepth levels deep.
Json parse_json(std::string_view text);
/// The same, with keys sorted. Its lookups take logarithmic time, where those of Json are linear.
nlohmann::json parse_sorted_json(std::string_view text);

// File names and the output of programs need not be UTF-8, so all of these replace each invalid
// byte sequence with U+FFFD.

/// With a negative `indent`, the text is one line.
std::string format_json(const Json& json, int indent = -1);
std::string format_sorted_json(const nlohmann::json& json);
/// Returns `bytes` as a JSON string, with its quotes.
std::string quote_json_string(const std::string& bytes);
std::string replace_invalid_utf8(const std::string& bytes);

}  // namespace gputlm
