#include "modules/common/os/files.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <fstream>
#include <random>

#include "modules/common/error.h"
#include "modules/common/os/output_file.h"
#include "modules/common/quantity.h"
#include "modules/common/text.h"

namespace gputlm {
namespace fs = std::filesystem;
namespace {

[[noreturn]] void fail(std::string_view action, const fs::path& path, std::string_view cause) {
  throw InputError(fmt::format("cannot {} '{}': {}", action, path.string(), cause));
}

/// Creates an empty file with an unused name in the directory of `target`. Returns an empty path,
/// with errno set, if that fails.
fs::path create_temporary_file(const fs::path& target) {
  for (std::random_device random;;) {
    fs::path path = target.parent_path() / fmt::format(".gputlm-{:08x}.tmp", random());
    const int descriptor = open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (descriptor >= 0 && close(descriptor) == 0) return path;
    if (errno != EEXIST) return {};
  }
}

}  // namespace

bool is_program(const std::filesystem::path& path) {
  std::error_code ignored;
  return std::filesystem::is_regular_file(path, ignored) && access(path.c_str(), X_OK) == 0;
}

std::optional<std::filesystem::path> find_on_path(const std::string& program) {
  const char* path = std::getenv("PATH");
  for (std::string_view directories = path != nullptr ? path : ""; !directories.empty();) {
    std::filesystem::path candidate = std::filesystem::path(take_until(directories, ":")) / program;
    if (is_program(candidate)) return candidate;
  }
  return std::nullopt;
}

std::string read_file(const fs::path& path, Bytes limit) {
  std::error_code error;
  const Bytes size = fs::file_size(path, error);
  if (error) fail("read", path, error.message());
  if (size > limit) {
    fail("read", path, "larger than the limit of " + format_quantity(limit, Unit::kBytes));
  }
  std::string contents(size, '\0');
  std::ifstream file(path, std::ios::binary);
  if (!file.read(contents.data(), static_cast<std::streamsize>(size))) {
    fail("read", path, std::strerror(errno));
  }
  return contents;
}

void replace_file(const fs::path& path, std::string_view contents) {
  if (is_stream_path(path)) {
    if (const int error = append_to_file(path, contents)) fail("write", path, std::strerror(error));
    return;
  }
  const fs::path target = resolve_symlinks(path);
  const fs::path temporary = create_temporary_file(target);
  int error = temporary.empty() ? errno : append_to_file(temporary, contents);
  if (error == 0 && std::rename(temporary.c_str(), target.c_str()) != 0) error = errno;
  if (error == 0) return;
  unlink(temporary.c_str());
  fail("write", path, std::strerror(error));
}

void require_writable(const fs::path& path) {
  std::error_code ignored;
  if (fs::is_directory(path, ignored) || !path.has_filename())
    fail("write", path, "not a file name");
  const fs::path directory = resolve_symlinks(path).parent_path() / ".";
  if ((access(path.c_str(), W_OK) != 0 && errno != ENOENT) ||
      (!is_stream_path(path) && access(directory.c_str(), W_OK) != 0))
    fail("write", path, std::strerror(errno));
}

}  // namespace gputlm
