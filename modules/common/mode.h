#pragma once

namespace gputlm {

/// Whether a GPU models time or only computes results.
enum class Mode { kTimed, kFunctional };

}  // namespace gputlm
