#include "modules/command_processor/block_dispatcher.h"

#include <fmt/core.h>

#include <algorithm>

#include "modules/common/error.h"

namespace gputlm {
namespace {

/// Gives each block the next SM in turn that has room.
class RoundRobin : public PlacementPolicy {
 public:
  void on_idle() override { next_ = 0; }
  std::optional<unsigned> place(const isa::Launch& /*launch*/, std::uint64_t /*block*/,
                                const Sms& sms) override {
    for (unsigned tried = 0; tried < sms.count(); ++tried) {
      const unsigned sm = next_;
      next_ = sm + 1 == sms.count() ? 0 : sm + 1;
      if (sms.has_room(sm)) return sm;
    }
    return std::nullopt;
  }

 private:
  unsigned next_ = 0;
};

const RegisterPolicy<RoundRobin> kRoundRobin("round-robin");

}  // namespace

std::optional<ClusterSms> BlockDispatcher::place(const isa::Launch& launch, std::uint64_t block,
                                                 const Resources& needed,
                                                 const Resources& available) {
  const PlacementPolicy::Sms all{used_, needed, available};
  const unsigned size = launch.blocks_per_cluster();
  ClusterSms chosen{};
  if (size == 1) {
    const std::optional<unsigned> sm = place_one(launch, block, all);
    chosen[0] = sm.value_or(0);
    return sm ? std::optional(chosen) : std::nullopt;
  }
  const std::optional<unsigned> gpc = gpc_for(size, all);
  if (!gpc) return std::nullopt;
  std::vector<bool> allowed(all.count());
  const unsigned sm_count = floorplan_.count_sms_in_gpc(*gpc);
  for (unsigned rank = 0; rank < size; ++rank) {
    unsigned min_blocks = ~0U;
    for (unsigned index = 0; index < sm_count; ++index) {
      const unsigned sm = floorplan_.get_sm(*gpc, index);
      if (all.has_room(sm)) min_blocks = std::min(min_blocks, all.blocks_on(sm));
    }
    for (unsigned index = 0; index < sm_count; ++index) {
      const unsigned sm = floorplan_.get_sm(*gpc, index);
      allowed[sm] = all.blocks_on(sm) == min_blocks;
    }
    const auto sm = place_one(launch, block + rank, {used_, needed, available, &allowed});
    if (!sm && rank == 0) return std::nullopt;
    if (!sm)
      throw SimulationError(
          fmt::format("the placement policy placed only {} of the {} blocks of a cluster in GPC {}",
                      rank, size, *gpc));
    chosen[rank] = *sm;
  }
  return chosen;
}

/// The one with the most room for each of its SMs.
std::optional<unsigned> BlockDispatcher::gpc_for(unsigned blocks,
                                                 const PlacementPolicy::Sms& sms) const {
  std::optional<unsigned> best;
  double best_share = 0;
  for (unsigned gpc = 0; gpc < floorplan_.get_gpc_count(); ++gpc) {
    unsigned room = 0;
    const unsigned sm_count = floorplan_.count_sms_in_gpc(gpc);
    for (unsigned index = 0; index < sm_count; ++index) {
      const unsigned sm = floorplan_.get_sm(gpc, index);
      std::uint32_t fitting = ~0U;
      for (std::size_t i = 0; i < sms.needed.size(); ++i) {
        if (sms.needed[i] != 0)
          fitting = std::min(fitting, (sms.available[i] - used_[sm][i]) / sms.needed[i]);
      }
      room += fitting;
    }
    const double share = static_cast<double>(room) / sm_count;
    if (room < blocks || share <= best_share) continue;
    best = gpc;
    best_share = share;
  }
  return best;
}

std::optional<unsigned> BlockDispatcher::place_one(const isa::Launch& launch, std::uint64_t block,
                                                   const PlacementPolicy::Sms& sms) {
  const std::optional<unsigned> sm = policy_->place(launch, block, sms);
  if (!sm) return sm;
  if (*sm >= sms.count() || !sms.has_room(*sm))
    throw SimulationError(
        fmt::format("the placement policy chose SM {} for block {}; expected an SM below {} for "
                    "which has_room is true",
                    *sm, block, sms.count()));
  for (std::size_t i = 0; i < sms.needed.size(); ++i) used_[*sm][i] += sms.needed[i];
  return sm;
}

void BlockDispatcher::release(const isa::Launch& launch, unsigned sm, const Resources& needed) {
  for (std::size_t i = 0; i < needed.size(); ++i) used_[sm][i] -= needed[i];
  policy_->on_retired(launch, sm);
}

}  // namespace gputlm
