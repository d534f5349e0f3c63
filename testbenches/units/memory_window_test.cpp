// The parts with which the memory system runs in windows.
#include <algorithm>
#include <list>
#include <random>

#include "interconnect/noc/backpressure_tracker.h"
#include "interconnect/tlm/record_ports.h"
#include "modules/common/cache/cache_array.h"
#include "testbenches/support/bench.h"

namespace gputlm::test {
namespace {

/// Tickers that wake each other at random, now or later, and log their ticks.
class RandomTickers {
 public:
  using Log = std::vector<std::pair<Cycles, unsigned>>;
  static constexpr Cycles kLastCycle = 1000;

  RandomTickers(Clock& clock, unsigned count) {
    for (unsigned index = 0; index < count; ++index) {
      group.add_ticker(tickers_.emplace_back(clock, [this, index](Cycles cycle) {
        log.emplace_back(cycle, index);
        if (cycle >= kLastCycle) return;
        tickers_[index].wake_at(cycle + 1 + random_() % 300);
        tickers_[random_() % tickers_.size()].wake_at(cycle + random_() % 3 * 20);
      }));
      tickers_.back().wake_at(index);
    }
  }

  TickerGroup group;
  Log log;

 private:
  std::deque<Ticker> tickers_;
  std::mt19937 random_{1};
};

class TickerGroupTest : public Bench, public testing::WithParamInterface<unsigned> {};

TEST_P(TickerGroupTest, RunsItsTickersInTheOrderOfTheClockAndCanReturnToIt) {
  RandomTickers expected(clock, GetParam());
  RandomTickers actual(clock, GetParam());
  constexpr Cycles kWindow = 100;
  Ticker runner(
      clock,
      [&](Cycles cycle) {
        actual.group.run_until(cycle - kWindow, cycle);
        EXPECT_GE(actual.group.get_next_cycle(), cycle);
        cycle < RandomTickers::kLastCycle / 2 ? runner.wake_at(cycle + kWindow)
                                              : actual.group.attach_to_clock();
      },
      Ticker::Phase::kFirst);
  actual.group.detach_from_clock();
  runner.wake_at(kWindow);
  run();
  EXPECT_GT(expected.log.size(), 10 * GetParam());
  EXPECT_EQ(actual.log, expected.log);
}
INSTANTIATE_TEST_SUITE_P(Sizes, TickerGroupTest, testing::Values(4, 100));

TEST_F(Bench, TickersRunByPhaseAndThenInOrderOfConstruction) {
  std::string order;
  Ticker last(
      clock, [&](Cycles) { order += 'd'; }, Ticker::Phase::kLast);
  Ticker second(clock, [&](Cycles) { order += 'b'; });
  Ticker third(clock, [&](Cycles) { order += 'c'; });
  Ticker first(
      clock, [&](Cycles) { order += 'a'; }, Ticker::Phase::kFirst);
  for (Ticker* ticker : {&third, &last, &first, &second}) ticker->wake_at(5);
  run();
  EXPECT_EQ(order, "abcd");
}

TEST(BackpressureTracker, StopsAnInputFromTheCycleOfTheSignal) {
  BackpressureTracker tracker({1, 40}, 100);
  std::vector<unsigned> resumed;
  const auto advance_to = [&](Cycles cycle) {
    tracker.advance_to(cycle, [&](unsigned input) { resumed.push_back(input); });
  };
  advance_to(1'000'000);
  for (unsigned i = 0; i < 40; ++i) tracker.schedule_change(1, 1, 1'000'010);
  tracker.schedule_change(1, -1, 1'000'100);
  advance_to(1'000'009);
  EXPECT_FALSE(tracker.is_stopped(1));
  advance_to(1'000'010);
  EXPECT_TRUE(tracker.is_stopped(1));
  EXPECT_FALSE(tracker.is_stopped(0));
  EXPECT_EQ(tracker.find_next_change(), 1'000'100);
  advance_to(1'000'100);
  EXPECT_FALSE(tracker.is_stopped(1));
  EXPECT_THAT(resumed, testing::ElementsAre(1));
  EXPECT_EQ(tracker.find_next_change(), kNever);
}

TEST(CacheArray, EvictsLikeAnLruListForAnyNumberOfWays) {
  for (const unsigned way_count : {1, 3, 8, 16, 37}) {
    CacheArray<std::uint64_t> cache(way_count * kLineBytes, way_count);
    std::list<Address> expected;  // Most recently used first.
    std::mt19937 random(way_count);
    for (unsigned access = 0; access < 5000; ++access) {
      const Address line = random() % (2 * way_count) * kLineBytes;
      const bool is_expected_hit = std::count(expected.begin(), expected.end(), line) != 0;
      auto slot = cache.find(line);
      ASSERT_EQ(slot != cache.kNoSlot, is_expected_hit) << way_count << " ways, access " << access;
      if (!is_expected_hit)
        slot = cache.allocate(
            line, [](std::uint64_t) { return true; },
            [&](auto victim) {
              EXPECT_EQ(cache.address(victim), expected.back());
              expected.pop_back();
            });
      expected.remove(line);
      const bool demotes = random() % 8 == 0;
      if (demotes) cache.demote(slot);
      expected.insert(demotes ? expected.end() : expected.begin(), line);
    }
  }
}

/// An initiator and a target with room for two requests, which serves one each ten cycles.
struct RecordPair : sc_core::sc_module {
  static constexpr unsigned kRequestCount = 5;

  RecordPair(const sc_core::sc_module_name& name, Clock& clock)
      : sc_module(name),
        initiator("initiator", clock, RecordInitiator::Credits::kReturned),
        target("target", clock, 2),
        sender(clock, [this](Cycles cycle) { send_requests(cycle); }),
        server(clock, [this](Cycles cycle) { serve_request(cycle); }) {
    initiator.bind(target);
    initiator.on_wake = [](Cycles /*cycle*/) {};
    target.on_wake = [this](Cycles cycle) { server.wake_at(std::max(cycle, free_at)); };
    sender.wake_at(0);
  }
  void send_requests(Cycles cycle) {
    std::vector<TimedRequest> requests;
    for (unsigned i = 0; i < kRequestCount; ++i) {
      requests.push_back({cycle + 3 + i, Request::make(Request::kRead, i, &data[i], 1)});
      requests.back().request.token = i;
    }
    initiator.send_requests(requests.data(), requests.size());
  }
  void serve_request(Cycles cycle) {
    const Request request = target.get_requests().front();
    perform(request, &memory[request.address]);
    target.send_response(cycle + 7, Response::make(request));
    target.discard_request();
    free_at = cycle + 10;
    target.return_credit(cycle);
    server.wake_at(std::max(target.get_next_cycle(), free_at));
  }

  RecordInitiator initiator;
  RecordTarget target;
  Ticker sender;
  Ticker server;
  Cycles free_at = 0;
  std::vector<Byte> memory = pattern(kRequestCount);
  std::vector<Byte> data = std::vector<Byte>(kRequestCount);
};

TEST_F(Bench, RecordsAndGenericPayloadsHaveTheSameTiming) {
  RecordPair with_records("unmonitored", clock);
  RecordPair with_payloads("monitored", clock);
  run();
  EXPECT_NE(with_records.initiator.get_record_target(), nullptr);
  EXPECT_EQ(with_payloads.initiator.get_record_target(), nullptr);
  for (RecordPair* pair : {&with_records, &with_payloads}) {
    EXPECT_EQ(pair->data, pair->memory);
    std::vector<Cycles> credit_cycles;
    for (auto& credits = pair->initiator.credits; !credits.empty(); credits.pop())
      credit_cycles.push_back(credits.next_cycle());
    EXPECT_THAT(credit_cycles, testing::ElementsAre(3, 4, 5, 13, 23)) << pair->name();
    for (unsigned i = 0; i < RecordPair::kRequestCount; ++i) {
      ASSERT_EQ(pair->initiator.responses.next_cycle(), 3 + 10 * i + 7) << pair->name();
      EXPECT_EQ(pair->initiator.responses.pop().token, i);
    }
  }
}

}  // namespace
}  // namespace gputlm::test
