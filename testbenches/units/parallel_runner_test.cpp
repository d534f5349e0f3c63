#include "platforms/gpu/parallel_runner.h"

#include <gtest/gtest.h>

#include <array>
#include <numeric>

namespace gputlm::test {
namespace {

struct MockCore {
  static constexpr unsigned kPreloadLevelCount = 3;

  void set_window_callback(std::function<void(Cycles)> callback) {
    before_window = std::move(callback);
  }
  bool can_run_ahead_to(Cycles end) const { return next_event < end; }
  void list_fixed_state(PreloadQueue& queue) const { queue.add(this); }
  void preload_window(unsigned level, Cycles /*end*/, PreloadQueue& /*queue*/) {
    preloaded_levels.push_back(level);
  }
  void run_ahead_to(Cycles end, PreloadQueue& /*preloads*/) {
    std::vector<unsigned> expected_levels(kPreloadLevelCount);
    std::iota(expected_levels.begin(), expected_levels.end(), 0);
    EXPECT_EQ(std::exchange(preloaded_levels, {}), expected_levels);
    window_ends.push_back(end);
  }
  void publish_window(Cycles end) {
    EXPECT_EQ(window_ends.back(), end);
    ++publish_count;
  }

  std::function<void(Cycles)> before_window;
  Cycles next_event = 0;
  std::vector<unsigned> preloaded_levels;
  std::vector<Cycles> window_ends;
  std::size_t publish_count = 0;
};

void check_windows(ThreadTeam* threads) {
  ParallelRunner<MockCore> runner(threads);
  std::array<MockCore, ParallelRunner<MockCore>::kMinBusyUnits + 1> cores;
  for (MockCore& core : cores) runner.add_unit(core);
  cores[0].next_event = cores[1].next_event = 10;
  cores[2].before_window(10);  // One too few are busy.
  cores[0].next_event = 20;
  cores[1].before_window(20);
  cores[2].before_window(20);
  cores[2].before_window(30);
  EXPECT_EQ(cores[0].window_ends, std::vector<Cycles>{30});
  for (std::size_t i = 1; i < cores.size(); ++i)
    EXPECT_EQ(cores[i].window_ends, (std::vector<Cycles>{20, 30})) << i;
  for (const MockCore& core : cores) EXPECT_EQ(core.publish_count, core.window_ends.size());
}

TEST(ParallelRunner, RunsEachBusySmOncePerWindowIfEnoughAreBusy) {
  ThreadTeam threads(2);
  check_windows(&threads);
}

TEST(ParallelRunner, DoesTheSameWithoutThreads) { check_windows(nullptr); }

TEST(PreloadQueue, HoldsEachHostLineOfARange) {
  alignas(kHostLineBytes) const std::array<char, 8 * kHostLineBytes> bytes{};
  PreloadQueue queue;
  queue.add(&bytes[kHostLineBytes - 1], 2);
  EXPECT_EQ(queue.size(), 2);
  queue.add_members(bytes.front(), bytes.back());
  EXPECT_EQ(queue.size(), 10);
  queue.step();
  EXPECT_LT(queue.size(), 10);
  queue.flush();
  EXPECT_EQ(queue.size(), 0);
}

}  // namespace
}  // namespace gputlm::test
