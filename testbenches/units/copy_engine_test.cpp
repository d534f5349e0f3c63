#include "modules/copy_engine/copy_engine.h"

#include <optional>

#include "interconnect/tlm/line_splitter.h"
#include "testbenches/support/bench.h"

namespace gputlm::test {
namespace {

using Side = CopyMessage::Side;

class CopyBench : public Bench {
 protected:
  static constexpr Address kDevice = PageTable::kFirstAddress;
  static constexpr Cycles kHostLatency = 1000;

  void build(Mode mode = Mode::kTimed) {
    // The two pages are the other way round in physical memory.
    pages.map(kDevice, PageTable::kPageBytes);
    pages.map(kDevice + PageTable::kPageBytes, 0);
    commands.socket.bind(
        engine.emplace("engine", clock, config, pages, mode).from_command_processor);
    commands.socket.on_message = [this](EngineMessage&) { done_at = clock.now(); };
    engine->to_bus.bind(host.socket);
    engine->to_memory.bind(
        splitter.emplace("splitter", clock, config.width, TargetPort::kUnlimited).in);
    splitter->out.bind(device.socket);
    host.bytes = pattern(host.bytes.size());
    sc_core::sc_start(sc_core::SC_ZERO_TIME);
  }
  /// Without the setup.
  Cycles time_of(const CopyMessage& copy) {
    const Cycles start = clock.now();
    EngineMessage message{EngineMessage::kStart, copy};
    commands.socket.send(message);
    run();
    return done_at - start - clock.cycles_in(config.setup);
  }
  void check_unaligned_round_trip() {
    const Address straddling = kDevice + PageTable::kPageBytes - 3001;
    time_of({{Side::kDevice, kDevice + 7}, {Side::kHost, 11}, 9000});
    time_of({{Side::kDevice, straddling}, {Side::kDevice, kDevice + 7}, 9000});
    time_of({{Side::kDevice, straddling + 2}, {Side::kPattern, 0x44332211}, 3});
    time_of({{Side::kHost, 50'001}, {Side::kDevice, straddling}, 9000});
    std::vector<Byte> expected = pattern(host.bytes.size());
    std::copy_n(&expected[11], 9000, &expected[50'001]);
    std::copy_n("\x22\x33\x44", 3, &expected[50'003]);
    EXPECT_EQ(host.bytes, expected);
  }

  CopyEngine::Config config;
  PageTable pages;
  Stub<UnitInitiator<EngineMessage>> commands{"commands"};
  PlainMemory host{
      "host", 64 * kKiB, PlainMemory::Style::kFourPhases, {cycles(0), cycles(kHostLatency)}};
  PlainMemory device{"device", 2 * PageTable::kPageBytes, PlainMemory::Style::kCompleted, {}};
  std::optional<CopyEngine> engine;
  std::optional<LineSplitter> splitter;
  Cycles done_at = 0;
};

TEST_F(CopyBench, ItsBuffersBoundWhatIsUnderWay) {
  config.host_buffers.set(2);
  config.width.set(kLineBytes);
  config.link_width.set(64 * kKiB);
  build();
  const Cycles write_time = config.chunk / config.width;
  // Four rounds for each buffer, and the second buffer runs one write behind the first.
  // A read takes a cycle to leave.
  EXPECT_EQ(time_of({{Side::kDevice, kDevice}, {Side::kHost, 0}, 8 * config.chunk}),
            1 + 4 * (1 + kHostLatency + write_time) + write_time);
}

TEST_F(CopyBench, AFillRunsAtItsWidth) {
  config.width.set(256);
  build();
  EXPECT_EQ(time_of({{Side::kDevice, kDevice}, {Side::kPattern, 0}, kMiB}), 1 + kMiB / 256);
}

TEST_F(CopyBench, MovesUnalignedBytesAcrossPages) {
  build();
  check_unaligned_round_trip();
}

TEST_F(CopyBench, DoesTheSameInFunctionalModeWithNoTransactions) {
  build(Mode::kFunctional);
  check_unaligned_round_trip();
  EXPECT_EQ(host.requests + device.requests, 0);
}

}  // namespace
}  // namespace gputlm::test
