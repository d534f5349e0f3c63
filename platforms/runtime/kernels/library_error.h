// How a call of cuBLAS or cuDNN fails.
#pragma once

#include <fmt/core.h>

#include <stdexcept>
#include <string>
#include <utility>

namespace gputlm::kernels {

/// An entry point prints the message, and returns its library's status for `cause`.
struct LibraryError : std::runtime_error {
  enum class Cause { kInvalidValue, kNotSupported, kAllocationFailed, kExecutionFailed };

  LibraryError(Cause error_cause, const std::string& message)
      : std::runtime_error(message), cause(error_cause) {}

  Cause cause;
};

[[noreturn]] void throw_library_error(LibraryError::Cause cause, fmt::string_view message,
                                      fmt::format_args values);

template <typename... Values>
void require_valid(bool condition, fmt::format_string<const Values&...> message,
                   const Values&... values) {
  if (condition) return;
  throw_library_error(LibraryError::Cause::kInvalidValue, message,
                      fmt::make_format_args(values...));
}

/// For a valid request that these libraries do not implement.
template <typename... Values>
void require_supported(bool condition, fmt::format_string<const Values&...> message,
                       const Values&... values) {
  if (condition) return;
  throw_library_error(LibraryError::Cause::kNotSupported, message,
                      fmt::make_format_args(values...));
}

/// Prints "gputlm: warning: `message`" on standard error, once for each distinct message.
void print_warning(const std::string& message);

}  // namespace gputlm::kernels
