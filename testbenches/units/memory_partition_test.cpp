#include "platforms/gpu/memory_partition.h"

#include "interconnect/tlm/bridge.h"
#include "modules/common/page_table.h"
#include "testbenches/support/bench.h"

namespace gputlm::test {
namespace {

/// Four memory partitions in two L2 partitions, with a requester in place of each crossbar output.
class MemoryPartitionTest : public Bench {
 protected:
  void build() {
    for (const char* setting :
         {"dram.channels=4", "dram.size=4MiB", "l2.size=256KiB", "l2.partitions=2"})
      config.assign(setting);
    const BuildContext context{clock, config, options, pages, counters};
    const auto add_bridge = [this](InitiatorPort& port) -> InitiatorPort& {
      port.bind(bridge.emplace("bridge", clock).in);
      return bridge->out;
    };
    for (unsigned index = 0; index < config.dram.channels; ++index) {
      Requester& requester =
          requesters.emplace_back(sc_core::sc_gen_unique_name("requester"), clock);
      auto partition =
          std::make_unique<MemoryPartition>(context, index, requester.port, add_bridge);
      partition->bind_partners(context.floorplan, partitions);
      partitions.push_back(std::move(partition));
    }
  }
  PlainMemory& add_external_memory() {
    memory.emplace("memory", kMiB, PlainMemory::Style::kFourPhases,
                   PlainMemory::Timing{cycles(5), cycles(kMemoryLatency)});
    memory->bytes = pattern(kMiB);
    return *memory;
  }
  std::uint64_t read_counter(const char* key) const {
    return counters.read()[counters.index_of(key).value()];
  }

  static constexpr Cycles kMemoryLatency = 700;
  Config config;
  GpuOptions options;
  PageTable pages;
  CounterTotals counters;
  std::deque<Requester> requesters;
  std::optional<Bridge> bridge;
  std::optional<PlainMemory> memory;
  std::vector<std::unique_ptr<MemoryPartition>> partitions;
};

TEST_F(MemoryPartitionTest, AMissInItsSliceReadsItsChannel) {
  build();
  const auto& read = requesters[3].read(0, kLineBytes, 0);
  run();
  EXPECT_TRUE(read.ok());
  EXPECT_EQ(read_counter("l2.sector_misses"), kSectorsPerLine);
  EXPECT_EQ(read_counter("dram.bytes_read"), kLineBytes);
  EXPECT_EQ(MemoryPartition::get_capacity(config), kMiB);
  EXPECT_NE(sc_core::sc_find_object("l2_slice3"), nullptr);
  EXPECT_NE(sc_core::sc_find_object("dram3"), nullptr);
  EXPECT_THROW(partitions[3]->get_l2_socket(), InputError);
  EXPECT_THROW(partitions[3]->get_memory_socket(), InputError);
}

TEST_F(MemoryPartitionTest, AnExternalMemoryServesTheMissesOfItsSlice) {
  options.leave_out(Part::kMemory, 1);
  build();
  partitions[1]->get_memory_socket().bind(add_external_memory().socket);
  const auto& read = requesters[1].read(0, kLineBytes, 0);
  run();
  EXPECT_EQ(read.data, pattern(kLineBytes));
  EXPECT_EQ(read_counter("l2.sector_misses"), kSectorsPerLine);
  EXPECT_EQ(read_counter("dram.bytes_read"), kLineBytes);
  EXPECT_EQ(sc_core::sc_find_object("dram1"), nullptr);
}

// Elaboration fails if slice 2 keeps a socket for its absent partner.
TEST_F(MemoryPartitionTest, AnExternalSliceIsBehindABridgeAndHasNoPartner) {
  options.leave_out(Part::kL2, 0);
  build();
  EXPECT_FALSE(partitions[0]->has_l2_slice());
  partitions[0]->get_l2_socket().bind(add_external_memory().socket);
  const auto& read = requesters[0].read(0, kLineBytes, 0);
  run();
  EXPECT_EQ(read.data, pattern(kLineBytes));
  EXPECT_EQ(read.answered_at, kMemoryLatency);
  EXPECT_EQ(read_counter("external_l2.sectors"), kSectorsPerLine);
  EXPECT_THROW(partitions[0]->get_memory_socket(), InputError);
}

}  // namespace
}  // namespace gputlm::test
