#pragma once

#include <optional>

namespace gputlm {

/// What a run gathers beside its counters. Whatever is not asked for costs nothing.
struct Tracing {
  bool profile = false;
  bool report = false;
  bool timeline = false;
  std::optional<unsigned> warps_of_sm;  // Of the first GPU, for the timeline.
};

}  // namespace gputlm
