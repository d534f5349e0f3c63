#pragma once

#include <vector>

#include "interconnect/tlm/record_ports.h"
#include "modules/common/counter.h"
#include "modules/common/memory_storage.h"
#include "modules/common/queues.h"
#include "modules/dram/dram_policies.h"

namespace gputlm {

/// One DRAM channel with its controller and its contents, which take host memory only where nonzero
/// data has been written. Reads go first, and writes drain in batches. A write is acknowledged once
/// it is queued, and later reads see it. An access lies within one row.
class DramController : public sc_core::sc_module {
 public:
  RecordTarget from_l2;

  using Config = DramConfig;
  struct Stats : CounterGroup {
    Counter bytes_read{this, "bytes_read", "Bytes read from DRAM"};
    Counter bytes_written{this, "bytes_written", "Bytes written to DRAM"};
    Counter row_hits{this, "row_hits", "Accesses to a DRAM row that was already open"};
    Counter row_misses{this, "row_misses", "Accesses that had to activate their DRAM row"};
  };

  /// Addresses run from zero to `capacity`. `config` must outlive the controller. The number
  /// of the `channel` decides only when it refreshes.
  DramController(const sc_core::sc_module_name& name, Clock& clock, const Config& config,
                 Bytes capacity, DramPolicies policies, unsigned channel = 0);
  const Stats& stats() const { return stats_; }
  std::function<void(const DramDevice::Command&)>& on_command() { return device_.on_command; }

  // For running it behind the clock; see MemoryWindowRunner.
  Ticker& get_ticker() { return ticker_; }
  /// Adds the state that every window uses, and whose addresses never change.
  void list_fixed_state(PreloadQueue& queue) const;
  /// Adds its queues, which is the first of kPreloadLevels.
  void preload_queues(PreloadQueue& queue) const;

 private:
  /// The token of a read indexes read_responses_; a write has been answered already.
  using Queue = std::vector<DramSchedulingPolicy::Request>;  // Oldest first.

  void tick(Cycles cycle);
  bool admit_request(const Request& request, Cycles cycle);
  Cycles schedule(Cycles cycle);
  bool should_write() const;

  Ticker ticker_;
  const Config& config_;
  const Clock& clock_;
  MemoryStorage storage_;
  DramPolicies policies_;
  Queue reads_;
  Queue writes_;
  Slab<Response> read_responses_;
  std::size_t batch_left_ = 0;
  DramDevice device_;
  Stats stats_;
};

}  // namespace gputlm
