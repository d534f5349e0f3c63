#include "modules/sampling/sampling_controller.h"

#include <algorithm>
#include <utility>

namespace gputlm {
namespace {

constexpr Cycles kTruncationSampleInterval = 1024;
/// Untimed blocks take no modelled time, but the host and other queues must run between turns.
constexpr Cycles kFunctionalTurnCycles = 1024;
/// The turns of a sampled launch must be negligible beside its timed work.
constexpr Cycles kSampledTurnCycles = 4;

/// Whether a time-only launch whose time is reused should be skipped instead of executed. Executing
/// a small one costs little, and keeps valid the indices and flags that it computes for others. One
/// that updates memory in place carries state, on which the time of later launches may depend.
bool should_skip_launch(const LaunchProfile& profile, unsigned sm_count) {
  constexpr double kMinSkippedWorkPerSm = 500;
  const bool updates_in_place =
      std::any_of(profile.footprint.begin(), profile.footprint.end(),
                  [](const AddressRange& range) { return range.is_read && range.is_written; });
  return profile.get_work() / sm_count >=
         (updates_in_place ? TruncationSampler::kMinWorkPerSm : kMinSkippedWorkPerSm);
}

/// The next `block_count` blocks are not dispatched to the SMs.
void exclude_from_timing(Grid& grid, std::uint64_t block_count) {
  grid.dispatched_count += block_count;
  grid.settled_count += block_count;
}

void skip_blocks(Grid& grid, std::uint64_t block_count) {
  grid.finished_count += block_count;
  exclude_from_timing(grid, block_count);
}

}  // namespace

SamplingController::SamplingController(const Setting& setting, GridScheduler& scheduler,
                                       FunctionalExecutor& executor, Callbacks callbacks)
    : setting_(setting),
      scheduler_(scheduler),
      executor_(executor),
      callbacks_(std::move(callbacks)),
      flush_loop_(setting.timed_flush_count, setting.l2_size, executor.get_prober()),
      history_(setting.sm_count),
      lru_stack_(setting.l2_size) {}

SamplingController::LaunchState* SamplingController::find_state(const Grid& grid) {
  const auto found = states_.find(grid.launch.id());
  return found != states_.end() ? &found->second : nullptr;
}

void SamplingController::plan_launch(Grid& grid, Timing timing) {
  if (timing == Timing::kNone || setting_.mode == Mode::kFunctional)
    return plan_untimed_launch(grid);
  const KernelTraits traits = KernelTraits::analyze_kernel(grid.launch.kernel());
  if (timing == Timing::kAll) return plan_flush_loop_launch(grid, traits);
  flush_loop_.interrupt_loop();
  has_sampled_launch_ = true;
  plan_sampled_launch(
      grid, states_.emplace(grid.launch.id(), LaunchState{timing, {traits}}).first->second);
}

void SamplingController::plan_untimed_launch(Grid& grid) {
  flush_loop_.interrupt_loop();
  warm_l2();
  if (has_sampled_launch_) {
    if (const auto profile = profile_launch(grid, executor_.get_prober()))
      lru_stack_.record_accesses(profile->footprint, false);
  }
  grid.estimate = {Estimate::kUntimed, 0};
  grid.ready_cycle = grid.start_cycle;
  execute_blocks(grid, grid.get_block_count());
}

void SamplingController::plan_flush_loop_launch(Grid& grid, const KernelTraits& traits) {
  warm_l2();
  const FlushLoop::Plan plan = flush_loop_.plan_launch(grid, traits, is_only_grid());
  if (!plan.is_tracked) return;
  LaunchState& state =
      states_.emplace(grid.launch.id(), LaunchState{Timing::kAll, {traits}}).first->second;
  if (!plan.reused_measurement) return;
  state.reused_measurement = plan.reused_measurement;
  state.warming = plan.warms_caches ? Warming::kGranules : Warming::kNothing;
  grid.estimate = {Estimate::kRepeated, 0};
  execute_blocks(grid, grid.get_block_count());
}

void SamplingController::plan_sampled_launch(Grid& grid, LaunchState& state) {
  LaunchFeatures& features = state.features;
  state.profile = profile_launch(grid, executor_.get_prober());
  if (const auto& profile = state.profile) {
    features.progress = to_double(features.traits.get_progress(profile->retired));
    features.work = profile->get_work();
    features.cache_state = lru_stack_.get_cache_state(profile->footprint);
  }
  const std::uint32_t code_id = grid.launch.code_id();
  features.previous_code_ids = previous_code_ids_;
  previous_code_ids_ = {previous_code_ids_[1], previous_code_ids_[2], code_id};
  if (plan_reuse(grid, state)) {
    untimed_code_ids_.erase(
        std::remove(untimed_code_ids_.begin(), untimed_code_ids_.end(), code_id),
        untimed_code_ids_.end());
    return untimed_code_ids_.push_back(code_id);
  }
  warm_l2();
  warm_instruction_caches();
  if (state.timing == Timing::kSampleOnly && state.profile) {
    state.truncation_sampler = TruncationSampler::plan_launch(
        grid, features.traits, *state.profile, setting_.sm_count, executor_.get_prober());
  }
  if (state.truncation_sampler) return;
  state.wave_sampler.emplace(
      grid.get_block_count(), grid.wave_size, setting_.sm_count,
      state.profile && is_sensitive_to_block_order(grid, *state.profile, setting_.l2_size));
}

/// Returns whether the launch reuses the time of earlier ones.
bool SamplingController::plan_reuse(Grid& grid, LaunchState& state) {
  // Without a profile, a kernel that polls may be waiting for something outside its launch.
  if (!is_only_grid() || (!state.profile && state.features.traits.has_polling_loop)) return false;
  const auto prediction = history_.predict_launch(grid.launch, state.features);
  if (!prediction) return false;
  state.reused_measurement = prediction->measurement;
  grid.estimate = {Estimate::kRepeated, 0};
  if (state.timing == Timing::kSampleOnly && prediction->scale &&
      should_skip_launch(*state.profile, setting_.sm_count)) {
    state.skipped_scale = prediction->scale;
    state.has_skipped_blocks = true;
    skip_blocks(grid, grid.get_block_count());
    return true;
  }
  // Its accesses must reach the L2 after those of the skipped launches before it.
  if (!state.profile) warm_l2();
  if (lru_stack_.has_deferred_accesses()) state.warming = Warming::kNothing;
  execute_blocks(grid, grid.get_block_count());
  return true;
}

void SamplingController::warm_l2() {
  if (!lru_stack_.has_deferred_accesses()) return;
  for (const AddressRange& range : lru_stack_.take_deferred_accesses()) executor_.warm_range(range);
}

void SamplingController::warm_instruction_caches() {
  if (!untimed_code_ids_.empty() && is_only_grid())
    scheduler_.warm_instruction_caches(untimed_code_ids_);
  untimed_code_ids_.clear();
}

void SamplingController::record_copy(const CopyMessage& copy) {
  flush_loop_.interrupt_loop();
  Footprint footprint;
  for (const CopyMessage::Place* side : {&copy.from, &copy.to}) {
    if (side->side != CopyMessage::Side::kDevice || side->physical || copy.size * copy.rows == 0)
      continue;
    const Bytes extent = (copy.rows - 1) * side->pitch + copy.size;
    footprint.push_back({side->address, side->address + extent, side == &copy.to,
                         std::min(1.0, to_double(copy.size * copy.rows) / to_double(extent))});
  }
  // Deferred warming would evict the copy's data unless it repeated the copy's accesses too.
  lru_stack_.record_accesses(footprint, lru_stack_.has_deferred_accesses());
}

void SamplingController::release_launch(const Grid& grid) {
  executor_.release_blocks(grid);
  states_.erase(grid.launch.id());
}

bool SamplingController::advance(Cycles cycle) {
  bool has_finished_block = false;
  for (Grid& grid : scheduler_.get_grids()) {
    LaunchState* state = find_state(grid);
    if (state != nullptr) truncate_if_due(grid, *state, cycle);
    if (!grid.has_functional_blocks() || grid.is_aborted) continue;
    if (grid.ready_cycle <= cycle) has_finished_block |= run_functional_turn(grid, state, cycle);
    if (grid.has_functional_blocks()) callbacks_.wake_at(grid.ready_cycle);
  }
  for (Grid& grid : scheduler_.get_grids()) {
    if (!grid.is_drained() || grid.is_aborted) continue;
    if (const auto state = states_.extract(grid.launch.id()))
      finalize_estimate(grid, state.mapped(), cycle);
  }
  return has_finished_block;
}

/// The gaps of a time-only launch still execute until they have replaced the L2's initial contents.
/// Otherwise every timed wave would hit in those.
bool SamplingController::should_skip_gap(const Grid& grid, const LaunchState& state) const {
  return state.timing == Timing::kSampleOnly && state.wave_sampler &&
         (state.warmed_bytes >= 2 * setting_.l2_size ||
          to_double(grid.untimed_retired.warp_instructions) >=
              TruncationSampler::kMinWorkPerSm * setting_.sm_count);
}

/// The next `block_count` blocks execute functionally.
void SamplingController::execute_blocks(Grid& grid, std::uint64_t block_count) {
  executor_.start_blocks(grid, grid.dispatched_count, block_count);
  exclude_from_timing(grid, block_count);
}

/// Returns whether a block finished.
bool SamplingController::run_functional_turn(Grid& grid, LaunchState* state, Cycles cycle) {
  const FunctionalExecutor::Turn turn =
      executor_.run_turn(grid, state != nullptr ? state->warming : Warming::kGranules);
  if (turn.fault) callbacks_.raise_fault(*turn.fault, cycle);
  if (state != nullptr) state->warmed_bytes += turn.warmed_bytes;
  if (!grid.has_functional_blocks()) return turn.has_finished_block;
  if (state != nullptr && should_skip_gap(grid, *state)) {
    const std::uint64_t skipped_count = executor_.skip_unstarted_blocks(grid);
    state->wave_sampler->record_skipped_blocks(skipped_count);
    state->has_skipped_blocks |= skipped_count != 0;
    grid.finished_count += skipped_count;
  }
  grid.ready_cycle =
      cycle + (state != nullptr && turn.is_advancing ? kSampledTurnCycles : kFunctionalTurnCycles);
  return turn.has_finished_block;
}

void SamplingController::insert_gap_if_due(Grid& grid, Cycles cycle) {
  LaunchState* state = find_state(grid);
  if (state == nullptr || !state->wave_sampler) return;
  // Another kernel would have the GPU to itself during this launch's extension.
  if (state->gap_block_count == 0 && !is_only_grid()) return;
  const std::uint64_t progress = state->features.traits.get_progress(grid.timed_retired);
  if (progress == 0 && grid.finished_count != 0) return;
  const double work = state->features.progress == 0
                          ? to_double(grid.timed_retired.warp_instructions)
                          : state->features.work * to_double(progress) / state->features.progress;
  const std::uint64_t gap_blocks = state->wave_sampler->take_gap(
      grid.dispatched_count, cycle, {grid.finished_count - state->gap_block_count, progress, work});
  if (gap_blocks == 0 || grid.has_functional_blocks()) return;
  grid.estimate.method = Estimate::kWaves;
  state->gap_block_count += gap_blocks;
  if (!should_skip_gap(grid, *state)) return execute_blocks(grid, gap_blocks);
  state->wave_sampler->record_skipped_blocks(gap_blocks);
  state->has_skipped_blocks = true;
  skip_blocks(grid, gap_blocks);
}

void SamplingController::truncate_if_due(Grid& grid, LaunchState& state, Cycles cycle) {
  if (!state.truncation_sampler || grid.is_truncated || grid.is_aborted || grid.is_drained())
    return;
  TruncationSampler& sampler = *state.truncation_sampler;
  if (sampler.is_too_late()) return;
  const Cycles interval = round_up(kTruncationSampleInterval, setting_.max_window);
  callbacks_.wake_at(round_up(cycle + 1, interval));
  if (cycle % interval != 0 || std::exchange(state.last_sample_cycle, cycle) == cycle) return;
  std::vector<isa::Block*> blocks = scheduler_.get_resident_blocks();
  const auto is_of_other_grid = [&](isa::Block* block) { return &block->launch() != &grid.launch; };
  blocks.erase(std::remove_if(blocks.begin(), blocks.end(), is_of_other_grid), blocks.end());
  const std::optional<Approximation> remaining = sampler.add_sample(grid, cycle, blocks);
  if (!remaining || !is_only_grid()) return;
  grid.estimate = {Estimate::kBeginning, sampler.get_timed_share()};
  state.has_skipped_blocks = true;
  extend_launch(grid, cycle, *remaining, sampler.estimate_retired(), cycle);
  scheduler_.truncate_grid(grid, cycle);
}

}  // namespace gputlm
