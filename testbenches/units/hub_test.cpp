#include "interconnect/noc/hub.h"

#include "testbenches/support/bench.h"

namespace gputlm::test {
namespace {

/// The hub of GPU 0, with one copy engine and an NVLink port that leads to GPU 1.
class HubTest : public Bench {
 protected:
  static constexpr Bytes kWidth = 32;
  static constexpr Bytes kEngineWidth = 16;
  static constexpr Cycles kLatency = 20;
  static constexpr unsigned kLineCount = 8;
  static constexpr Address kMemory = bus::registers_of(0) + bus::kMemoryOffset;
  enum Source { kCrossbar, kCommandProcessor, kMmu, kCopyEngine, kPcie, kNvLink };
  enum Target { kToPcie, kToMmu, kToNvLink, kToRegisters, kToCrossbar };

  /// Each target withholds END_REQ for `accept_cycles`.
  void build(Cycles accept_cycles = 0) {
    config.width.set(kWidth);
    hub.emplace("hub", clock, config, NvLinkPorts{1, {{{}, {}, {0}}}}, 1, kEngineWidth);
    for (TargetPort* input :
         {&hub->from_crossbar(), &hub->from_command_processor(), &hub->from_mmu(),
          &hub->from_copy_engine(0), &hub->from_pcie(), &hub->from_nvlink(0)})
      sources.emplace_back(sc_core::sc_gen_unique_name("source"), clock).port.bind(*input);
    for (InitiatorPort* output : {&hub->to_pcie(), &hub->to_mmu(), &hub->to_nvlink(0),
                                  &hub->to_registers(), &hub->to_crossbar()}) {
      targets.emplace_back(sc_core::sc_gen_unique_name("target"), 4 * kKiB,
                           PlainMemory::Style::kFourPhases,
                           PlainMemory::Timing{cycles(accept_cycles), cycles(kLatency)});
      output->bind(targets.back().socket);
    }
  }
  /// Writes a word, and returns the one target that has received it.
  Target route_write(Source source, Address address) {
    for (PlainMemory& target : targets) target.requests = 0;
    sources[source].write(address, pattern(4), clock.now());
    run();
    std::vector<Target> receivers;
    for (unsigned index = 0; index < targets.size(); ++index)
      receivers.insert(receivers.end(), targets[index].requests, static_cast<Target>(index));
    EXPECT_EQ(receivers.size(), 1);
    return receivers.at(0);
  }

  Hub::Config config;
  std::optional<Hub> hub;
  std::deque<Requester> sources;
  std::deque<PlainMemory> targets;
};

TEST_F(HubTest, OnlyAccessesToTheMemoryOfALinkedPeerTakeNvLink) {
  build();
  EXPECT_EQ(route_write(kCrossbar, bus::registers_of(1) + bus::kMemoryOffset), kToNvLink);
  EXPECT_EQ(route_write(kCommandProcessor, bus::registers_of(1)), kToPcie);
  EXPECT_EQ(route_write(kCopyEngine, bus::registers_of(2) + bus::kMemoryOffset), kToPcie);
  EXPECT_EQ(route_write(kMmu, 0x100), kToPcie);
  EXPECT_EQ(route_write(kCrossbar, bus::kManaged + 0x40), kToMmu);
  EXPECT_EQ(targets[kToMmu].bytes[0x40], pattern(4)[0]);
}

TEST_F(HubTest, InboundAccessesReachTheRegistersOrMemoryByTheirOffset) {
  build();
  EXPECT_EQ(route_write(kPcie, bus::registers_of(0) + 0x30), kToRegisters);
  EXPECT_EQ(route_write(kNvLink, kMemory + 0x50), kToCrossbar);
  EXPECT_EQ(targets[kToRegisters].bytes[0x30], pattern(4)[0]);
  EXPECT_EQ(targets[kToCrossbar].bytes[0x50], pattern(4)[0]);
}

TEST_F(HubTest, AnInboundWriteIsSplitIntoLinesAtTheHubsWidth) {
  build();
  const std::vector<Byte> data = pattern(kLineCount * kLineBytes);
  const auto& write = sources[kPcie].write(kMemory, data, 0);
  run();
  EXPECT_EQ(write.answered_at, data.size() / kWidth + kLatency);
  EXPECT_EQ(targets[kToCrossbar].requests, kLineCount);
  EXPECT_TRUE(std::equal(data.begin(), data.end(), targets[kToCrossbar].bytes.begin()));
}

TEST_F(HubTest, ASlowCrossbarSetsTheRateOfAnInboundWrite) {
  constexpr Cycles kAcceptCycles = 10;
  build(kAcceptCycles);
  const auto& write = sources[kPcie].write(kMemory, pattern(kLineCount * kLineBytes), 0);
  run();
  EXPECT_EQ(write.answered_at, kLineBytes / kWidth + (kLineCount - 1) * kAcceptCycles + kLatency);
}

TEST_F(HubTest, OnlyACopyEnginesResponsesAreLimitedToItsWidth) {
  build();
  const auto& engine_read = sources[kCopyEngine].read(0, kKiB, 0);
  const auto& command_read = sources[kCommandProcessor].read(0, kKiB, 0);
  run();
  EXPECT_EQ(engine_read.answered_at, kLatency + kKiB / kEngineWidth);
  EXPECT_EQ(command_read.answered_at, kLatency);
}

}  // namespace
}  // namespace gputlm::test
