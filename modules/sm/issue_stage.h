#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "modules/sm/async_copy_tracker.h"
#include "modules/sm/coprocessor_port.h"
#include "modules/sm/tensor_port.h"
#include "modules/sm/tma_port.h"

namespace gputlm {

/// Issues instructions. Each executes when it issues: this runs isa::step, sends the instruction's
/// work to the unit that does it, and records in the scoreboard when its results will be ready.
class IssueStage : private LoadStoreUnit::Client {
 public:
  /// All of these must outlive the stage.
  struct Units {
    SubCoreGroup& group;
    LoadStoreUnit& load_store_unit;
    FunctionalUnitList& functional_units;
    CtaManager& cta_manager;
    AsyncCopyTracker& async_copies;
    ClusterInterface& cluster;
    ReportQueue& reports;
    const Clock& clock;
    /// Called, unless it is empty, for each issue of a warp that has InstructionCounts.
    const std::function<void(const Issued&)>& on_issue;
  };
  /// Null for a unit that the SM does not have.
  struct Ports {
    std::unique_ptr<TmaPort> tma;
    std::unique_ptr<CoprocessorPort> texture_unit;
    std::unique_ptr<CoprocessorPort> rt_core;
    std::vector<std::unique_ptr<TensorPort>> tensor_cores;  // By sub-core.
  };

  IssueStage(const Units& units, Ports ports);
  TensorPort& get_tensor_port(unsigned subcore) const { return *ports_.tensor_cores[subcore]; }

  /// Issues in `cycle` and in later ones, until `end` or until the L1 or a functional unit has an
  /// event. Each issue takes a step of `preloads`.
  void issue_until(Cycles cycle, Cycles end, PreloadQueue& preloads);

 private:
  class Instruction;

  void on_access_completed(unsigned warp_slot, std::uint32_t pc,
                           const L1Message& completion) override;
  Wait get_fence_end(const isa::MicroOp& fence, Cycles local_writes_done_at) const;
  void stop_warp(WarpSlot& slot, Cycles cycle) const;

  Units units_;
  const SmConfig& config_;
  LoadStoreUnit::ClientId client_id_;
  Ports ports_;
};

}  // namespace gputlm
