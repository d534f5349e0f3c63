// The on-disk cache of the toolkit programs' output, in $GPUTLM_CACHE.
#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace gputlm::code {

/// The cache writes only to this subdirectory of its directory.
inline constexpr const char* kCacheEntrySubdirectory = "gputlm-entries";

/// Empty if caching is disabled.
std::filesystem::path get_cache_directory();

/// Returns the cached output of `tool` for these `options` and `inputs`, or else calls `generate`
/// and caches what it returns. The key includes the contents of the tool's file. A cache that is
/// corrupt, unreadable or unwritable costs only time. Throws InputError if $GPUTLM_CACHE_SIZE is
/// invalid.
std::string get_or_generate(const std::filesystem::path& tool,
                            const std::vector<std::string>& options,
                            const std::vector<std::string_view>& inputs,
                            const std::function<std::string()>& generate);

}  // namespace gputlm::code
