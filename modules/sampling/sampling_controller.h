#pragma once

#include <functional>
#include <map>
#include <optional>

#include "interconnect/control_protocols.h"
#include "interconnect/kernel/time_base.h"
#include "modules/command_processor/grid_scheduler.h"
#include "modules/common/mode.h"
#include "modules/sampling/flush_loop.h"
#include "modules/sampling/functional_executor.h"
#include "modules/sampling/launch_history.h"
#include "modules/sampling/truncation_sampler.h"
#include "modules/sampling/wave_sampler.h"

namespace gputlm {

/// Applies the sampling methods to each launch: it has the blocks that they leave untimed executed
/// functionally or skipped, keeps the L2 warm, and extends the launch by the cycles that those
/// blocks would have taken. It is a simulation method and models no hardware: it leaves a launch
/// with Timing::kAll on a timed GPU unchanged, unless that is part of a FlushLoop.
/// doc/sampling.md describes the methods.
class SamplingController {
 public:
  struct Setting {
    Mode mode;
    unsigned sm_count;
    Cycles max_window;  // All SMs are at the same cycle at each multiple of it.
    Bytes l2_size;
    TimeBase time_base;
    double max_seconds;  // The limit of simulated time.
    /// Timed launches of an L2 flush before later ones reuse their time; 0 means never.
    std::uint64_t timed_flush_count = 0;
  };
  struct Callbacks {
    /// Requests a call of `advance` at that cycle.
    std::function<void(Cycles)> wake_at;
    std::function<void(const isa::Fault&, Cycles)> raise_fault;
  };

  /// `scheduler` and `executor` must outlive the controller.
  SamplingController(const Setting& setting, GridScheduler& scheduler, FunctionalExecutor& executor,
                     Callbacks callbacks);

  /// Call when `grid` has been added to the scheduler.
  void plan_launch(Grid& grid, Timing timing);
  /// Call after each dispatch of a block or cluster of `grid`.
  void insert_gap_if_due(Grid& grid, Cycles cycle);
  /// Call before the scheduler dispatches in `cycle`. Returns whether an untimed block finished.
  bool advance(Cycles cycle);
  /// Call before `grid` is removed from the scheduler.
  void release_launch(const Grid& grid);
  /// Call when a copy or a fill starts.
  void record_copy(const CopyMessage& copy);
  /// Call when a command empties the L2.
  void record_l2_invalidation() { lru_stack_.clear(); }

 private:
  using Warming = FunctionalExecutor::Warming;

  /// The state of a launch that may be sampled, until its blocks have ended.
  struct LaunchState {
    Timing timing;  // kAll in a FlushLoop.
    LaunchFeatures features;
    std::optional<LaunchProfile> profile{};
    // At most one of these three methods applies.
    std::optional<Measurement> reused_measurement{};
    std::optional<WaveSampler> wave_sampler{};
    std::optional<TruncationSampler> truncation_sampler{};
    /// Set if all blocks are skipped: the launch's progress over that of reused_measurement.
    std::optional<double> skipped_scale{};
    std::uint64_t gap_block_count = 0;
    bool has_skipped_blocks = false;
    Warming warming = Warming::kSectors;
    Bytes warmed_bytes = 0;
    Cycles last_sample_cycle = 0;
  };

  LaunchState* find_state(const Grid& grid);
  bool is_only_grid() const { return scheduler_.get_grids().size() == 1; }

  // In sampling_controller.cpp: what happens before and while a launch runs.
  void plan_untimed_launch(Grid& grid);
  void plan_flush_loop_launch(Grid& grid, const KernelTraits& traits);
  void plan_sampled_launch(Grid& grid, LaunchState& state);
  bool plan_reuse(Grid& grid, LaunchState& state);
  void warm_l2();
  void warm_instruction_caches();
  bool should_skip_gap(const Grid& grid, const LaunchState& state) const;
  void execute_blocks(Grid& grid, std::uint64_t block_count);
  bool run_functional_turn(Grid& grid, LaunchState* state, Cycles cycle);
  void truncate_if_due(Grid& grid, LaunchState& state, Cycles cycle);

  // In launch_extension.cpp: the time and the counts of the blocks that were not timed.
  void finalize_estimate(Grid& grid, const LaunchState& state, Cycles cycle);
  void finalize_gaps(Grid& grid, const LaunchState& state, Cycles cycle);
  void finalize_reuse(Grid& grid, const LaunchState& state, Cycles cycle);
  void extend_launch(Grid& grid, Cycles from_cycle, const Approximation& extension,
                     const isa::Retired& estimated_instructions, Cycles cycle);

  Setting setting_;
  GridScheduler& scheduler_;
  FunctionalExecutor& executor_;
  Callbacks callbacks_;
  std::map<std::uint64_t, LaunchState> states_;  // By launch ID.
  FlushLoop flush_loop_;
  LaunchHistory history_;
  LruStack lru_stack_;
  /// Of the launches that reused a time since the last timed one, the most recent last.
  std::vector<std::uint32_t> untimed_code_ids_;
  CodeHistory previous_code_ids_{};
  bool has_sampled_launch_ = false;
};

}  // namespace gputlm
