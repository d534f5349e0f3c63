#include <tlm_utils/simple_initiator_socket.h>

#include "testbenches/support/bench.h"

namespace gputlm::test {
namespace {

using testing::ElementsAre;
using testing::Pair;

using ClockBench = Bench;

TEST_F(ClockBench, TickersOfOneEdgeRunInOrderOfConstruction) {
  std::vector<std::pair<Cycles, int>> ticks;
  std::deque<Ticker> tickers;
  for (int i = 0; i < 5000; ++i)
    tickers.emplace_back(clock, [&ticks, i](Cycles cycle) { ticks.emplace_back(cycle, i); });
  tickers[4999].wake_at(7);
  tickers[70].wake_at(7);
  tickers[3].wake_at(100'000);
  tickers[1].wake_at(9);
  tickers[1].wake_at(7);
  run();
  EXPECT_THAT(ticks, ElementsAre(Pair(7, 1), Pair(7, 70), Pair(7, 4999), Pair(100'000, 3)));
  EXPECT_EQ(sc_core::sc_time_stamp(), cycles(100'000));
}

TEST_F(ClockBench, SleepsBetweenTheEdgesThatAreAskedFor) {
  std::vector<Cycles> ticks;
  Ticker ticker(clock, [&](Cycles cycle) {
    ticks.push_back(cycle);
    if (ticks.size() < 600) ticker.wake_at(cycle + ticks.size());
  });
  ticker.wake_at(0);
  run();
  EXPECT_EQ(ticks.back(), 599 * 600 / 2);
  EXPECT_LE(sc_core::sc_delta_count(), 2 * ticks.size());
}

class InitiatorBench : public Bench, public testing::WithParamInterface<PlainMemory::Style> {};

TEST_P(InitiatorBench, WaitsForEachKindOfTargetToEndTheRequest) {
  constexpr Cycles kAccept = 3;
  constexpr Cycles kRespond = 10;
  Requester requester("requester", clock);
  PlainMemory memory("memory", kKiB, GetParam(), {cycles(kAccept), cycles(kRespond)});
  requester.port.bind(memory.socket);
  const auto& write = requester.write(64, pattern(8), 5);
  const auto& read = requester.read(64, 8, 5);
  run();
  EXPECT_EQ(write.answered_at, 5 + kRespond);
  EXPECT_EQ(read.answered_at,
            5 + (GetParam() == PlainMemory::Style::kFourPhases ? kAccept : kRespond) + kRespond);
  EXPECT_EQ(read.data, pattern(8));
}
INSTANTIATE_TEST_SUITE_P(Partners, InitiatorBench, all_styles(), style_name);

/// Holds each request for a fixed time, and has room for only so many.
struct SlowTarget : sc_core::sc_module {
  static constexpr Cycles kService = 20;
  SlowTarget(const sc_core::sc_module_name& name, Clock& clock, unsigned capacity)
      : sc_module(name), port("port", clock, wire, capacity), ticker(clock, [this](Cycles cycle) {
          while (held.next_cycle() <= cycle) {
            port.respond(*held.pop(), cycle);
            port.make_room();
          }
          ticker.wake_at(held.next_cycle());
        }) {
    port.on_request = [this](Payload& payload, Cycles cycle) {
      held.push(cycle + kService, &payload);
      ticker.wake_at(held.next_cycle());
    };
  }
  Wire wire;
  TargetPort port;
  Ticker ticker;
  TimedQueue<Payload*> held;
};

using TargetBench = Bench;

TEST_F(TargetBench, WithholdsEndRequestWhileFull) {
  Requester requester("requester", clock);
  SlowTarget target("target", clock, 2);
  requester.port.bind(target.port);
  std::vector<const Requester::Exchange*> reads(6);
  for (auto& read : reads) read = &requester.read(0, 4, 0);
  run();
  for (unsigned i = 0; i < reads.size(); ++i)
    EXPECT_EQ(reads[i]->answered_at, (i / 2 + 1) * SlowTarget::kService);
}

struct ForeignInitiator : sc_core::sc_module {
  explicit ForeignInitiator(const sc_core::sc_module_name& name) : sc_module(name) {
    socket.register_nb_transport_bw(this, &ForeignInitiator::on_backward);
  }
  tlm::tlm_sync_enum on_backward(Payload& payload, tlm::tlm_phase& phase, sc_core::sc_time& delay) {
    if (phase == tlm::BEGIN_RESP)
      responses.emplace_back(&payload, sc_core::sc_time_stamp() + delay);
    return tlm::TLM_ACCEPTED;
  }
  void send(Payload& payload, tlm::tlm_phase phase) {
    sc_core::sc_time delay;
    socket->nb_transport_fw(payload, phase, delay);
  }
  tlm_utils::simple_initiator_socket<ForeignInitiator> socket{"socket"};
  std::vector<std::pair<Payload*, sc_core::sc_time>> responses;
};

TEST_F(TargetBench, HoldsAResponseUntilTheLastHasEnded) {
  ForeignInitiator initiator("initiator");
  SlowTarget target("target", clock, 2);
  initiator.socket.bind(target.port);
  Pool pool;
  Transaction& first = pool.take();
  Transaction& second = pool.take();
  sc_core::sc_spawn([&] {
    initiator.send(first, tlm::BEGIN_REQ);
    initiator.send(second, tlm::BEGIN_REQ);
    sc_core::wait(cycles(50));
    initiator.send(first, tlm::END_RESP);
  });
  run();
  EXPECT_THAT(initiator.responses,
              ElementsAre(Pair(&first, cycles(SlowTarget::kService)), Pair(&second, cycles(50))));
  EXPECT_EQ(first.get_ref_count(), 1);
}

TEST_F(TargetBench, ServesBlockingTransportFromSeveralThreads) {
  ForeignInitiator initiator("initiator");
  SlowTarget target("target", clock, 1);
  initiator.socket.bind(target.port);
  std::vector<sc_core::sc_time> ends;
  for (int thread = 0; thread < 2; ++thread) {
    sc_core::sc_spawn([&] {
      Payload payload;
      sc_core::sc_time delay = cycles(4);
      initiator.socket->b_transport(payload, delay);
      EXPECT_TRUE(payload.is_response_ok());
      ends.push_back(sc_core::sc_time_stamp() + delay);
    });
  }
  run();
  EXPECT_THAT(ends,
              ElementsAre(cycles(4 + SlowTarget::kService), cycles(4 + 2 * SlowTarget::kService)));
}

}  // namespace
}  // namespace gputlm::test
