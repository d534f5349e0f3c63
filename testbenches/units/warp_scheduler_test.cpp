#include "modules/warp_scheduler/warp_scheduler.h"

#include <optional>
#include <random>
#include <tuple>

#include "testbenches/support/bench.h"
#include "testbenches/support/ptx.h"

namespace gputlm::test {
namespace {

using isa::Pipe;
using testing::ElementsAre;

class SchedulerBench : public testing::Test {
 protected:
  void build(const char* policy, std::initializer_list<unsigned> oldest_first) {
    WarpScheduler::Config config;
    config.policy.parse(policy);
    sm.socket.bind(
        scheduler.emplace("scheduler", settings.make<SchedulingPolicy>(config.policy)).from_sm);
    sc_core::sc_start(sc_core::SC_ZERO_TIME);
    for (const unsigned warp : oldest_first) send(SchedulerMessage::kAdmit, warp, 0);
  }
  SchedulerMessage send(SchedulerMessage::Kind kind, unsigned warp, Cycles cycle,
                        Pipe pipe = Pipe::kInt) {
    SchedulerMessage message{kind, pipe, warp, cycle, &pipe_free_at, 0, &state};
    sm.socket.send(message);
    return message;
  }
  SchedulerMessage select(Cycles cycle) { return send(SchedulerMessage::kSelect, 0, cycle); }

  /// Who issues in each cycle, if each warp stalls for three cycles after every second issue.
  std::vector<unsigned> trace(Cycles length) {
    for (unsigned warp = 0; warp < 3; ++warp) send(SchedulerMessage::kReady, warp, 0);
    std::vector<unsigned> issued;
    for (Cycles cycle = 0; cycle < length; ++cycle) {
      const unsigned warp = issued.emplace_back(select(cycle).warp);
      const bool stalls = std::count(issued.begin(), issued.end(), warp) % 2 == 0;
      send(SchedulerMessage::kReady, warp, cycle + (stalls ? 3 : 1));
    }
    return issued;
  }

  Stub<UnitInitiator<SchedulerMessage>> sm{"sm"};
  isa::Warp state;
  PolicySettings settings;
  std::optional<WarpScheduler> scheduler;
  std::array<Cycles, isa::kPipeCount> pipe_free_at{};
};

TEST_F(SchedulerBench, GreedyThenOldestStaysWithAWarpAndStarvesTheYoungest) {
  build("gto", {2, 0, 1});
  EXPECT_THAT(trace(8), ElementsAre(2, 2, 0, 0, 2, 2, 0, 0));
}

TEST_F(SchedulerBench, GreedyThenYoungestStarvesTheOldest) {
  build("greedy-youngest", {2, 0, 1});
  EXPECT_THAT(trace(8), ElementsAre(1, 1, 0, 0, 1, 1, 0, 0));
}

TEST_F(SchedulerBench, AWarpThatYieldsGoesLastEvenIfTheYoungestGoFirst) {
  build("greedy-youngest", {2, 0, 1, 1});
  EXPECT_THAT(trace(8), ElementsAre(0, 0, 2, 2, 0, 0, 2, 2));
}

TEST_F(SchedulerBench, TwoLevelLeavesAGroupOnlyWhenNoneOfItCanIssue) {
  build("two-level", {0, 1, 4, 5});
  for (const unsigned warp : {0, 1, 4, 5}) send(SchedulerMessage::kReady, warp, 0);
  std::vector<unsigned> issued;
  for (Cycles cycle = 0; cycle < 8; ++cycle) {
    const unsigned warp = issued.emplace_back(select(cycle).warp);
    send(SchedulerMessage::kReady, warp, cycle + (cycle == 2 || cycle == 3 ? 3 : 1));
  }
  EXPECT_THAT(issued, ElementsAre(0, 1, 0, 1, 4, 5, 4, 5));
}

TEST_F(SchedulerBench, LooseRoundRobinTakesTurns) {
  build("lrr", {2, 0, 1});
  EXPECT_THAT(trace(8), ElementsAre(0, 1, 2, 0, 1, 2, 0, 1));
}

struct NeverChooses : SchedulingPolicy {
  void admit(unsigned /*warp*/, const isa::Warp& /*state*/) override {}
  unsigned choose(std::uint64_t /*eligible*/, Cycles /*cycle*/) override { return kNoWarp; }
};

TEST_F(SchedulerBench, APolicyThatNeverChoosesIsADeadlock) {
  sm.socket.bind(scheduler.emplace("scheduler", std::make_unique<NeverChooses>()).from_sm);
  sc_core::sc_start(sc_core::SC_ZERO_TIME);
  send(SchedulerMessage::kReady, 0, 0);
  const auto keep_asking = [&] {
    for (Cycles cycle = 0; cycle < 5'000'000; ++cycle) select(cycle);
  };
  EXPECT_THAT(keep_asking, fails_with<SimulationError>("deadlock"));
}

TEST_F(SchedulerBench, SleepsUntilAWarpAndItsPipeAreBothReady) {
  build("gto", {0, 63});
  pipe_free_at[static_cast<unsigned>(Pipe::kSfu)] = 30;
  send(SchedulerMessage::kReady, 0, 10, Pipe::kSfu);
  send(SchedulerMessage::kReady, 63, 20, Pipe::kInt);
  EXPECT_EQ(select(0).retry_at, 20);  // Warp 0 is ready sooner, but its pipe is busy.
  EXPECT_EQ(select(10).warp, SchedulerMessage::kNoWarp);
  const SchedulerMessage younger = select(20);
  EXPECT_EQ(younger.warp, 63);
  EXPECT_EQ(younger.retry_at, 30);
  const SchedulerMessage older = select(30);
  EXPECT_EQ(older.warp, 0);
  EXPECT_EQ(older.retry_at, kNever);
}

/// The oldest-block policy as the manual defines it, with unbounded ranks.
struct ReferenceOldestBlock : SchedulingPolicy {
  void admit(unsigned warp, const isa::Warp& /*state*/) override {
    // In the test below, the first admissions are one block, and each later one is a yield.
    if (is_resident[warp]) ++block_count;
    is_resident[warp] = true;
    ranks[warp] = {block_count, 0, -static_cast<int>(warp)};
    if (warp == current) current = kNoWarp;
  }
  unsigned choose(std::uint64_t eligible, Cycles cycle) override {
    if (current != kNoWarp && (eligible & bit(current)) != 0) return current;
    current = lowest_bit(eligible);
    for (const unsigned warp : SetBits(eligible))
      current = ranks[warp] < ranks[current] ? warp : current;
    std::get<1>(ranks[current]) = cycle;
    return current;
  }

  std::array<std::tuple<unsigned, Cycles, int>, 64> ranks{};
  std::array<bool, 64> is_resident{};
  unsigned block_count = 0;
  unsigned current = kNoWarp;
};

TEST_F(SchedulerBench, PlannedIssuesMatchAReferencePolicyThatSeesAllEligibleWarps) {
  constexpr unsigned kWarpCount = 37;
  WarpSelector planned(settings.make<SchedulingPolicy>(WarpScheduler::Config().policy));
  WarpSelector reference(std::make_unique<ReferenceOldestBlock>());
  std::mt19937 random(1);
  const auto admit = [&](unsigned warp) {
    for (WarpSelector* selector : {&planned, &reference}) selector->get_policy().admit(warp, state);
  };
  const auto set_ready = [&](unsigned warp, Cycles cycle) {
    const auto pipe = static_cast<Pipe>(random() % 4);
    const Cycles ready_at = cycle + random() % 60;
    for (WarpSelector* selector : {&planned, &reference}) selector->set_ready(warp, pipe, ready_at);
    return std::max(ready_at, pipe_free_at[index_of(pipe)]);
  };
  // The run crosses the cycle from which a plan could overflow.
  Cycles cycle = bit(36) - 20'000;
  for (unsigned warp = 0; warp < kWarpCount; ++warp) admit(warp), set_ready(warp, cycle);
  cycle = planned.plan_next_issue(cycle, pipe_free_at);
  for (unsigned issue = 0; issue < 20'000; ++issue) {
    const unsigned warp = reference.select_warp(cycle, pipe_free_at);
    ASSERT_EQ(planned.select_warp(cycle, pipe_free_at), warp) << issue;
    ASSERT_LT(warp, kWarpCount);
    pipe_free_at[random() % 4] = cycle + random() % 8;
    if (warp % 2 == 0 && random() % 8 == 0) admit(warp);
    const Cycles first_cycle = cycle + 1;
    cycle = planned.plan_next_issue(first_cycle, pipe_free_at);
    const Cycles eligible_at = set_ready(warp, first_cycle);
    planned.add_to_plan(warp, eligible_at);
    cycle = std::min(cycle, eligible_at);
    ASSERT_EQ(cycle, reference.plan_next_issue(first_cycle, pipe_free_at)) << issue;
  }
  EXPECT_GT(cycle, bit(36));
}

}  // namespace
}  // namespace gputlm::test
