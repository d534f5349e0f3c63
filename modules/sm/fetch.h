#pragma once

#include <map>
#include <vector>

#include "interconnect/kernel/wire.h"
#include "modules/common/cache/tag_array.h"
#include "modules/common/counter.h"
#include "modules/isa/state/launch.h"
#include "modules/sm/fetch_config.h"

namespace gputlm {
namespace isa {
class Warp;
}  // namespace isa

/// An SM's caches of instructions and constants. Each sub-core has an L0 of instructions with a
/// stream prefetcher, and the SM has a small cache of constants. Behind both is an L1.5. They only
/// take time: a miss of the L1.5 is taken to hit in the L2, and adds nothing to its traffic.
/// Instructions outlast a launch, and constants do not.
class Fetch {
 public:
  using Config = FetchConfig;
  struct Stats : CounterGroup {
    Counter l0_misses{
        this, "l0_misses",
        "Lines that missed in an L0 instruction cache, with no fetch or prefetch outstanding"};
    Counter prefetches{this, "prefetches", "Lines that the L0 instruction caches prefetched"};
    Counter constant_misses{this, "constant_misses", "Lines that missed in the constant cache"};
    Counter l15_misses{this, "l15_misses",
                       "Lines of instructions or constants that missed in the L1.5 cache"};
  };

  /// `config` must outlive it.
  Fetch(const Config& config, unsigned subcores);
  const Stats& stats() const { return stats_; }

  // Each returns when a line that is asked for at `cycle` is there, or some earlier cycle
  // than `cycle` if it is there already.
  Cycles instructions(unsigned subcore, const isa::Launch& launch, std::uint32_t line,
                      Cycles cycle);
  Cycles constants(const isa::Launch& launch, std::uint32_t line, Cycles cycle);

  /// For launches that were not timed: takes in, in no time, the lines that each of `code_ids`
  /// fetched on this SM when it was timed.
  void warm_instructions(const std::vector<std::uint32_t>& code_ids);

  struct Load {
    Cycles free_at;
    Cycles done_at;
  };
  /// Times a kLoadConstant that the warp has yet to execute.
  Load load_constants(const isa::MicroOp& op, const isa::Warp& warp, Cycles cycle);

  void list_fixed_state(PreloadQueue& queue) const;
  /// Adds the tags that the last window used, since warps tend to run the same code again.
  void preload_window(PreloadQueue& queue);

 private:
  struct L0 {
    TagArray tags;
    std::uint64_t stream = 0;  // The line that the prefetcher would take next.
    // A lookup of a line that is the most recently used of its set changes nothing. These record
    // such lines at the start of one kernel's code, so that a short kernel does not read the tags.
    std::uint64_t first_tag = 0;
    std::uint64_t most_recent_lines = 0;  // Bit n stands for first_tag + n.
    Cycles last_arrival = 0;              // Of any line.
  };

  /// The lines of one kernel that have been fetched.
  struct FetchedCode {
    std::vector<std::uint16_t> subcore_masks;  // By line.
    Bytes size = 0;
  };

  /// Returns when the line has arrived, and increments `miss_counter` if it is absent.
  Cycles look_up_line(L0& l0, std::uint64_t tag, Cycles cycle, Counter& miss_counter);
  void record_fetched_line(const L0& l0, std::uint64_t line);
  Cycles from_l15(std::uint64_t tag, Bytes size, Cycles cycle);

  const Config& config_;
  std::vector<L0> l0s_;
  TagArray constants_;
  TagArray l15_;
  Wire l15_port_;
  Stats stats_;
  std::map<std::uint64_t, FetchedCode> fetched_code_;  // By the tag of the first line.
};

}  // namespace gputlm
