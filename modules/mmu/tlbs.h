#pragma once

#include <vector>

#include "modules/common/cache/tag_array.h"
#include "modules/common/counter.h"
#include "modules/common/floorplan.h"
#include "modules/mmu/tlb_config.h"

namespace gputlm {

/// The latency of translation. Only a request that leaves an L1 or a TMA looks up its SM's TLB,
/// then its GPC's, and then has the page table walked. A walk's reads take a fixed time each, and
/// add nothing to the L2's traffic.
class Tlbs {
 public:
  using Config = TlbConfig;
  struct Stats : CounterGroup {
    Counter sm_misses{this, "sm_misses", "Requests that missed in their SM's TLB"};
    Counter walks{
        this, "walks",
        "Walks of the page table, for requests that missed in both their SM's and their GPC's TLB"};
  };

  /// `config` must outlive it.
  Tlbs(const Config& config, const Floorplan& floorplan);
  const Stats& stats() const { return stats_; }

  /// When the request has been translated. Those of one SM for one page stay in order.
  Cycles translate(unsigned sm, Address address, Cycles cycle);

 private:
  Cycles walk(Cycles cycle);

  const Config& config_;
  Floorplan floorplan_;
  std::vector<TagArray> of_sms_;
  std::vector<TagArray> of_gpcs_;
  std::vector<Cycles> walkers_free_at_;  // They take walks in turn.
  std::size_t next_walker_ = 0;
  Cycles last_walk_ = 0;
  Stats stats_;
};

}  // namespace gputlm
