#pragma once

#include <cstdint>
#include <vector>

#include "modules/isa/passes/code.h"

namespace gputlm::isa::passes {

/// Op n reads its sources at point 2n + 1 and writes its results at 2n + 2. Point 0 is the entry.
struct Segment {
  std::uint32_t begin;
  std::uint32_t end;  // One past the last point.
};

/// Disjoint segments in order: the points at which a variable holds a value that matters.
using LiveRange = std::vector<Segment>;

/// By variable; empty for pinned ones. The time taken is in proportion to the size of the result.
std::vector<LiveRange> find_live_ranges(const Code& code);

/// Whether some path reads the variable before writing it.
inline bool is_live_at_entry(const LiveRange& range) {
  return !range.empty() && range[0].begin == 0;
}

}  // namespace gputlm::isa::passes
