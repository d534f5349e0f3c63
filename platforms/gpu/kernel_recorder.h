#pragma once

#include <functional>
#include <map>
#include <optional>
#include <vector>

#include "interconnect/kernel/clock.h"
#include "modules/isa/state/fault.h"
#include "platforms/gpu/kernel_record.h"

namespace gputlm {

/// Makes a KernelRecord of each launch from snapshots of the GPU's counters at its start and end,
/// and extrapolates the counters of sampled launches.
///
/// Busy SMs run ahead of the clock, so while another kernel runs a snapshot is deferred to the next
/// multiple of `max_window`. Construct the recorder before the SMs: it then ticks before they do.
class KernelRecorder : public CommandObserver {
 public:
  struct Callbacks {
    /// Called when a record is complete.
    std::function<void(const KernelRecord&)> on_record;
    /// Called if an extrapolated counter would overflow.
    std::function<void(const isa::Fault&)> raise_fault;
  };

  /// `clock` and `counters` must outlive the recorder.
  KernelRecorder(Clock& clock, CounterTotals& counters, Cycles max_window, Callbacks callbacks);

  void kernel_began(const KernelProgress& kernel, Cycles cycle) override;
  void kernel_ended(const KernelProgress& kernel, Cycles cycle, bool aborted) override;
  /// For a run that ends early at `cycle`: completes all records, those of `running` as partial.
  void close_records(const std::vector<KernelProgress>& running, Cycles cycle);
  /// The first cycle after `cycle` at which all SMs have advanced equally far.
  Cycles get_window_end(Cycles cycle) const { return round_up(cycle + 1, max_window_); }

  /// In the order of their completion.
  const std::vector<KernelRecord>& get_records() const { return records_; }
  const ActiveTotals& get_active_totals() const { return active_totals_; }

 private:
  struct OpenRecord {
    KernelRecord record;
    bool has_start_snapshot = false;  // In record.counters.
    bool has_ended = false;
  };

  void take_snapshot();
  void end_active_interval(const CounterTotals::Values& snapshot);
  void extrapolate_counters(KernelRecord& record, CounterTotals::Values& snapshot);

  CounterTotals& counters_;
  Cycles max_window_;
  Callbacks callbacks_;
  std::map<std::uint64_t, OpenRecord> open_records_;  // By launch ID.
  std::vector<KernelRecord> records_;
  std::map<std::uint64_t, std::size_t> record_indices_;  // Of timed launches, by launch ID.
  ActiveTotals active_totals_;
  std::optional<ActiveTotals> interval_start_;  // The values when the GPU last became active.
  Cycles last_end_cycle_ = 0;
  Ticker snapshot_ticker_;
};

}  // namespace gputlm
