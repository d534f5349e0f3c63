#pragma once

namespace gputlm {

/// What a GPU may do with memory. It has the values of CUmemAccess_flags.
enum class MemoryAccess : int { kNone = 0, kRead = 1, kReadWrite = 3 };

}  // namespace gputlm
