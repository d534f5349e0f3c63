#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "interconnect/unit_protocols.h"
#include "modules/command_processor/command_processor_config.h"
#include "modules/common/floorplan.h"
#include "modules/common/policy.h"

namespace gputlm {

/// Chooses the SM for each block of a grid, in the order of their indices.
class PlacementPolicy : public Policy {
 public:
  static constexpr const char* kKind = CommandProcessorConfig::kPolicyKind;

  /// The SMs, as a block sees them.
  struct Sms {
    const std::vector<Resources>& used;
    Resources needed;
    Resources available;
    /// Unless null, the SMs that a block of a cluster may go to. No others have room.
    const std::vector<bool>* allowed = nullptr;

    unsigned count() const { return used.size(); }
    bool has_room(unsigned sm) const {
      bool fits = allowed == nullptr || (*allowed)[sm];
      for (std::size_t i = 0; i < needed.size(); ++i)
        fits &= used[sm][i] + needed[i] <= available[i];
      return fits;
    }
    unsigned blocks_on(unsigned sm) const { return used[sm][0]; }
  };

  /// A kernel starts on a GPU that had none.
  virtual void on_idle() {}
  /// An SM that has room, or nothing to be asked again when a block has ended.
  virtual std::optional<unsigned> place(const isa::Launch& launch, std::uint64_t block,
                                        const Sms& sms) = 0;
  virtual void on_retired(const isa::Launch& /*launch*/, unsigned /*sm*/) {}
};

/// Keeps account of the SMs' resources, and holds a policy to them.
class BlockDispatcher {
 public:
  BlockDispatcher(const Floorplan& floorplan, std::unique_ptr<PlacementPolicy> policy)
      : floorplan_(floorplan), used_(floorplan.get_sm_count()), policy_(std::move(policy)) {}

  void rewind() { policy_->on_idle(); }
  /// Places a block, or all those of the cluster that it begins, in one GPC.
  std::optional<ClusterSms> place(const isa::Launch& launch, std::uint64_t block,
                                  const Resources& needed, const Resources& available);
  void release(const isa::Launch& launch, unsigned sm, const Resources& needed);

 private:
  std::optional<unsigned> place_one(const isa::Launch& launch, std::uint64_t block,
                                    const PlacementPolicy::Sms& sms);
  std::optional<unsigned> gpc_for(unsigned blocks, const PlacementPolicy::Sms& sms) const;

  Floorplan floorplan_;
  std::vector<Resources> used_;
  std::unique_ptr<PlacementPolicy> policy_;
};

}  // namespace gputlm
