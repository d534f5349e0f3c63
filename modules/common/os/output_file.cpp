#include "modules/common/os/output_file.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <cerrno>

namespace gputlm {
namespace fs = std::filesystem;
namespace {

constexpr unsigned kMaxSymlinkDepth = 40;  // The limit of Linux.
constexpr std::size_t kBufferBytes = std::size_t{1} << 18;

bool is_in_procfs(const fs::path& path) {
  struct statfs filesystem {};
  return statfs((path.parent_path() / ".").c_str(), &filesystem) == 0 &&
         filesystem.f_type == PROC_SUPER_MAGIC;
}

}  // namespace

fs::path resolve_symlinks(const fs::path& path) {
  fs::path target = path;
  std::error_code ignored;
  for (unsigned depth = 0;
       depth < kMaxSymlinkDepth && fs::is_symlink(target, ignored) && !is_in_procfs(target);
       ++depth)
    target = target.parent_path() / fs::read_symlink(target, ignored);
  return target;
}

bool is_descriptor_path(const fs::path& path) { return is_in_procfs(resolve_symlinks(path)); }

bool is_stream_path(const fs::path& path) {
  std::error_code ignored;
  const fs::file_status status = fs::symlink_status(resolve_symlinks(path), ignored);
  return fs::exists(status) && !fs::is_regular_file(status);
}

int append_to_file(const fs::path& path, std::string_view contents) {
  const int descriptor = open(path.c_str(), O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0666);
  if (descriptor < 0) return errno;
  int error = 0;
  while (!contents.empty() && error == 0) {
    const ssize_t written_bytes = write(descriptor, contents.data(), contents.size());
    if (written_bytes >= 0) contents.remove_prefix(written_bytes);
    if (written_bytes < 0 && errno != EINTR) error = errno;
  }
  return close(descriptor) != 0 && error == 0 ? errno : error;
}

std::streamsize AppendStream::xsputn(const char* text, std::streamsize size) {
  buffer_.append(text, size);
  return buffer_.size() < kBufferBytes || sync() == 0 ? size : 0;
}

int AppendStream::overflow(int character) {
  if (character != EOF) buffer_.push_back(static_cast<char>(character));
  return 0;
}

int AppendStream::sync() {
  if (error_ == 0) error_ = append_to_file(path_, buffer_);
  buffer_.clear();
  return error_ == 0 ? 0 : -1;
}

}  // namespace gputlm
