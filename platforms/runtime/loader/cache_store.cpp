// An entry's name is the digest of its key. Its file holds kEntryMagic, the digest of a zstd frame,
// and that frame. Its modification time is the time of its last use.
#include "platforms/runtime/loader/cache_store.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <zstd.h>

#include <algorithm>
#include <fstream>
#include <tuple>
#include <utility>
#include <vector>

#include "modules/common/error.h"
#include "modules/common/os/files.h"
#include "modules/common/text.h"
#include "platforms/runtime/loader/digest.h"

namespace gputlm::code {
namespace fs = std::filesystem;
namespace {

constexpr std::string_view kEntryMagic = "gputlm cache entry 1\n";
constexpr std::size_t kDigestLength = 32;
constexpr Bytes kMaxEntryBytes = 5 * kGiB;

std::optional<std::string> encode_entry(std::string_view value) {
  std::string frame(ZSTD_compressBound(value.size()), '\0');
  const std::size_t size =
      ZSTD_compress(frame.data(), frame.size(), value.data(), value.size(), ZSTD_CLEVEL_DEFAULT);
  if (ZSTD_isError(size) != 0) return std::nullopt;
  frame.resize(size);
  return std::string(kEntryMagic) + digest_of(frame) + frame;
}

std::optional<std::string> decode_entry(std::string_view entry) {
  const std::string_view frame =
      entry.substr(std::min(entry.size(), kEntryMagic.size() + kDigestLength));
  if (!starts_with(entry, std::string(kEntryMagic) + digest_of(frame))) return std::nullopt;
  const Bytes size = ZSTD_getFrameContentSize(frame.data(), frame.size());
  if (size > kMaxEntryBytes) return std::nullopt;  // So is each of zstd's error values.
  std::string value(size, '\0');
  if (ZSTD_decompress(value.data(), size, frame.data(), frame.size()) != size) return std::nullopt;
  return value;
}

bool is_entry_name(const std::string& name) {
  return name.size() == kDigestLength &&
         name.find_first_not_of("0123456789abcdef") == std::string::npos;
}

bool has_entry_magic(const fs::path& path) {
  std::string start(kEntryMagic.size(), '\0');
  std::ifstream(path, std::ios::binary).read(start.data(), kEntryMagic.size());
  return start == kEntryMagic;
}

struct EntryFile {
  timespec last_use_time;
  Bytes size;
  fs::path path;
};

/// Returns the regular files that are named like entries, least recently used first.
std::vector<EntryFile> list_entry_files(const fs::path& directory) {
  std::vector<EntryFile> files;
  std::error_code error;
  for (fs::directory_iterator entry(directory, error), end; !error && entry != end;
       entry.increment(error)) {
    struct stat status {};
    if (is_entry_name(entry->path().filename()) && lstat(entry->path().c_str(), &status) == 0 &&
        S_ISREG(status.st_mode))
      files.push_back({status.st_mtim, static_cast<Bytes>(status.st_size), entry->path()});
  }
  std::sort(files.begin(), files.end(), [](const EntryFile& left, const EntryFile& right) {
    return std::tie(left.last_use_time.tv_sec, left.last_use_time.tv_nsec, left.path) <
           std::tie(right.last_use_time.tv_sec, right.last_use_time.tv_nsec, right.path);
  });
  return files;
}

}  // namespace

CacheStore::CacheStore(fs::path directory, Bytes size_limit)
    : directory_(std::move(directory)), size_limit_(size_limit) {}

std::optional<std::string> CacheStore::read_entry(std::string_view key) const {
  const fs::path path = directory_ / digest_of(key);
  try {
    std::optional<std::string> value = decode_entry(read_file(path, kMaxEntryBytes));
    if (value) utimensat(AT_FDCWD, path.c_str(), nullptr, 0);
    return value;
  } catch (const InputError&) {
    return std::nullopt;
  }
}

void CacheStore::write_entry(std::string_view key, std::string_view value) const {
  const fs::path path = directory_ / digest_of(key);
  const std::optional<std::string> entry = encode_entry(value);
  if (entry && entry->size() <= size_limit_) {
    std::error_code ignored;
    fs::create_directories(directory_, ignored);
    try {
      replace_file(path, *entry);
    } catch (const InputError&) {
      // The next run generates the value again.
    }
  }
  evict_entries(path);
}

/// Concurrent processes evict in the same order, so a file that is already gone counts as evicted.
void CacheStore::evict_entries(const fs::path& newest_entry) const {
  const std::vector<EntryFile> files = list_entry_files(directory_);
  Bytes total_size = 0;
  for (const EntryFile& file : files) total_size += file.size;
  for (const EntryFile& file : files) {
    if (total_size <= size_limit_) return;
    if (file.path == newest_entry && file.size <= size_limit_) continue;
    std::error_code ignored;
    if (has_entry_magic(file.path)) fs::remove(file.path, ignored);
    total_size -= file.size;
  }
}

}  // namespace gputlm::code
