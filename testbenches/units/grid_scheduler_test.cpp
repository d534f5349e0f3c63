#include "modules/command_processor/grid_scheduler.h"

#include "modules/command_processor/deadlock_detector.h"
#include "testbenches/support/grid_bench.h"

namespace gputlm::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::Optional;

using GridSchedulerTest = GridBench;

TEST_F(GridSchedulerTest, DispatchesOneBlockPerIntervalWhileAnSmHasCapacity) {
  config.dispatch_interval.set(3);
  EXPECT_EQ(add_grid(kWaveSize + 1).wave_size, kWaveSize);
  run();
  EXPECT_THAT(dispatch_sms, ElementsAre(0, 1, 2, 3, 0, 1, 2, 3, 0));
  for (unsigned block = 0; block < kWaveSize; ++block)
    EXPECT_EQ(dispatch_cycles[1][block], kSetupCycles + Cycles{3} * block);
  EXPECT_EQ(dispatch_cycles[1].back(), kSetupCycles + kBlockCycles);
  EXPECT_EQ(grid_ends.at(1).cycle, kSetupCycles + 2 * kBlockCycles);
  EXPECT_EQ(grid_ends.at(1).progress.timed.warp_instructions, (kWaveSize + 1) * kBlockInstructions);
}

TEST_F(GridSchedulerTest, OrdersGridsByPriorityAndThenByAge) {
  add_grid(2);
  add_grid(2);
  add_grid(1, Timing::kAll, -1);
  run();
  EXPECT_THAT(dispatch_cycles[3], ElementsAre(kSetupCycles));
  EXPECT_THAT(dispatch_cycles[1], ElementsAre(kSetupCycles + 1, kSetupCycles + 2));
  EXPECT_THAT(dispatch_cycles[2], ElementsAre(kSetupCycles + 3, kSetupCycles + 4));
}

TEST_F(GridSchedulerTest, PlacesEachClusterInOneGpc) {
  EXPECT_THAT([&] { add_grid(5, Timing::kAll, 0, 5); },
              fails_with<SimulationError>("5 blocks does not fit in a GPC, which holds at most 4"));
  EXPECT_TRUE(scheduler.get_grids().empty());
  EXPECT_EQ(add_grid(6, Timing::kAll, 0, 3).wave_size, 6);
  run();
  EXPECT_THAT(dispatch_sms, ElementsAre(0, 2, 0, 1, 3, 1));
  EXPECT_EQ(dispatch_cycles[2].back(), kSetupCycles + 3);
}

TEST_F(GridSchedulerTest, AnAbortedGridEndsWhenItsResidentBlocksHaveSettled) {
  add_grid(100);
  ASSERT_NE(scheduler.dispatch(kSetupCycles), nullptr);
  scheduler.abort_grids(kSetupCycles);
  EXPECT_TRUE(scheduler.is_aborting());
  EXPECT_THAT(aborted_sms, ElementsAre(0, 1, 2, 3));
  run();
  EXPECT_EQ(dispatch_sms.size(), 1);
  EXPECT_EQ(grid_ends.at(1).cycle, kSetupCycles + kBlockCycles);
  EXPECT_TRUE(grid_ends.at(1).is_aborted);
  EXPECT_FALSE(scheduler.is_aborting());
}

class DeadlockDetectorTest : public GridBench {
 protected:
  std::optional<std::string> run_and_detect(bool has_pending_work = false) {
    for (Grid& grid : scheduler.get_grids()) {
      for (unsigned turn = 0; turn < 4; ++turn) executor.run_turn(grid);
    }
    std::vector<isa::Block*> blocks;
    executor.append_resident_blocks(blocks);
    return detector.detect_deadlock(scheduler.get_grids(), blocks, has_pending_work, now);
  }

  DeadlockDetector detector;
};

TEST_F(DeadlockDetectorTest, AnIdleGpuGivesAnEmptyDescriptionUnlessItHasProgressed) {
  detector.record_progress();
  EXPECT_EQ(run_and_detect(), std::nullopt);
  EXPECT_EQ(run_and_detect(), "");
  EXPECT_EQ(run_and_detect(true), std::nullopt);
}

TEST_F(DeadlockDetectorTest, ReportsWarpsThatPollForAWholeInterval) {
  kernel =
      kernel_with("L: ld.volatile.global.u32 %r0, [%data]; setp.eq.u32 %p0, %r0, 0; @%p0 bra L;");
  add_grid(kWaveSize + 3, Timing::kNone);
  EXPECT_EQ(run_and_detect(), std::nullopt);
  EXPECT_THAT(run_and_detect(),
              Optional(HasSubstr("kernel k: 8 blocks are resident, and 3 cannot start")));
  EXPECT_EQ(run_and_detect(true), std::nullopt);
}

TEST_F(DeadlockDetectorTest, AGridBeforeItsFirstDispatchIsNotDeadlocked) {
  add_grid(1);
  EXPECT_EQ(detector.detect_deadlock(scheduler.get_grids(), {}, false, now), std::nullopt);
}

}  // namespace
}  // namespace gputlm::test
