#pragma once

#include <map>
#include <optional>

#include "modules/command_processor/command_observer.h"
#include "modules/sampling/copy_history.h"
#include "modules/sampling/counter_extrapolator.h"

namespace gputlm {

/// Samples the large copies and fills of all GPUs of a system; see doc/sampling.md.
///
/// Consecutive copies of one kind form a series, so that the staging buffers of a pageable copy and
/// the tensors of a model share their samples. A series alternates between timed samples and
/// untimed gaps, which take the time and the counters per byte that the samples measured. A copy is
/// timed in full while any other copy or any kernel runs, since they may contend.
class CopySampler : public CopyPlanner, public CommandObserver {
 public:
  explicit CopySampler(Bytes l2_size) : l2_size_(l2_size), history_(2 * l2_size) {}

  CounterExtrapolator& get_gpu_counters() { return gpu_counters_; }
  CounterExtrapolator& get_link_counters() { return link_counters_; }
  /// `probe` returns the cycles that a GPU's DRAM needs for the write-backs queued in front of it.
  /// A sample is charged for their increase, since a long copy would fill those queues.
  void add_backlog_probe(std::function<double()> probe) {
    backlog_probes_.push_back(std::move(probe));
  }
  Bytes get_untimed_bytes() const { return untimed_bytes_; }

  Segment plan_segment(const CopyJob& job, Cycles cycle) override;
  Cycles finish_copy(const CopyJob& job, Cycles cycle) override;

  void kernel_began(const KernelProgress& kernel, Cycles cycle) override;
  void kernel_ended(const KernelProgress& kernel, Cycles cycle, bool aborted) override;
  void copy_began(unsigned engine, const CopyMessage& copy, Cycles cycle) override;
  void copy_ended(unsigned engine, Cycles cycle) override;

 private:
  struct Series {
    CopyJob first_job;
    bool reuses_memory;      // It accesses what recent copies accessed.
    Bytes footprint = 0;     // Of its segments so far.
    bool is_steady = false;  // It has replaced the earlier contents of the L2.
    Bytes gap_size = 0;
    Bytes gap_offset = 0;        // Untimed bytes since the last sample.
    double cycles_per_byte = 0;  // Zero until a sample has ended.
    double latency = 0;          // The cycles that a copy takes beyond that rate.
  };
  struct Sample {
    Bytes size;
    Cycles start_cycle;
    double start_backlog;
  };
  /// Of one running copy.
  struct CopyState {
    Bytes timed_bytes = 0;
    Cycles first_issue_cycle = 0;  // Of the timed bytes.
    Cycles last_issue_cycle = 0;
    /// The cycles to issue the timed bytes up to the end of its first sample, less those that the
    /// sample's rate gives. It is negative, since the empty buffers are issued at once.
    std::optional<double> ramp_cycles = std::nullopt;
    Bytes gap_bytes = 0;  // Its part of Series::gap_offset.
    double untimed_cycles = 0;
  };

  Segment choose_segment(const CopyJob& job, const CopyState& state, Cycles cycle);
  void select_series(const CopyJob& job);
  Segment plan_sample(const CopyJob& job, const CopyState& state, Cycles cycle);
  void end_sample(CopyState& state, Cycles cycle);
  std::vector<CounterExtrapolator*> list_extrapolators();
  double measure_backlog() const;
  void update_gap_size(bool is_rate_stable);
  void extrapolate_segment(CopyState& state, Bytes size);
  void end_series();

  Bytes l2_size_;
  CopyHistory history_;
  CounterExtrapolator gpu_counters_;
  CounterExtrapolator link_counters_;
  std::vector<std::function<double()>> backlog_probes_;
  unsigned command_count_ = 0;  // Running kernels and copies.
  std::optional<Series> series_;
  std::optional<Sample> sample_;                  // Set while it is being issued.
  std::map<const CopyPorts*, CopyState> copies_;  // By engine.
  Bytes untimed_bytes_ = 0;
};

}  // namespace gputlm
