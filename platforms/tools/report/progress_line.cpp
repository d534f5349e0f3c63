#include "platforms/tools/report/progress_line.h"

#include <fmt/core.h>
#include <unistd.h>

#include <cstdio>
#include <utility>

#include "platforms/gpu/gpu.h"
#include "platforms/tools/report/kernel_names.h"

namespace gputlm {

bool ProgressLine::is_possible() { return isatty(STDERR_FILENO) != 0; }

void ProgressLine::update(const std::vector<Gpu*>& gpus) {
  if (WallClock::now() < next_update_) return;
  next_update_ = WallClock::now() + kInterval;
  for (Gpu* gpu : gpus) {
    const std::vector<KernelProgress> kernels = gpu->running_kernels();
    if (kernels.empty()) continue;
    const isa::Launch& launch = *kernels[0].launch;
    visible_ = true;
    return fmt::print(stderr, "{}gputlm: {:.28}: {} of {} blocks, cycle {}", kErase,
                      make_short_name(launch.kernel()), kernels[0].finished_blocks,
                      launch.shape().grid.volume(), gpu->clock().now());
  }
  erase();
}

void ProgressLine::erase() {
  if (std::exchange(visible_, false)) std::fputs(kErase, stderr);
}

}  // namespace gputlm
