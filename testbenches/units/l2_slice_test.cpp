#include "modules/l2/l2_slice.h"

#include <optional>
#include <random>

#include "modules/isa/memory/atomic_batch.h"
#include "testbenches/support/bench.h"

namespace gputlm::test {
namespace {

class L2Bench : public Bench, public testing::WithParamInterface<PlainMemory::Style> {
 protected:
  static constexpr Cycles kMemoryLatency = 100;

  L2Bench() {
    config.size.set(8 * kKiB);
    config.fetch_size.set(kSectorBytes);
    config.clock.set(0);
  }
  void build(PlainMemory::Style style = PlainMemory::Style::kFourPhases) {
    memory.emplace("memory", 64 * kKiB, style,
                   PlainMemory::Timing{cycles(1), cycles(kMemoryLatency)});
    memory->bytes = pattern(64 * kKiB);
    requester.port.bind(slice.emplace("slice", clock, config, Floorplan()).from_crossbar);
    slice->to_memory.bind(memory->socket);
  }
  void expect_random_traffic_to_read_what_was_written();
  Cycles hit_time(Bytes size) const { return config.hit_latency + ceil_div(size, config.width); }

  L2Slice::Config config;
  Requester requester{"requester", clock};
  std::optional<L2Slice> slice;
  std::optional<PlainMemory> memory;
};

TEST_P(L2Bench, AMissAddsMemoryToAHit) {
  build(GetParam());
  const auto& miss = requester.read(0, kLineBytes, 0);
  const auto& hit = requester.read(0, kLineBytes, 1000);
  run();
  EXPECT_EQ(miss.answered_at, 1 + kMemoryLatency + hit_time(kLineBytes));
  EXPECT_EQ(hit.answered_at - 1000, hit_time(kLineBytes));
  EXPECT_EQ(hit.data, pattern(kLineBytes));
}

void L2Bench::expect_random_traffic_to_read_what_was_written() {
  config.misses.set(3);
  config.ways.set(2);
  build(GetParam());
  std::mt19937 random(1);
  std::vector<Byte> truth = memory->bytes;
  std::vector<std::pair<const Requester::Exchange*, std::vector<Byte>>> reads;
  for (unsigned i = 0; i < 4000; ++i) {
    const Address address = random() % (4 * config.size);
    const Bytes size = 1 + random() % (kLineBytes - address % kLineBytes);
    if (random() % 2 == 0) {
      const auto& write = requester.write(address, pattern(size, i), i);
      std::copy(write.data.begin(), write.data.end(), &truth[address]);
    } else {
      reads.emplace_back(&requester.read(address, size, i),
                         std::vector<Byte>(&truth[address], &truth[address + size]));
    }
  }
  run();
  for (const auto& [read, expected] : reads) ASSERT_EQ(read->data, expected);
  std::vector<Byte> seen(truth.size());
  ASSERT_TRUE(requester.port.debug(tlm::TLM_READ_COMMAND, 0, seen.data(), seen.size()));
  EXPECT_EQ(seen, truth);
  EXPECT_GT(slice->stats().sectors_written_back.value(), 1000);
}

TEST_P(L2Bench, RandomTrafficReadsWhatWasLastWritten) {
  expect_random_traffic_to_read_what_was_written();
}

TEST_P(L2Bench, WritingThroughLeavesNothingDirty) {
  config.write_policy.parse("through");
  config.fetch_size.set(64);
  expect_random_traffic_to_read_what_was_written();
  std::vector<Byte> seen(memory->bytes.size());
  ASSERT_TRUE(requester.port.debug(tlm::TLM_READ_COMMAND, 0, seen.data(), seen.size()));
  EXPECT_EQ(seen, memory->bytes);
}

TEST_P(L2Bench, ShortLinesInScatteredSetsLoseNothing) {
  config.line_size.set(64);
  config.set_mapping.parse("scattered");
  expect_random_traffic_to_read_what_was_written();
}
INSTANTIATE_TEST_SUITE_P(Memories, L2Bench, all_styles(), style_name);

using L2SliceBench = L2Bench;

TEST_F(L2SliceBench, FetchesOnlyMissingSectorsAndOnlyOnce) {
  build();
  requester.read(32, 4, 0);
  requester.read(40, 4, 0);
  requester.read(0, 64, 0);
  run();
  EXPECT_EQ(memory->bytes_read, 2 * kSectorBytes);
}

TEST_F(L2SliceBench, ShortLinesHoldTwiceAsManyHalvesAndNoMoreBytes) {
  config.line_size.set(64);
  build();
  Cycles cycle = 0;
  const auto fetched_in_two_laps = [&](Address first, Bytes size) {
    const Bytes before = memory->bytes_read;
    for (Bytes offset = 0; offset < 4 * config.size; offset += kLineBytes)
      requester.read(first + offset % (2 * config.size), size, cycle += 2 * kMemoryLatency);
    run();
    return memory->bytes_read - before;
  };
  EXPECT_EQ(fetched_in_two_laps(0, 64), config.size);
  EXPECT_EQ(fetched_in_two_laps(2 * config.size, kLineBytes), 4 * config.size);
}

TEST_F(L2SliceBench, WritesWholeSectorsWithoutFetching) {
  build();
  const auto& whole = requester.write(0, pattern(64), 0);
  run();
  EXPECT_EQ(whole.answered_at, config.hit_latency + 1);
  EXPECT_EQ(memory->requests, 0);
}

TEST_F(L2SliceBench, HitsStreamAtItsWidth) {
  constexpr unsigned kReads = 50;
  build();
  requester.read(0, kLineBytes, 0);
  const Requester::Exchange* last = nullptr;
  for (unsigned i = 0; i < kReads; ++i) last = &requester.read(0, kLineBytes, 1000);
  run();
  EXPECT_EQ(last->answered_at - 1000, hit_time(kReads * kLineBytes));
}

TEST_F(L2SliceBench, AFullMissTableSerialisesMisses) {
  config.misses.set(1);
  build();
  requester.read(0, 32, 0);
  const auto& second = requester.read(kLineBytes, 32, 0);
  run();
  EXPECT_EQ(second.answered_at, 2 * (1 + kMemoryLatency) + hit_time(32));
}

TEST_F(L2SliceBench, ExecutesAtomicsInLaneOrderAtTheirInterval) {
  build();
  requester.write(0, std::vector<Byte>(kSectorBytes), 0);
  std::vector<isa::AtomicBatch> batches(10);
  const Requester::Exchange* last = nullptr;
  for (isa::AtomicBatch& batch : batches) {
    batch.operation = isa::AtomicOp::kAdd;
    batch.type = isa::Type::kU32;
    batch.repeats = 1;
    batch.lanes = {{{1}, {}, 4}, {{2}, {}, 4}};
    last = &requester.read(0, kSectorBytes, 100);
    last->transaction->extension.atomic = &batch;
  }
  run();
  EXPECT_EQ(last->answered_at - 100,
            9 * 2 * config.atomic_interval + config.atomic_latency + hit_time(kSectorBytes));
  EXPECT_EQ(batches.back().lanes[1].operand[0], 9 * 3 + 1);
}

TEST_F(L2SliceBench, AMissFetchesAtLeastTheFetchSize) {
  config.fetch_size.set(64);
  build();
  requester.read(96, 4, 0);
  const auto& neighbour = requester.read(64, 4, 1000);
  run();
  EXPECT_EQ(memory->bytes_read, 64);
  EXPECT_EQ(neighbour.answered_at - 1000, hit_time(4));
}

TEST_F(L2SliceBench, ItsOwnClockSetsItsLatencyAndItsRate) {
  config.clock.set(2500 * kMHz);
  config.hit_latency.set(50);
  config.width.set(kSectorBytes);
  build();
  requester.read(0, kLineBytes, 0);
  const auto& first = requester.read(0, kSectorBytes, 1000);
  const Requester::Exchange* last = nullptr;
  for (unsigned i = 0; i < 500; ++i) last = &requester.read(0, kSectorBytes, 1000);
  run();
  EXPECT_EQ(first.answered_at, 1000 + 20 + 1);
  EXPECT_NEAR(last->answered_at - first.answered_at, 200, 1);
}

TEST_F(L2SliceBench, AnIdealOneAlwaysHits) {
  config.ideal.parse("on");
  build();
  const auto& cold = requester.read(0, kLineBytes, 0);
  requester.write(16 * kKiB, {5, 6}, 100);
  run();
  EXPECT_EQ(cold.answered_at, hit_time(kLineBytes));
  EXPECT_EQ(cold.data, pattern(kLineBytes));
  EXPECT_EQ(memory->bytes[16 * kKiB + 1], 6);
}

}  // namespace
}  // namespace gputlm::test
