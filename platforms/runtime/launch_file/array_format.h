// Which format a data file has. Raw elements have no signature, so every format that could be
// mistaken for them is recognised and refused.
#pragma once

#include <filesystem>

#include "platforms/runtime/launch_file/array.h"

namespace gputlm::launch_file {

/// For a file that is to hold elements of `type`, if that is known. `prefix` is the start of its
/// contents, and empty for an output. Throws InputError for a text, archive or container format.
ArrayFormat detect_array_format(const std::filesystem::path& path, std::optional<ElementType> type,
                                std::string_view prefix);

}  // namespace gputlm::launch_file
