#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <vector>

#include "platforms/system/range_path.h"

namespace gputlm {

class Gpu;
struct KernelRecord;

/// Carries the NVTX ranges of each launch from its submission to its KernelRecord. The commands
/// that a GPU receives have no field for them, but each queue runs its launches in order.
class LaunchRanges {
 public:
  /// Call these for each launch, and for each record as the GPU completes it.
  void add_submission(std::uint32_t queue, RangePath path);
  void add_record(const Gpu& gpu, const KernelRecord& record);
  /// For the launches that a fault has made the GPUs skip, which have no record.
  void discard_submissions() { submissions_.clear(); }

  /// `record` must be an element of gpu.records().
  const RangePath& get_path(const Gpu& gpu, const KernelRecord& record) const;

 private:
  std::map<std::uint32_t, std::deque<RangePath>> submissions_;  // By queue. None is empty.
  std::map<const Gpu*, std::vector<RangePath>> paths_;          // Parallel to Gpu::records().
  RangePath empty_path_;
};

}  // namespace gputlm
