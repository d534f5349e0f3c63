// The part of SamplingController that accounts for the blocks that were not timed.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <string>

#include "modules/common/text.h"
#include "modules/sampling/sampling_controller.h"

namespace gputlm {

/// Call once all blocks of the launch have ended.
void SamplingController::finalize_estimate(Grid& grid, const LaunchState& state, Cycles cycle) {
  if (state.profile) {
    lru_stack_.record_accesses(state.profile->footprint,
                               state.has_skipped_blocks || state.warming == Warming::kNothing);
  }
  if (state.reused_measurement) return finalize_reuse(grid, state, cycle);
  if (grid.estimate.method == Estimate::kWaves) finalize_gaps(grid, state, cycle);
  if (grid.estimate.method == Estimate::kBeginning)
    grid.timed_retired = state.truncation_sampler->estimate_retired();
  if (grid.was_overlapped) return;
  const Measurement measurement{
      grid.launch.id(),    to_double(std::max(cycle, grid.ready_cycle) - grid.start_cycle),
      grid.setup_cycles,   grid.get_progress().retired,
      grid.estimate.error, !state.has_skipped_blocks};
  if (state.timing == Timing::kAll) return flush_loop_.record_measurement(grid.launch, measurement);
  history_.record_measurement(grid.launch, state.features, measurement);
}

void SamplingController::finalize_gaps(Grid& grid, const LaunchState& state, Cycles cycle) {
  const KernelTraits& traits = state.features.traits;
  const double timed_progress = std::max(1.0, to_double(traits.get_progress(grid.timed_retired)));
  const double executed_progress = to_double(traits.get_progress(grid.untimed_retired));
  const double skipped_progress = state.wave_sampler->estimate_skipped_progress();
  grid.untimed_retired += scale_counts(grid.timed_retired, skipped_progress / timed_progress);
  grid.estimate.timed_share =
      timed_progress / (timed_progress + executed_progress + skipped_progress);
  extend_launch(grid, cycle, state.wave_sampler->estimate_cycles(executed_progress),
                grid.untimed_retired, cycle);
}

void SamplingController::finalize_reuse(Grid& grid, const LaunchState& state, Cycles cycle) {
  const Measurement& reused = *state.reused_measurement;
  const KernelTraits& traits = state.features.traits;
  const double reused_progress = to_double(traits.get_progress(reused.retired));
  const double scale = state.skipped_scale.value_or(
      reused_progress == 0
          ? 1
          : to_double(traits.get_progress(grid.untimed_retired)) / reused_progress);
  if (state.timing == Timing::kAll) {
    flush_loop_.record_reuse(grid.launch, grid.untimed_retired, state.warmed_bytes);
  } else if (!state.skipped_scale) {
    history_.record_reuse(grid.launch, state.features, grid.untimed_retired);
  }
  // Functional execution polls less often than timed execution does.
  if (state.skipped_scale || traits.has_polling_loop)
    grid.untimed_retired = scale_counts(reused.retired, scale);
  grid.estimate.source_launch_id = reused.launch_id;
  const double block_cycles = reused.cycles - to_double(reused.setup_cycles);
  const double error = reused.cycles * reused.error + block_cycles * std::abs(scale - 1);
  extend_launch(grid, grid.start_cycle + grid.setup_cycles, {block_cycles * scale, error},
                grid.untimed_retired, cycle);
}

/// Makes the launch end `extension` after `from_cycle`. Raises a fault instead if that cycle or
/// `estimated_instructions` cannot be represented.
void SamplingController::extend_launch(Grid& grid, Cycles from_cycle,
                                       const Approximation& extension,
                                       const isa::Retired& estimated_instructions, Cycles cycle) {
  constexpr double kMarginForLaterWork = 0.99;
  const auto abort_launch = [&](const std::string& cause) {
    callbacks_.raise_fault(
        {isa::Fault::kCycleLimit,
         fmt::format("kernel {}: the sampled estimate for its {} blocks {}",
                     demangle(grid.launch.kernel().name), grid.get_block_count(), cause)},
        cycle);
  };
  const double max_seconds = kMarginForLaterWork * setting_.max_seconds;
  const double end_seconds = setting_.time_base.to_seconds(to_double(from_cycle) + extension.value);
  if (end_seconds > max_seconds)
    return abort_launch(fmt::format("is at least {:.3g} s; simulated time is limited to {:.0f} s",
                                    end_seconds, max_seconds));
  if (estimated_instructions.thread_instructions >= kSaturatedCount)
    return abort_launch("overflows the 64-bit count of thread instructions");
  grid.ready_cycle = from_cycle + std::llround(extension.value);
  grid.estimate.error =
      extension.error / std::max(1.0, to_double(grid.ready_cycle - grid.start_cycle));
}

}  // namespace gputlm
