#include "interconnect/kernel/quantum_scheduler.h"

#include <array>

#include "interconnect/link/link.h"
#include "interconnect/link/pcie.h"
#include "modules/common/os/thread_team.h"
#include "testbenches/support/bench.h"

namespace gputlm::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

constexpr Cycles kQuantum = 100;

/// Two clocks under a scheduler with two threads.
class ConcurrentClocks : public Bench {
 protected:
  ConcurrentClocks() {
    scheduler.add_clock(first);
    scheduler.add_clock(second, [this] { return is_second_isolated; });
  }
  void schedule_tick(Clock& owner, Cycles cycle, std::function<void()> action) {
    tickers.emplace_back(owner, [action = std::move(action)](Cycles /*cycle*/) { action(); })
        .wake_at(cycle);
  }
  static void expect_error(const std::string& text) {
    EXPECT_THAT(run, testing::ThrowsMessage<sc_core::sc_report>(HasSubstr(text)));
  }

  std::shared_ptr<ThreadTeam> threads = std::make_shared<ThreadTeam>(2);
  QuantumScheduler scheduler{"scheduler", kQuantum, threads};
  Clock first{"first", clock.frequency()};
  Clock second{"second", clock.frequency()};
  bool is_second_isolated = true;
  std::deque<Ticker> tickers;
  std::vector<std::string> events;
};

TEST_F(ConcurrentClocks, DeferredActionsAndSuspendedTicksRunInClockOrder) {
  const auto defer_event = [this](Clock& owner, const char* name) {
    owner.run_serially([this, name] {
      EXPECT_FALSE(ThreadTeam::is_worker_thread());
      events.emplace_back(name);
    });
  };
  schedule_tick(second, 110, [&] { defer_event(second, "second at 110"); });
  schedule_tick(first, 120, [&] {
    defer_event(first, "first at 120");
    first.suspend_quantum();
  });
  schedule_tick(first, 120, [&] {
    EXPECT_FALSE(first.is_concurrent());
    events.push_back("resumed at " + std::to_string(first.now()));
  });
  schedule_tick(second, 199, [&] { defer_event(second, "second at 199"); });
  schedule_tick(second, 199,
                [&] { second.run_before_resumption([this] { events.emplace_back("priority"); }); });
  schedule_tick(first, 200, [&] { events.emplace_back("next quantum"); });
  run();
  EXPECT_THAT(events, ElementsAre("priority", "first at 120", "resumed at 120", "second at 110",
                                  "second at 199", "next quantum"));
  EXPECT_EQ(threads->get_worker_job_count() != 0, threads->get_thread_count() > 1);
}

TEST_F(ConcurrentClocks, AQuantumIsSerialWithOneDueClockOrOneThatIsNotIsolated) {
  std::vector<bool> concurrent_flags;
  for (const Cycles cycle : {100, 200, 300})
    schedule_tick(first, cycle, [&] { concurrent_flags.push_back(first.is_concurrent()); });
  schedule_tick(second, 200, [&] { is_second_isolated = false; });
  schedule_tick(second, 300, [&] { EXPECT_EQ(concurrent_flags.size(), 3); });
  run();
  EXPECT_THAT(concurrent_flags, ElementsAre(false, true, false));
}

TEST_F(ConcurrentClocks, AClockThatRequiresTheKernelThreadKeepsAllClocksOnIt) {
  first.require_kernel_thread();
  schedule_tick(first, 100, [&] { EXPECT_TRUE(first.is_concurrent()); });
  schedule_tick(second, 100, [&] { events.emplace_back("second"); });
  run();
  EXPECT_THAT(events, ElementsAre("second"));
  EXPECT_EQ(threads->get_worker_job_count(), 0);
}

TEST_F(ConcurrentClocks, TheExceptionOfTheFirstClockIsRethrown) {
  schedule_tick(second, 100, [] { throw std::runtime_error("error in second"); });
  schedule_tick(first, 150, [] { throw std::runtime_error("error in first"); });
  expect_error("error in first");
}

/// A PCIe link with few credits and tags, and at each end a requester and a memory.
struct LinkedEnds : sc_core::sc_module {
  struct End : sc_core::sc_module {
    End(const sc_core::sc_module_name& name, Clock& clock, Link::Direction& outward,
        Link::Direction& inward)
        : sc_module(name), requester("requester", clock), memory("memory", clock, wire) {
      requester.port.bind(outward.in);
      inward.out.bind(memory);
      memory.on_request = [this](Payload& payload, Cycles cycle) {
        transfer(payload, &bytes[payload.get_address()]);
        memory.respond(payload, cycle + 3);
      };
    }
    Wire wire;
    Requester requester;
    TargetPort memory;
    std::array<Byte, kKiB> bytes{};
  };

  LinkedEnds(const sc_core::sc_module_name& name, Clock& first, Clock& second)
      : sc_module(name),
        link("link", first, second, make_format()),
        upstream("upstream", first, link.down, link.up),
        downstream("downstream", second, link.up, link.down) {
    for (unsigned index = 0; index < 60; ++index) {
      Requester& requester = (index % 2 == 0 ? upstream : downstream).requester;
      Requester::Exchange& write = requester.write(0, pattern(200, index), 7 * index);
      write.transaction->extension.posted = index % 3 == 0;
      exchanges.push_back(&write);
      exchanges.push_back(&requester.read(0, 200, 7 * index));
    }
  }
  static LinkFormat make_format() {
    PcieConfig pcie;
    pcie.latency.set(kQuantum * kNanosecond);
    pcie.tags.set(2);
    pcie.buffer.set(kKiB);
    return pcie.format();
  }

  Link link;
  End upstream;
  End downstream;
  std::vector<const Requester::Exchange*> exchanges;
};

TEST_F(ConcurrentClocks, ALinkHasTheSameTimingAsOnOneClock) {
  const LinkedEnds expected("expected", clock, clock);
  const LinkedEnds actual("actual", first, second);
  run();
  for (std::size_t index = 0; index < expected.exchanges.size(); ++index) {
    EXPECT_TRUE(actual.exchanges[index]->ok()) << index;
    EXPECT_EQ(actual.exchanges[index]->answered_at, expected.exchanges[index]->answered_at);
    EXPECT_EQ(actual.exchanges[index]->data, expected.exchanges[index]->data) << index;
  }
  EXPECT_GT(expected.link.up.stats().blocked_cycles.value(), 0);
  EXPECT_EQ(actual.link.up.get_receiver_stats().blocked_cycles.value(),
            expected.link.up.stats().blocked_cycles.value());
}

TEST_F(ConcurrentClocks, ALinkRejectsUntimedAccessInAConcurrentQuantum) {
  LinkedEnds ends("ends", first, second);
  Byte byte = 0;
  schedule_tick(second, 1,
                [&] { ends.downstream.requester.port.debug(tlm::TLM_READ_COMMAND, 16, &byte, 1); });
  expect_error("ends.link: untimed access to 0x10 in a concurrent quantum");
}

}  // namespace
}  // namespace gputlm::test
