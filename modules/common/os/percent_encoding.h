// Paths and arguments are arbitrary bytes, but JSON strings and environment variables hold text.
#pragma once

#include <string>
#include <string_view>

namespace gputlm {

/// Replaces '%' and each byte that is not printable ASCII with %XX.
std::string encode_bytes(std::string_view bytes);
/// Throws InputError if a '%' is not followed by two hexadecimal digits.
std::string decode_bytes(const std::string& encoded);

}  // namespace gputlm
