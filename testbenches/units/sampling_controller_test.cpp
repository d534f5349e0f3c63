#include "modules/sampling/sampling_controller.h"

#include <cmath>

#include "testbenches/support/grid_bench.h"

namespace gputlm::test {
namespace {

using testing::ElementsAre;

TEST(RatioEstimator, EstimatesTheRatioItsErrorAndItsTrend) {
  RatioEstimator estimator;
  estimator.add_sample(0, 0);
  estimator.add_sample(400, 100);
  for (const Cycles cycle : {600, 800, 1000}) estimator.add_sample(cycle, cycle / 2 - 100);
  EXPECT_DOUBLE_EQ(estimator.estimate_ratio(1).value, 2);
  EXPECT_DOUBLE_EQ(estimator.estimate_ratio(1).error, 0);
  // Over all four intervals, one pair of successive residuals differs, by 200 cycles.
  EXPECT_DOUBLE_EQ(estimator.estimate_ratio().value, 2.5);
  EXPECT_DOUBLE_EQ(estimator.estimate_ratio().error, 2.35 * std::sqrt(200.0 * 200 * 4 / 6) / 400);
  EXPECT_DOUBLE_EQ(estimator.get_trend(), 0.5);
}

TEST(DrainFactor, CountsTheTimeInWhichAnSmIsPartlyEmpty) {
  EXPECT_DOUBLE_EQ(get_drain_factor({1, 1}, 4), 1);
  EXPECT_DOUBLE_EQ(get_drain_factor({1, 1}, 101), 102.0 / 101);
  // The older block ends at 1/3, and the other runs its last 2/3 at the rate of 3.
  EXPECT_DOUBLE_EQ(get_drain_factor({3, 1}, 2), (1.0 / 3 + 2.0 / 9) / 0.5);
}

TEST(LruStack, MissesGrowWithTheReuseDistanceAndEvictDirtyData) {
  LruStack stack(kMiB);
  const Footprint small{{0, 64 * kKiB, true}};
  const Footprint large{{kMiB, 3 * kMiB}};
  EXPECT_EQ(stack.get_cache_state(small).ranges.at(0).miss_ratio, 1);
  stack.record_accesses(small, false);
  EXPECT_EQ(stack.get_cache_state(small).ranges.at(0).miss_ratio, 0);
  EXPECT_EQ(stack.get_cache_state(large).written_back_bytes, 64 * kKiB);
  stack.record_accesses(large, false);
  EXPECT_EQ(stack.get_cache_state(small).ranges.at(0).miss_ratio, 1);
  EXPECT_EQ(stack.get_cache_state(large).written_back_bytes, 0);
  EXPECT_THAT(stack.take_deferred_accesses(), testing::IsEmpty());
}

TEST(LruStack, ReplaysOnlyTheDeferredAccessesThatTheL2WouldStillHold) {
  LruStack stack(kMiB);
  stack.record_accesses({{0, 64 * kMiB}}, true);
  stack.record_accesses({{100 * kMiB, 100 * kMiB + kKiB, true}}, true);
  stack.record_accesses({{100 * kMiB, 100 * kMiB + kKiB}}, true);
  const Footprint accesses = stack.take_deferred_accesses();
  ASSERT_GE(accesses.size(), 3);
  EXPECT_EQ(accesses.front().begin, 64 * kMiB - 5 * kMiB / 4);
  EXPECT_EQ(accesses.rbegin()[2].end, 64 * kMiB);
  EXPECT_TRUE(accesses.rbegin()[1].is_written) << "the read has not replaced the write";
  EXPECT_FALSE(accesses.back().is_written);
  EXPECT_FALSE(stack.has_deferred_accesses());
}

TEST(LaunchHistory, ExtrapolatesHalfOfADriftAndAddsItToTheError) {
  const isa::Kernel kernel;
  const isa::Launch launch(kernel, {}, {});
  LaunchHistory history(1);
  // The first launch is discarded as cold, and two that differ by 2% are too imprecise.
  for (const double cycles : {2000, 1000, 1020, 1040}) {
    ASSERT_FALSE(history.predict_launch(launch, {}));
    history.record_measurement(launch, {}, {1, cycles, 0, {100}});
  }
  const auto prediction = history.predict_launch(launch, {});
  ASSERT_TRUE(prediction);
  EXPECT_NEAR(prediction->measurement.cycles, 1050, 1e-6);
  EXPECT_GT(prediction->measurement.error, 10.0 / 1050);
  EXPECT_FALSE(history.predict_launch(launch, {})) << "two launches drift by more than 3%";
}

using FunctionalExecutorTest = GridBench;

TEST_F(FunctionalExecutorTest, RunsOnlyItsRangeOfBlocksAndWarmsWhatTheyAccess) {
  Grid& grid = add_grid(8);
  executor.start_blocks(grid, 4, 2);
  const FunctionalExecutor::Turn turn = executor.run_turn(grid);
  EXPECT_TRUE(turn.has_finished_block);
  EXPECT_FALSE(grid.has_functional_blocks());
  EXPECT_EQ(grid.finished_count, 2);
  EXPECT_EQ(grid.untimed_retired.steady, 2) << "one store in each block";
  for (Word i = 0; i < 8 * 32; ++i) ASSERT_EQ(memory.words[i], i / 64 == 2 ? i + 1 : 0) << i;
  EXPECT_THAT(memory.used_granules, ElementsAre(isa::UntimedMemory::kGranule));
  EXPECT_EQ(turn.warmed_bytes, isa::UntimedMemory::kGranule);
}

TEST_F(FunctionalExecutorTest, AProbeCountsInstructionsAndLeavesMemoryAndCachesUnchanged) {
  memory.words[100] = 7;
  const auto probe = executor.get_prober().probe_cluster(add_grid(8), 3, 1000);
  ASSERT_TRUE(probe);
  EXPECT_EQ(probe->retired.warp_instructions,
            run_kernel(kernel, {"", std::vector<Word>(32), 32}).retired.warp_instructions);
  EXPECT_EQ(probe->written_bytes, kLineBytes);
  EXPECT_EQ(memory.words[99], 0);
  EXPECT_EQ(memory.words[100], 7);
  EXPECT_TRUE(memory.used_granules.empty());
}

TEST_F(FunctionalExecutorTest, AProfileExtrapolatesTheFootprintOfThreeBlocksToTheGrid) {
  const std::optional<LaunchProfile> profile = profile_launch(add_grid(100), executor.get_prober());
  ASSERT_TRUE(profile);
  EXPECT_EQ(profile->retired.steady, 100);
  ASSERT_EQ(profile->footprint.size(), 1);
  const AddressRange& range = profile->footprint[0];
  EXPECT_EQ(range.begin, kData);
  EXPECT_EQ(range.end, kData + 100 * kLineBytes);
  EXPECT_DOUBLE_EQ(range.density, 1);
  EXPECT_TRUE(range.is_written && !range.is_read);
}

TEST_F(FunctionalExecutorTest, AccessesMemoryByVirtualAddressUpToAnUnmappedPage) {
  EXPECT_TRUE(executor.write_memory(kData + 8, bytes_of(Word{42})));
  EXPECT_EQ(memory.words[2], 42);
  std::array<Byte, 2> bytes{};
  EXPECT_TRUE(executor.read_memory(kData + 7, bytes.data(), bytes.size()));
  EXPECT_THAT(bytes, ElementsAre(0, 42));
  EXPECT_FALSE(executor.read_memory(kData + PageTable::kPageBytes - 1, bytes.data(), bytes.size()));
}

using SamplingControllerTest = GridBench;

TEST_F(SamplingControllerTest, AnUntimedLaunchComputesItsResultsInNoTime) {
  add_grid(20, Timing::kNone);
  run();
  EXPECT_TRUE(dispatch_sms.empty());
  EXPECT_EQ(grid_ends.at(1).cycle, 0);
  EXPECT_EQ(grid_ends.at(1).progress.estimate.method, Estimate::kUntimed);
  EXPECT_EQ(memory.words[20 * 32 - 1], 20 * 32);
}

TEST_F(SamplingControllerTest, AFaultOfAnUntimedBlockAbortsTheLaunch) {
  kernel = kernel_with("trap;");
  add_grid(20, Timing::kNone);
  run();
  ASSERT_EQ(faults.size(), 1);
  EXPECT_EQ(faults[0].kind, isa::Fault::kTrap);
  EXPECT_TRUE(grid_ends.at(1).is_aborted);
}

TEST_F(SamplingControllerTest, GapsOfUniformWavesAreEstimatedExactly) {
  // Two warm-up waves, eight gaps of three waves with a timed wave after each, and the last wave.
  constexpr unsigned kWaveCount = 35;
  constexpr unsigned kTimedWaveCount = 11;
  add_grid(kWaveCount * kWaveSize, Timing::kSampleOnly);
  run();
  EXPECT_EQ(dispatch_sms.size(), kTimedWaveCount * kWaveSize);
  const GridEnd& end = grid_ends.at(1);
  EXPECT_EQ(end.cycle, kSetupCycles + kWaveCount * kBlockCycles + kWaveSize - 1);
  EXPECT_EQ(end.progress.estimate.method, Estimate::kWaves);
  EXPECT_NEAR(end.progress.estimate.timed_share, 1.0 * kTimedWaveCount / kWaveCount, 1e-6);
  EXPECT_NEAR(end.progress.retired.warp_instructions, kBlockInstructions * kWaveCount * kWaveSize,
              1);
}

TEST_F(SamplingControllerTest, AnEstimateBeyondTheTimeLimitIsAFault) {
  add_grid(200 * kWaveSize, Timing::kSampleOnly);
  run();
  ASSERT_EQ(faults.size(), 1);
  EXPECT_EQ(faults[0].kind, isa::Fault::kCycleLimit);
  EXPECT_TRUE(grid_ends.at(1).is_aborted);
}

TEST_F(SamplingControllerTest, FourLaunchesReuseTheTimeOfTwoThatAgree) {
  // It has enough work to be skipped. The mock SMs' instruction counts are not the kernel's.
  kernel = kernel_with(
      "mov.u32 %r0, 0; LOOP: add.u32 %r0, %r0, 1; setp.lt.u32 %p0, %r0, 1000; @%p0 bra LOOP; "
      "st.global.u32 [%own], %r0;");
  std::vector<Estimate::Method> methods;
  for (std::uint64_t id = 1; id <= 7; ++id) {
    const Cycles start = add_grid(1, Timing::kSampleOnly).start_cycle;
    run();
    EXPECT_EQ(grid_ends.at(id).cycle - start, kSetupCycles + kBlockCycles);
    methods.push_back(grid_ends.at(id).progress.estimate.method);
  }
  EXPECT_THAT(methods, ElementsAre(Estimate::kInFull, Estimate::kInFull, Estimate::kRepeated,
                                   Estimate::kRepeated, Estimate::kRepeated, Estimate::kRepeated,
                                   Estimate::kInFull));
  EXPECT_EQ(dispatch_sms.size(), 3);
}

}  // namespace
}  // namespace gputlm::test
