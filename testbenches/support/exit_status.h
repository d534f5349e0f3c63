#pragma once

#include <gtest/gtest.h>

#include <utility>

namespace gputlm::test {

/// Returns `result`, a CommandTest::Result, after checking its exit status.
template <typename Result>
Result expect_exit_status(int expected_status, Result result) {
  EXPECT_EQ(result.status, expected_status) << result.err;
  return result;
}

template <typename Result>
Result expect_success(Result result) {
  return expect_exit_status(0, std::move(result));
}

}  // namespace gputlm::test
