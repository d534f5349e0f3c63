#include "modules/sampling/flush_loop.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "modules/sampling/estimators.h"

namespace gputlm {
namespace {

bool have_equal_counts(const isa::Retired& first, const isa::Retired& second) {
  return first.warp_instructions == second.warp_instructions &&
         first.thread_instructions == second.thread_instructions;
}

}  // namespace

FlushLoop::Plan FlushLoop::plan_launch(const Grid& grid, const KernelTraits& traits,
                                       bool is_only_grid) {
  const State previous = std::exchange(state_, {});
  const bool is_trial = traits.reads_device_memory;
  // The driver allocates local memory for untimed blocks only in a sampled launch.
  if (timed_count_ == 0 || grid.launch.local_bytes() != 0 || (is_trial && !previous.is_flush))
    return {};
  Series& series = series_.get_value(grid.launch);
  if (series.parameters != grid.launch.parameters()) {
    series = {};
    series.parameters = grid.launch.parameters();
  }
  if (series.measurement_count < timed_count_ || (!is_trial && !overwrites_l2(grid))) return {true};
  state_ = {!is_trial, !is_trial && is_only_grid};
  if (!is_only_grid || traits.has_polling_loop || series.remaining_reuse_count == 0) return {true};
  --series.remaining_reuse_count;
  state_.is_l2_flushed |= previous.is_l2_flushed;
  return {true, series.measurement, !previous.is_l2_flushed};
}

bool FlushLoop::overwrites_l2(const Grid& grid) {
  constexpr std::uint64_t kMaxWarpInstructions = 1'000'000;
  const auto probe = prober_.probe_cluster(grid, 0, kMaxWarpInstructions);
  return probe && to_double(probe->written_bytes) * to_double(grid.get_cluster_count()) >=
                      to_double(l2_size_);
}

/// The cycle counts need not agree: only the phase of DRAM refresh differs between the launches.
void FlushLoop::record_measurement(const isa::Launch& launch, const Measurement& measurement) {
  constexpr unsigned kMinReuseCount = 4;
  constexpr unsigned kMaxReuseCount = 128;
  Series& series = series_.get_value(launch);
  const Measurement previous = std::exchange(series.measurement, measurement);
  series.measurement.error = std::abs(previous.cycles / measurement.cycles - 1);
  series.granted_reuse_count = series.remaining_reuse_count =
      have_equal_counts(measurement.retired, previous.retired)
          ? std::clamp(2 * series.granted_reuse_count, kMinReuseCount, kMaxReuseCount)
          : 0;
  ++series.measurement_count;
}

void FlushLoop::record_reuse(const isa::Launch& launch, const isa::Retired& retired,
                             Bytes accessed_bytes) {
  constexpr double kFootprintTolerance = 0.1;
  Series& series = series_.get_value(launch);
  const Bytes previous_bytes =
      std::exchange(series.accessed_bytes, accessed_bytes).value_or(accessed_bytes);
  if (!have_equal_counts(retired, series.measurement.retired) ||
      get_relative_change(to_double(accessed_bytes), to_double(previous_bytes)) >
          kFootprintTolerance)
    series = {};
}

}  // namespace gputlm
