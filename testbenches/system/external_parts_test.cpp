// The GPU among other people's modules: DMI ranges, module variables, and the counters, energy and
// area of what is left out.
#include <unistd.h>

#include <fstream>

#include "interconnect/link/link.h"
#include "modules/l1/l1.h"
#include "modules/mmu/mmu.h"
#include "modules/sm/sm.h"
#include "modules/tensor_core/tensor_core.h"
#include "platforms/driver/context.h"
#include "platforms/tools/report/cost.h"
#include "platforms/tools/report/kernel_totals.h"
#include "testbenches/support/device_bench.h"

namespace gputlm::test {
namespace {

using testing::HasSubstr;

/// `k` adds 1 to a variable that starts at 5, and `fetch` stores it.
std::string make_counter_module() {
  return module_with("red.global.add.u32 [total], 1;", ".global .u32 total = 5;") +
         entry_with("fetch", "ld.global.u32 %r0, [total]; st.global.u32 [%data], %r0;");
}

double get_part(const Breakdown& breakdown, std::string_view name) {
  return std::find_if(breakdown.begin(), breakdown.end(),
                      [name](const auto& part) { return part.first == name; })
      ->second;
}

Bytes get_resident_bytes() {
  Bytes virtual_pages = 0;
  Bytes resident_pages = 0;
  std::ifstream("/proc/self/statm") >> virtual_pages >> resident_pages;
  return resident_pages * getpagesize();
}

struct ExternalBus : testing::Test, DeviceBench<> {
  ExternalBus() : DeviceBench("bench") {}

  std::uint64_t get_counter(const char* key) const {
    return device.gpu.counters().read().at(device.gpu.counters().index_of(key).value());
  }
};

TEST_F(ExternalBus, DmiInvalidationCoversTheGrantsAndStaysInTheWindow) {
  run([this] {
    start();
    const Address last_word = device.window_size() - sizeof(Word);
    for (const Address address : {kWindow + 8, last_word}) {
      Payload payload;
      prepare(payload, tlm::TLM_READ_COMMAND, address, nullptr, 0);
      tlm::tlm_dmi dmi;
      ASSERT_TRUE(cpu->get_direct_mem_ptr(payload, dmi));
    }
    launch("st.global.u32 [%own], 1;", kData);
    EXPECT_EQ(finish(), 0);
    EXPECT_EQ(invalidated_range, std::pair(kWindow, device.window_size() - 1));
  });
}

TEST_F(ExternalBus, KernelsLoadedFromOneModuleShareItsVariables) {
  const std::string ptx = make_counter_module();
  const auto load_and_launch = [&](std::uint32_t number, const std::string& name) {
    submit(LoadCommand{number, kText, ptx.size(), kData + kKiB, kKiB}, {name.begin(), name.end()});
    submit(LaunchCommand{number, {{1}, {32}}}, bytes_of(kData));
    EXPECT_EQ(finish(), 0);
  };
  run([&] {
    start();
    std::copy(ptx.begin(), ptx.end(), host.data() + kText);
    load_and_launch(LoadCommand::kFirstKernel, "k");
    load_and_launch(LoadCommand::kFirstKernel + 1, "fetch");
    EXPECT_EQ(read(kWindow), 5 + 32);
    load_and_launch(LoadCommand::kFirstKernel + 1, "fetch");
    EXPECT_EQ(read(kWindow), 5) << "repeating a Load initialises the variables";
  });
}

TEST_F(ExternalBus, DmaIsCountedAsPcieTraffic) {
  run([this] {
    using Side = CopyMessage::Side;
    start();
    submit(CopyCommand{{{Side::kHost, kHostData}, {Side::kDevice, kData}, 64 * kKiB}});
    EXPECT_EQ(finish(), 0);
    EXPECT_THAT(get_counter("pcie_out.data_bytes"),
                testing::AllOf(testing::Ge(64 * kKiB), testing::Lt(65 * kKiB)));
  });
}

/// A host memory in which `bytes` repeat, and which grants DMI to `grant_size` bytes at a time.
struct MovableMemory : sc_core::sc_module {
  MovableMemory(const sc_core::sc_module_name& name, Clock& clock)
      : sc_module(name), port("port", clock, wire) {
    port.on_direct = [this](Address address, tlm::tlm_dmi& dmi) {
      const Address start = address - address % grant_size;
      grant_direct(dmi, start, &bytes[start % bytes.size()], grant_size);
      return true;
    };
  }
  Wire wire;
  TargetPort port;
  std::vector<Byte> bytes = pattern(64 * kKiB, 1);
  Bytes grant_size = 64 * kKiB;
};

using ExternalHost = Bench;

TEST_F(ExternalHost, TheMmuHonoursDmiRangesAndInvalidation) {
  const MmuConfig config;
  Mmu mmu("mmu", clock, config);
  MovableMemory host("host", clock);
  Requester sm("sm", clock);
  PlainMemory device("device", 8, PlainMemory::Style::kCompleted, {});
  sm.port.bind(mmu.faulting);
  mmu.replayed.bind(device.socket);
  mmu.to_host.bind(host.port);
  run();
  const auto read_byte = [&](Address address) {
    Byte byte = 0;
    Request request = Request::make(Request::kRead, bus::kManaged + address, &byte, 1);
    mmu.translate(request);
    return byte;
  };
  EXPECT_EQ(read_byte(8), host.bytes[8]);
  const std::vector<Byte> stale = std::exchange(host.bytes, pattern(4 * kKiB, 2));
  host.grant_size = 4 * kKiB;
  host.port.invalidate_direct();
  EXPECT_EQ(read_byte(8), host.bytes[8]);
  EXPECT_EQ(read_byte(4 * kKiB + 9), host.bytes[9]);
}

struct ExternalParts : SystemBench {
  ExternalParts() { config = small_config(); }

  Gpu& build_without(Part part) {
    return system.emplace("system", config, options.leave_out(part)).gpu;
  }
  PlainMemory& add_memory(double accept_ns) {
    const sc_core::sc_time accept(accept_ns, sc_core::SC_NS);
    return memories.emplace_back(sc_core::sc_gen_unique_name("memory"),
                                 system->gpu.channel_capacity(), PlainMemory::Style::kFourPhases,
                                 PlainMemory::Timing{accept, accept + accept});
  }
  void expect_dram_counters_match_memories() {
    Host::spend(10 * kMicrosecond);  // Completes the outstanding writes.
    Bytes bytes_read = 0;
    Bytes bytes_written = 0;
    for (const PlainMemory& memory : memories) {
      bytes_read += memory.bytes_read;
      bytes_written += memory.bytes_written;
    }
    EXPECT_GT(std::min(bytes_read, bytes_written), 0);
    EXPECT_EQ(counter("dram.bytes_read"), bytes_read);
    EXPECT_EQ(counter("dram.bytes_written"), bytes_written);
    EXPECT_GT(metric("dram_gb_per_s", last_kernel()), 0);
  }
};

TEST_F(ExternalParts, ASlowMemoryIsCountedAndIsTheLimiter) {
  Gpu& gpu = build_without(Part::kMemory);
  for (unsigned channel = 0; channel < config.dram.channels; ++channel)
    gpu.memory_socket(channel).bind(add_memory(40).socket);
  EXPECT_EQ(vector_add(1 << 16), 0);
  expect_dram_counters_match_memories();
  EXPECT_THAT(verdict_on(totals_by_kernel(*system).at(0)).cause,
              HasSubstr("Limited by DRAM bandwidth of the external memory"));
  EXPECT_GT(last_kernel()["dram.row_misses"], 0);
}

TEST_F(ExternalParts, AnL2IsCountedAsUncachedMemory) {
  constexpr Word kCount = 1 << 12;
  Gpu& gpu = build_without(Part::kL2);
  for (unsigned slice = 0; slice < config.dram.channels; ++slice)
    gpu.l2_socket(slice).bind(add_memory(1).socket);
  EXPECT_EQ(vector_add(kCount), 0);
  expect_dram_counters_match_memories();
  constexpr double kSectorCount = 3.0 * kCount * sizeof(Word) / kSectorBytes;
  EXPECT_EQ(last_kernel()["external_l2.sectors"], kSectorCount);
  EXPECT_DOUBLE_EQ(get_part(energy_of(last_kernel()), "crossbar"),
                   kSectorCount * config.energy.crossbar_sector.value() / 1e6);
}

TEST_F(ExternalParts, UnitsOfAnSmAreCountedAsTheyCountThemselves) {
  config.assign("sm.count=1");
  config.assign("sm.subcores=1");
  options.leave_out(Part::kTensorCore);
  Gpu& gpu = build_without(Part::kL1);
  L1 l1("l1", gpu.clock(), gpu.config().l1, gpu.pages(), {});
  TensorCore tensor_core("tensor_core", config.tensor);
  gpu.sm(0).to_l1.bind(l1.from_sm);
  l1.to_l2.bind(gpu.l1_socket(0));
  gpu.sm(0).to_tensor_core(0).bind(tensor_core.from_sm);
  run(".shared .u32 tile[2]; ld.global.u32 %r0, [%own]; ld.global.u32 %r1, [%data];"
      "st.volatile.shared.u32 [tile], %r1; mov.b32 %f0, 0;"
      "mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%f0,%f1,%f2,%f3}, {%r0,%r0,%r0,%r0}, "
      "{%r1,%r1}, {%f0,%f0,%f0,%f0}; st.global.f32 [%own], %f0;",
      std::vector<Word>(1024), 1024);
  EXPECT_GT(l1.stats().sector_hits.value(), 0);
  for (std::size_t i = 0; i < l1.stats().member_count(); ++i) {
    const Counter& own = l1.stats().member(i);
    EXPECT_EQ(counter(std::string("l1.") + own.name()), own.value()) << own.name();
  }
  EXPECT_EQ(counter("tensor.multiply_adds"), 32 * 16 * 8 * 16);
  EXPECT_EQ(counter("tensor.busy_cycles"), tensor_core.stats().busy_cycles.value());
}

TEST_F(ExternalParts, ALinkIsCountedAtTheGpusSockets) {
  Gpu& gpu = build_without(Part::kLink);
  const Fabric::Gap& gap = system->fabric.gaps().at(0);
  Link link("link", system->clock, gpu.clock(), config.pcie.format());
  gap.from_first.bind(link.down.in);
  link.down.out.bind(gap.to_second);
  gap.from_second.bind(link.up.in);
  link.up.out.bind(gap.to_first);
  EXPECT_EQ(vector_add(1 << 12), 0);
  Host::spend(10 * kMicrosecond);  // Completes the outstanding writes.
  EXPECT_EQ(counter("pcie_in.wire_bytes"), link.down.stats().wire_bytes.value());
  EXPECT_EQ(counter("pcie_out.wire_bytes"), link.up.stats().wire_bytes.value());
  EXPECT_GT(counter("port_pcie_in.busy_ps"), 0);
}

TEST_F(ExternalParts, KernelsOfOneContextShareTheirModulesVariables) {
  build();
  Context gpu(system->driver);
  const auto fetch_total = [&gpu] {
    const Address result = gpu.allocate(sizeof(Word));
    gpu.launch(gpu.load(make_counter_module(), "fetch"), {{1}, {1}}, result);
    return gpu.download<Word>(result, 1)[0];
  };
  gpu.launch(gpu.load(make_counter_module(), "k"), {{1}, {32}}, Address{0});
  EXPECT_EQ(fetch_total(), 5 + 32);
  system->driver.reset();
  EXPECT_EQ(fetch_total(), 5);
}

struct SparseMemory : SystemBench, testing::WithParamInterface<Mode> {};

TEST_P(SparseMemory, ZerosOverwriteDataAndLeaveUntouchedPagesAlone) {
  constexpr Bytes kSize = 16 * kMiB;
  config = small_config();
  config.assign("dram.size=64MiB");
  options.mode = GetParam();
  build();
  Memory& memory = system->driver.memory;
  const Address source = memory.allocate(kSize).value();
  const Address target = memory.allocate(kSize).value();
  const ZeroedMemory host(kSize);
  const std::vector<Byte> data = pattern(kMiB);
  std::copy(data.begin(), data.end(), host.data());
  memory.copy_to_device(source + 1, data.data(), data.size());
  memory.copy_to_device(target + 1, data.data(), data.size());
  system->driver.streams.synchronize();

  const Bytes resident_before = get_resident_bytes();
  memory.fill(Streams::kDefault, {source}, 0, kSize);
  memory.copy(Streams::kDefault, {target}, {source}, kSize);
  memory.copy_to_host(host.data(), target, kSize);
  EXPECT_LT(get_resident_bytes(), resident_before + kSize * 3 / 4);
  EXPECT_EQ(std::count(host.data(), host.data() + 2 * kMiB, 0), 2 * kMiB);
}

INSTANTIATE_TEST_SUITE_P(Modes, SparseMemory, testing::Values(Mode::kTimed, Mode::kFunctional));

TEST(PresetArea, OnlyExistingNvLinkPortsAreCharged) {
  for (const auto& [preset, port_count] : {std::pair("gtx480", 0),
                                           {"mi100", 0},
                                           {"rtx4090", 0},
                                           {"pcie-server", 0},
                                           {"rtx3090", 4},
                                           {"rtx-a6000", 4},
                                           {"a100", 12}}) {
    const Config config = load_config(preset);
    EXPECT_NEAR(get_part(area_of(config), "links"),
                0.521 * config.pcie.lanes.value() + 2.663 * port_count, 1e-9)
        << preset;
  }
}

}  // namespace
}  // namespace gputlm::test
