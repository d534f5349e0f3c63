#pragma once

#include <fmt/core.h>

#include <string>
#include <string_view>

namespace gputlm {

/// Formats each of `items` with `format`, with `separator` between them. fmt::join does the same,
/// but instantiates fmt's formatters in each source that uses it.
template <typename Range>
std::string join_items(const Range& items, std::string_view separator, const char* format = "{}") {
  std::string text;
  std::string_view prefix;
  for (const auto& item : items) {
    text.append(prefix).append(fmt::vformat(format, fmt::make_format_args(item)));
    prefix = separator;
  }
  return text;
}

}  // namespace gputlm
