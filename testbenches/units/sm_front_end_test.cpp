// What an SM does before an instruction executes: fetch, constants, dispatch and shared lanes.
#include "testbenches/support/sm_bench.h"

namespace gputlm::test {
namespace {

constexpr unsigned kInLine = kLineBytes / 16;

class FetchBench : public SmBench {
 protected:
  FetchBench() {
    config.fetch.ideal.parse("off");
    config.fetch.l0_size.set(4 * kKiB);
    config.fetch.l15_size.set(16 * kKiB);
  }

  /// Of each line of a loop that is `size` long, once it is warm.
  double cycles_of_a_line(Bytes size) {
    const auto time = [&](unsigned turns) {
      ++code_id;
      return time_of("mov.u32 %r0, 0; mov.b32 %f0, %t; LOOP:" +
                     repeated("add.f32 %f0, %f0, %f0;", size / 16 - 3) +
                     "add.u32 %r0, %r0, 1; setp.lt.u32 %p0, %r0, " + std::to_string(turns) +
                     "; @%p0 bra LOOP; st.f32 [%own], %f0;");
    };
    const Cycles shorter = time(2);
    return static_cast<double>(time(3) - shorter) * kLineBytes / static_cast<double>(size);
  }

  const double unhindered = kInLine * cycles_of(config.sm.fp32_latency);
};

TEST_F(FetchBench, WithNoPrefetchEachLineWaitsForTheLevelThatHoldsTheLoop) {
  config.fetch.prefetch.set(0);
  const double near = unhindered - 3 + cycles_of(config.fetch.l15_latency);
  EXPECT_NEAR(cycles_of_a_line(kKiB), unhindered, 2);
  EXPECT_NEAR(cycles_of_a_line(8 * kKiB), near, 1);
  EXPECT_NEAR(cycles_of_a_line(64 * kKiB), near + cycles_of(config.fetch.miss_latency), 1);
  EXPECT_GT(core->sm.stats().stalls[Stall::kFetch].value(),
            64 * kKiB / kLineBytes * config.fetch.miss_latency);
}

TEST_F(FetchBench, ThePrefetcherHidesBoth) {
  config.fetch.prefetch.set(12);
  EXPECT_NEAR(cycles_of_a_line(8 * kKiB), unhindered, 2);
  EXPECT_NEAR(cycles_of_a_line(64 * kKiB), unhindered, 2);
}

TEST_F(FetchBench, InstructionsOutlastALaunchAndConstantsDoNot) {
  const isa::Kernel kernel = kernel_with("st.u32 [%data], %t;");
  const Cycles miss = config.fetch.l15_latency + config.fetch.miss_latency;
  const Cycles first = time_of(kernel, 1);
  const Cycles second = time_of(kernel, 1);
  EXPECT_EQ(first - second, miss);
  config.fetch.ideal.parse("on");
  EXPECT_NEAR(second - time_of(kernel, 1), miss, config.sm.special_latency);
}

TEST(Fetch, WarmingRestoresTheLinesThatAKernelFetched) {
  FetchConfig config;
  config.ideal.parse("off");
  config.prefetch.set(0);
  config.l0_size.set(kKiB);
  config.l15_size.set(2 * kKiB);
  Fetch fetch(config, 1);
  const isa::Kernel kernel;
  const auto count_misses = [&](std::uint32_t code_id) {
    isa::LaunchSetting setting;
    setting.code_id = code_id;
    const isa::Launch launch(kernel, {}, {}, setting);
    const std::uint64_t before = fetch.stats().l15_misses.value();
    for (std::uint32_t line = 0; line < 16; ++line) fetch.instructions(0, launch, line, 0);
    return fetch.stats().l15_misses.value() - before;
  };
  EXPECT_EQ(count_misses(1), 16);
  EXPECT_EQ(count_misses(2), 16);
  fetch.warm_instructions({2, 1});
  EXPECT_EQ(count_misses(1), 0);
  EXPECT_EQ(count_misses(2), 16);
}

using Dispatch = SmBench;

TEST_F(Dispatch, ASecondPortTakesAnIndependentInstructionForAnotherPipe) {
  for (Param* lanes : {&config.sm.int_lanes, &config.sm.fp32_lanes}) lanes->set(32);
  for (Param* latency : {&config.sm.int_latency, &config.sm.fp32_latency}) latency->set(1);
  const std::string mixed = "add.f32 %f0, %f0, %f0; xor.b32 %r0, %r0, %t;";
  EXPECT_EQ(cost_of(mixed), 2);
  config.sm.dispatch_ports.set(2);
  EXPECT_EQ(cost_of(mixed), 1);
  EXPECT_EQ(cost_of("add.f32 %f0, %f0, %f0; add.f32 %f1, %f1, %f1;"), 2);
  EXPECT_EQ(cost_of("add.f32 %f0, %f0, %f0; xor.b32 %f0, %f0, %t;"), 2);
}

constexpr const char* kMultiply = "mad.lo.u32 %r0, %r0, %r0, %t;";
constexpr const char* kAdd = "add.f32 %f0, %f0, %f0;";

TEST_F(Dispatch, MultipliesHaveOnlySomeOfTheFp32Lanes) {
  config.sm.fp32_lanes.set(32);
  EXPECT_NEAR(cost_of(kAdd, 32), 8, 0.1);
  EXPECT_NEAR(cost_of(kMultiply, 32), 16, 0.1);
  EXPECT_NEAR(cost_of(std::string(kMultiply) + kAdd, 32), 16, 0.5);
}

TEST_F(Dispatch, PipesThatShareLanesTakeTurns) {
  EXPECT_NEAR(cost_of(std::string(kMultiply) + kAdd, 32), 32, 0.5);
  EXPECT_NEAR(cost_of(std::string("xor.b32 %r0, %r0, %t;") + kAdd, 32), 16, 0.5);
}

TEST_F(Dispatch, SoDoesTheIntegerPipeIfItIsShared) {
  config.sm.int_pipe.parse("shared");
  EXPECT_NEAR(cost_of(std::string("xor.b32 %r0, %r0, %t;") + kAdd, 32), 32, 0.5);
}

}  // namespace
}  // namespace gputlm::test
