#include "modules/isa/state/spin_watch.h"

#include <gtest/gtest.h>

namespace gputlm::test {
namespace {

class SpinWatchTest : public testing::Test {
 protected:
  static constexpr unsigned kPollsPerInterval = 1000;

  /// Polls for one interval, cycling through `state_count` states. Returns whether it was stuck.
  bool poll_interval(unsigned state_count, bool is_urgent = false) {
    for (unsigned index = 0; index < kPollsPerInterval; ++index, ++poll_count) {
      watch.note_poll(is_urgent, [&] {
        ++fingerprint_count;
        return 1 + poll_count % state_count;
      });
    }
    return watch.was_stuck(false);
  }

  isa::SpinWatch watch;
  unsigned poll_count = 0;
  unsigned fingerprint_count = 0;
};

TEST_F(SpinWatchTest, DetectsACycleOfUpTo8StatesInTheSecondInterval) {
  for (unsigned state_count = 1; state_count <= 8; ++state_count) {
    watch = {};
    EXPECT_FALSE(poll_interval(state_count)) << state_count;
    EXPECT_TRUE(poll_interval(state_count)) << state_count;
  }
}

TEST_F(SpinWatchTest, SamplesTheRegistersOfAWarpThatMakesProgress) {
  for (unsigned interval = 0; interval < 4; ++interval) EXPECT_FALSE(poll_interval(~0U));
  EXPECT_LT(fingerprint_count, poll_count / 50);
}

TEST_F(SpinWatchTest, DigestsEveryUrgentPoll) {
  poll_interval(1, true);
  EXPECT_EQ(fingerprint_count, poll_count);
}

}  // namespace
}  // namespace gputlm::test
