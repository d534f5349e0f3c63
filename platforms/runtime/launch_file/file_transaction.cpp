#include "platforms/runtime/launch_file/file_transaction.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/resource.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <utility>

#include "modules/common/error.h"
#include "modules/common/os/output_file.h"

namespace gputlm::launch_file {
namespace fs = std::filesystem;
namespace {

// These return 0, or the errno of the failure.

int write_at(int descriptor, Bytes offset, std::string_view bytes) {
  for (Bytes done = 0; done < bytes.size();) {
    const ssize_t count = pwrite(descriptor, bytes.data() + done, bytes.size() - done,
                                 static_cast<off_t>(offset + done));
    if (count < 0 && errno != EINTR) return errno;
    if (count > 0) done += count;
  }
  return 0;
}

int write_sparse_file(const fs::path& path, std::string_view header, const SparseBytes& data) {
  const Bytes size = header.size() + data.size();
  // Exceeding the limit would raise SIGXFSZ, whose handler belongs to the simulated program.
  if (rlimit limit{}; getrlimit(RLIMIT_FSIZE, &limit) == 0 && size > limit.rlim_cur) return EFBIG;
  const int descriptor =
      open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC, 0666);
  if (descriptor < 0) return errno;
  int error = ftruncate(descriptor, static_cast<off_t>(size)) != 0
                  ? errno
                  : write_at(descriptor, 0, header);
  for (const SparseBytes::Extent extent : data.get_extents()) {
    if (error == 0)
      error = write_at(descriptor, header.size() + extent.offset, data.get_view(extent));
  }
  return close(descriptor) != 0 && error == 0 ? errno : error;
}

int write_stream(const fs::path& path, std::string_view header, const SparseBytes& data) {
  // One open, since the reader of a FIFO takes a close for the end of the file.
  SparseBytes contents(header.size() + data.size());
  contents.write(0, header);
  for (const SparseBytes::Extent extent : data.get_extents())
    contents.write(header.size() + extent.offset, data.get_view(extent));
  return append_to_file(path, contents.get_view({0, contents.size()}));
}

}  // namespace

FileTransaction::~FileTransaction() {
  for (const StagedFile& file : staged_) unlink(file.temporary.c_str());
  for (const auto& [target, backup] : backups_) {
    if (!backup.empty()) unlink(backup.c_str());
  }
}

void FileTransaction::stage(const fs::path& path, std::string_view header,
                            const SparseBytes& data) {
  if (is_stream_path(path)) {
    if (const int error = write_stream(path, header, data)) roll_back_and_throw(path, error);
    return;
  }
  const fs::path target = resolve_symlinks(path);
  staged_.push_back(
      {target.parent_path() / fmt::format(".gputlm-{}-{}.tmp", getpid(), staged_.size()), target});
  if (const int error = write_sparse_file(staged_.back().temporary, header, data))
    roll_back_and_throw(path, error);
}

void FileTransaction::commit() {
  // All previous versions leave first, so that they are never seen mixed with new files.
  for (auto file = staged_.rbegin(); file != staged_.rend(); ++file) {
    if (backups_.count(file->target) != 0) continue;
    // Parallel runs of a sweep may write the same file, so each process has its own backup.
    fs::path backup = fmt::format("{}.{}.gputlm-old", file->target.string(), getpid());
    if (std::rename(file->target.c_str(), backup.c_str()) != 0) {
      if (errno != ENOENT) roll_back_and_throw(file->target, errno);
      backup.clear();
    }
    backups_[file->target] = backup;
  }
  for (const StagedFile& file : staged_) {
    if (std::rename(file.temporary.c_str(), file.target.c_str()) != 0)
      roll_back_and_throw(file.target, errno);
  }
  staged_.clear();
}

void FileTransaction::roll_back_and_throw(const fs::path& path, int error) {
  std::error_code ignored;  // A backup that cannot be restored stays on the disk.
  for (const auto& [target, backup] : std::exchange(backups_, {}))
    backup.empty() ? void(fs::remove(target, ignored)) : fs::rename(backup, target, ignored);
  throw InputError(fmt::format("cannot write '{}': {}", path.string(), std::strerror(error)));
}

}  // namespace gputlm::launch_file
