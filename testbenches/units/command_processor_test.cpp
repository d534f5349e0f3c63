#include "modules/command_processor/command_processor.h"

#include "testbenches/support/bench.h"
#include "testbenches/support/ptx.h"

namespace gputlm::test {
namespace {

using testing::ElementsAre;
using testing::Pair;

/// Plays the driver, and two SMs that each hold two blocks for a fixed time.
class CommandBench : public Bench, protected CommandObserver {
 protected:
  static constexpr Cycles kFetchTime = 40;
  static constexpr Cycles kBlockTime = 100;
  static constexpr Bytes kRingSize = 402;
  static constexpr Address kSignalAddress = 512;

  CommandBench() {
    config.launch_setup.set(500);
    config.launch_decode.set(0);
    config.dispatch_interval.set(3);
    processor.add_observer(*this);
    driver.port.bind(processor.registers);
    processor.to_bus.bind(host.socket);
    processor.to_mmu.bind(mmu.socket);
    processor.to_memory.bind(device.socket);
    for (auto& socket : processor.to_copy_engines) {
      socket.bind(copy_engines.emplace_back(sc_core::sc_gen_unique_name("copy_engine")).socket);
    }
    for (unsigned sm = 0; sm < 2; ++sm) {
      auto& socket = sms.emplace_back(sm == 0 ? "sm0" : "sm1").socket;
      processor.to_sms[sm].bind(socket);
      socket.on_message = [this, sm](BlockMessage& message) {
        message.count = 2;
        message.needed = {1};
        message.available = {2};
        if (message.kind != BlockMessage::kLaunch) return;
        placements.emplace_back(message.cycle - began_at, sm);
        running.push(message.cycle + kBlockTime, {sm, message.launch});
        ticker.wake_at(running.next_cycle());
      };
    }
    write(Register::kRingSize, kRingSize);
    processor.kernels().push_back(kernel_with(""));
  }

  void write(Register which, std::uint64_t value) {
    driver.write(static_cast<Address>(which), bytes_of(value), clock.now());
  }
  template <typename Body>
  void submit(const Body& body, QueueId queue = 1) {
    const std::vector<Byte> parameters(Body::kKind == CommandKind::kLaunch ? sizeof(Address) : 0);
    for (const Byte byte : encode(queue, body, parameters))
      host.bytes[written++ % kRingSize] = byte;
  }
  Signal run_to_signal(std::uint64_t value) {
    submit(SignalCommand{kSignalAddress, value});
    write(Register::kDoorbell, written);
    run();
    Signal signal{};
    std::memcpy(&signal, &host.bytes[kSignalAddress], sizeof(signal));
    return signal;
  }

  void finish_block(Cycles cycle) {
    const auto [sm, launch] = running.pop();
    for (const auto kind : {BlockMessage::kRetired, BlockMessage::kSettled}) {
      BlockMessage report{kind, cycle, launch};
      sms[sm].socket.send(report);
    }
    ticker.wake_at(running.next_cycle());
  }
  void kernel_began(const KernelProgress& /*kernel*/, Cycles cycle) override { began_at = cycle; }
  void kernel_ended(const KernelProgress& /*kernel*/, Cycles cycle, bool /*aborted*/) override {
    ended_at = cycle;
  }

  CommandProcessor::Config config;
  PageTable pages;
  CommandProcessor processor{"processor", clock,
                             config,      {Floorplan(2), 64, 4, Mode::kTimed},
                             pages,       PolicySettings().make<PlacementPolicy>(config.placement)};
  Stub<UnitTarget<ResidencyMessage>> mmu{"mmu"};
  Requester driver{"driver", clock};
  PlainMemory host{"host", kKiB, PlainMemory::Style::kCompleted, {cycles(0), cycles(kFetchTime)}};
  PlainMemory device{"device", kKiB, PlainMemory::Style::kCompleted, {}};
  std::deque<Stub<UnitTarget<EngineMessage>>> copy_engines;
  std::deque<Stub<UnitTarget<BlockMessage>>> sms;
  Ticker ticker{clock, [this](Cycles cycle) { finish_block(cycle); }};
  TimedQueue<std::pair<unsigned, const isa::Launch*>> running;
  std::vector<std::pair<Cycles, unsigned>> placements;
  std::uint64_t written = 0;
  Cycles began_at = 0;
  Cycles ended_at = 0;
};

TEST_F(CommandBench, DealsBlocksRoundRobinAndThenWhereThereIsRoom) {
  submit(LaunchCommand{0, {{5}, {32}}, 0});
  const Signal signal = run_to_signal(1);
  EXPECT_EQ(began_at, kFetchTime);
  EXPECT_THAT(placements, ElementsAre(Pair(500, 0), Pair(503, 1), Pair(506, 0), Pair(509, 1),
                                      Pair(500 + kBlockTime, 0)));
  EXPECT_EQ(ended_at - began_at, 500 + 2 * kBlockTime);
  EXPECT_EQ(signal.time, ended_at * kNanosecond);
}

TEST_F(CommandBench, ALaunchIsDecodedFirstUnlessItIsAGraphs) {
  config.launch_decode.set(700);
  config.graph_setup.set(200);
  submit(LaunchCommand{0, {{1}, {32}}});
  submit(LaunchCommand{0, {{1}, {32}}, 1});
  run_to_signal(1);
  EXPECT_THAT(placements, ElementsAre(Pair(500, 0), Pair(200, 0)));
  EXPECT_EQ(began_at, kFetchTime + 700 + 500 + kBlockTime);
}

TEST_F(CommandBench, QueuesRunSideBySideUnlessOneWaitsForAnother) {
  const LaunchCommand launch{0, {{1}, {32}}};
  submit(launch, 2);
  submit(launch, 3);
  submit(WaitCommand{3, 1});
  submit(launch);
  run_to_signal(1);
  EXPECT_THAT(placements, ElementsAre(Pair(500, 0), Pair(503, 1), Pair(500, 0)));
  EXPECT_EQ(began_at, kFetchTime + 503 + kBlockTime);
}

TEST_F(CommandBench, FollowsTheRingRoundItsEnd) {
  for (std::uint64_t i = 0; i < 10; ++i) {
    const Address page = PageTable::kFirstAddress + i * PageTable::kPageBytes;
    submit(MapCommand{page, (20 - i) * PageTable::kPageBytes, 1});
    EXPECT_EQ(run_to_signal(i + 1).value, i + 1);
    EXPECT_EQ(pages.translate(page + 5, false).physical, (20 - i) * PageTable::kPageBytes + 5);
  }
}

TEST_F(CommandBench, RefusesARegisterThatDoesNotExist) {
  const auto& read = driver.read(0x100, 8, 0);
  run();
  EXPECT_EQ(read.transaction->get_response_status(), tlm::TLM_ADDRESS_ERROR_RESPONSE);
}

}  // namespace
}  // namespace gputlm::test
