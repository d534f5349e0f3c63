#pragma once

namespace gputlm::audit {

/// Computes the paths of gputlm's libraries. Returns false on failure.
bool initialize_library_search();

/// Returns the path of the file to load in place of `name`, or else `name`, which is a library's
/// name or path. NVIDIA's libraries are replaced by ours. A libstdc++ or libgcc_s is replaced by
/// gputlm's copy if that is newer.
const char* select_library(const char* name);

}  // namespace gputlm::audit
