#pragma once

#include <exception>
#include <functional>
#include <optional>

#include "modules/sm/issue_stage.h"

namespace gputlm {

/// A streaming multiprocessor: resident blocks and warps, their scoreboards, and in each sub-core
/// pipes to which one warp a cycle issues in order. An instruction executes when it issues.
/// SASS also follows its control bits, and can conflict in the register banks. PTX reads
/// __constant__ memory through the L1, and not through the constant cache.
///
/// No input can affect the SM sooner than one window after it is sent. So each time it wakes, it
/// runs to the end of the current window, and its inner units take the cycle from its messages.
class Sm : public sc_core::sc_module {
 public:
  using Config = SmConfig;
  using Stats = SmStats;

  UnitTarget<BlockMessage> from_command_processor{"from_command_processor"};
  UnitInitiator<L1Message> to_l1{"to_l1"};
  /// Each of these exists if the Setting says that the SM has that unit.
  std::optional<UnitInitiator<CoprocessorMessage>> to_texture_unit;
  std::optional<UnitInitiator<CoprocessorMessage>> to_rt_core;
  std::optional<UnitInitiator<TmaMessage>> to_tma;
  std::optional<UnitInitiator<ClusterMessage>> to_cluster;
  UnitInitiator<SchedulerMessage>& to_scheduler(unsigned subcore) {
    return subcore_group_.subcores[subcore]->to_scheduler;
  }
  /// Optional, for a WarpScheduler on that socket. It saves two messages for each instruction.
  void bind_selector(unsigned subcore, WarpSelector& selector) {
    subcore_group_.subcores[subcore]->bind_selector(selector);
  }
  UnitInitiator<TensorMessage>& to_tensor_core(unsigned subcore) {
    return issue_stage_.get_tensor_port(subcore).socket;
  }

  /// What the SM must know of its GPU.
  struct Setting {
    unsigned index;
    Bytes l1_size;
    /// At most sm.launch_latency, l1.fill_latency and cluster.latency. At each multiple of it, the
    /// counters are the same for any `window`.
    Cycles max_window;
    Cycles window;
    bool has_tma = false;
    bool has_cluster_network = false;
    bool has_texture_unit = false;
    bool has_rt_core = false;
  };

  /// The configs must outlive the SM.
  Sm(const sc_core::sc_module_name& name, Clock& clock, const Config& config,
     const FetchConfig& fetch, const Setting& setting);
  ~Sm() override;

  const Stats& stats() const { return subcore_group_.stats; }
  const SchedulerStats& scheduler_stats() const { return subcore_group_.scheduler_stats; }
  const Fetch::Stats& fetch_stats() const { return subcore_group_.fetch.stats(); }
  const PipeStats& pipe_stats() const { return subcore_group_.pipe_stats; }
  /// For a run that ends early: counts the cycles of the blocks that are still resident.
  void finalize_stats(Cycles cycle) { cta_manager_.finalize_stats(cycle); }

  /// Optional. Called as each block starts; returns an element for each op of its kernel.
  std::function<InstructionCounts*(const isa::Kernel&)> counts_for;
  /// Optional; needs counts_for.
  std::function<void(const Issued&)> on_issue;

  /// Optional. Called with the end of a window, before the SM runs it.
  std::function<void(Cycles)> before_window;
  /// Whether it has work before `end` that another host thread could do. Tracers rule that out.
  bool can_run_ahead_to(Cycles end) const {
    return window_ticker_.due() < end && setting_.window > 1 && !counts_for;
  }
  /// Does that work, touching only its inner units, and takes steps of `preloads` meanwhile. Its
  /// requests are held until publish_window, and any exception until the clock runs the SM.
  void run_ahead_to(Cycles end, PreloadQueue& preloads) noexcept;
  /// Follows run_ahead_to, on the SystemC thread.
  void publish_window(Cycles end);

  /// Adds the state that every window uses, and whose addresses never change.
  void list_fixed_state(PreloadQueue& queue) const;
  /// Likewise for matrix instructions, which are likely in a window if is_tensor_core_active.
  void list_tensor_state(PreloadQueue& queue) const;
  bool is_tensor_core_active(Cycles cycle) const {
    return subcore_group_.subcores[0]->is_tensor_core_active(cycle);
  }
  /// A hint that the L1 may complete the access with `token` in the next window.
  void expect_completion(std::uint64_t token) {
    subcore_group_.expect_issue(LoadStoreUnit::get_warp_slot(token));
  }
  /// Adds the slots of the blocks and warps that the window up to `end` is likely to use.
  void preload_slots(Cycles end, PreloadQueue& queue);
  /// Follows preload_slots, and adds what those slots point to.
  void preload_operands(Cycles end, PreloadQueue& queue);

 private:
  IssueStage::Ports make_ports();
  void on_command(BlockMessage& message);
  void execute_command(const BlockMessage& message, Cycles cycle);
  Cycles get_next_event() const;
  void run_until(Cycles end, PreloadQueue& preloads);
  void run_window(Cycles start);
  void send_reports(Cycles cycle);

  Setting setting_;
  Ticker window_ticker_;
  Ticker report_ticker_;
  TimedQueue<BlockMessage> commands_;  // By the cycle at which they take effect.
  ReportQueue reports_;
  SubCoreGroup subcore_group_;
  LoadStoreUnit load_store_unit_;
  CtaManager cta_manager_;
  AsyncCopyTracker async_copies_;
  ClusterInterface cluster_;
  FunctionalUnitList functional_units_;
  IssueStage issue_stage_;
  std::exception_ptr deferred_exception_;
};

}  // namespace gputlm
