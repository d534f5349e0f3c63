// Tensor cores on every preset, and Hopper's clusters and bulk copies.
#include <fmt/format.h>

#include <random>
#include <sstream>

#include "platforms/config/config_file.h"
#include "testbenches/support/command.h"
#include "testbenches/support/exit_status.h"
#include "testbenches/support/ptx.h"

namespace gputlm::test {
namespace {

using testing::HasSubstr;

class HopperProgram : public CudaTest, public testing::WithParamInterface<const char*> {
 protected:
  std::string passing_output(const std::string& options) const {
    const Result run = expect_success(gputlm(
        fmt::format("run --gpu h100 --stats s.json {} -- {}", options, program(GetParam()))));
    EXPECT_THAT(run.out, HasSubstr("PASS")) << options << run.err;
    return run.out;
  }
};

TEST_P(HopperProgram, GivesOneResultInEachModeFromEachInstructionSet) {
  const std::string first = passing_output("--isa sass");
  for (const char* options : {"--isa ptx", "--isa sass --mode functional",
                              "--isa ptx --mode functional", "--set sm.dependences=scoreboard"})
    EXPECT_EQ(passing_output(options), first) << options;
}

TEST_P(HopperProgram, HasTheSameStatisticsForAnyWindowOrThreads) {
  passing_output("");
  const nlohmann::json first = statistics("s.json");
  for (const char* options : {"--window 1", "--window 37", "--threads 2"}) {
    passing_output(options);
    EXPECT_TRUE(statistics("s.json") == first) << options;
  }
}

TEST_P(HopperProgram, PassesOnRandomMachines) {
  std::mt19937 random(std::strlen(GetParam()));
  for (int machine = 0; machine < 4; ++machine) {
    std::string options = fmt::format(
        "--set sm.count=5 --set gpu.gpcs={} --set dram.channels=3 --set l2.size=96KiB --isa {}",
        1 + random() % 2, machine % 2 == 0 ? "ptx" : "sass");
    for (const char* key : {"tma.latency", "tma.setup", "tma.requests", "tma.maps",
                            "cluster.latency", "tensor.group_queue", "l1.fill_latency",
                            "l1.requests", "crossbar.queue", "sm.memory_queue"})
      options += fmt::format(" --set {}={}", key,
                             std::array{1, 3, 200}[random() % (key[0] == 's' ? 2 : 3)]);
    for (const char* key : {"tma.width", "cluster.width"})
      options += fmt::format(" --set {}={}B", key, random() % 2 == 0 ? 7 : 128);
    passing_output(options);
  }
}

INSTANTIATE_TEST_SUITE_P(Programs, HopperProgram,
                         testing::Values("gemm_wgmma", "clusters", "tensor_copies", "tensor_maps"),
                         [](const auto& name) { return std::string(name.param); });

using Hopper = CudaTest;

TEST_F(Hopper, MulticastHalvesWhatTheL2SendsOfB) {
  constexpr Bytes kSize = 256;
  expect_success(
      gputlm(fmt::format("run --gpu h100 --stats s.json -- {} {}", program("gemm_wgmma"), kSize)));
  const nlohmann::json kernel = statistics("s.json")["kernels"].at(0);
  constexpr Bytes kPanelBytes = 128 * kSize * 2;
  EXPECT_EQ(kernel["metrics"]["tma.bytes_loaded"], 4 * (kPanelBytes + kPanelBytes / 2));
  EXPECT_EQ(kernel["metrics"]["tensor.multiply_adds"], kSize * kSize * kSize);
  EXPECT_EQ(kernel["cluster"], nlohmann::json({2, 1, 1}));
}

TEST_F(Hopper, CopiesAndRemoteLoadsTakeWhatTheirKeysSay) {
  const auto cycles = [&](const char* probe, const char* change) {
    return std::stod(expect_success(gputlm(fmt::format("run --gpu h100 --set {} -- {} {}", change,
                                                       program("mechanisms"), probe)))
                         .out);
  };
  EXPECT_NEAR(
      cycles("cluster load", "cluster.latency=150") - cycles("cluster load", "cluster.latency=50"),
      2 * 100, 1);
  // The wait polls, so it ends a turn of its loop at a time.
  EXPECT_NEAR(cycles("bulk_copy box 1 1", "tma.latency=2030") -
                  cycles("bulk_copy box 1 1", "tma.latency=30"),
              2000, 60);
  EXPECT_NEAR(cycles("bulk_copy linear 32 8", "tma.width=8B") / (32.0 * kLineBytes / 8), 1, 0.03);
}

TEST_F(Hopper, AWaitForASlowCopyIsNoDeadlock) {
  const Result run =
      expect_success(gputlm("run --gpu h100 --set tma.latency=10000 "
                            "--set gpu.clock=20MHz -- " +
                            program("tensor_maps")));
  EXPECT_THAT(run.out, HasSubstr("PASS")) << run.err;
}

TEST_F(Hopper, ALaunchFileGivesClustersAndTheirDeadlockIsPlaced) {
  write("k.ptx", module_with("setp.lt.u32 %p0, %t, 32; @%p0 bar.sync 1; barrier.cluster.arrive; "
                             "barrier.cluster.wait;"));
  const auto launch = [&](const std::string& shape) {
    write("k.toml", "ptx = 'k.ptx'\nlaunch = [{kernel='k', grid=4, args=[0], " + shape + "}]");
  };
  launch("block=32, cluster=2");
  EXPECT_EQ(gputlm("run --gpu h100 k.toml").status, 0);
  launch("block=64, cluster=2");
  EXPECT_THAT(expect_exit_status(3, gputlm("run --gpu h100 k.toml")).err,
              HasSubstr("warp 1: waiting for its cluster"));
  for (const char* cluster : {"3", "[2, 0]"}) {
    launch(fmt::format("block=32, cluster={}", cluster));
    expect_error("run --gpu h100 k.toml", 2, "do not divide grid dimensions (4,1,1)");
  }
}

// A program exits with 1 when a CUDA call fails, and gputlm with 3 when it cannot go on.
TEST_F(Hopper, MistakesAreNamed) {
  const std::tuple<int, int, const char*> mistakes[] = {{1, 1, "a bulk read at address"},
                                                        {2, 1, "are outside the"},
                                                        {3, 1, "for a block outside the cluster"},
                                                        {4, 3, "deadlock"},
                                                        {5, 3, "USETMAXREG"}};
  for (const auto& [number, status, text] : mistakes) {
    for (const char* mode : {"timed", "functional"}) {
      const Result run = gputlm(
          fmt::format("run --gpu h100 --mode {} -- {} {}", mode, program("tensor_maps"), number));
      EXPECT_EQ(run.status, status) << mode;
      EXPECT_THAT(run.err, HasSubstr(text)) << mode;
    }
  }
}

TEST_F(Hopper, WhatAMachineLacksIsNamed) {
  const std::tuple<const char*, int, const char*> lacks[] = {
      {"tma.width=0B", 1, "no tensor memory accelerator (tma.width is 0)"},
      {"cluster.max_blocks=1", 1, "expected at most 1 (cluster.max_blocks)"},
      {"sm.count=8", 1, "does not fit in a GPC"},
      {"tensor.shapes=ampere", 3, "no m64n128k16 of bf16 (see tensor.shapes)"}};
  for (const auto& [change, status, text] : lacks) {
    const Result run =
        gputlm(fmt::format("run --gpu h100 --set {} -- {}", change, program("gemm_wgmma")));
    EXPECT_EQ(run.status, status) << change;
    EXPECT_THAT(run.err, HasSubstr(text));
  }
}

/// ptxas expands int4, fp8, Volta's shape and wmma into other forms, so this tries the layouts of
/// each against another's.
TEST_F(Hopper, MatrixInstructionsAgreeBetweenPtxAndMachineCode) {
  const auto digests = [&](const char* options) {
    const Result run = gputlm(fmt::format("run --gpu h100 --set tensor.int4_rate=2048 {} -- {}",
                                          options, program("matrices")));
    EXPECT_EQ(run.status, 0) << run.err;
    return std::istringstream(run.out);
  };
  std::istringstream sass = digests("--isa sass");
  std::istringstream ptx = digests("--isa ptx --mode functional");
  unsigned count = 0;
  for (std::string ours, theirs; std::getline(ptx, ours) && std::getline(sass, theirs); ++count) {
    // Where ptxas sums in another way, only whole numbers agree.
    const auto has = [&](const char* text) { return ours.find(text) != std::string::npos; };
    const bool sums_otherwise = (has("m8n8k4") && has("f16")) || has("m16n8k64.row.col.f32");
    EXPECT_EQ(ours.substr(0, sums_otherwise ? 8 : ours.size()),
              theirs.substr(0, sums_otherwise ? 8 : ours.size()))
        << ours;
  }
  EXPECT_EQ(count, 145);
}

class H200Output : public CudaTest {
 protected:
  /// The lines of the H200's output that differ from the model's.
  std::vector<std::string> find_differences(const std::string& name, const std::string& isa) const {
    const Result run =
        gputlm(fmt::format("run --gpu h200 --mode functional --isa {} -- {}", isa, program(name)));
    EXPECT_EQ(run.status, 0) << run.err;
    std::istringstream model(run.out);
    std::istringstream card(
        read(GPUTLM_SOURCE_DIRECTORY "/testbenches/probes/measured/h200-" + name + ".txt"));
    std::vector<std::string> differences;
    unsigned line_count = 0;
    for (std::string expected, actual; std::getline(card, expected); ++line_count) {
      if (!std::getline(model, actual) || actual != expected) differences.push_back(expected);
    }
    EXPECT_GE(line_count, 145) << name;
    return differences;
  }
};

TEST_F(H200Output, IsWhatMachineCodeGives) {
  for (const char* name : {"matrices", "semantics", "tensor_copies"})
    EXPECT_THAT(find_differences(name, "sass"), testing::IsEmpty()) << name;
}

TEST_F(H200Output, IsWhatPtxGivesExceptWherePtxasDepartsFromTheManual) {
  EXPECT_THAT(find_differences("semantics", "ptx"),
              testing::ElementsAre(HasSubstr(" set.geu.f32.f32 "), HasSubstr(" bfe.u64 "),
                                   HasSubstr(" bfe.s64 "), HasSubstr(" bfi.b64 "),
                                   HasSubstr(" vmad.s32.s32.u32.sat.shr7 ")));
}

/// Dense tera-operations a second from NVIDIA's data sheets and whitepapers, at the clock there.
struct Peak {
  const char* preset;
  double megahertz;
  std::vector<std::pair<const char*, double>> probes;
};

class TensorPeak : public CudaTest, public testing::WithParamInterface<Peak> {};

TEST_P(TensorPeak, AKernelMeasuresTheDataSheets) {
  const auto& [preset, megahertz, probes] = GetParam();
  std::string lines;
  for (const auto& [probe, peak] : probes) lines += fmt::format("{}\n", probe);
  write("probes", lines);
  std::istringstream rates(expect_success(gputlm(fmt::format("run --gpu {} -- {} - <probes", preset,
                                                             program("mechanisms"))))
                               .out);
  for (const auto& [probe, peak] : probes) {
    double rate = 0;
    std::string unit;
    rates >> rate >> unit;
    EXPECT_NEAR(2 * rate * load_config(preset).sm.count * megahertz / 1e6 / peak, 1, 0.03) << probe;
  }
}

INSTANTIATE_TEST_SUITE_P(
    Cards, TensorPeak,
    testing::Values(Peak{"v100", 1370, {{"mma_rate wmma", 112.2}}},
                    Peak{"a100",
                         1410,
                         {{"mma_rate fp16", 312},
                          {"mma_rate bf16", 312},
                          {"mma_rate tf32", 156},
                          {"mma_rate fp64", 19.5},
                          {"mma_rate int8", 624},
                          {"mma_rate int4", 1248},
                          {"mma_rate b1", 4992},
                          {"mma_rate sparse", 624},
                          {"mma_rate sparse_int8", 1248}}},
                    Peak{"rtx3090",
                         1695,
                         {{"mma_rate fp16_sums", 142},
                          {"mma_rate fp16", 71},
                          {"mma_rate tf32", 35.6},
                          {"mma_rate int8", 284}}},
                    Peak{"rtx-a6000", 1800, {{"mma_rate fp16", 154.8}, {"mma_rate tf32", 77.4}}},
                    Peak{"rtx4090",
                         2520,
                         {{"mma_rate fp16_sums", 330.3},
                          {"mma_rate bf16", 165.2},
                          {"mma_rate fp8", 330.3},
                          {"mma_rate int8", 660.6}}},
                    Peak{"h100",
                         1830,
                         {{"wgmma_rate n256 1", 989},
                          {"wgmma_rate tf32 1", 494.5},
                          {"wgmma_rate fp8 1", 1979},
                          {"wgmma_rate int8 1", 1979},
                          {"mma_rate fp64_k8", 67.0 * 1830 / 1980}}}),
    [](const auto& peak) { return std::to_string(peak.index); });

}  // namespace
}  // namespace gputlm::test
