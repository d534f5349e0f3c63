// Which NVTX ranges a launch has, and which of them a pattern selects.
#include "platforms/runtime/session/range_tracker.h"

#include <gmock/gmock.h>

#include "platforms/system/launch_choice.h"

namespace gputlm {
namespace {

using testing::ElementsAre;

constexpr pid_t kMainThread = 1;

std::vector<std::string> list_names(const RangeTracker& tracker, pid_t thread) {
  return list_range_names(tracker.get_path(thread, kMainThread));
}

TEST(RangeTracker, AThreadInheritsOnlyTheEarlierRangesOfTheMainThread) {
  RangeTracker tracker;
  tracker.push_range(kMainThread, "", "outer");
  tracker.push_range(2, "", "second");
  tracker.push_range(3, "", "third");
  tracker.push_range(kMainThread, "", "later");
  tracker.start_range("", "started");
  EXPECT_THAT(list_names(tracker, kMainThread), ElementsAre("outer", "later", "started"));
  EXPECT_THAT(list_names(tracker, 2), ElementsAre("outer", "second", "started"));
  EXPECT_THAT(list_names(tracker, 4), ElementsAre("outer", "later", "started"));
  EXPECT_EQ(tracker.pop_range(4, ""), -1);
  EXPECT_EQ(tracker.pop_range(2, "other domain"), -1);
}

TEST(RangeTracker, RangesThatAreNeverPoppedLeaveBothEndsOfThePath) {
  RangeTracker tracker;
  for (int level = 0; level < 1000; ++level)
    EXPECT_EQ(tracker.push_range(kMainThread, "", std::to_string(level)), level);
  const std::vector<std::string> names = list_names(tracker, kMainThread);
  ASSERT_EQ(names.size(), RangeTracker::kMaxDepth);
  EXPECT_EQ(names.front(), "0");
  EXPECT_EQ(names.back(), "999");
}

TEST(LaunchChoice, MatchesConsecutiveLevelsOfARangePath) {
  RangeTracker tracker;
  tracker.push_range(kMainThread, "", "step[0]");
  tracker.push_range(kMainThread, "", "layer1/mlp");
  tracker.push_range(kMainThread, "blas", "gemm\n");
  const RangePath path = tracker.get_path(kMainThread, kMainThread);
  isa::Kernel kernel;
  kernel.name = "_ZN4nvtx3addEv";
  for (const char* word :
       {"nvtx:mlp", "nvtx:step[0]", "nvtx:/step*/layer?", "nvtx:layer1/mlp/gemm*", "nvtx:blas@*",
        "nvtx:gemm\n", "nvtx:gemm\\x0a", "nvtx:step*/**/gemm*", "nvtx:layer1/**/mlp", "nvtx::add"})
    EXPECT_TRUE(LaunchChoice({word}).takes(kernel, 0, path)) << word;
  for (const char* word : {"mlp", "nvtx:ml", "nvtx:/mlp", "nvtx:step*/mlp", "nvtx:step*mlp",
                           "nvtx:mlp/layer1", "nvtx:gemm*/*", "nvtx:other@gemm*", "nvtx:0"})
    EXPECT_FALSE(LaunchChoice({word}).takes(kernel, 0, path)) << word;
  EXPECT_FALSE(LaunchChoice({"nvtx:**"}).takes(kernel, 0, {}));
}

}  // namespace
}  // namespace gputlm
