#include "modules/mmu/tlbs.h"

#include <gmock/gmock.h>

#include "modules/mmu/tlb_stage.h"

namespace gputlm::test {
namespace {

class TlbBench : public testing::Test {
 protected:
  Cycles delay(unsigned sm, Address address) {
    now += 10'000;
    return tlbs.translate(sm, address, now) - now;
  }

  Tlbs::Config config;
  Tlbs tlbs{config, Floorplan(4, 2)};
  const Cycles walk = config.gpc_latency + config.walk_reads * config.read_latency;
  Cycles now = 0;
};

TEST_F(TlbBench, AWalkServesItsGpcAndNoOther) {
  EXPECT_EQ(delay(0, 0), walk);
  EXPECT_EQ(delay(0, config.sm_reach - 1), 0);
  EXPECT_EQ(delay(0, config.sm_reach),
            config.sm_reach == config.gpc_reach ? walk : config.gpc_latency.value());
  EXPECT_EQ(delay(2, 0), config.gpc_latency);
  EXPECT_EQ(delay(1, 0), walk);
}

TEST_F(TlbBench, EachLevelReachesAsFarAsItsEntries) {
  const auto second_lap = [&](std::uint64_t count, Bytes stride) {
    for (Address i = 0; i < count; ++i) delay(0, i * stride);
    return delay(0, 0);
  };
  EXPECT_EQ(second_lap(config.sm_entries, config.sm_reach), 0);
  EXPECT_EQ(second_lap(2 * config.sm_entries, config.sm_reach), config.gpc_latency);
  EXPECT_EQ(second_lap(config.gpc_entries, config.gpc_reach), config.gpc_latency);
  EXPECT_EQ(second_lap(2 * config.gpc_entries, config.gpc_reach), walk);
}

TEST_F(TlbBench, WalksWaitForAWalkerAndRequestsForTheirWalk) {
  for (Address i = 0; i < config.walkers; ++i)
    EXPECT_EQ(tlbs.translate(0, i * config.gpc_reach, 0), walk);
  const Address next = config.walkers * config.gpc_reach;
  EXPECT_EQ(tlbs.translate(0, next, 0), 2 * walk - config.gpc_latency);
  EXPECT_EQ(tlbs.translate(2, next, 5), 2 * walk - config.gpc_latency);
  EXPECT_EQ(tlbs.stats().walks.value(), config.walkers + 1);
}

TEST_F(TlbBench, TheStageDelaysOnlyTheInputsThatAreAssignedToAnSm) {
  TlbStage stage(config, Floorplan(4, 2));
  stage.assign_input(1, 3);
  stage.assign_input(6, 3);
  EXPECT_EQ(stage.delay_request(4, 0, 100), 100);
  EXPECT_EQ(stage.delay_request(7, 0, 100), 100);
  EXPECT_EQ(stage.delay_request(1, 0, 100), 100 + walk);
  EXPECT_EQ(stage.delay_request(6, 0, 5000), 5000) << "both inputs use the TLB of SM 3";
  EXPECT_EQ(stage.get_stats().sm_misses.value(), 1);
}

}  // namespace
}  // namespace gputlm::test
