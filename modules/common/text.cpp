#include "modules/common/text.h"

#include <cxxabi.h>
#ifdef GPUTLM_HAS_LIBIBERTY
#define HAVE_DECL_BASENAME 1  // Otherwise its declaration conflicts with that of <cstring>.
#include <libiberty/demangle.h>
#endif

#include <algorithm>
#include <cctype>
#include <cstdlib>
#include <memory>
#include <numeric>
#include <thread>
#include <utility>

namespace gputlm {
namespace {

constexpr std::size_t kLongestCompared = 256;

bool same_letter(unsigned char a, unsigned char b) { return std::tolower(a) == std::tolower(b); }

std::size_t edit_distance(std::string_view from, std::string_view to) {
  std::vector<std::size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : from) {
    std::size_t diagonal = row[0]++;
    for (std::size_t i = 1; i < row.size(); ++i) {
      const std::size_t replaced = diagonal + (same_letter(letter, to[i - 1]) ? 0 : 1);
      diagonal = std::exchange(row[i], std::min({replaced, row[i] + 1, row[i - 1] + 1}));
    }
  }
  return row.back();
}

}  // namespace

std::string did_you_mean(std::string_view written, const std::vector<std::string>& candidates) {
  const std::string* nearest = nullptr;
  std::size_t least = 0;
  for (const std::string& candidate : candidates) {
    const std::size_t distance = edit_distance(written.substr(0, kLongestCompared), candidate);
    if (nearest == nullptr || distance < least) {
      nearest = &candidate;
      least = distance;
    }
  }
  return nearest == nullptr ? "" : "; did you mean '" + *nearest + "'?";
}

namespace {

/// Returns a string from malloc, or null if `symbol` cannot be demangled.
char* demangle_signature(const std::string& symbol) {
  if (!starts_with(symbol, "_Z")) return nullptr;
  char* signature = abi::__cxa_demangle(symbol.c_str(), nullptr, nullptr, nullptr);
#ifdef GPUTLM_HAS_LIBIBERTY
  // libstdc++ refuses a symbol of more than 1024 characters, since the stack usage of its demangler
  // is proportional to the length. libiberty has the same demangler, with an optional limit. It
  // runs on a new thread, because the caller may have the small stack of an SC_THREAD.
  constexpr std::size_t kMaxSymbolLength = 8192;
  if (signature == nullptr && symbol.size() <= kMaxSymbolLength) {
    std::thread([&] {
      signature = cplus_demangle_v3(symbol.c_str(), DMGL_PARAMS | DMGL_NO_RECURSE_LIMIT);
    }).join();
  }
#endif
  return signature;
}

std::size_t count_utf8_characters(const std::string& text) {
  return std::count_if(text.begin(), text.end(), [](char byte) { return (byte & 0xc0) != 0x80; });
}

/// A C++ function's name and its parameters, with line feeds between those.
std::pair<std::string, std::string> split_signature(const std::string& symbol) {
  const std::unique_ptr<char, void (*)(void*)> full(demangle_signature(symbol), std::free);
  if (!full) return {symbol, ""};
  std::string name = full.get();
  if (name.back() != ')') return {name, ""};
  // The parameters are the last balanced parentheses.
  std::size_t start = name.size() - 1;
  for (int depth = 1, templates = 0; depth > 0 && start > 0;) {
    char& letter = name[--start];
    depth += letter == ')' ? 1 : letter == '(' ? -1 : 0;
    templates += letter == '>' ? 1 : letter == '<' ? -1 : 0;
    if (depth == 1 && templates == 0 && letter == ',') letter = '\n';
  }
  return {name.substr(0, start), name.substr(start + 1, name.size() - start - 2)};
}

}  // namespace

std::string demangle(const std::string& symbol) {
  const std::string name = split_signature(symbol).first;
  constexpr std::string_view kReturnType = "void ";  // Templates spell it out.
  return starts_with(name, kReturnType) ? name.substr(kReturnType.size()) : name;
}

std::vector<std::string> parameter_types(const std::string& symbol) {
  const std::string all = split_signature(symbol).second;
  std::vector<std::string> types;
  for (std::string_view rest = all; !rest.empty();)
    types.emplace_back(trim(take_until(rest, "\n")));
  return types;
}

std::string table_text(const std::vector<std::vector<std::string>>& rows, std::size_t left) {
  std::vector<std::size_t> widths(rows[0].size());
  for (const auto& row : rows) {
    for (std::size_t i = 0; i < row.size(); ++i)
      widths[i] = std::max(widths[i], count_utf8_characters(row[i]));
  }
  std::string text;
  for (const auto& row : rows) {
    for (std::size_t i = 0; i < row.size(); ++i) {
      const std::string padding(widths[i] - count_utf8_characters(row[i]), ' ');
      text += "  " + (i < left ? row[i] + padding : padding + row[i]);
    }
    text += "\n";
  }
  return text;
}

std::string_view trim(std::string_view text) {
  const std::size_t first = text.find_first_not_of(" \t\r");
  if (first == std::string_view::npos) return {};
  return text.substr(first, text.find_last_not_of(" \t\r") - first + 1);
}

}  // namespace gputlm
