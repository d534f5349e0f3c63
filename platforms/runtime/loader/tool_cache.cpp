#include "platforms/runtime/loader/tool_cache.h"

#include <fmt/core.h>
#include <sys/stat.h>

#include <optional>

#include "modules/common/error.h"
#include "modules/common/os/file_stamp.h"
#include "modules/common/os/files.h"
#include "modules/common/quantity.h"
#include "platforms/runtime/loader/cache_store.h"
#include "platforms/runtime/loader/digest.h"
#include "platforms/runtime/loader/image_error.h"

namespace gputlm::code {
namespace fs = std::filesystem;
namespace {

constexpr Bytes kMaxToolBytes = 5 * kGiB;
constexpr Bytes kDefaultCacheSize = kGiB;

std::optional<std::string> try_read_tool(const fs::path& path) {
  try {
    return read_file(path, kMaxToolBytes);
  } catch (const InputError&) {
    return std::nullopt;
  }
}

Bytes get_cache_size_limit() {
  const char* value = std::getenv("GPUTLM_CACHE_SIZE");
  if (value == nullptr || *value == '\0') return kDefaultCacheSize;
  return add_error_context("GPUTLM_CACHE_SIZE",
                           [&] { return parse_quantity(value, Unit::kBytes); });
}

/// Returns the digest of the tool's path and contents, or nullopt if it is unreadable. The digest
/// is itself an entry of `store`, keyed by the file's stamp, so each version of a tool is read
/// once.
std::optional<std::string> get_tool_digest(const fs::path& tool, const CacheStore& store) {
  std::error_code error;
  const fs::path path = fs::canonical(tool, error);
  struct stat status {};
  if (error || stat(path.c_str(), &status) != 0) return std::nullopt;
  const std::string stamp = format_file_stamp(status);
  const std::string key = fmt::format("tool {} {}", stamp, path.string());
  if (std::optional<std::string> digest = stamp.empty() ? std::nullopt : store.read_entry(key))
    return digest;
  const std::optional<std::string> contents = try_read_tool(path);
  if (!contents) return std::nullopt;
  std::string digest = digest_of(path.string()) + digest_of(*contents);
  if (!stamp.empty()) store.write_entry(key, digest);
  return digest;
}

}  // namespace

fs::path get_cache_directory() {
  if (const char* own = std::getenv("GPUTLM_CACHE")) return own;
  if (const char* shared = std::getenv("XDG_CACHE_HOME"); shared != nullptr && *shared != '\0')
    return fs::path(shared) / "gputlm";
  const char* home = std::getenv("HOME");
  return home != nullptr ? fs::path(home) / ".cache/gputlm" : "";
}

std::string get_or_generate(const fs::path& tool, const std::vector<std::string>& options,
                            const std::vector<std::string_view>& inputs,
                            const std::function<std::string()>& generate) {
  const fs::path directory = get_cache_directory();
  const CacheStore store(directory / kCacheEntrySubdirectory, get_cache_size_limit());
  std::optional<std::string> key = directory.empty() ? std::nullopt : get_tool_digest(tool, store);
  if (!key) return generate();
  for (const std::string& option : options) *key += " option " + digest_of(option);
  for (const std::string_view input : inputs) *key += " input " + digest_of(input);
  if (std::optional<std::string> output = store.read_entry(*key)) return std::move(*output);
  std::string output = generate();
  store.write_entry(*key, output);
  return output;
}

}  // namespace gputlm::code
