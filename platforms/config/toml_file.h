#pragma once

#include <toml++/toml.h>

#include <filesystem>
#include <string>
#include <string_view>

namespace gputlm {

// These throw InputError, naming the file and the line.
toml::table parse_toml(std::string_view text, const std::string& file);
toml::table read_toml(const std::filesystem::path& path);
[[noreturn]] void fail_at(const toml::node& node, std::string_view message);

/// "file:line".
std::string location_of(const toml::node& node);

/// A string's contents, or any other value as TOML spells it.
std::string scalar_text(const toml::node& node);

/// For error messages: a scalar's value, or the kind of a container.
std::string describe_value(const toml::node& node);

}  // namespace gputlm
