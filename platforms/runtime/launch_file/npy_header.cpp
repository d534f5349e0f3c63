#include "platforms/runtime/launch_file/npy_header.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <map>
#include <utility>

#include "modules/common/error.h"
#include "modules/common/join.h"

namespace gputlm::launch_file {
namespace {

constexpr std::string_view kKindLetters = "uif";  // By ElementType::Kind.
constexpr Bytes kMaxHeaderBytes = kMiB;

/// Reads the tokens of the Python literal that a header holds.
class LiteralReader {
 public:
  explicit LiteralReader(std::string_view text) : text_(text) {}

  bool accept(std::string_view token) {
    skip_whitespace();
    if (text_.substr(0, token.size()) != token) return false;
    text_.remove_prefix(token.size());
    return true;
  }
  void expect(std::string_view token) {
    if (!accept(token)) fail(fmt::format("'{}'", token));
  }
  /// Calls `read_item` for each comma-separated item, up to and including `closing`.
  template <typename ReadItem>
  void read_items(std::string_view closing, ReadItem read_item) {
    while (!accept(closing)) {
      read_item();
      if (!accept(",")) return expect(closing);
    }
  }
  std::string_view read_string() {
    accept("u");  // Python 2 wrote this prefix, and the suffix L on integers.
    const std::size_t end =
        text_.find_first_of("'\"") == 0 ? text_.find(text_[0], 1) : std::string_view::npos;
    if (end == std::string_view::npos) fail("a string");
    return std::exchange(text_, text_.substr(end + 1)).substr(1, end - 1);
  }
  bool read_boolean() {
    if (accept("True")) return true;
    if (!accept("False")) fail("True or False");
    return false;
  }
  std::uint64_t read_integer() {
    skip_whitespace();
    std::uint64_t value = 0;
    const auto parsed = std::from_chars(text_.data(), text_.data() + text_.size(), value);
    if (parsed.ec != std::errc()) fail("a non-negative 64-bit integer");
    text_.remove_prefix(parsed.ptr - text_.data());
    accept("L");
    return value;
  }

 private:
  void skip_whitespace() {
    text_.remove_prefix(std::min(text_.find_first_not_of(" \t\r\n\f"), text_.size()));
  }
  [[noreturn]] void fail(std::string_view expected) const {
    throw InputError(fmt::format("its header is damaged: expected {} at '{}'", expected,
                                 text_.substr(0, std::min<std::size_t>(text_.find('\n'), 16))));
  }

  std::string_view text_;
};

/// `descriptor` is a string that numpy.dtype accepts, such as '<f4', 'f' or 'float32'.
ElementType parse_type(std::string_view descriptor) {
  const std::map<std::string_view, std::string_view> aliases{
      {"b1", "u1"},     {"?", "u1"},      {"bool", "u1"},    {"B", "u1"},       {"H", "u2"},
      {"I", "u4"},      {"Q", "u8"},      {"b", "i1"},       {"h", "i2"},       {"i", "i4"},
      {"q", "i8"},      {"e", "f2"},      {"f", "f4"},       {"d", "f8"},       {"uint8", "u1"},
      {"uint16", "u2"}, {"uint32", "u4"}, {"uint64", "u8"},  {"int8", "i1"},    {"int16", "i2"},
      {"int32", "i4"},  {"int64", "i8"},  {"float16", "f2"}, {"float32", "f4"}, {"float64", "f8"}};
  std::string_view code = descriptor.substr(descriptor.find_first_of("<>=|") == 0 ? 1 : 0);
  if (const auto alias = aliases.find(code); alias != aliases.end()) code = alias->second;
  std::optional<ElementType> type;
  if (code.size() == 2 && kKindLetters.find(code[0]) != std::string_view::npos)
    type = ElementType::find(static_cast<ElementType::Kind>(kKindLetters.find(code[0])),
                             code[1] - '0');
  if (!type)
    throw InputError(
        fmt::format("its dtype '{}' is not an integer or a float of up to 8 bytes", descriptor));
  return *type;
}

NpyHeader parse_dictionary(std::string_view text, Bytes data_offset) {
  std::optional<std::string_view> descriptor;
  std::optional<bool> is_fortran_order;
  std::optional<std::vector<std::uint64_t>> shape;
  LiteralReader reader(text);
  reader.expect("{");
  reader.read_items("}", [&] {
    const std::string_view key = reader.read_string();
    reader.expect(":");
    if (key == "descr") {
      if (reader.accept("[")) throw InputError("its dtype is a structure; save one field of it");
      descriptor = reader.read_string();
    } else if (key == "fortran_order") {
      is_fortran_order = reader.read_boolean();
    } else if (key == "shape") {
      reader.expect("(");
      std::vector<std::uint64_t>& extents = shape.emplace();
      reader.read_items(")", [&] { extents.push_back(reader.read_integer()); });
    } else {
      throw InputError(fmt::format("its header has the unknown key '{}'", key));
    }
  });
  if (!descriptor || !is_fortran_order || !shape)
    throw InputError(fmt::format("its header has no '{}'", !descriptor ? "descr"
                                                           : !shape    ? "shape"
                                                                       : "fortran_order"));
  // With at most one extent above 1, both orders are the same.
  if (*is_fortran_order && std::count_if(shape->begin(), shape->end(),
                                         [](std::uint64_t extent) { return extent > 1; }) > 1)
    throw InputError("it is in Fortran order; save numpy.ascontiguousarray of it");
  const ElementType type = parse_type(*descriptor);
  Bytes data_size = type.size;
  for (const std::uint64_t extent : *shape) {
    if (__builtin_mul_overflow(data_size, extent, &data_size))
      throw InputError("its shape overflows 64 bits");
  }
  return {type, descriptor->front() == '>', *shape, data_offset, data_size};
}

std::string read_header_bytes(std::istream& file, Bytes size) {
  std::string bytes(size, '\0');
  if (!file.read(bytes.data(), static_cast<std::streamsize>(size)))
    throw InputError("it is not a .npy file, or its header is truncated");
  return bytes;
}

}  // namespace

NpyHeader read_npy_header(std::istream& file) {
  if (read_header_bytes(file, kNpyMagic.size()) != kNpyMagic)
    throw InputError("it is not a .npy file");
  const std::string version = read_header_bytes(file, 2);
  if (version[0] < 1 || version[0] > 3)
    throw InputError(fmt::format("its format version is {}; expected 1, 2 or 3",
                                 static_cast<unsigned>(static_cast<Byte>(version[0]))));
  const std::string length_bytes = read_header_bytes(file, version[0] == 1 ? 2 : 4);
  std::uint32_t length = 0;
  std::memcpy(&length, length_bytes.data(), length_bytes.size());
  if (length > kMaxHeaderBytes)
    throw InputError(
        fmt::format("its header has {} bytes; expected at most {}", length, kMaxHeaderBytes));
  return parse_dictionary(read_header_bytes(file, length),
                          kNpyMagic.size() + version.size() + length_bytes.size() + length);
}

std::string format_npy_header(ElementType type, const std::vector<std::uint64_t>& shape) {
  // NumPy has no bfloat16, so those are stored as their bits.
  const char kind = type.kind == ElementType::kBFloat ? 'u' : kKindLetters[type.kind];
  std::string header =
      fmt::format("{{'descr': '<{}{}', 'fortran_order': False, 'shape': ({}{}), }}", kind,
                  type.size, join_items(shape, ", "), shape.size() == 1 ? "," : "");
  constexpr std::size_t kPrefixSize = 10;
  header.resize(round_up(kPrefixSize + header.size() + 1, 64) - kPrefixSize, ' ');
  header.back() = '\n';
  const char version_and_length[] = {1, 0, static_cast<char>(header.size()),
                                     static_cast<char>(header.size() >> 8)};
  return std::string(kNpyMagic).append(version_and_length, 4).append(header);
}

}  // namespace gputlm::launch_file
