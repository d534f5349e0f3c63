// A directory of compressed, checksummed entries with a size limit, which processes may share.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

#include "modules/common/types.h"

namespace gputlm::code {

/// Needs no lock: an entry is renamed into the directory when it is complete, and one that another
/// process has evicted is a miss. A failed file operation is a miss too, or stores nothing.
class CacheStore {
 public:
  CacheStore(std::filesystem::path directory, Bytes size_limit);

  /// Returns nullopt if the entry is missing or corrupt. Marks it as the most recently used.
  std::optional<std::string> read_entry(std::string_view key) const;
  /// Stores `value` unless its file alone exceeds `size_limit`. Then evicts the least recently used
  /// entries until the files total at most `size_limit`. Never deletes a file that is not an entry.
  void write_entry(std::string_view key, std::string_view value) const;

 private:
  void evict_entries(const std::filesystem::path& newest_entry) const;

  std::filesystem::path directory_;
  Bytes size_limit_;
};

}  // namespace gputlm::code
