// The JSON files of the sweep cache. Each starts with a checksum of the rest, which is verified
// before parsing, so a reader gets exactly what a writer wrote, or nothing.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "platforms/tools/json/json.h"

namespace gputlm::sweep {

/// Writes the non-empty `object` atomically, and returns its checksum. Throws InputError.
std::string write_cache_file(const std::filesystem::path& path, const Json& object);

/// Returns the object, or null if the file is missing, damaged or has no checksum.
Json read_cache_file(const std::filesystem::path& path);

/// The same for a file that must exist. Throws InputError.
Json require_cache_file(const std::filesystem::path& path);

/// Converts between paths and an array of percent-encoded strings.
Json encode_paths(const std::vector<std::filesystem::path>& paths);
std::vector<std::filesystem::path> decode_paths(const Json& list);

}  // namespace gputlm::sweep
