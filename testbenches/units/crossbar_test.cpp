#include "interconnect/crossbar.h"

#include <set>

#include "testbenches/support/bench.h"

namespace gputlm::test {
namespace {

TEST(Interleave, GivesEachTargetADenseRangeForAnyCount) {
  for (const unsigned targets : {1, 3, 80, 144}) {
    std::set<std::pair<unsigned, Address>> places;
    for (Address address = 0; address < Address{targets} * 64 * 512; address += 512) {
      const Router::Place place = interleave(address, targets, 9);
      EXPECT_LT(place.target, targets);
      EXPECT_LT(place.address, 64 * 512);
      places.emplace(place.target, place.address);
    }
    EXPECT_EQ(places.size(), targets * 64);
  }
}

TEST(Interleave, SpreadsAStrideOfAllTargets) {
  std::set<unsigned> targets;
  for (Address i = 0; i < 160; ++i) targets.insert(interleave(i * 80 * 512, 80, 9).target);
  EXPECT_GE(targets.size(), 72);
}

class CrossbarBench : public Bench {
 protected:
  CrossbarBench(
      std::initializer_list<std::pair<Param Crossbar::Config::*, const char*>> changes = {}) {
    config.clock.set(0);
    config.gpc_width.set(0);
    config.gpc_request_width.set(0);
    for (const auto& [key, value] : changes) (config.*key).parse(value);
    crossbar.emplace("crossbar", clock, config, std::vector<Crossbar::Input>(2, {config.width, 0}),
                     2);
    for (unsigned i = 0; i < 2; ++i) {
      const std::string number = std::to_string(i);
      requesters.emplace_back(("requester" + number).c_str(), clock).port.bind(crossbar->inputs[i]);
      crossbar->outputs[i].bind(memories
                                    .emplace_back(("memory" + number).c_str(), kMiB,
                                                  PlainMemory::Style::kCompleted,
                                                  PlainMemory::Timing{})
                                    .socket);
    }
  }

  /// Each input reads or writes 100 lines at an output of its own.
  Cycles time_of_both(bool writes) {
    const Requester::Exchange* last = nullptr;
    for (unsigned i = 0; i < 200; ++i) {
      const Address address = i % 2 * config.interleave;
      last = writes ? &requesters[i % 2].write(address, pattern(kLineBytes), clock.now())
                    : &requesters[i % 2].read(address, kLineBytes, clock.now());
    }
    const Cycles start = clock.now();
    run();
    return last->answered_at - start;
  }

  Crossbar::Config config;
  std::optional<Crossbar> crossbar;
  std::deque<Requester> requesters;
  std::deque<PlainMemory> memories;
  const Cycles line_time = kLineBytes / config.width;
};

TEST_F(CrossbarBench, AReadPaysLatencyBothWaysAndItsDataOnce) {
  const auto& read = requesters[0].read(0, kLineBytes, 0);
  run();
  EXPECT_EQ(read.answered_at, 1 + config.latency + line_time + config.latency);
}

TEST_F(CrossbarBench, WritesToOneOutputShareItsWidth) {
  constexpr unsigned kEach = 100;
  const Requester::Exchange* last = nullptr;
  for (unsigned i = 0; i < 2 * kEach; ++i)
    last = &requesters[i % 2].write(0, pattern(kLineBytes), 0);
  run();
  EXPECT_EQ(last->answered_at, line_time * 2 * kEach + 2 * config.latency + 1);
}

TEST_F(CrossbarBench, WritesToDifferentOutputsDoNotContend) {
  constexpr unsigned kEach = 100;
  const Requester::Exchange* last = nullptr;
  for (unsigned i = 0; i < 2 * kEach; ++i)
    last = &requesters[i % 2].write(i % 2 * config.interleave, pattern(kLineBytes, i), 0);
  run();
  EXPECT_EQ(last->answered_at, line_time * kEach + 2 * config.latency + 1);
  EXPECT_EQ(memories[1].bytes[0], pattern(1, 2 * kEach - 1)[0]);
}

TEST_F(CrossbarBench, RefusesAnAccessThatSpansTwoOutputs) {
  const auto& read = requesters[0].read(config.interleave - 4, 8, 0);
  run();
  EXPECT_EQ(read.transaction->get_response_status(), tlm::TLM_BURST_ERROR_RESPONSE);
}

TEST_F(CrossbarBench, SplitsDebugTransportAcrossOutputs) {
  sc_core::sc_start(sc_core::SC_ZERO_TIME);
  std::vector<Byte> written = pattern(5000);
  std::vector<Byte> read(written.size());
  EXPECT_TRUE(
      requesters[0].port.debug(tlm::TLM_WRITE_COMMAND, 100, written.data(), written.size()));
  EXPECT_TRUE(requesters[1].port.debug(tlm::TLM_READ_COMMAND, 100, read.data(), read.size()));
  EXPECT_EQ(read, written);
  EXPECT_GT(memories[1].bytes_written, 2000);
}

struct NarrowGpc : CrossbarBench {
  NarrowGpc() : CrossbarBench({{&Crossbar::Config::gpc_width, "32B"}}) {}
};
TEST_F(NarrowGpc, ItsSmsShareItsWidthEachWay) {
  for (const bool writes : {false, true})
    EXPECT_NEAR(time_of_both(writes), 200.0 * kLineBytes / 32 + 2 * config.latency, 3);
}

struct NarrowRequests : CrossbarBench {
  NarrowRequests()
      : CrossbarBench({{&Crossbar::Config::gpc_width, "1KiB"},
                       {&Crossbar::Config::gpc_request_width, "32B"}}) {}
};
TEST_F(NarrowRequests, SlowWritesAndNotReads) {
  EXPECT_NEAR(time_of_both(true), 200.0 * kLineBytes / 32 + 2 * config.latency, 3);
  // The 200 requests of a sector's worth each take as long as the responses, and overlap them.
  EXPECT_LT(time_of_both(false), 1.25 * 100 * line_time + 2 * config.latency);
}

struct SlowCrossbar : CrossbarBench {
  SlowCrossbar() : CrossbarBench({{&Crossbar::Config::clock, "500MHz"}}) {}
};
TEST_F(SlowCrossbar, LatencyAndWidthAreOfItsOwnCycles) {
  EXPECT_NEAR(time_of_both(false), 2 * (100 * line_time + 2 * config.latency), 3);
}

/// Two inputs write to one output, which serves each at half of the rate that it could send.
struct CongestedCrossbar : CrossbarBench {
  CongestedCrossbar()
      : CrossbarBench(
            {{&Crossbar::Config::queue, "4"}, {&Crossbar::Config::backpressure_latency, "10"}}) {}
};
TEST_F(CongestedCrossbar, BackpressureHoldsRequestsForAnIdleOutputBehindTheOthers) {
  constexpr unsigned kWriteCount = 200;
  const Requester::Exchange* last_write = nullptr;
  for (unsigned i = 0; i < 2 * kWriteCount; ++i)
    last_write = &requesters[i % 2].write(0, pattern(kLineBytes), 0);
  const auto& read = requesters[0].read(config.interleave, kSectorBytes, 0);
  run();
  // Without back-pressure, the read would have entered after half of that time.
  const Cycles output_busy_time = 2 * kWriteCount * line_time;
  EXPECT_GT(read.answered_at,
            output_busy_time - 4 * (config.latency + config.backpressure_latency));
  EXPECT_LT(last_write->answered_at, output_busy_time * 3 / 2);
}

struct IdealCrossbar : CrossbarBench {
  IdealCrossbar()
      : CrossbarBench({{&Crossbar::Config::ideal, "on"}, {&Crossbar::Config::gpc_width, "1B"}}) {}
};
TEST_F(IdealCrossbar, HasOnlyLatency) { EXPECT_EQ(time_of_both(false), 2 * config.latency); }

}  // namespace
}  // namespace gputlm::test
