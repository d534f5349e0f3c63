#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

#include "modules/common/types.h"

namespace gputlm {

bool is_program(const std::filesystem::path& path);
std::optional<std::filesystem::path> find_on_path(const std::string& program);

// These three throw InputError, naming the file and the cause.

/// The whole of a regular file of at most `limit` bytes.
std::string read_file(const std::filesystem::path& path, Bytes limit);

/// Writes `path` whole or not at all, so that a failure never destroys an older version.
void replace_file(const std::filesystem::path& path, std::string_view contents);

/// Checks that replace_file would work, before a long run whose result goes there.
void require_writable(const std::filesystem::path& path);

}  // namespace gputlm
