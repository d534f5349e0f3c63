// The ptxas oracle must not pass a test whose trials it did not run.
#include <gtest/gtest-spi.h>

#include <cstdlib>

#include "testbenches/support/ptx.h"

namespace gputlm::test {
namespace {

using Outcomes = std::vector<testing::TestPartResult::Type>;

/// What the oracle reports for kernels with these bodies. Counts the runs in `run_count`.
Outcomes collect_outcomes(const std::vector<std::string>& bodies, unsigned& run_count) {
  testing::TestPartResultArray results;
  {
    const testing::ScopedFakeTestPartResultReporter reporter(&results);
    for (const std::string& body : bodies)
      try_as_machine_code({body, {0}}, [&](const std::vector<Word>& /*data*/) { ++run_count; });
    run_pending_trials();
  }
  Outcomes outcomes(results.size());
  for (int i = 0; i < results.size(); ++i) outcomes[i] = results.GetTestPartResult(i).type();
  return outcomes;
}

/// Sets or, for null, unsets an environment variable until the end of the scope.
class ScopedVariable {
 public:
  ScopedVariable(const char* name, const char* value) : name_(name) {
    if (const char* previous = std::getenv(name)) previous_ = previous;
    assign(value);
  }
  ScopedVariable(const ScopedVariable&) = delete;
  ScopedVariable& operator=(const ScopedVariable&) = delete;
  ~ScopedVariable() { assign(previous_ ? previous_->c_str() : nullptr); }

 private:
  void assign(const char* value) const {
    value != nullptr ? setenv(name_, value, 1) : unsetenv(name_);
  }

  const char* name_;
  std::optional<std::string> previous_;
};

TEST(Oracle, FailsIfPtxasRejectsOneTrialOfSeveral) {
  if (!has_toolkit()) GTEST_SKIP() << "there is no ptxas or no nvdisasm";
  unsigned run_count = 0;
  EXPECT_THAT(collect_outcomes({"", "add.odd.u32 %r0, %r1, 1;"}, run_count),
              testing::Contains(testing::TestPartResult::kFatalFailure));
}

TEST(Oracle, RunsAnSm90InstructionOnlyOnSm90) {
  if (!has_toolkit()) GTEST_SKIP() << "there is no ptxas or no nvdisasm";
  unsigned run_count = 0;
  EXPECT_EQ(collect_outcomes({"", "add.bf16 %h0, %h1, %h2;"}, run_count), Outcomes());
  EXPECT_EQ(run_count, 5 + 2);
}

TEST(Oracle, WithoutAToolkitSkipsOrFailsInCi) {
  const ScopedVariable ptxas("GPUTLM_PTXAS", "/dev/null");
  unsigned run_count = 0;
  {
    const ScopedVariable ci("CI", nullptr);
    EXPECT_EQ(collect_outcomes({""}, run_count), Outcomes{testing::TestPartResult::kSkip});
  }
  const ScopedVariable ci("CI", "true");
  EXPECT_THAT(collect_outcomes({""}, run_count),
              testing::Contains(testing::TestPartResult::kNonFatalFailure));
  EXPECT_EQ(run_count, 0);
}

}  // namespace
}  // namespace gputlm::test
