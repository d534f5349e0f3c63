#include "modules/common/os/file_stamp.h"

#include <fmt/core.h>

#include <ctime>

namespace gputlm {
namespace {

/// The coarsest timestamps of common file systems.
constexpr std::time_t kTimestampResolutionSeconds = 2;

}  // namespace

std::string format_file_version(const struct stat& status) {
  return fmt::format("{} {} {}.{:09}", status.st_ino, status.st_size, status.st_mtim.tv_sec,
                     status.st_mtim.tv_nsec);
}

std::string format_file_stamp(const struct stat& status) {
  if (std::time(nullptr) <= status.st_ctim.tv_sec + kTimestampResolutionSeconds) return "";
  return fmt::format("{} {}.{:09}", format_file_version(status), status.st_ctim.tv_sec,
                     status.st_ctim.tv_nsec);
}

}  // namespace gputlm
