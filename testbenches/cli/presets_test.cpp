// The presets against their data sheets, gputlm occupancy, and gputlm validate.
#include <fmt/core.h>

#include <map>
#include <sstream>

#include "modules/sm/occupancy.h"
#include "platforms/config/config_file.h"
#include "testbenches/support/command.h"
#include "testbenches/support/exit_status.h"

namespace gputlm::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;

/// From the makers' data sheets.
struct Sheet {
  const char* preset;
  unsigned capability;
  double fp32_gflops;
  double fp64_gflops;
  double dram_gb_per_s;
};

class Preset : public CudaTest, public testing::WithParamInterface<Sheet> {
 protected:
  const Config config = load_config(GetParam().preset);
};

TEST_P(Preset, AKernelMeasuresTheDataSheetsRates) {
  const auto gflops = [&](const char* pipe) {
    const Result run = gputlm(fmt::format("run --gpu {} -- {} pipe_rate {}", GetParam().preset,
                                          program("mechanisms"), pipe));
    EXPECT_EQ(run.status, 0) << run.err;
    return std::stod(run.out) * static_cast<double>(config.sm.count * config.gpu.clock) / 1e9;
  };
  EXPECT_NEAR(gflops("fp32") / GetParam().fp32_gflops, 1, 0.03);
  EXPECT_NEAR(gflops("fp64") / GetParam().fp64_gflops, 1, 0.03);
  EXPECT_NEAR(config.dram.peak_bytes_per_second() / 1e9 / GetParam().dram_gb_per_s, 1, 0.005);
}

class PresetSinceVolta : public Preset {};

TEST_P(PresetSinceVolta, OccupancyAgreesWithNvidiasHeader) {
  std::istringstream cases(
      expect_success(gputlm(fmt::format("run --gpu {} -- {} {}", GetParam().preset,
                                        program("nvidia_occupancy"), GetParam().capability)))
          .out);
  const std::map<std::string_view, unsigned> factors{{"sm.max_warps", 1},
                                                     {"sm.registers", 2},
                                                     {"sm.shared_size", 4},
                                                     {"the preferred carve-out", 4},
                                                     {"sm.max_blocks", 8}};
  isa::Kernel kernel;
  unsigned count = 0;
  int preferred = 0;
  for (Word threads, shared, blocks, limits;
       cases >> threads >> kernel.machine_registers >> shared >> preferred >> blocks >> limits;
       ++count) {
    const Occupancy ours =
        find_occupancy(config.sm, config.l1.size, kernel, {{1}, {threads}, shared, preferred});
    ASSERT_EQ(ours.blocks, blocks)
        << threads << " " << kernel.machine_registers << " " << shared << " " << preferred;
    ASSERT_NE(factors.at(ours.limit) & limits, 0) << ours.limit;
  }
  EXPECT_EQ(count, 2000);
}

// The RTX A6000's FP64 is a 64th of its FP32, as on the other card with that die.
constexpr Sheet kSheets[] = {
    {"gtx480", 20, 1345, 168.1, 177.4}, {"v100", 70, 14030, 7014, 900},
    {"a100", 80, 19500, 9700, 2039},    {"a100-pcie", 80, 19500, 9700, 1555},
    {"rtx3090", 86, 35580, 558, 935.8}, {"rtx-a6000", 86, 38710, 605, 768},
    {"rtx4090", 89, 82600, 1291, 1008}, {"h100", 90, 67000, 33500, 3350},
    {"h200", 90, 67000, 33450, 4800},   {"mi100", 0, 23070, 11535, 1228.8}};

std::string preset_name(const testing::TestParamInfo<Sheet>& info) {
  std::string name = info.param.preset;
  std::replace(name.begin(), name.end(), '-', '_');
  return name;
}
INSTANTIATE_TEST_SUITE_P(Cards, Preset, testing::ValuesIn(kSheets), preset_name);
INSTANTIATE_TEST_SUITE_P(Cards, PresetSinceVolta,
                         testing::ValuesIn(kSheets + 1, std::end(kSheets) - 1), preset_name);

using Mi100 = CudaTest;

TEST_F(Mi100, RunsKernelsThatAssumeNoWarpSize) {
  for (const char* workload : {"vector_add 65536", "sgemm_tiled 64", "bfs 4096", "stencil2d 64",
                               "histogram 65536", "black_scholes 4096"}) {
    const std::string words = workload;
    const std::size_t blank = words.find(' ');
    const Result run = expect_success(
        gputlm("run --gpu mi100 -- " + program(words.substr(0, blank)) + words.substr(blank)));
    EXPECT_THAT(run.out, HasSubstr("PASS")) << workload << run.err;
  }
}

TEST_F(Mi100, RefusesOthersByName) {
  for (const auto& [workload, instruction] :
       {std::pair("reduction", "shfl"), {"wmma_gemm", "wmma"}}) {
    const Result run = gputlm("run --gpu mi100 -- " + program(workload));
    EXPECT_EQ(run.status, 3);
    EXPECT_THAT(run.err,
                AllOf(HasSubstr(instruction),
                      testing::ContainsRegex("kernel [a-z_]+.* assumes warps of 32 lanes")));
  }
}

TEST_F(Mi100, SharedMemoryLeavesTheL1Whole) {
  EXPECT_THAT(
      expect_success(gputlm("occupancy --gpu mi100 --block 256 --registers 32 --shared 32KiB")).out,
      AllOf(HasSubstr("2, limited by sm.shared_size"), HasSubstr("carve-out of 0B")));
}

using OccupancyCommand = CommandTest;

TEST_F(OccupancyCommand, NamesTheLimit) {
  EXPECT_THAT(expect_success(gputlm("occupancy --gpu gtx480 --block 256 --registers 20")).out,
              AllOf(HasSubstr("6, limited by sm.max_warps"), HasSubstr("threads in all  23040")));
  EXPECT_THAT(expect_success(gputlm("occupancy --block 256 --registers 128")).out,
              AllOf(HasSubstr("2, limited by sm.registers"), HasSubstr("16 of 64 (25.0%)")));
  EXPECT_THAT(expect_success(gputlm("occupancy --block 64 --shared 60KiB")).out,
              AllOf(HasSubstr("2, limited by sm.shared_size"), HasSubstr("carve-out of 132KiB")));
  expect_error("occupancy", 2, "needs --block");
  expect_error("occupancy --block 2000", 2, "--block must be from 1 to 1024");
  expect_error("occupancy --block 32 --shared lots", 2, "--shared");
}

TEST(CarveOut, HasTheSizesOfNvidiasHeader) {
  const auto sizes_of = [](const char* preset) {
    const Config config = load_config(preset);
    std::vector<Bytes> kib{0};
    while (kib.back() * kKiB < config.sm.shared_size)
      kib.push_back(carve_out(config.sm, config.l1.size, kib.back() * kKiB + 1) / kKiB);
    return kib;
  };
  EXPECT_THAT(sizes_of("v100"), testing::ElementsAre(0, 8, 16, 32, 64, 96));
  EXPECT_THAT(sizes_of("rtx3090"), testing::ElementsAre(0, 8, 16, 32, 64, 100));
  EXPECT_THAT(sizes_of("h100"), testing::ElementsAre(0, 8, 16, 32, 64, 100, 132, 164, 196, 228));
  EXPECT_THAT(sizes_of("gtx480"), testing::ElementsAre(0, 16, 48));
}

using Extends = CommandTest;

TEST_F(Extends, TakesAListInOrder) {
  write("mine.toml", "extends = ['h100', 'gddr6']\ndram.banks = 8");
  const Config config = load_config(directory / "mine.toml");
  EXPECT_EQ(config.sm.count.value(), 132);
  EXPECT_EQ(config.dram.bus_width.value(), 2);
  EXPECT_EQ(config.dram.banks.value(), 8);
  write("bad.toml", "extends = ['bad.toml', 'bad.toml']");
  expect_error("config show bad.toml", 2, "is cyclic");
  write("bad.toml", "extends = ['a100', 3]");
  expect_error("config show bad.toml", 2, "bad.toml:1: 'extends' has the value '3'");
}

using Validate = CudaTest;

TEST_F(Validate, TheChipThatDoesNotExistRuns) {
  const Result run =
      expect_success(gputlm("run --gpu " + source("platforms/examples/future/chip.toml") + " -- " +
                            program("stencil2d")));
  EXPECT_THAT(run.out, HasSubstr("PASS")) << run.err;
}

TEST_F(Validate, PrintsModelSiliconErrorAndSource) {
  const auto write_card = [&](const std::string& row) {
    write("card.toml",
          "device = 'Mine'\ngpu = 'a100'\nset = ['l1.hit_latency=44']\nrow = [{" + row + "}]");
  };
  write_card("probe = 'latency 8', value = 40, unit = 'cycles', source = 'me'");
  EXPECT_THAT(expect_success(gputlm("validate card.toml")).out,
              AllOf(HasSubstr("| 40 | cycles | +10.0% | me |"), HasSubstr("mean error 10.0%")));
  EXPECT_THAT(expect_success(gputlm("validate card.toml --set l1.hit_latency=30")).out,
              HasSubstr("-25.0%"));
  expect_error("validate card.toml --gpu h100", 2, "no card has a measurement");
  expect_error("validate --probes nowhere", 2, "mechanisms' is missing");
  write_card("probe = 'latency 8', value = 40, unit = 'ns', source = ''");
  expect_error("validate card.toml", 2, "card.toml:4: the probe measures cycles, not ns");
  write_card("probe = 'speed', value = 40, unit = 'ns', source = ''");
  expect_error("validate card.toml", 2, "there is no probe 'speed'");
  write_card("probe = 'latency 8', value = 0, unit = 'ns', source = ''");
  expect_error("validate card.toml", 2, "'value' must be a number above zero");
}

TEST_F(Validate, BarriersOnEveryCardAndTheV100sL2LatencyAreWithinFivePercent) {
  for (const char* options : {"--only barrier", "--gpu v100 --only 'latency 2048'"}) {
    const std::string table = expect_success(gputlm(fmt::format("validate {}", options))).out;
    const std::size_t worst = table.rfind("worst ");
    ASSERT_NE(worst, std::string::npos);
    EXPECT_LT(std::stod(table.substr(worst + 6)), 5) << table;
  }
}

}  // namespace
}  // namespace gputlm::test
