#include "platforms/system/system.h"

#include <fmt/core.h>

#include <random>

#include "testbenches/support/system_bench.h"

namespace gputlm::test {
namespace {

TEST_F(SystemBench, ALargeVectorAddReachesMostOfTheDramBandwidth) {
  EXPECT_EQ(vector_add(1 << 23), 0);
  EXPECT_THAT(*metric("dram_utilization", last_kernel()),
              testing::AllOf(testing::Ge(0.80), testing::Le(0.97)));
}

TEST_F(SystemBench, FourTimesTheL2RunsOnAPlainFourPhaseMemory) {
  use_small_foreign_memory();
  const Word count = 4 * config.l2.size / 3 / sizeof(Word);
  EXPECT_EQ(vector_add(count), 0);
  Bytes read = 0;
  for (const PlainMemory& memory : memories) read += memory.bytes_read;
  EXPECT_GE(read, 2 * sizeof(Word) * count);
}

TEST_F(SystemBench, AMemoryThatFlipsABitChangesTheAnswer) {
  use_small_foreign_memory();
  memories[1].faulty_byte = 100;
  EXPECT_EQ(vector_add(4 * config.l2.size / 3 / sizeof(Word)), 1);
}

TEST_F(SystemBench, FunctionalModeUsesAPlainMemoryByDebugTransport) {
  options.mode = Mode::kFunctional;
  use_small_foreign_memory();
  EXPECT_EQ(vector_add(1 << 16), 0);
  EXPECT_EQ(memories[0].requests, 0);
}

TEST_F(SystemBench, RunsOnWarpsOf64Lanes) {
  config.assign("sm.warp_size=64");
  // Lanes on both sides of lane 32 diverge, and then swap values through shared memory.
  const std::vector<Word> data = run(R"(.shared .b32 s[96];
      rem.u32 %r0, %t, WARP_SZ; and.b32 %r1, %r0, 3; setp.eq.u32 %p0, %r1, 1; @%p0 bra SKIP; add.u32 %r0, %r0, 1000; SKIP:
      shl.b32 %r2, %t, 2; st.shared.u32 [%r2], %r0; mov.u32 %r3, s; bar.sync 0;
      sub.u32 %r2, 380, %r2; ld.shared.u32 %r0, [%r2]; st.global.u32 [%own], %r0;)",
                                     std::vector<Word>(96), 96, 96);
  for (Word thread = 0; thread < 96; ++thread) {
    const Word lane = (95 - thread) % 64;
    EXPECT_EQ(data[thread], lane + (lane % 4 == 1 ? 0 : 1000));
  }
  EXPECT_EQ(last_kernel()["l1.shared_accesses"], 2 * 2);
}

TEST_F(SystemBench, LatenciesAreThoseMeasuredOnAnA100) {
  // Each load depends on the last. The first goes to DRAM, since nothing has touched its line.
  config.assign("fetch.ideal=on");
  config.assign("tlb.ideal=on");
  const std::string timed_load =
      "mov.u32 %r2, %clock; ld.global{}.u32 %r0, [%data+{}]; and.b32 %r0, %r0, 0; setp.ne.u32 %p0, "
      "%r0, 0; @%p0 exit;"
      "mov.u32 %r3, %clock; sub.u32 %r3, %r3, %r2; st.global.u32 [%data+{}], %r3;";
  const std::vector<Word> times =
      run(fmt::format(timed_load, "", 4096, 0) + fmt::format(timed_load, ".ca", 4096, 4) +
              fmt::format(timed_load, ".cg", 4096, 8),
          std::vector<Word>(4), 1, 1);
  const Word overhead = times[1] - config.l1.hit_latency;
  EXPECT_LT(overhead, 16);
  EXPECT_NEAR(times[2] - overhead, 205.7, 4);
  // The line is in the near partition, and its bank is closed: 475 cycles, arXiv:2501.12084 at
  // second hand.
  EXPECT_NEAR(times[0] - overhead, 474.9, 20);
}

TEST_F(SystemBench, AGlobalVariableCanBeDeclaredInsideAFunction) {
  EXPECT_THAT(
      run(".global .b32 table[2] = {7, 9}; ld.global.u32 %r0, [table+4]; st.u32 [%own], %r0;", {0},
          1, 1),
      testing::ElementsAre(9));
}

TEST_F(SystemBench, ALockHeldAcrossSmsProtectsPlainData) {
  EXPECT_EQ(
      run(R"(SPIN: atom.cas.b32 %r0, [%data], 0, 1; setp.ne.u32 %p0, %r0, 0; @%p0 bra SPIN; membar.gl;
                   ld.global.u32 %r1, [%data+256]; add.u32 %r1, %r1, 1; st.global.u32 [%data+256], %r1;
                   membar.gl; atom.exch.b32 %r0, [%data], 0;)",
          std::vector<Word>(65), 64, 8)[64],
      64);
}

TEST_F(SystemBench, ASpinningWarpDoesNotStarveTheOneThatHoldsTheLock) {
  config.assign("sm.subcores=1");
  EXPECT_EQ(run(R"(.shared .b32 lock; st.shared.u32 [lock], 0; bar.sync 0;
                   SPIN: atom.shared.cas.b32 %r0, [lock], 0, 1; setp.ne.u32 %p0, %r0, 0; @%p0 bra SPIN;
                   red.global.add.u32 [%data], 1; atom.shared.exch.b32 %r0, [lock], 0;)",
                {0}, 1024, 1024)[0],
            1024);
}

TEST_F(SystemBench, AddressesThatDifferOnlyAboveBit31AreDistinct) {
  build();
  Memory& memory = system->driver.memory;
  const Address base = *memory.allocate(8 * kGiB + kKiB);
  const std::string body =
      "mad.wide.u32 %rd0, %t, 0x80000000, %data; add.u32 %r0, %t, 1; st.global.u32 [%rd0], %r0; "
      "membar.gl;"
      "ld.global.u32 %r0, [%rd0]; st.global.u32 [%own+512], %r0;";
  system->driver.launch(
      {system->driver.function(system->driver.load_ptx({{module_with(body), ""}}), "k"),
       {{1}, {5}},
       bytes_of(base)});
  std::vector<Word> seen(5);
  memory.copy_to_host(seen.data(), base + 512, 20);
  EXPECT_THAT(seen, testing::ElementsAre(1, 2, 3, 4, 5));
}

TEST_F(SystemBench, ManyLaunchesCanQueueUpAndRunInOrder) {
  config.assign("sm.count=2");
  config.assign("host.submit_time=0ns");
  build();
  Driver& driver = system->driver;
  const Address address = *driver.memory.allocate(4);
  const auto function = driver.function(
      driver.load_ptx(
          {{module_with("ld.u32 %r0, [%data]; mad.lo.u32 %r0, %r0, 3, 1; st.u32 [%data], %r0;"),
            ""}}),
      "k");
  Word expected = 0;
  for (int i = 0; i < 10'000; ++i, expected = 3 * expected + 1)
    driver.launch({function, {{1}, {1}}, bytes_of(address)});
  Word value = 0;
  driver.memory.copy_to_host(&value, address, sizeof(value));
  EXPECT_EQ(value, expected);
}

class OddMachineBench : public SystemBench, public testing::WithParamInterface<unsigned> {};

TEST_P(OddMachineBench, GivesTheRightAnswer) {
  std::mt19937 random(GetParam());
  const auto pick = [&](const char* key, std::initializer_list<const char*> values) {
    config.set(key, values.begin()[random() % values.size()]);
  };
  for (const char* key :
       {"l1.requests", "l2.misses", "l2.queue", "crossbar.queue", "dram.queue", "sm.memory_queue",
        "l1.ways", "l2.ways", "copy_engine.host_buffers", "sm.count", "dram.channels",
        "sm.subcores", "l1.fill_latency", "dram.write_batch"}) {
    pick(key, {"1", "3", "16"});
  }
  pick("l2.size", {"32KiB", "1MiB"});
  pick("l1.size", {"2KiB", "64KiB"});
  pick("crossbar.latency", {"0", "50"});
  pick("crossbar.interleave", {"128", "4KiB"});
  pick("scheduler.policy", {"gto", "lrr"});
  pick("dram.scheduler", {"fr-fcfs", "fcfs"});
  pick("sm.warp_size", {"32", "64"});
  EXPECT_EQ(vector_add(1 << 14), 0);
}
INSTANTIATE_TEST_SUITE_P(Seeds, OddMachineBench, testing::Range(0U, 24U));

TEST(DeviceAllocator, ReusesFreedMemoryAndRefusesWhatDoesNotFit) {
  DeviceAllocator allocator(8 * kMiB);
  std::vector<MapCommand> changes;
  const Address first = *allocator.allocate(3 * kMiB, changes);
  const Address second = *allocator.allocate(100, changes);
  EXPECT_EQ(changes.size(), 1);
  EXPECT_EQ(allocator.find(second + 99)->address, second);
  EXPECT_FALSE(allocator.find(second + 100));
  EXPECT_THAT(allocator.describe(second + 104),
              testing::HasSubstr("4 bytes past the end of the nearest allocation, 100 bytes at"));
  EXPECT_FALSE(allocator.allocate(6 * kMiB, changes));
  allocator.free(first, changes);
  EXPECT_EQ(allocator.free_bytes(), 6 * kMiB);
  EXPECT_THAT(allocator.describe(first + 8), testing::EndsWith("which has been freed"));
  EXPECT_TRUE(allocator.allocate(6 * kMiB, changes));
}

}  // namespace
}  // namespace gputlm::test
