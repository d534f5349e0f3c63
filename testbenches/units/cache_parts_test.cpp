// The plain classes of which the L1 and an L2 slice are made.
#include "interconnect/tlm/windowed_port.h"
#include "modules/isa/ir/micro_op.h"
#include "modules/l1/fence_queue.h"
#include "modules/l1/mshr_table.h"
#include "modules/l1/request_builder.h"
#include "modules/l1/shared_memory.h"
#include "modules/l2/untimed_access.h"
#include "testbenches/support/bench.h"

namespace gputlm::test {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;
using testing::Pair;

/// 32 lanes that access one word each, `stride` bytes apart.
isa::WarpAccess make_access(const isa::MicroOp& op, isa::Opcode kind, Word stride) {
  isa::WarpAccess access{};
  access.op = &op;
  access.kind = kind;
  access.space = isa::Space::kShared;
  access.width = 32;
  access.lanes = low_bits(32);
  access.destination.size = sizeof(Word);
  alignas(64) std::array<Word, kMaxLanes> low{};
  alignas(64) const std::array<Word, kMaxLanes> high{};
  for (unsigned lane = 0; lane < 32; ++lane) low[lane] = lane * stride;
  isa::set_addresses(access, low.data(), high.data(), 0);
  return access;
}

TEST(SharedMemory, NeedsAWavefrontForEachWordInTheBusiestBank) {
  const SharedMemory memory(32);
  const isa::MicroOp op;
  EXPECT_EQ(memory.count_wavefronts(make_access(op, isa::Opcode::kLoad, 4)).count, 1);
  EXPECT_EQ(memory.count_wavefronts(make_access(op, isa::Opcode::kLoad, 32)).count, 8);
}

TEST(SharedMemory, BulkTransfersShareAPartialWavefront) {
  SharedMemory memory(32);
  EXPECT_EQ(memory.allocate_bulk_wavefronts(160), 2);
  EXPECT_EQ(memory.allocate_bulk_wavefronts(96), 0);
  EXPECT_EQ(memory.allocate_bulk_wavefronts(1), 1);
}

TEST(SharedMemory, KeepsEachBlocksBytesAsItGrows) {
  SharedMemory memory(32);
  memory.get_storage(0, 16)[5] = 11;
  memory.get_storage(3, 16)[5] = 33;
  EXPECT_EQ(memory.get_storage(0, 64 * kKiB)[5], 11);
  EXPECT_EQ(memory.get_storage(3, 16)[5], 33);
}

TEST(MshrTable, CompletesAnAccessWithItsLastEntry) {
  MshrTable table;
  const isa::MicroOp op;
  const auto access = table.allocate_access(make_access(op, isa::Opcode::kLoad, 4), 99);
  table.get_access(access).earliest_done_at = 40;
  table.get_access(access).conflict_cycles = 3;
  const auto first = table.allocate_entry(0x100, 7);
  const auto second = table.allocate_entry(0x180, 8);
  table.add_target(first, access, 0b0001);
  table.add_target(first, access, 0b0010);
  table.add_target(second, access, 0b0100);
  EXPECT_EQ(table.get_cache_slot(second), 8);

  std::vector<LaneMask> served;
  std::vector<std::pair<std::uint64_t, Cycles>> completed;
  const auto release = [&](MshrTable::Index entry, Cycles cycle) {
    table.release_entry(
        entry, cycle, [&](const auto&, LaneMask lanes) { served.push_back(lanes); },
        [&](std::uint64_t token, Cycles done_at) { completed.emplace_back(token, done_at); });
  };
  release(second, 100);
  EXPECT_THAT(completed, IsEmpty());
  release(first, 200);
  EXPECT_THAT(served, ElementsAre(0b0100, 0b0011));
  EXPECT_THAT(completed, ElementsAre(Pair(99, 203)));
}

TEST(FenceQueue, AFenceWaitsOnlyForEarlierWrites) {
  FenceQueue fences;
  EXPECT_FALSE(fences.try_enqueue({1, true}));
  const auto earlier = fences.begin_write();
  ASSERT_TRUE(fences.try_enqueue({2, true}));
  const auto later = fences.begin_write();
  const auto last = fences.begin_write();
  ASSERT_TRUE(fences.try_enqueue({3, false}));
  std::vector<std::uint64_t> tokens;
  const auto record = [&](const FenceQueue::Fence& fence) { tokens.push_back(fence.token); };
  fences.acknowledge_write(later, record);
  EXPECT_THAT(tokens, IsEmpty());
  fences.acknowledge_write(earlier, record);
  EXPECT_THAT(tokens, ElementsAre(2));
  fences.acknowledge_write(last, record);
  EXPECT_THAT(tokens, ElementsAre(2, 3));
}

TEST(RequestBuilder, AStoreWithGapsHasByteEnablesAndAHeader) {
  const isa::MicroOp op;
  isa::WarpAccess access = make_access(op, isa::Opcode::kStore, 8);
  alignas(64) const std::array<Word, kMaxLanes> data{0x04030201, 0x08070605};
  access.data[0] = data.data();
  LineBufferPool buffers;
  const Request request = make_store(access, {0x1000, 0b11, 0b0001, {}}, buffers);
  EXPECT_EQ(request.address, 0x1000);
  EXPECT_EQ(request.wire_bytes, 2 * kSectorBytes);
  std::vector<Byte> memory(12, 0xee);
  ASSERT_EQ(request.size, memory.size());
  perform(request, memory.data());
  EXPECT_THAT(memory, ElementsAre(1, 2, 3, 4, 0xee, 0xee, 0xee, 0xee, 5, 6, 7, 8));
}

TEST(WritebackBuffer, PatchesACopyAndLeavesTheWriteUnchanged) {
  WritebackBuffer buffer;
  WritebackBuffer::Line bytes{};
  const WritebackBuffer::Write write{0x200, bytes.data(), 0b0010};
  buffer.insert(write);
  EXPECT_TRUE(buffer.contains(0x200));
  EXPECT_FALSE(buffer.contains(0x280));
  buffer.for_each_copy(0x200, true, [](Byte* line) { line[0] = 1; });  // Sector 0 is not written.
  buffer.for_each_copy(0x220, true, [](Byte* line) { line[32] = 2; });
  EXPECT_EQ(write.bytes[32], 0);
  const std::optional<WritebackBuffer::Line> patch = buffer.remove(write);
  ASSERT_TRUE(patch);
  EXPECT_EQ((*patch)[0], 0);
  EXPECT_EQ((*patch)[32], 2);
  EXPECT_TRUE(buffer.is_empty());
}

TEST(ReplicaDirectory, AReadGoesFarUntilItsPartitionHasACurrentReplica) {
  using Distance = ReplicaDirectory::Distance;
  L2LineState home;
  L2LineState replica;
  ReplicaDirectory directory(Floorplan(2, 1, 2, 2), 0, bit(1),
                             [&](unsigned partition, ReplicaMessage& message) {
                               EXPECT_EQ(partition, 1);
                               ReplicaDirectory::update_replica(message, replica);
                             });
  const auto read = [&](std::uint16_t sm, SectorMask sectors) {
    return directory.access_line(0, sectors, true, {0, 0, sm}, home, 0);
  };
  EXPECT_EQ(read(0, 0b01), Distance::kLocal);
  EXPECT_EQ(read(1, 0b01), Distance::kFar);
  EXPECT_EQ(read(1, 0b01), Distance::kReplicaHit);
  EXPECT_EQ(read(1, 0b11), Distance::kFar);
  home.replica_partitions = 0;  // As a write does.
  EXPECT_EQ(read(1, 0b01), Distance::kFar);
}

TEST(L2Lines, WithShortLinesASetHoldsAsManyBytesAsWithLongOnes) {
  L2Config config;
  config.size.set(kKiB);
  config.ways.set(1);
  config.line_size.set(64);
  L2Lines lines(config, kKiB / kLineBytes, nullptr);  // One set of 128 bytes, with two tags.
  std::vector<Address> evicted;
  const auto evict = [&](L2Lines::Slot slot) { evicted.push_back(lines.address(slot)); };
  lines.state(lines.allocate_way(0x000, {}, evict)).valid = 0b0001;
  const L2Lines::Slot slot = lines.allocate_way(0x080, {}, evict);
  lines.evict_until_fits(slot, 0b1100, evict);
  EXPECT_THAT(evicted, IsEmpty());
  lines.evict_until_fits(slot, 0b0110, evict);
  EXPECT_THAT(evicted, ElementsAre(0x000));
}

class PortBench : public Bench {
 protected:
  static constexpr Cycles kMemoryLatency = 20;

  PortBench() {
    memory.bytes = pattern(kKiB);
    initiator.port.bind(memory.socket);
    sc_core::sc_start(sc_core::SC_ZERO_TIME);
  }

  static constexpr Cycles kResponseLatency = 50;
  struct Initiator : sc_core::sc_module {
    Initiator(const sc_core::sc_module_name& name, Clock& clock)
        : sc_module(name),
          port("port", clock, RecordInitiator::Credits::kIgnored, kResponseLatency) {}
    RecordInitiator port;
  } initiator{"initiator", clock};
  PlainMemory memory{
      "memory", kKiB, PlainMemory::Style::kCompleted, {cycles(0), cycles(kMemoryLatency)}};
};

TEST_F(PortBench, UntimedAccessWarmsLinesAndWritesBackTheirVictims) {
  L2Config config;
  config.size.set(kKiB);
  config.ways.set(1);
  L2Lines lines(config, kKiB / kLineBytes, nullptr);  // One line.
  WritebackBuffer writebacks;
  ReplicaDirectory replicas(Floorplan(), 0, 0, nullptr);
  UntimedAccess untimed(config, lines, writebacks, replicas, initiator.port);
  Payload payload;
  Byte byte = 1;
  prepare(payload, kWarmCommand, 0x80, &byte, 1);
  untimed.warm_lines(payload);
  Byte* const cached = lines.data(lines.peek(0x80));
  EXPECT_EQ(cached[9], pattern(kKiB)[0x89]);

  cached[9] = 0x5a;
  prepare(payload, tlm::TLM_READ_COMMAND, 0x89, &byte, 1);
  untimed.merge_cached_data(payload);
  EXPECT_EQ(byte, 0x5a);
  untimed.allocate_way(0x100);
  EXPECT_EQ(memory.bytes[0x89], 0x5a);
}

TEST_F(PortBench, AWindowedPortHoldsRequestsUntilTheyArePublished) {
  std::vector<Cycles> wakes;
  initiator.port.on_wake = [&](Cycles cycle) { wakes.push_back(cycle); };
  WindowedPort port(initiator.port, kSectorBytes);
  std::array<Byte, kLineBytes> bytes{};
  port.post_request(make_read(0x100, 0b0001, bytes.data()), 10);
  sc_core::sc_start(cycles(5));
  EXPECT_EQ(port.get_next_response_cycle(), kNever);
  port.publish_requests();
  run();
  EXPECT_THAT(wakes, ElementsAre(10 + 1 + kMemoryLatency + kResponseLatency));
  EXPECT_EQ(port.pop_response().data, bytes.data());
  EXPECT_EQ(bytes[3], pattern(kKiB)[0x103]);
}

}  // namespace
}  // namespace gputlm::test
