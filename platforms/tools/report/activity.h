#pragma once

#include "platforms/gpu/gpu.h"
#include "platforms/tools/report/activity_series.h"

namespace gputlm {

/// Samples how busy one GPU's units are, while it has a kernel or a copy. The samples thin out as
/// the run goes on, so that their number is bounded. It must be made before the simulation starts.
class Activity : private CommandObserver {
 public:
  explicit Activity(Gpu& gpu);

  ActivitySeries compute_series() const;

 private:
  struct Snapshot {
    Cycles cycle;
    std::vector<std::uint64_t> counters;
  };

  void kernel_began(const KernelProgress& /*kernel*/, Cycles cycle) override {
    change(kernels_, 1, cycle);
  }
  void kernel_ended(const KernelProgress& /*kernel*/, Cycles cycle, bool /*aborted*/) override {
    change(kernels_, -1, cycle);
  }
  void copy_began(unsigned /*engine*/, const CopyMessage& /*copy*/, Cycles cycle) override {
    change(copies_, 1, cycle);
  }
  void copy_ended(unsigned /*engine*/, Cycles cycle) override { change(copies_, -1, cycle); }
  void change(int& count, int by, Cycles cycle);
  void wake_after(Cycles cycle, Cycles interval);
  void sample(Cycles cycle);
  Snapshot snapshot(Cycles cycle) const;

  const Gpu& gpu_;
  std::vector<std::string> keys_;
  std::vector<std::vector<const Counter*>> sources_;
  std::vector<Snapshot> snapshots_;
  Cycles interval_;
  int kernels_ = 0;
  int copies_ = 0;
  unsigned quiet_samples_ = 0;
  Ticker ticker_;
};

}  // namespace gputlm
