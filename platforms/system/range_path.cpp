#include "platforms/system/range_path.h"

#include <fmt/core.h>

#include <algorithm>
#include <string_view>

#include "platforms/tools/json/json.h"

namespace gputlm {
namespace {

/// Returns the size in bytes of the control character at the start of the UTF-8 `text`, or 0.
std::size_t get_control_character_size(std::string_view text) {
  // C0, DEL and C1; the line and paragraph separators; and bidirectional formatting.
  static constexpr std::string_view kIntervals[][2] = {{{"\0", 1}, "\x1f"},
                                                       {"\x7f", "\x7f"},
                                                       {"\xc2\x80", "\xc2\x9f"},
                                                       {"\xe2\x80\xa8", "\xe2\x80\xae"},
                                                       {"\xe2\x81\xa6", "\xe2\x81\xa9"}};
  for (const auto& [first, last] : kIntervals) {
    const std::string_view character = text.substr(0, first.size());
    if (first <= character && character <= last) return first.size();
  }
  return 0;
}

}  // namespace

std::string escape_range_name(const std::string& bytes) {
  if (std::all_of(bytes.begin(), bytes.end(), [](char byte) { return byte >= ' ' && byte <= '~'; }))
    return bytes;
  const std::string text = replace_invalid_utf8(bytes);
  std::string escaped;
  for (std::string_view rest = text; !rest.empty();) {
    const std::size_t size = get_control_character_size(rest);
    if (size == 0) escaped += rest[0];
    for (const unsigned char byte : rest.substr(0, size)) escaped += fmt::format("\\x{:02x}", byte);
    rest.remove_prefix(std::max<std::size_t>(size, 1));
  }
  return escaped;
}

std::vector<std::string> list_range_names(const RangePath& path) {
  std::vector<std::string> names;
  names.reserve(path.size());
  for (const RangeInstance& range : path) names.push_back(*range);
  return names;
}

}  // namespace gputlm
