#pragma once

#include <exception>
#include <memory>
#include <vector>

#include "interconnect/crossbar.h"
#include "platforms/config/config.h"
#include "platforms/gpu/gpu_options.h"
#include "platforms/gpu/preload_pipeline.h"

namespace gputlm {

class DramController;
class L2Slice;
class MemoryPartition;

/// Runs a GPU's crossbar, L2 slices and DRAM channels a window at a time, behind the clock: first
/// the requests through the crossbar, then each memory partition, on any host thread, and then the
/// responses. That is exact because no response affects an SM, and no slice's back-pressure affects
/// the crossbar, within a window.
///
/// While the memory system serves anything but the SMs, or has little traffic, the same tickers run
/// in lock step with the clock instead. The results are the same either way.
class MemoryWindowRunner final : private Crossbar::Observer {
 public:
  /// The longest exact window, or 1 for lock step only: with GpuOptions::window of 1, or an
  /// external L1, L2 or memory.
  static Cycles choose_window(const Config& config, const GpuOptions& options);

  /// Each of `partitions` has its slice and its channel. `threads` may be null. All must outlive
  /// the runner.
  MemoryWindowRunner(Clock& clock, Cycles window, Crossbar& crossbar, const Floorplan& floorplan,
                     const std::vector<std::unique_ptr<MemoryPartition>>& partitions,
                     ThreadTeam* threads);

  /// Runs the memory system up to the clock's cycle, as needed before its state is read.
  void run_to_current_cycle();

 private:
  /// Slices that hold each other's replicas, with their channels. They interact with no latency.
  struct PartnerGroup {
    TickerGroup tickers;
    std::vector<L2Slice*> slices;
    std::vector<DramController*> channels;
    PreloadQueue fixed_state;  // Listed before its first window.
    std::exception_ptr exception;
  };

  void on_internal_requests() override;
  void on_external_access() override;
  void on_untimed_access() override { run_to_current_cycle(); }

  void start_window(Cycles cycle);
  bool can_detach_tickers() const;
  void set_detached(bool is_detached);
  void run_until(Cycles end);
  void run_groups(Cycles begin, Cycles end);
  static void preload_fixed_state(PartnerGroup& group, PreloadQueue& queue);
  static void preload_window(const PartnerGroup& group, unsigned level, PreloadQueue& queue);

  Clock& clock_;
  Cycles window_;
  Crossbar& crossbar_;
  PreloadPipeline pipeline_;
  TickerGroup request_tickers_;
  TickerGroup response_tickers_;
  std::vector<PartnerGroup> groups_;
  std::vector<PartnerGroup*> busy_groups_;

  bool is_detached_ = false;
  bool has_heavy_traffic_ = false;
  Cycles next_cycle_ = 0;  // While detached: the first cycle that has not been run.
  Cycles busy_until_ = 0;
  std::uint64_t last_request_count_ = 0;
  Ticker ticker_;
};

}  // namespace gputlm
