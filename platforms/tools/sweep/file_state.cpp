#include "platforms/tools/sweep/file_state.h"

#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <fstream>
#include <vector>

#include "modules/common/error.h"
#include "modules/common/os/file_stamp.h"
#include "platforms/runtime/loader/digest.h"
#include "platforms/runtime/loader/tool_cache.h"
#include "platforms/tools/sweep/output_names.h"

namespace gputlm::sweep {
namespace fs = std::filesystem;
namespace {

constexpr Bytes kHashChunkSize = 64 * kKiB;

std::string hash_file(const fs::path& path) {
  if (access(path.c_str(), R_OK) != 0) return "unreadable";
  std::ifstream file(path, std::ios::binary);
  std::vector<char> chunk(kHashChunkSize);
  std::string chunk_digests;
  while (file.read(chunk.data(), kHashChunkSize).gcount() > 0)
    chunk_digests += digest_of({chunk.data(), static_cast<std::size_t>(file.gcount())});
  if (!file.eof())
    throw InputError(fmt::format("cannot read '{}': {}", path.string(), std::strerror(errno)));
  return digest_of(chunk_digests);
}

bool has_marker(const fs::path& directory) {
  return access((directory / kMarkerName).c_str(), F_OK) == 0;
}

}  // namespace

FileState get_file_state(const fs::path& path) {
  FileState state;
  std::error_code ignored;
  struct stat status {};
  if (stat(path.c_str(), &status) != 0) {
    state.metadata = errno == ENOENT ? "absent" : fmt::format("errno {}", errno);
  } else {
    state.metadata = fmt::format("{:o} {}:{}", status.st_mode, status.st_uid, status.st_gid);
    if (const fs::path target = fs::canonical(path, ignored); target != path)
      state.metadata += " at " + target.string();
    state.is_regular = S_ISREG(status.st_mode);
    state.is_special = !state.is_regular && !S_ISDIR(status.st_mode);
  }
  if (const fs::path link = fs::read_symlink(path, ignored); !link.empty())
    state.metadata += " link " + link.string();
  if (!state.is_regular) return state;
  state.size = status.st_size;
  state.version = format_file_version(status);
  state.stamp = format_file_stamp(status);
  return state;
}

fs::path resolve_path(const fs::path& path) {
  std::error_code error;
  fs::path resolved = fs::canonical(path, error);
  if (error) resolved = fs::weakly_canonical(fs::absolute(path), error);
  if (error) resolved = fs::absolute(path).lexically_normal();
  return resolved.has_filename() ? resolved : resolved.parent_path();
}

bool is_within(const fs::path& path, const fs::path& directory) {
  return std::mismatch(directory.begin(), directory.end(), path.begin(), path.end()).first ==
         directory.end();
}

std::string DigestCache::get_digest(const fs::path& path, const FileState& state) {
  if (const auto known = digests_.find({path, state.stamp}); known != digests_.end())
    return known->second;
  std::string digest = hash_file(path);
  if (get_file_state(path).stamp == state.stamp) insert(path, state.stamp, digest);
  return digest;
}

void DigestCache::insert(const fs::path& path, const std::string& stamp,
                         const std::string& digest) {
  if (!stamp.empty() && !digest.empty()) digests_[{path, stamp}] = digest;
}

DerivedFiles::DerivedFiles() {
  const fs::path directory = code::get_cache_directory();
  if (directory.empty()) return;
  std::error_code ignored;
  fs::create_directories(directory, ignored);
  toolkit_cache_ = resolve_path(directory);
}

bool DerivedFiles::is_cached_data(const fs::path& path) const {
  // GPUTLM_CACHE may name a directory that holds inputs too.
  const bool is_toolkit_entry =
      !toolkit_cache_.empty() && is_within(path, toolkit_cache_ / code::kCacheEntrySubdirectory);
  return is_toolkit_entry || path == toolkit_cache_ ||
         std::find(path.begin(), path.end(), "__pycache__") != path.end();
}

std::set<std::string> DerivedFiles::list_directory(const fs::path& directory) const {
  std::set<std::string> names;
  std::error_code ignored;
  for (const fs::directory_entry& entry : fs::directory_iterator(directory, ignored)) {
    if (!is_cached_data(entry) && !(entry.is_directory(ignored) && has_marker(entry)))
      names.insert(entry.path().filename());
  }
  if (names.erase(kMarkerName) != 0) {
    for (const char* name : kResultNames) {
      names.erase(name);
      names.erase(std::string(name) + kPreviousSuffix);
    }
  }
  return names;
}

}  // namespace gputlm::sweep
