#pragma once

#include <algorithm>
#include <vector>

#include "interconnect/noc/request_stage.h"
#include "modules/mmu/tlbs.h"

namespace gputlm {

/// The TLBs as a stage of the crossbar: it delays the requests of each SM's L1 and TMA by their
/// translation time. Other inputs pass without delay.
///
/// The PageTable has translated a request before it gets here, so the TLBs are indexed by its
/// physical address.
class TlbStage final : public RequestStage {
 public:
  /// `config` must outlive the stage.
  TlbStage(const TlbConfig& config, const Floorplan& floorplan) : tlbs_(config, floorplan) {}

  /// Makes the requests from `input` use the TLB of `sm`.
  void assign_input(unsigned input, unsigned sm) {
    sm_by_input_.resize(std::max<std::size_t>(sm_by_input_.size(), input + 1), kNoSm);
    sm_by_input_[input] = sm;
  }
  Cycles delay_request(unsigned input, Address address, Cycles cycle) override;
  const Tlbs::Stats& get_stats() const { return tlbs_.stats(); }

 private:
  static constexpr unsigned kNoSm = ~0U;

  Tlbs tlbs_;
  std::vector<unsigned> sm_by_input_;
};

}  // namespace gputlm
