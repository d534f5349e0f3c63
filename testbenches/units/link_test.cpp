#include "interconnect/link/link.h"

#include <optional>

#include "interconnect/link/nvlink.h"
#include "interconnect/link/pcie.h"
#include "testbenches/support/bench.h"

namespace gputlm::test {
namespace {

constexpr Bytes kChunk = 4 * kKiB;
constexpr unsigned kChunks = 200;

TEST(Pcie, RawRatesAreThoseOfTheStandard) {
  PcieConfig config;
  for (const auto& [generation, rate] :
       {std::pair(3, 15.75e9), {4, 31.5e9}, {5, 63.0e9}, {6, 128e9}}) {
    config.generation.set(generation);
    EXPECT_NEAR(config.raw_bytes_per_second(), rate, rate / 1000);
  }
  config.lanes.set(12);
  EXPECT_DOUBLE_EQ(config.format().bytes_per_second, 96e9 * 236 / 256);
}

class LinkBench : public Bench {
 protected:
  using Exchange = Requester::Exchange;

  /// The host's memory takes `accept` cycles over each request.
  void build(const LinkFormat& given, Cycles accept = 0) {
    format = given;
    link.emplace("link", clock, clock, format);
    host_memory.emplace("host_memory", kChunk, PlainMemory::Style::kFourPhases,
                        PlainMemory::Timing{cycles(accept), cycles(accept)});
    host.port.bind(link->down.in);
    link->down.out.bind(device_memory.socket);
    device.port.bind(link->up.in);
    link->up.out.bind(host_memory->socket);
  }

  /// What `bytes` of data occupy one direction for, in cycles of a nanosecond.
  double wire_time(Bytes bytes, LinkFormat::Packets packets) const {
    return static_cast<double>(bytes + ceil_div(bytes, packets.max_data) * packets.header) /
           format.bytes_per_second * 1e9;
  }
  double round_trip() const { return static_cast<double>(2 * clock.cycles_in(format.latency)); }
  static const Exchange& stream_of_writes(Requester& from, Bytes size = kChunk) {
    for (unsigned i = 1; i < kChunks; ++i) from.write(0, pattern(size), 0);
    return from.write(0, pattern(size), 0);
  }
  static const Exchange& stream_of_reads(Requester& from, Bytes size = kChunk) {
    for (unsigned i = 1; i < kChunks; ++i) from.read(0, size, 0);
    return from.read(0, size, 0);
  }

  PcieConfig pcie;
  NvLinkConfig nvlink;
  LinkFormat format{};
  std::optional<Link> link;
  Requester host{"host", clock};
  Requester device{"device", clock};
  std::optional<PlainMemory> host_memory;
  PlainMemory device_memory{"device_memory", kChunk, PlainMemory::Style::kCompleted, {}};
};

TEST_F(LinkBench, AReadTakesARoundTripAndItsPackets) {
  build(pcie.format());
  host_memory->bytes = pattern(kChunk);
  const Exchange& read = device.read(0, kChunk, 0);
  run();
  const Bytes requests = kChunk / pcie.max_read_request;
  EXPECT_NEAR(
      read.answered_at,
      round_trip() + wire_time(kChunk, format.response) + requests * 24e9 / format.bytes_per_second,
      2);
  EXPECT_EQ(read.data, host_memory->bytes);
  EXPECT_EQ(link->up.stats().packets.value(), requests);
  EXPECT_EQ(link->down.stats().wire_bytes.value(), kChunk + kChunk / 256 * 20);
}

TEST_F(LinkBench, PostedWritesLeaveTheOtherDirectionFree) {
  build(pcie.format());
  stream_of_writes(device);
  const Exchange& last = stream_of_writes(host);
  run();
  EXPECT_NEAR(last.answered_at, round_trip() + wire_time(kChunks * kChunk, format.request), 5);
}

TEST_F(LinkBench, WritesShareADirectionWithCompletions) {
  build(pcie.format());
  const Exchange& read = stream_of_reads(device);
  const Exchange& write = stream_of_writes(host);
  run();
  EXPECT_NEAR(std::max(read.answered_at, write.answered_at),
              round_trip() + wire_time(kChunks * kChunk, format.request) +
                  wire_time(kChunks * kChunk, format.response),
              20);
  EXPECT_EQ(link->down.stats().data_bytes.value(), kChunk * 2 * kChunks);
}

TEST_F(LinkBench, TagsBoundTheReadsUnderWay) {
  pcie.tags.set(4);
  build(pcie.format());
  const Exchange& last = stream_of_reads(device, 32);
  run();
  EXPECT_NEAR(last.answered_at, kChunks / 4.0 * round_trip(), 0.01 * last.answered_at);
  EXPECT_GT(link->up.stats().blocked_cycles.value(), 0.9 * last.answered_at);
}

TEST_F(LinkBench, CreditsBoundTheWritesUnderWay) {
  pcie.buffer.set(kKiB);
  build(pcie.format());
  const Exchange& last = stream_of_writes(device, 256 - pcie.packet_overhead);
  run();
  EXPECT_NEAR(last.answered_at, kChunks / 4.0 * round_trip(), 0.02 * last.answered_at);
}

TEST_F(LinkBench, ASlowReceiverHoldsTheSenderBack) {
  pcie.buffer.set(4 * kChunk);
  build(pcie.format(), 5000);
  stream_of_writes(device);
  sc_core::sc_start(cycles(10 * 5000));
  EXPECT_THAT(link->up.stats().data_bytes.value() / kChunk,
              testing::AllOf(testing::Ge(10), testing::Le(14)));
}

TEST_F(LinkBench, AReadDoesNotPassAWriteThatWaitsForCredits) {
  pcie.buffer.set(256);
  build(pcie.format());
  device.write(0, pattern(200, 1), 0);
  device.write(0, pattern(200, 2), 0);
  const Exchange& read = device.read(0, 200, 0);
  run();
  EXPECT_EQ(read.data, pattern(200, 2));
}

TEST_F(LinkBench, AWritePassesWaitingReadsUnlessOneIsOfItsLine) {
  pcie.tags.set(1);
  build(pcie.format());
  device.read(0, 32, 0);
  const Exchange& read = device.read(0, 32, 0);
  const Exchange& elsewhere = device.write(kLineBytes, pattern(32), 0);
  device.write(0, pattern(32), 0);
  run();
  EXPECT_LT(elsewhere.answered_at, round_trip() + 10);
  EXPECT_EQ(read.data, std::vector<Byte>(32));
}

TEST_F(LinkBench, AWriteMarkedAsPostedIsAnsweredWhenItHasLeft) {
  build(pcie.format());
  Exchange& write = device.write(0, pattern(kChunk), 0);
  write.transaction->extension.posted = true;
  sc_core::sc_start(cycles(200));
  EXPECT_NEAR(write.answered_at, wire_time(kChunk, format.request), 1);
  write.data.assign(kChunk, 0);
  run();
  EXPECT_EQ(host_memory->bytes, pattern(kChunk));
}

TEST_F(LinkBench, NvLinksAreStripedAndPayAFlitForEachPacket) {
  build(nvlink.format(3));
  const Exchange& last = stream_of_writes(device);
  run();
  EXPECT_NEAR(last.answered_at, round_trip() + kChunks * kChunk * 17.0 / 16 / 75, 15);
}

TEST_F(LinkBench, NvLinkAcknowledgementsTakeRoomFromTheOtherDirection) {
  build(nvlink.format(1));
  stream_of_writes(device, 100);
  stream_of_writes(host, 100);
  run();
  // Seven flits of data and a header, and a flit for the other side's write.
  EXPECT_EQ(link->up.stats().wire_bytes.value(), kChunks * 9 * NvLinkConfig::kFlit);
}

class TwoClocks : public Bench, public testing::WithParamInterface<Cycles> {};

TEST_P(TwoClocks, AnEndThatRunsAheadSeesTheSameTimes) {
  PcieConfig pcie;
  pcie.tags.set(2);
  pcie.buffer.set(kKiB);
  Clock own("own", 1000 * kMHz);
  own.run_ahead(GetParam());
  Link link("link", clock, own, pcie.format());
  Requester host("host", clock);
  Requester device("device", own);
  PlainMemory host_memory("host_memory", kChunk, PlainMemory::Style::kCompleted, {});
  PlainMemory device_memory("device_memory", kChunk, PlainMemory::Style::kCompleted, {});
  host.port.bind(link.down.in);
  link.down.out.bind(device_memory.socket);
  device.port.bind(link.up.in);
  link.up.out.bind(host_memory.socket);
  const Requester::Exchange* read = nullptr;
  const Requester::Exchange* write = nullptr;
  for (Cycles i = 0; i < 20; ++i) {
    read = &device.read(0, 4, i);
    write = &host.write(0, pattern(4), 333 * i);
  }
  run();
  // Each packet takes a cycle, and each pair of reads waits for the tags of the pair before.
  EXPECT_NEAR(read->answered_at, 10 * (2 * 451), 2);
  EXPECT_NEAR(write->answered_at, 333 * 19 + 451 + 450, 1);
}
INSTANTIATE_TEST_SUITE_P(Quanta, TwoClocks, testing::Values(1, 100, 450));

}  // namespace
}  // namespace gputlm::test
