#pragma once

#include "platforms/gpu/kernel_record.h"
#include "platforms/system/platform.h"
#include "platforms/tools/report/sample.h"

namespace gputlm {

/// The same for each GPU's copy of a kernel, and not for static kernels that share a name.
std::string identity_of(const isa::Kernel& kernel);

/// All launches of one kernel, on every GPU: those that were timed, or those that were not.
struct KernelTotal {
  const KernelRecord* longest = nullptr;
  const Gpu* gpu = nullptr;  // Of that launch.
  std::size_t launches = 0;
  Cycles cycles = 0;
  Cycles setup = 0;  // Of those.
  std::uint64_t warp_instructions = 0;
  CounterTotals::Values counters{};
  bool overlapped = false;
  bool is_timed = true;
  bool is_sampled = false;
  double timed_instructions = 0;
  double error = 0;  // Of `cycles`, in cycles.

  void add_launch(const Gpu& launch_gpu, const KernelRecord& record);
  Sample sample() const { return sample_of(*gpu, counters, cycles, warp_instructions); }
};

/// In order of first launch on the first GPU, and then on the next.
std::vector<KernelTotal> totals_by_kernel(const Platform& platform);

/// What limits the kernel, in a sentence, and what to try, in another.
struct Verdict {
  std::string cause;
  std::string advice;
};
Verdict verdict_on(const KernelTotal& kernel);

}  // namespace gputlm
