#pragma once

#include <cstdint>

#include "modules/common/types.h"
#include "platforms/gpu/gpu_options.h"

namespace gputlm {

class LaunchRanges;

/// What belongs to the run rather than to the machine.
struct RunFacts {
  GpuOptions options;
  Picoseconds simulated_time;
  double wall_seconds;
  Bytes peak_resident_bytes;
  bool partial;                    // It was stopped before its end.
  std::uint64_t worker_job_count;  // See ThreadTeam.
  Bytes untimed_copy_bytes;        // See CopySampler.
  const LaunchRanges& launch_ranges;
};

}  // namespace gputlm
