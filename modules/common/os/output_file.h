// Output files. replace_file and require_writable are in files.h.
#pragma once

#include <filesystem>
#include <ostream>
#include <string>
#include <string_view>

namespace gputlm {

/// The path that a write to `path` reaches, even if no file exists there yet. Links in /proc are
/// not followed, since they name open descriptors.
std::filesystem::path resolve_symlinks(const std::filesystem::path& path);

/// True for /dev/stdout, /dev/fd/N and other names of an open descriptor.
bool is_descriptor_path(const std::filesystem::path& path);

/// True for a device, a pipe or an open descriptor, which is appended to and never replaced.
bool is_stream_path(const std::filesystem::path& path);

/// Opens `path`, appends `contents` and closes it. Returns 0, or the errno of the failure.
int append_to_file(const std::filesystem::path& path, std::string_view contents);

/// A buffered stream that appends to a file and holds no descriptor between writes, so it is safe
/// in a process whose program closes or reuses descriptors. One insertion is never split between
/// two writes. The destructor does not flush.
class AppendStream : private std::streambuf, public std::ostream {
 public:
  explicit AppendStream(std::filesystem::path path) : std::ostream(this), path_(std::move(path)) {}

  const std::filesystem::path& get_path() const { return path_; }
  /// The errno of the first failed write, or 0.
  int get_error() const { return error_; }

 private:
  std::streamsize xsputn(const char* text, std::streamsize size) override;
  int overflow(int character) override;
  int sync() override;

  std::filesystem::path path_;
  std::string buffer_;
  int error_ = 0;
};

}  // namespace gputlm
