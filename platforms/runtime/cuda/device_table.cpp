#include "platforms/runtime/cuda/device_table.h"

#include <algorithm>
#include <utility>

#include "platforms/runtime/cuda/api_error.h"

namespace gputlm::cuda {

DeviceTable::DeviceTable(std::vector<GpuIndex> visible_gpus)
    : visible_gpus_(std::move(visible_gpus)) {}

unsigned DeviceTable::get_count() const {
  require(!is_empty(), Status::kNoDevice);
  return visible_gpus_.size();
}

GpuIndex DeviceTable::get_gpu(int ordinal) const {
  require(static_cast<unsigned>(ordinal) < get_count(), Status::kInvalidDevice);
  return visible_gpus_[ordinal];
}

int DeviceTable::get_ordinal(GpuIndex gpu) const {
  const auto ordinal =
      std::find(visible_gpus_.begin(), visible_gpus_.end(), gpu) - visible_gpus_.begin();
  require(ordinal < get_count(), Status::kInvalidDevice);
  return static_cast<int>(ordinal);
}

unsigned DeviceTable::get_reset_count(GpuIndex gpu) const {
  const auto found = reset_counts_.find(gpu);
  return found != reset_counts_.end() ? found->second : 0;
}

}  // namespace gputlm::cuda
