#include "platforms/system/launch_choice.h"

#include <fmt/core.h>
#include <fnmatch.h>

#include <algorithm>
#include <charconv>

#include "modules/common/error.h"
#include "modules/common/text.h"

namespace gputlm {
namespace {

constexpr std::string_view kRangePrefix = "nvtx:";

bool read_number(std::string_view text, std::uint64_t& number) {
  const auto [end, problem] = std::from_chars(text.begin(), text.end(), number);
  return problem == std::errc() && end == text.end();
}

/// Appends the nonempty parts of `path` between its slashes.
void append_components(std::vector<std::string>& components, std::string_view path) {
  while (!path.empty()) {
    if (const std::string_view component = trim(take_until(path, "/")); !component.empty())
      components.emplace_back(component);
  }
}

/// The domain in `name`, as in DOMAIN@NAME, is optional in `pattern`.
bool matches_component(const std::string& pattern, const std::string& name) {
  const auto matches = [&](const char* text) {
    return pattern == text || fnmatch(pattern.c_str(), text, FNM_NOESCAPE) == 0;
  };
  const std::size_t separator = name.find('@');
  return matches(name.c_str()) || (separator != std::string::npos && matches(&name[separator + 1]));
}

}  // namespace

LaunchChoice::LaunchChoice(const std::vector<std::string>& words) {
  for (const std::string& word : words) {
    Pattern& pattern = patterns_.emplace_back(Pattern{std::string(trim(word))});
    // nvtx::name is a kernel in the C++ namespace nvtx.
    if (starts_with(pattern.word, kRangePrefix) && !starts_with(pattern.word, "nvtx::")) {
      pattern.parse_range_path();
    } else if (pattern.word.empty() || pattern.word.find_first_of("0123456789-") == 0) {
      pattern.parse_numbers();
    }
  }
}

void LaunchChoice::Pattern::parse_numbers() {
  kind = Kind::kNumbers;
  std::string_view rest = word;
  const bool has_dash = rest.find('-') != std::string_view::npos;
  const bool has_first = read_number(trim(take_until(rest, "-")), first);
  last = has_dash ? ~std::uint64_t{0} : first;
  if (!has_first || (!rest.empty() && !read_number(trim(rest), last)) || last < first)
    throw InputError(fmt::format(
        "'{}' is not a kernel's name, a launch's number, or a range like 3-5 or 10-", word));
}

void LaunchChoice::Pattern::parse_range_path() {
  kind = Kind::kNvtxRange;
  const std::string path = escape_range_name(word.substr(kRangePrefix.size()));
  is_anchored = starts_with(path, "/");
  append_components(components, path);
  if (components.empty())
    throw InputError(
        fmt::format("'{}' names no NVTX range; expected nvtx:NAME or nvtx:OUTER/INNER", word));
}

bool LaunchChoice::Pattern::matches_kernel(const isa::Kernel& kernel) const {
  const auto matches = [&](const std::string& name) {
    return name == word || fnmatch(word.c_str(), name.c_str(), 0) == 0;
  };
  if (matches(kernel.name)) return true;
  const std::string name = demangle(kernel.name);
  return matches(name) || matches(name.substr(0, name.find('<')));
}

bool LaunchChoice::Pattern::matches_ranges(const RangePath& ranges) const {
  std::vector<std::string> names;
  for (const RangeInstance& range : ranges) append_components(names, *range);
  // is_matched[i] says whether the components so far can end just before names[i].
  std::vector<char> is_matched(names.size() + 1, is_anchored ? 0 : 1);
  is_matched[0] = 1;
  for (const std::string& component : components) {
    if (component == "**") {
      std::fill(std::find(is_matched.begin(), is_matched.end(), 1), is_matched.end(), 1);
      continue;
    }
    for (std::size_t i = names.size(); i > 0; --i)
      is_matched[i] = is_matched[i - 1] != 0 && matches_component(component, names[i - 1]) ? 1 : 0;
    is_matched[0] = 0;
  }
  return std::find(is_matched.begin() + 1, is_matched.end(), 1) != is_matched.end();
}

bool LaunchChoice::takes(const isa::Kernel& kernel, std::uint64_t number, const RangePath& ranges) {
  bool taken = false;
  for (Pattern& pattern : patterns_) {
    const bool fits = pattern.kind == Pattern::Kind::kNumbers
                          ? pattern.first <= number && number <= pattern.last
                      : pattern.kind == Pattern::Kind::kNvtxRange ? pattern.matches_ranges(ranges)
                                                                  : pattern.matches_kernel(kernel);
    pattern.is_used |= fits;
    taken |= fits;
  }
  return taken;
}

std::vector<std::string> LaunchChoice::unused() const {
  std::vector<std::string> words;
  for (const Pattern& pattern : patterns_) {
    if (!pattern.is_used) words.push_back(pattern.word);
  }
  return words;
}

}  // namespace gputlm
