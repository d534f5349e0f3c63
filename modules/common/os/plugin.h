#pragma once

#include <filesystem>

namespace gputlm {

/// Loads a shared library permanently, so that its policies and platform register. Throws
/// InputError.
void load_plugin(const std::filesystem::path& library);

}  // namespace gputlm
