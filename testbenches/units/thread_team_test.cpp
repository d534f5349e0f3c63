#include "modules/common/os/thread_team.h"

#include <gmock/gmock.h>

namespace gputlm::test {
namespace {

TEST(ThreadTeam, RunsEachJobOnceInEachRound) {
  constexpr unsigned kMaxJobCount = 100;
  ThreadTeam threads(2);
  std::vector<unsigned> run_counts(kMaxJobCount);
  for (unsigned job_count = 0; job_count <= kMaxJobCount; ++job_count)
    threads.run(job_count, [&](unsigned index) { ++run_counts[index]; });
  for (unsigned index = 0; index < kMaxJobCount; ++index)
    EXPECT_EQ(run_counts[index], kMaxJobCount - index);
  EXPECT_EQ(threads.get_worker_job_count() != 0, threads.get_thread_count() > 1);
}

TEST(ThreadTeam, ANestedRoundRunsInOrderOnTheThreadOfItsJob) {
  ThreadTeam threads(2);
  std::vector<std::vector<unsigned>> inner_indices(4);
  threads.run(inner_indices.size(), [&](unsigned outer) {
    const std::thread::id outer_thread = std::this_thread::get_id();
    threads.run(3, [&](unsigned inner) {
      if (std::this_thread::get_id() == outer_thread) inner_indices[outer].push_back(inner);
    });
  });
  EXPECT_THAT(inner_indices, testing::Each(testing::ElementsAre(0, 1, 2)));
}

}  // namespace
}  // namespace gputlm::test
