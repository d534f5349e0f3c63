#include "platforms/gpu/kernel_recorder.h"

#include "testbenches/support/bench.h"

namespace gputlm::test {
namespace {

using testing::ElementsAre;

class KernelRecorderTest : public Bench {
 protected:
  static constexpr Cycles kWindow = 20;
  struct Stats : CounterGroup {
    Counter events{this, "events", "Events"};
  };

  KernelRecorderTest() { counters.add("unit", stats); }

  KernelProgress begin_kernel(Cycles cycle) {
    const isa::Launch& launch = launches.emplace_back(
        kernel, isa::LaunchShape{}, std::vector<Byte>{}, isa::LaunchSetting{launches.size() + 1});
    const KernelProgress progress{&launch, 1, 0, {100}};
    recorder.kernel_began(progress, cycle);
    return progress;
  }

  Stats stats;
  CounterTotals counters;
  isa::Kernel kernel;
  std::deque<isa::Launch> launches;
  std::vector<Cycles> completion_cycles;
  std::vector<isa::Fault::Kind> faults;
  KernelRecorder recorder{
      clock,
      counters,
      kWindow,
      {[this](const KernelRecord& /*record*/) { completion_cycles.push_back(clock.now()); },
       [this](const isa::Fault& fault) { faults.push_back(fault.kind); }}};
  const std::vector<KernelRecord>& records = recorder.get_records();
};

TEST_F(KernelRecorderTest, OverlappingKernelsAreSampledAtWindowEndsAndCountOnce) {
  stats.events += 1000;
  const KernelProgress first = begin_kernel(3);
  const KernelProgress second = begin_kernel(5);
  stats.events += 1;
  run();
  stats.events += 10;
  recorder.kernel_ended(first, 45, false);
  run();
  stats.events += 100;
  recorder.kernel_ended(second, 70, false);
  ASSERT_EQ(records.size(), 2);
  EXPECT_EQ(completion_cycles[0], 3 * kWindow);
  EXPECT_THAT(records[0].counters, ElementsAre(11));
  EXPECT_THAT(records[1].counters, ElementsAre(110));
  EXPECT_TRUE(records[0].overlapped && records[1].overlapped);
  EXPECT_EQ(records[1].cycles(), 65);
  EXPECT_EQ(recorder.get_active_totals().cycles, 67);
  EXPECT_THAT(recorder.get_active_totals().counters, ElementsAre(111));
}

TEST_F(KernelRecorderTest, ExtrapolatesTheCountersOfSampledLaunches) {
  KernelProgress sampled = begin_kernel(0);
  stats.events += 10;
  sampled.estimate = {Estimate::kWaves, 0.25};
  recorder.kernel_ended(sampled, 10, false);
  KernelProgress repeated = begin_kernel(10);
  repeated.estimate = {Estimate::kRepeated, 0, 0, sampled.launch->id()};
  repeated.retired.warp_instructions *= 2;
  recorder.kernel_ended(repeated, 20, false);
  EXPECT_THAT(records.at(0).counters, ElementsAre(40));
  EXPECT_THAT(records.at(1).counters, ElementsAre(80));
  EXPECT_THAT(counters.read(), ElementsAre(120));
}

TEST_F(KernelRecorderTest, AnOverflowingEstimateIsAFault) {
  KernelProgress sampled = begin_kernel(0);
  stats.events += bit(62);
  sampled.estimate = {Estimate::kWaves, 0.125};
  recorder.kernel_ended(sampled, 10, false);
  EXPECT_THAT(faults, ElementsAre(isa::Fault::kCycleLimit));
  EXPECT_TRUE(records.at(0).partial);
}

TEST_F(KernelRecorderTest, ClosingKeepsOnlyTheTimedPartOfARunningKernel) {
  KernelProgress running = begin_kernel(0);
  running.estimate = {Estimate::kWaves, 0.25};
  running.timed = {30};
  recorder.close_records({running}, kWindow);
  EXPECT_TRUE(records.at(0).partial);
  EXPECT_EQ(records[0].end, kWindow);
  EXPECT_EQ(records[0].retired.warp_instructions, 30);
  EXPECT_EQ(records[0].estimate.method, Estimate::kInFull);
}

}  // namespace
}  // namespace gputlm::test
