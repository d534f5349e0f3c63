#include "interconnect/tlm/line_splitter.h"

#include "testbenches/support/bench.h"

namespace gputlm::test {
namespace {

class SplitterBench : public Bench, public testing::WithParamInterface<PlainMemory::Style> {
 protected:
  SplitterBench() {
    requester.port.bind(splitter.in);
    splitter.out.bind(memory.socket);
  }

  Requester requester{"requester", clock};
  LineSplitter splitter{"splitter", clock, kLineBytes, 1};
  PlainMemory memory{"memory", kKiB, GetParam(), {cycles(0), cycles(30)}};
};

TEST_P(SplitterBench, CutsAtLinesAndAnswersAfterTheLastPart) {
  const auto& write = requester.write(100, pattern(700), 0);
  const auto& read = requester.read(100, 700, 100);
  const auto& within_a_line = requester.read(100, 8, 200);
  run();
  EXPECT_EQ(memory.requests, 7 + 7 + 1);
  EXPECT_EQ(read.data, write.data);
  EXPECT_EQ(within_a_line.data, pattern(8));
  EXPECT_GE(write.answered_at, 30 + 700 / kLineBytes);
}

TEST_P(SplitterBench, OnePartThatFailsFailsTheTransfer) {
  const auto& read = requester.read(kKiB - kLineBytes, 2 * kLineBytes, 0);
  run();
  EXPECT_EQ(read.transaction->get_response_status(), tlm::TLM_ADDRESS_ERROR_RESPONSE);
}

INSTANTIATE_TEST_SUITE_P(Partners, SplitterBench, all_styles(), style_name);

}  // namespace
}  // namespace gputlm::test
