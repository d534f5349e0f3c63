#include "platforms/runtime/session/run_options.h"

#include <gmock/gmock.h>

#include "modules/common/os/percent_encoding.h"
#include "platforms/config/config_file.h"

namespace gputlm::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

TEST(PercentEncoding, EscapesAllButPrintableAsciiAndRejectsMalformedText) {
  EXPECT_EQ(encode_bytes("a b%\n\xff"), "a b%25%0A%FF");
  EXPECT_EQ(decode_bytes("a b%25%0A%FF"), "a b%\n\xff");
  for (const char* malformed : {"%", "%4", "%4g", "%-1"})
    EXPECT_THROW(decode_bytes(malformed), InputError) << malformed;
}

TEST(RunOptions, EveryFieldSurvivesEncoding) {
  RunOptions options{load_config("h100"), {Mode::kFunctional, 7}, 1234, "/journal", true};
  options.config.name = "line\nbreak\xff";
  options.config.assign("sm.count=5");
  options.observation = {true, "t%41.csv", "w.vcd", {"l1", "", "l2"}};
  options.tracing = {true, false, true, 0};
  options.isa = IsaChoice::kSass;
  options.threads = 3;
  options.timing = Timing::kSampleOnly;
  options.timed = {"3-5", "kernel*"};
  options.capture = "c.toml";
  options.captured = "2";

  const RunOptions decoded = decode_run_options(encode_run_options(options));
  EXPECT_EQ(to_toml(decoded.config), to_toml(options.config));
  EXPECT_EQ(decoded.config.name, "line\nbreak\xff");
  EXPECT_EQ(decoded.gpu.mode, Mode::kFunctional);
  EXPECT_EQ(decoded.gpu.window, 7);
  EXPECT_EQ(decoded.max_cycles, 1234);
  EXPECT_EQ(decoded.journal, "/journal");
  EXPECT_TRUE(decoded.journals_kernels);
  EXPECT_TRUE(decoded.observation.checks_protocol);
  EXPECT_EQ(decoded.observation.transactions, "t%41.csv");
  EXPECT_EQ(decoded.observation.waveform, "w.vcd");
  EXPECT_THAT(decoded.observation.watched, ElementsAre("l1", "", "l2"));
  EXPECT_THAT(decoded.tracing, testing::FieldsAre(true, false, true, testing::Optional(0)));
  EXPECT_EQ(decoded.isa, IsaChoice::kSass);
  EXPECT_EQ(decoded.threads, 3);
  EXPECT_EQ(decoded.timing, Timing::kSampleOnly);
  EXPECT_THAT(decoded.timed, ElementsAre("3-5", "kernel*"));
  EXPECT_EQ(decoded.capture, "c.toml");
  EXPECT_EQ(decoded.captured, "2");
}

TEST(RunOptions, AMalformedVariableIsAnInputError) {
  EXPECT_THAT([] { decode_run_options("0\nname\n"); },
              ThrowsMessage<InputError>(HasSubstr("GPUTLM_RUN: the value is truncated")));
  EXPECT_THAT([] { decode_run_options("text\n"); },
              ThrowsMessage<InputError>(HasSubstr("found 'text'; expected a decimal number")));
}

}  // namespace
}  // namespace gputlm::test
