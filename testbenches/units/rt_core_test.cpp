#include "modules/rt_core/rt_core.h"

#include <array>

#include "testbenches/support/coprocessor_bench.h"

namespace gputlm::test {
namespace {

using testing::ElementsAre;
using testing::FieldsAre;

class RtCoreBench : public CoprocessorBench {
 protected:
  static constexpr Address kRoot = 0x100;
  static constexpr Address kOtherRoot = 0x1000;
  static constexpr rays::Link kFirstChild = sizeof(rays::Node);

  /// The BVH at kRoot has one triangle, with id 1 at z = 5. That at kOtherRoot has a leaf of two
  /// triangles, with id 2 at z = 9 and then id 3 at z = 7.
  RtCoreBench() {
    config.ray_slots.set(kLaneCount);
    for (const Address root : {kRoot, kOtherRoot}) write_node(root, kFirstChild | rays::kTriangles);
    write_triangle(kRoot + kFirstChild, 1, 5, true);
    write_triangle(kOtherRoot + kFirstChild, 2, 9, false);
    write_triangle(kOtherRoot + kFirstChild + sizeof(rays::Triangle), 3, 7, true);
    bind_unit(core.from_sm);
  }

  /// Its only child has the box from (0, 0, 1) to (4, 4, 10).
  void write_node(Address address, rays::Link child) {
    write_memory(address, rays::Node{{{0}, {0}, {1}}, {{4}, {4}, {10}}, {child}});
  }
  /// Its corners are (0, 0, z), (4, 0, z) and (0, 4, z).
  void write_triangle(Address address, std::uint32_t id, float z, bool is_last) {
    write_memory(address, rays::Triangle{{0, 0, z}, id, {4, 0, 0}, is_last, {0, 4, 0}, 0});
  }

  /// A ray along z, from (x, 1, 0).
  static rays::Query make_query(Address root, float x = 2, bool takes_any_hit = false) {
    return {{{x, 1, 0}, 0, {0, 0, 1}, 100}, root, takes_any_hit, 0};
  }

  /// Lane n traces `queries[n]`.
  std::uint64_t start_trace(const std::vector<rays::Query>& queries) {
    warp.ray_queries = queries;
    isa::WarpAccess access{};
    access.op = &op;
    access.lanes = low_bits(queries.size());
    access.low.fill(rays::kHitOffset);
    access.destination.size = sizeof(rays::Hit);
    for (unsigned word = 0; word < hit_rows.size(); ++word)
      access.destination.rows[word] = hit_rows[word].data();
    return send_start({CoprocessorMessage::kStart, 0, 0, 0, &access, &op, &warp});
  }
  Completion trace_rays(const std::vector<rays::Query>& queries) {
    const std::uint64_t token = start_trace(queries);
    run_until_idle();
    return completions.at(token);
  }

  rays::Hit get_hit(unsigned lane) const {
    return bit_cast<rays::Hit>(std::array<Word, 4>{hit_rows[0][lane], hit_rows[1][lane],
                                                   hit_rows[2][lane], hit_rows[3][lane]});
  }
  /// For which a ray that hits kRoot's triangle holds its slot, without contention.
  Cycles get_slot_cycles() const {
    return config.latency + 2 * kHitLatency + config.box_latency + config.triangle_latency;
  }

  RtCore::Config config;
  RtCore core{"core", config};
  isa::MicroOp op;
  alignas(64) std::array<std::array<Word, kMaxLanes>, 4> hit_rows{};
};

TEST_F(RtCoreBench, ARayReadsAndTestsANodeAndThenATriangle) {
  const Completion completion = trace_rays({make_query(kRoot)});
  EXPECT_THAT(get_hit(0), FieldsAre(5, 0.5, 0.25, 1));
  EXPECT_FALSE(completion.fault);
  EXPECT_THAT(load_cycles, ElementsAre(config.latency.value(),
                                       config.latency + kHitLatency + config.box_latency));
  EXPECT_EQ(completion.done_at, get_slot_cycles() + config.latency);
  EXPECT_EQ(core.stats().rays.value(), 1);
  EXPECT_EQ(core.stats().reads.value(), 2);
  EXPECT_EQ(core.stats().box_tests.value(), rays::kChildren);
  EXPECT_EQ(core.stats().triangle_tests.value(), 1);
  EXPECT_EQ(core.stats().slot_cycles.value(), get_slot_cycles());
}

TEST_F(RtCoreBench, AWarpCompletesWithItsLastRay) {
  const Completion completion = trace_rays({make_query(kRoot, 20), make_query(kRoot)});
  EXPECT_EQ(get_hit(0).triangle, rays::kNothing);
  EXPECT_EQ(get_hit(1).triangle, 1);
  // The second ray's box tests start one cycle after those of the first.
  EXPECT_EQ(completion.done_at, get_slot_cycles() + 1 + config.latency);
  EXPECT_EQ(core.stats().triangle_tests.value(), 1);
}

TEST_F(RtCoreBench, AnAnyHitQueryEndsAtTheFirstIntersection) {
  trace_rays({make_query(kOtherRoot), make_query(kOtherRoot, 2, true)});
  EXPECT_THAT(get_hit(0), FieldsAre(7, 0.5, 0.25, 3));
  EXPECT_THAT(get_hit(1), FieldsAre(9, 0.5, 0.25, 2));
  EXPECT_EQ(core.stats().triangle_tests.value(), 3);
}

TEST_F(RtCoreBench, CoherentRaysShareReadsAndQueueForTriangleTests) {
  config.triangle_tests.set(2);
  const Completion completion = trace_rays(std::vector(kLaneCount, make_query(kRoot)));
  EXPECT_EQ(completion.done_at,
            get_slot_cycles() + (kLaneCount - 1) / config.triangle_tests + config.latency);
  EXPECT_EQ(get_hit(kLaneCount - 1).triangle, 1);
  EXPECT_EQ(core.stats().reads.value(), 2);
  EXPECT_EQ(core.stats().triangle_tests.value(), kLaneCount);
}

TEST_F(RtCoreBench, BoxTestsStartAtTheConfiguredRate) {
  config.box_tests.set(2);
  const Completion completion = trace_rays(std::vector(kLaneCount, make_query(kRoot, 20)));
  const Cycles last_test_delay = (kLaneCount * rays::kChildren - 1) / config.box_tests;
  EXPECT_EQ(completion.done_at,
            2 * config.latency + kHitLatency + last_test_delay + config.box_latency);
  EXPECT_EQ(core.stats().box_tests.value(), kLaneCount * rays::kChildren);
}

TEST_F(RtCoreBench, OneReadStartsPerCycle) {
  trace_rays({make_query(kRoot, 20), make_query(kOtherRoot, 20)});
  EXPECT_THAT(load_cycles, ElementsAre(config.latency.value(), config.latency + 1));
}

TEST_F(RtCoreBench, RaysWaitForAFreeSlotInOrder) {
  config.ray_slots.set(1);
  const std::uint64_t first = start_trace({make_query(kRoot), make_query(kRoot)});
  const std::uint64_t second = start_trace({make_query(kRoot)});
  run_until_idle();
  EXPECT_EQ(completions.at(first).done_at, 2 * get_slot_cycles() + config.latency);
  EXPECT_EQ(completions.at(second).done_at, 3 * get_slot_cycles() + config.latency);
  EXPECT_EQ(core.stats().slot_cycles.value(), 3 * get_slot_cycles());
}

TEST_F(RtCoreBench, AMissDelaysOnlyItsOwnRay) {
  remaining_miss_count = 1;
  const std::uint64_t miss = start_trace({make_query(kOtherRoot, 20)});
  const std::uint64_t hit = start_trace({make_query(kRoot)});
  run_until_idle();
  EXPECT_EQ(completions.at(miss).done_at, 2 * config.latency + kMissLatency + config.box_latency);
  EXPECT_EQ(completions.at(hit).done_at, 1 + get_slot_cycles() + config.latency);
}

TEST_F(RtCoreBench, ARefusedReadIsRetriedWhenTheL1AcceptsLoads) {
  remaining_miss_count = max_outstanding_misses = 1;
  trace_rays({make_query(kOtherRoot), make_query(kRoot)});
  EXPECT_EQ(load_cycles.at(1), config.latency + kMissLatency);
  EXPECT_EQ(get_hit(0).triangle, 3);
  EXPECT_EQ(get_hit(1).triangle, 1);
  EXPECT_EQ(core.stats().reads.value(), 5);
}

TEST_F(RtCoreBench, ALoadFaultEndsTheWarpAndReleasesItsSlots) {
  config.ray_slots.set(1);
  const Completion completion = trace_rays({make_query(memory.size()), make_query(kRoot)});
  EXPECT_EQ(completion.fault.value().kind, isa::Fault::kIllegalAddress);
  EXPECT_EQ(core.stats().reads.value(), 1);
  EXPECT_FALSE(trace_rays({make_query(kRoot)}).fault);
  EXPECT_EQ(get_hit(0).triangle, 1);
}

TEST_F(RtCoreBench, ACyclicBvhIsAFault) {
  write_node(kRoot, kFirstChild);
  write_node(kRoot + kFirstChild, kFirstChild);
  EXPECT_EQ(trace_rays({make_query(kRoot)}).fault.value().kind, isa::Fault::kTrap);
}

}  // namespace
}  // namespace gputlm::test
