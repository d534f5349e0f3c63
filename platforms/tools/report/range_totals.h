// The launches of a run, summed by NVTX range.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "platforms/tools/json/json.h"
#include "platforms/tools/report/kernel_totals.h"
#include "platforms/tools/report/range_tree.h"

namespace gputlm {

class LaunchRanges;

/// All launches in all instances of one path of ranges, including those in nested ranges.
struct RangeTotal {
  struct Kernel {
    std::size_t launch_count = 0;
    Cycles cycles = 0;
  };

  KernelTotal timed{};  // Its `launches` is 0 if none was timed.
  std::size_t launch_count = 0;
  std::uint64_t warp_instructions = 0;
  /// The cycles in which at least one of its kernels ran, on the GPU that has the most.
  Cycles active_cycles = 0;
  /// By mangled name, without the launches in nested ranges.
  std::map<std::string, Kernel> own_kernels{};
};
using RangeEntry = RangeTree<RangeTotal>::Entry;

/// Each range is followed by those nested in it. A range without launches is absent.
std::vector<RangeEntry> sum_by_range(const Platform& platform, const LaunchRanges& ranges);

/// The "range" lines of the journal.
std::string format_range_lines(const std::vector<RangeEntry>& ranges);
/// The `ranges` of the statistics, summed over the processes that have written to `journal`.
Json make_ranges_json(const std::string& journal, const Config& config);

}  // namespace gputlm
