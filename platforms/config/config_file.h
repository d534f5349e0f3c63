#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "platforms/config/config.h"

namespace gputlm {

/// Loads a preset by name, or a TOML file, with whatever it extends. Throws InputError.
/// The result is not validated yet, since more keys may be set.
Config load_config(const std::string& preset_or_file);

/// The files that load_config reads for `preset_or_file`, following `extends`. Throws InputError.
std::vector<std::filesystem::path> list_config_files(const std::string& preset_or_file);

/// Loads a config from text, whose `extends` can name a file relative to the working directory.
Config parse_config(std::string_view toml, const std::string& name);

/// Every key and value, as a file that load_config reads back.
std::string to_toml(const Config& config);

}  // namespace gputlm
