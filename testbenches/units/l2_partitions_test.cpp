#include <deque>

#include "modules/l2/l2_slice.h"
#include "testbenches/support/bench.h"

namespace gputlm::test {
namespace {

/// Two slices that are partners. SM n is in the partition of slice n.
class L2Partitions : public Bench {
 protected:
  static constexpr Cycles kMemoryLatency = 100;

  L2Partitions() {
    config.size.set(kKiB);  // A slice has a quarter of that, which is two lines.
    config.ways.set(2);
    for (unsigned index = 0; index < 2; ++index) {
      const std::string number = std::to_string(index);
      L2Slice& slice = slices.emplace_back(("slice" + number).c_str(), clock, config,
                                           Floorplan(2, 1, 4, 2), 2 * index, bit(1 - index));
      requesters.emplace_back(("requester" + number).c_str(), clock).port.bind(slice.from_crossbar);
      slice.to_memory.bind(memories
                               .emplace_back(("memory" + number).c_str(), 64 * kKiB,
                                             PlainMemory::Style::kFourPhases,
                                             PlainMemory::Timing{cycles(1), cycles(kMemoryLatency)})
                               .socket);
    }
    slices[0].to_partners.at(1).bind(slices[1].from_partners.at(0));
    slices[1].to_partners.at(0).bind(slices[0].from_partners.at(1));
    sc_core::sc_start(sc_core::SC_ZERO_TIME);
  }

  /// What it takes beyond a near hit.
  Cycles delay(std::uint16_t sm, unsigned slice, Address address, bool writes = false) {
    const Cycles start = clock.now() + 10;
    const auto& access = writes ? requesters[slice].write(address, pattern(kSectorBytes), start)
                                : requesters[slice].read(address, kSectorBytes, start);
    access.transaction->extension.origin.sm = sm;
    run();
    return access.answered_at - start - config.hit_latency - 1;
  }

  L2Slice::Config config;
  std::deque<L2Slice> slices;
  std::deque<Requester> requesters;
  std::deque<PlainMemory> memories;
};

TEST_F(L2Partitions, AReadGoesFarOnlyOnceForEachSector) {
  EXPECT_EQ(delay(1, 0, 0), 1 + kMemoryLatency + config.far_latency);
  EXPECT_EQ(delay(1, 0, 0), 0);
  EXPECT_EQ(delay(0, 0, kSectorBytes), 1 + kMemoryLatency);
  EXPECT_EQ(delay(1, 0, kSectorBytes), config.far_latency);
  EXPECT_EQ(slices[0].stats().far_requests.value(), 2);
  EXPECT_EQ(slices[0].stats().replica_hits.value(), 1);
}

TEST_F(L2Partitions, AWriteGoesHomeAndEndsTheReplica) {
  EXPECT_EQ(delay(1, 0, 0, true), config.far_latency);
  EXPECT_EQ(delay(1, 0, 0), config.far_latency);
  EXPECT_EQ(delay(1, 0, 0), 0);
  EXPECT_EQ(delay(0, 0, 0, true), 0);
  EXPECT_EQ(delay(1, 0, 0), config.far_latency);
}

TEST_F(L2Partitions, ReplicasPushOutThePartnersOwnLines) {
  delay(1, 1, 0, true);
  delay(1, 0, 0);
  EXPECT_EQ(slices[1].stats().sectors_written_back.value(), 0);
  delay(1, 0, kLineBytes);
  EXPECT_EQ(slices[1].stats().sectors_written_back.value(), 1);
  EXPECT_EQ(delay(1, 1, 0), 1 + kMemoryLatency);
}

TEST_F(L2Partitions, CopiesAreInNoPartition) {
  EXPECT_EQ(delay(Origin::kNoSm, 0, 0, true), 0);
  EXPECT_EQ(delay(Origin::kNoSm, 1, 0, true), 0);
}

}  // namespace
}  // namespace gputlm::test
