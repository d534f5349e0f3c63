#include "modules/mmu/tlbs.h"

namespace gputlm {
namespace {

constexpr unsigned kWays = 16;

}  // namespace

Tlbs::Tlbs(const Config& config, const Floorplan& floorplan)
    : config_(config),
      floorplan_(floorplan),
      of_sms_(floorplan.get_sm_count(), {config.sm_entries, kWays}),
      of_gpcs_(floorplan.get_gpc_count(), {config.gpc_entries, kWays}),
      walkers_free_at_(config.walkers) {}

Cycles Tlbs::translate(unsigned sm, Address address, Cycles cycle) {
  const Cycles ready_at = of_sms_[sm].look_up(address >> lowest_bit(config_.sm_reach), [&] {
    ++stats_.sm_misses;
    const Cycles asked_at = cycle + config_.gpc_latency;
    return std::max(
        asked_at, of_gpcs_[floorplan_.get_gpc(sm)].look_up(address >> lowest_bit(config_.gpc_reach),
                                                           [&] { return walk(asked_at); }));
  });
  return std::max(cycle, ready_at);
}

Cycles Tlbs::walk(Cycles cycle) {
  ++stats_.walks;
  Cycles& free_at = walkers_free_at_[next_walker_++ % walkers_free_at_.size()];
  last_walk_ = std::max({cycle, free_at, last_walk_});
  return free_at = last_walk_ + config_.walk_reads * config_.read_latency;
}

}  // namespace gputlm
