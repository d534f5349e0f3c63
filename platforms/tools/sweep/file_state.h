// What a program can observe of a path: its metadata, its contents, and a directory's entries.
#pragma once

#include <filesystem>
#include <map>
#include <set>
#include <string>

#include "modules/common/types.h"

namespace gputlm::sweep {

struct FileState {
  /// Type, mode, owner and the targets of symbolic links, or the error of the lookup. No times.
  std::string metadata;
  /// Neither a regular file nor a directory: a device, a FIFO or a socket.
  bool is_special = false;
  bool is_regular = false;
  Bytes size = 0;
  // Of a regular file; see modules/common/os/file_stamp.h.
  std::string version;
  std::string stamp;
};

FileState get_file_state(const std::filesystem::path& path);

/// Resolves the symbolic links in the part of `path` that exists.
std::filesystem::path resolve_path(const std::filesystem::path& path);

/// Whether `path` is `directory` or below it. Compares the text only.
bool is_within(const std::filesystem::path& path, const std::filesystem::path& directory);

/// Hashes each file once for each stamp.
class DigestCache {
 public:
  /// `state` is the current state of the regular file `path`. Throws InputError on a read error.
  std::string get_digest(const std::filesystem::path& path, const FileState& state);
  void insert(const std::filesystem::path& path, const std::string& stamp,
              const std::string& digest);

 private:
  std::map<std::pair<std::string, std::string>, std::string> digests_;  // By path and stamp.
};

/// Files that are derived from other files, and so are not inputs of a run: the cache of
/// nvdisasm's and ptxas's output, Python's bytecode, and the results and jobs of sweeps.
class DerivedFiles {
 public:
  /// Creates the toolkit's cache directory, so that no run changes the listing of its parent.
  DerivedFiles();

  /// Whether the resolved `path` belongs to one of the two caches.
  bool is_cached_data(const std::filesystem::path& path) const;
  /// The names in `directory`, without the derived ones.
  std::set<std::string> list_directory(const std::filesystem::path& directory) const;

 private:
  std::filesystem::path toolkit_cache_;
};

}  // namespace gputlm::sweep
