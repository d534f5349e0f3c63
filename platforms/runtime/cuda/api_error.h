// How an entry point fails and writes its results.
#pragma once

#include <fmt/core.h>

#include <string_view>
#include <utility>

#include "platforms/runtime/cuda/abi.h"

namespace gputlm::cuda {

/// Thrown inside an entry point to make it return `status`.
struct CudaApiError {
  Status status;
};
/// Out of line, so that each check compiles to one call.
[[noreturn]] void throw_api_error(Status status);
inline void require(bool condition, Status otherwise = Status::kInvalidValue) {
  if (!condition) throw_api_error(otherwise);
}
inline void require_flags(std::uint64_t flags, std::uint64_t valid_flags) {
  require((flags & ~valid_flags) == 0);
}
/// For a valid request that the model lacks. It names `feature` once on standard error.
void require_supported(bool is_supported, std::string_view feature,
                       Status otherwise = Status::kNotSupported);

/// Prints a warning, for a failure that programs seldom check for.
void warn(std::string_view message);

/// Unless `condition` holds, prints `message` and makes the entry point return `status`. For calls
/// in which one status has many causes.
template <typename... Values>
void require_with_message(bool condition, Status status, fmt::format_string<Values...> message,
                          Values&&... values) {
  if (!condition) warn(fmt::format(message, std::forward<Values>(values)...));
  require(condition, status);
}

/// The calling thread's last error.
Status& last_status();
/// Makes `status` the last error if the current call's API keeps one, and returns it.
Status report_status(Status status);

/// Restores the calling thread's last error when it is destroyed.
class LastStatusGuard {
 public:
  LastStatusGuard() = default;
  LastStatusGuard(const LastStatusGuard&) = delete;
  LastStatusGuard& operator=(const LastStatusGuard&) = delete;
  ~LastStatusGuard() { last_status() = saved_status_; }

 private:
  Status saved_status_ = last_status();
};

template <typename T, typename Value>
void write_result(T* output, Value value) {
  require(output != nullptr);
  *output = static_cast<T>(value);
}
template <typename T, typename Value>
void write_optional_result(T* output, Value value) {
  if (output != nullptr) write_result(output, value);
}

}  // namespace gputlm::cuda
