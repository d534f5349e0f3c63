#include "interconnect/kernel/time_base.h"

#include <gtest/gtest.h>

namespace gputlm::test {
namespace {

TEST(TimeBase, RoundsThePeriodToTheNearestPicosecond) {
  EXPECT_EQ(TimeBase(1410 * kMHz).get_duration(1000), 709'000);    // 709.2 ps
  EXPECT_EQ(TimeBase(1500 * kMHz).to_picoseconds(1000), 667'000);  // 666.7 ps
}

TEST(TimeBase, ConvertsTimesAndRatesToCycles) {
  const TimeBase time_base(2000 * kMHz);
  EXPECT_EQ(time_base.cycles_in(1000), 2);
  EXPECT_EQ(time_base.cycles_in(1001), 3);
  EXPECT_EQ(time_base.round_to_cycles(1249), 2);
  EXPECT_EQ(time_base.round_to_cycles(1251), 3);
  EXPECT_DOUBLE_EQ(time_base.per_cycle(64e9), 32);
  EXPECT_DOUBLE_EQ(time_base.to_seconds(4e20), 2e11);
}

}  // namespace
}  // namespace gputlm::test
