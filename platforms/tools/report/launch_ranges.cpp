#include "platforms/tools/report/launch_ranges.h"

#include <utility>

#include "platforms/gpu/gpu.h"

namespace gputlm {

void LaunchRanges::add_submission(std::uint32_t queue, RangePath path) {
  submissions_[queue].push_back(std::move(path));
}

void LaunchRanges::add_record(const Gpu& gpu, const KernelRecord& record) {
  const auto queue = submissions_.find(record.stream);
  if (queue == submissions_.end()) return;  // A custom platform has made the launch itself.
  std::vector<RangePath>& paths = paths_[&gpu];
  paths.resize(&record - gpu.records().data() + 1);
  paths.back() = std::move(queue->second.front());
  queue->second.pop_front();
  if (queue->second.empty()) submissions_.erase(queue);
}

const RangePath& LaunchRanges::get_path(const Gpu& gpu, const KernelRecord& record) const {
  const auto paths = paths_.find(&gpu);
  const auto index = static_cast<std::size_t>(&record - gpu.records().data());
  return paths != paths_.end() && index < paths->second.size() ? paths->second[index] : empty_path_;
}

}  // namespace gputlm
