#include "modules/common/os/percent_encoding.h"

#include <fmt/core.h>

#include <charconv>

#include "modules/common/error.h"

namespace gputlm {

std::string encode_bytes(std::string_view bytes) {
  std::string encoded;
  for (const unsigned char byte : bytes) {
    if (byte == '%' || byte < ' ' || byte > '~') {
      encoded += fmt::format("%{:02X}", byte);
    } else {
      encoded += static_cast<char>(byte);
    }
  }
  return encoded;
}

std::string decode_bytes(const std::string& encoded) {
  std::string bytes;
  for (std::size_t index = 0; index < encoded.size(); ++index) {
    auto byte = static_cast<unsigned char>(encoded[index]);
    if (byte == '%') {
      const std::string digits = encoded.substr(index + 1, 2);
      const char* const end = digits.data() + digits.size();
      if (digits.size() != 2 || std::from_chars(digits.data(), end, byte, 16).ptr != end) {
        throw InputError(fmt::format(
            "percent-encoded text has '%{}' at byte {}; expected two hexadecimal digits", digits,
            index));
      }
      index += 2;
    }
    bytes += static_cast<char>(byte);
  }
  return bytes;
}

}  // namespace gputlm
