#pragma once

#include <cstdint>

namespace gputlm {

/// How much of a launch a timed GPU times. With any but the first, local memory must have room for
/// twice as many threads.
enum class Timing : std::uint32_t {
  kAll,
  kNone,        // It only computes.
  kSample,      // The rest only computes.
  kSampleOnly,  // The rest does not run, so its results are wrong.
};

}  // namespace gputlm
