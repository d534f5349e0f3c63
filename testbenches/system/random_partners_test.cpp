// Each kind of socket against seeded partners that use all that the base protocol allows. The
// checker is on every socket, as in all tests.
#include "interconnect/link/link.h"
#include "interconnect/tlm/bridge.h"
#include "interconnect/verification/traffic_generator.h"
#include "modules/dram/dram_controller.h"
#include "modules/l2/l2_slice.h"
#include "platforms/driver/context.h"
#include "testbenches/support/device_bench.h"

namespace gputlm::test {
namespace {

class RandomPartners : public SystemBench, public testing::WithParamInterface<unsigned> {
 protected:
  RandomPartners() {
    config = small_config();
    for (const char* key : {"l2.queue", "l2.misses", "dram.queue", "crossbar.queue"})
      config.set(key, GetParam() % 2 == 0 ? "2" : "16");
  }
  static sc_core::sc_time longest_wait() {
    return {GetParam() % 3 == 0 ? 0.5 : 30.0, sc_core::SC_NS};
  }

  RandomMemory& random_memory(Bytes size) {
    return random_memories.emplace_back(sc_core::sc_gen_unique_name("memory"), size,
                                        GetParam() * 100 + random_memories.size(), longest_wait());
  }
  void bind_random_memories(tlm::tlm_initiator_socket<>& (Gpu::*socket)(unsigned)) {
    system.emplace("system", config, options);
    for (unsigned i = 0; i < config.dram.channels; ++i)
      (system->gpu.*socket)(i).bind(random_memory(system->gpu.channel_capacity()).socket);
  }
  void expect_kernels_to_work() {
    const Word count = 4 * config.l2.size / 3 / sizeof(Word);
    EXPECT_EQ(vector_add(count), 0);
    Bytes read = 0;
    for (const RandomMemory& memory : random_memories) read += memory.bytes_read();
    EXPECT_GE(read, 2 * sizeof(Word) * count);
    // Atomics, and stores of one byte that must stay in order and spare their neighbours.
    const std::vector<Word> data =
        run("red.global.add.u32 [%data], 2; st.global.u8 [%own+5], 1; st.global.u8 [%own+5], 2;",
            std::vector<Word>(1025, 0x7000'0000), 1024);
    EXPECT_EQ(data[0], 0x7000'0800);
    EXPECT_EQ(std::count(data.begin(), data.end(), 0x7000'0200), 1024);
  }

  /// Drives `target` alone, to the end.
  void expect_traffic_to_pass(tlm::tlm_target_socket<>& target, Address base, Bytes footprint,
                              Bytes size) {
    TrafficGenerator generator(
        "generator", {base, footprint, size, 0, 50, 4000, 24, GetParam(), longest_wait()});
    Probe<> probe("probe");
    probe.monitors.add(ProtocolChecker::make("generator"));
    generator.socket.bind(probe.in);
    probe.out.bind(target);
    sc_core::sc_start(50, sc_core::SC_MS);
    EXPECT_TRUE(generator.is_done());
    EXPECT_EQ(generator.results().errors, 0);
    EXPECT_EQ(generator.results().bytes_wrong, 0);
    EXPECT_GT(generator.results().bytes_checked, 10 * kKiB);
  }

  Clock clock{"clock", 1410 * kMHz};
  std::deque<RandomMemory> random_memories;
};

TEST_P(RandomPartners, DriveEachOther) {
  expect_traffic_to_pass(random_memory(kMiB).socket, 0, 16 * kKiB, 64);
}

TEST_P(RandomPartners, DriveADramChannel) {
  DramController dram("dram", clock, config.dram, kMiB,
                      {config.policies.make<DramSchedulingPolicy>(config.dram.scheduler)});
  expect_traffic_to_pass(dram.from_l2, 0, 32 * kKiB, kLineBytes);
}

TEST_P(RandomPartners, SurroundAnL2Slice) {
  L2Slice slice("slice", clock, config.l2, Floorplan(1, 1, config.l2.size / (8 * kKiB)));
  slice.to_memory.bind(random_memory(kMiB).socket);
  expect_traffic_to_pass(slice.from_crossbar, 0, 32 * kKiB, kLineBytes);
}

TEST_P(RandomPartners, SurroundALink) {
  Link link("link", clock, clock,
            GetParam() % 2 == 0 ? config.pcie.format() : config.nvlink.format(2));
  Requester idle("idle", clock);
  idle.port.bind(link.up.in);
  link.up.out.bind(random_memory(kKiB).socket);
  // The link answers a posted write early, so what is behind it must keep the order.
  Bridge bridge("bridge", clock);
  link.down.out.bind(bridge.in);
  bridge.out.bind(random_memory(kMiB).socket);
  expect_traffic_to_pass(link.down.in, 0, 32 * kKiB, kLineBytes);
}

TEST_P(RandomPartners, SurroundADevice) {
  config.assign("l2.size=24KiB");
  GpuDevice<> device("device", config,
                     options.leave_out(GetParam() < 4 ? Part::kMemory : Part::kL2));
  const auto socket = GetParam() < 4 ? &Gpu::memory_socket : &Gpu::l2_socket;
  device.dma.bind(random_memory(kKiB).socket);
  for (unsigned i = 0; i < config.dram.channels; ++i)
    (device.gpu.*socket)(i).bind(random_memory(device.gpu.channel_capacity()).socket);
  expect_traffic_to_pass(device.target, bus::kMemoryOffset + 40, 96 * kKiB, 600);
}

TEST_P(RandomPartners, StandInForDram) {
  options.leave_out(Part::kMemory);
  bind_random_memories(&Gpu::memory_socket);
  expect_kernels_to_work();
}

TEST_P(RandomPartners, StandInForTheL2) {
  options.leave_out(Part::kL2);
  bind_random_memories(&Gpu::l2_socket);
  expect_kernels_to_work();
  EXPECT_GT(counter("bridge.emulated_atomics"), 0);
}
INSTANTIATE_TEST_SUITE_P(Seeds, RandomPartners, testing::Range(0U, 6U));

TEST_F(SystemBench, ATrafficGeneratorMeasuresAChannelAndNoticesAWrongByte) {
  Clock clock("clock", config.gpu.clock);
  DramController dram("dram", clock, config.dram, kGiB,
                      {config.policies.make<DramSchedulingPolicy>(config.dram.scheduler)});
  TrafficGenerator stream("stream", {0, kGiB, kLineBytes, kLineBytes, 0, 20'000, 256});
  stream.socket.bind(dram.from_l2);
  PlainMemory faulty("faulty", kKiB, PlainMemory::Style::kFourPhases, {});
  faulty.faulty_byte = 7;
  TrafficGenerator mixed("mixed", {0, kKiB, 32, 0, 50});
  mixed.socket.bind(faulty.socket);
  sc_core::sc_start();
  const double rate =
      static_cast<double>(stream.results().bytes) / stream.results().last_answer.to_seconds();
  EXPECT_NEAR(rate / (config.dram.peak_bytes_per_second() / config.dram.channels), 0.92, 0.08);
  EXPECT_GT(mixed.results().bytes_wrong, 0);
}

}  // namespace
}  // namespace gputlm::test
