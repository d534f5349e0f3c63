#include "platforms/runtime/kernels/library_error.h"

#include <mutex>
#include <set>

namespace gputlm::kernels {

void throw_library_error(LibraryError::Cause cause, fmt::string_view message,
                         fmt::format_args values) {
  throw LibraryError(cause, fmt::vformat(message, values));
}

void print_warning(const std::string& message) {
  // Never destroyed: a program's static destructors may still call the libraries.
  static auto& printed_messages = *new std::set<std::string>;
  static std::mutex mutex;
  const std::lock_guard lock(mutex);
  if (printed_messages.insert(message).second) fmt::print(stderr, "gputlm: warning: {}\n", message);
}

}  // namespace gputlm::kernels
