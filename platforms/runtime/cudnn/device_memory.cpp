#include "platforms/runtime/cudnn/device_memory.h"

#include <algorithm>
#include <memory>

namespace gputlm::cudnn {

kernels::Workspace align_workspace(void* data, std::size_t size) {
  constexpr std::size_t kAlignment = 256;
  if (data == nullptr || std::align(kAlignment, 1, data, size) == nullptr) return {};
  return {data, static_cast<std::int64_t>(std::min<std::size_t>(size, INT64_MAX))};
}

}  // namespace gputlm::cudnn
