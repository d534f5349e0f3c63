#pragma once

#include <map>
#include <set>

#include "modules/sm/stalls.h"
#include "platforms/gpu/gpu.h"
#include "platforms/tools/report/activity_series.h"
#include "platforms/tools/report/kernel_names.h"

namespace gputlm {

class LaunchRanges;

/// One GPU's part of a trace in Chrome's JSON format, which Perfetto opens.
class Timeline : private CommandObserver {
 public:
  /// Of blocks, and of warps' instructions and waits. Those that follow are left out.
  static constexpr std::size_t kMostDetails = 1'000'000;

  /// `run` counts the processes that came before. It must be made before the simulation starts.
  Timeline(Gpu& gpu, unsigned run, unsigned position, std::optional<unsigned> warps_of_sm);

  /// The events, each after a comma.
  std::string finish(const ActivitySeries& activity, const LaunchRanges& ranges,
                     const ShortNames& short_names);
  bool is_cut_short() const { return blocks_ > kMostDetails || warp_events_ > kMostDetails; }

 private:
  enum Group : unsigned { kWork, kBlocks, kWarps, kGroups };
  struct Copy {
    Cycles start;
    Bytes size;
  };
  struct Block {
    const isa::Launch* launch = nullptr;  // Null while the lane is free.
    std::uint64_t index = 0;
    Cycles start = 0;
  };

  void copy_began(unsigned engine, const CopyMessage& copy, Cycles cycle) override;
  void copy_ended(unsigned engine, Cycles cycle) override;
  void block_placed(const isa::Launch& launch, std::uint64_t block, unsigned sm,
                    Cycles cycle) override;
  void block_retired(const isa::Launch& launch, std::uint64_t block, unsigned sm,
                     Cycles cycle) override;
  void on_issue(const Issued& issued);

  void add_kernel_slices(const LaunchRanges& ranges, const ShortNames& short_names);
  void add_range_slices(const LaunchRanges& ranges);

  template <typename Name>
  void name_track(Group group, std::uint64_t track, Name name);
  /// `name` is JSON, and so is `arguments`, without its braces.
  void slice(Group group, std::uint64_t track, std::string_view name, Cycles start, Cycles end,
             std::string_view arguments = "");
  const std::string& name_of(const isa::Kernel& kernel);

  const Gpu& gpu_;
  unsigned run_;
  unsigned first_process_;
  std::optional<unsigned> warps_of_sm_;
  std::string events_;
  std::set<std::pair<Group, std::uint64_t>> tracks_;
  std::map<const isa::Kernel*, std::string> names_;
  std::map<unsigned, Copy> copies_;
  std::vector<std::vector<Block>> lanes_;  // By SM.
  std::size_t blocks_ = 0;
  std::size_t warp_events_ = 0;
};

}  // namespace gputlm
