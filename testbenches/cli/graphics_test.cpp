// Textures and rays through the command. SelfCheckingProgram runs their programs on other machines.
#include <fmt/core.h>

#include <random>
#include <sstream>

#include "platforms/config/config_file.h"
#include "testbenches/support/command.h"
#include "testbenches/support/exit_status.h"

namespace gputlm::test {
namespace {

using testing::HasSubstr;

const char* const kEachWay[] = {"--isa sass", "--isa ptx", "--mode functional"};

class Graphics : public CudaTest {
 protected:
  nlohmann::json passing_run(const std::string& options, const std::string& command) const {
    const Result run = gputlm(fmt::format("run --stats s.json {} -- {}", options, command));
    EXPECT_EQ(run.status, 0) << options << run.err;
    EXPECT_THAT(run.out, HasSubstr("PASS")) << options;
    return statistics("s.json");
  }
  void expect_fault(const std::string& options, const std::string& command,
                    const char* text) const {
    for (const char* way : kEachWay) {
      const Result run = gputlm(fmt::format("run {} {} -- {}", options, way, command));
      EXPECT_EQ(run.status, 1) << way;
      EXPECT_THAT(run.err, HasSubstr(text)) << way;
    }
  }
  double probe(const std::string& options, const std::string& words) const {
    return std::stod(expect_success(gputlm(fmt::format("run {} -- {} {}", options,
                                                       program("mechanisms"), words)))
                         .out);
  }
  /// Each key is 1, 3 or 200.
  static std::string random_machine(std::mt19937& random, std::initializer_list<const char*> keys) {
    std::string options =
        "--set sm.count=3 --set dram.channels=3 --set l2.size=96KiB --set l1.size=8KiB";
    for (const char* key : keys)
      options += fmt::format(" --set {}={}", key, std::array{1, 3, 200}[random() % 3]);
    return options;
  }
  void expect_png(const std::string& name) const { EXPECT_EQ(read(name).substr(1, 3), "PNG"); }
};

using Textures = Graphics;

TEST_F(Textures, SamplesAreAnH200sBitForBit) {
  const std::string card =
      read(GPUTLM_SOURCE_DIRECTORY "/testbenches/probes/measured/h200-textures.txt");
  for (const char* way : kEachWay)
    EXPECT_EQ(
        expect_success(gputlm(fmt::format("run --gpu h200 {} -- {}", way, program("textures"))))
            .out,
        card)
        << way;
}

TEST_F(Textures, AKernelMeasuresTheDataSheetsRates) {
  for (const auto& [preset, gigatexels] : {std::pair("gtx480", 42.0),
                                           {"v100", 441.6},
                                           {"a100", 609.1},
                                           {"rtx3090", 556.0},
                                           {"rtx4090", 1290.2}}) {
    const Config config = load_config(preset);
    const double rate =
        probe(fmt::format("--gpu {}", preset), "texture_rate plane linear uchar4 1");
    EXPECT_NEAR(rate * static_cast<double>(config.sm.count * config.gpu.clock) / 1e9 / gigatexels,
                1, 0.05)
        << preset;
  }
}

TEST_F(Textures, WideTexelsAndVolumesTakeMorePasses) {
  for (const auto& [words, rate] : {std::pair("plane point float4", 2.0),
                                    {"plane linear half4", 4.0},
                                    {"plane linear float4", 1.0},
                                    {"volume linear uchar4", 2.0}})
    EXPECT_NEAR(probe("", fmt::format("texture_rate {} 0", words)), rate, 0.02) << words;
}

TEST_F(Textures, ASampleGoesThroughTheL1AndTheFilter) {
  const double plain = probe("", "texture_latency plane point float");
  for (const char* key : {"l1.hit_latency", "texture.latency"}) {
    const Cycles longer = load_config("a100").param(key) + 100;
    EXPECT_NEAR(
        probe(fmt::format("--set {}={}", key, longer), "texture_latency plane point float") - plain,
        100, 0.5);
  }
  EXPECT_NEAR(
      probe("--set texture.filter_latency=50", "texture_latency plane linear float") - plain, 50,
      0.5);
}

TEST_F(Textures, TheQueueBoundsWhatIsUnderWay) {
  const double rate =
      probe("--set texture.queue=2 --set l1.hit_latency=100", "texture_rate plane point float 0");
  EXPECT_NEAR(rate, 2 * 32 / 100.0, 0.02);
}

TEST_F(Textures, FaultsNameTheirCause) {
  expect_fault("", program("texture_objects") + " wild", "77 is not a texture object");
  expect_fault("", program("texture_objects") + " freed", "freed");
  expect_fault("", program("texture_objects") + " reset", "1 is not a texture object");
}

TEST_F(Textures, TheShaderDrawsOnRandomMachines) {
  if (!has_program("diffuse_shader")) GTEST_SKIP() << "diffuse_shader needs libstb";
  std::mt19937 random(1);
  for (const char* gpu : {"a100", "gtx480", "mi100", "h100"}) {
    const std::string options = fmt::format(
        "--gpu {} {}", gpu,
        random_machine(random,
                       {"texture.queue", "texture.latency", "l1.requests", "l1.fill_latency"}));
    const nlohmann::json first = passing_run(options, program("diffuse_shader") + " 64 a.png");
    EXPECT_EQ(first["kernels"][0]["metrics"]["texture.samples"], 64 * 64);
    EXPECT_TRUE(passing_run(options + " --window 1", program("diffuse_shader") + " 64") == first)
        << options;
  }
  expect_png("a.png");
}

class Rays : public Graphics {
 protected:
  void SetUp() override {
    Graphics::SetUp();
    if (!IsSkipped() && !has_program("ray_trace"))
      GTEST_SKIP() << "tracing rays needs Embree, libstb and tinyobjloader";
  }
  static double rays_traced(const nlohmann::json& statistics) {
    double count = 0;
    for (const nlohmann::json& kernel : statistics["kernels"])
      count += kernel["metrics"].value("rt.rays", 0.0);
    return count;
  }
};

TEST_F(Rays, HitsAreEmbreesOnRandomScenes) {
  for (const char* way : kEachWay)
    passing_run(fmt::format("--gpu rtx3090 {}", way), program("rays"));
  for (const char* gpu : {"rtx-a6000", "rtx4090"})
    EXPECT_EQ(rays_traced(passing_run(fmt::format("--gpu {}", gpu), program("rays"))),
              5 * 2 * 1000);
}

TEST_F(Rays, AGpuWithNoRtCoreTracesInSoftware) {
  for (const char* gpu : {"a100", "mi100"})
    EXPECT_EQ(rays_traced(passing_run(fmt::format("--gpu {}", gpu), program("ray_trace") + " 32")),
              0);
}

TEST_F(Rays, RandomMachinesHaveTheSameStatisticsForAnyWindowOrThreads) {
  std::mt19937 random(2);
  for (const char* gpu : {"rtx3090", "rtx4090", "mi100", "rtx3090"}) {
    const std::string options =
        fmt::format("--gpu {} {}", gpu,
                    random_machine(random, {"rt.ray_slots", "rt.box_tests", "rt.box_latency",
                                            "rt.triangle_tests", "rt.latency", "l1.requests",
                                            "l1.fill_latency"}));
    const nlohmann::json first = passing_run(options, program("ray_trace") + " 32");
    EXPECT_GT(rays_traced(first), 32 * 32);
    for (const char* way : {" --window 1", " --threads 2"})
      EXPECT_TRUE(passing_run(options + way, program("ray_trace") + " 32") == first)
          << options << way;
  }
}

TEST_F(Rays, EachOfItsResourcesCanBeTheLimit) {
  const auto metrics = [&](const std::string& change) {
    return passing_run(
        "--gpu rtx3090 --set sm.count=1 --set command_processor.launch_setup=1 --set " + change,
        program("ray_trace") + " 64")["kernels"][0];
  };
  const auto share = [](const nlohmann::json& kernel, const char* counter) {
    return kernel["metrics"][counter].get<double>() / kernel["cycles"].get<double>();
  };
  EXPECT_NEAR(share(metrics("rt.box_tests=1"), "rt.box_tests"), 0.95, 0.05);
  EXPECT_NEAR(share(metrics("rt.ray_slots=4"), "rt.slot_cycles"), 4 * 0.95, 4 * 0.05);
}

TEST_F(Rays, AFaultyHierarchyIsNamed) {
  expect_fault("--gpu rtx3090", program("rays") + " loop", "links backwards");
  expect_fault("--gpu rtx3090", program("rays") + " beyond", "outside every allocation");
  expect_fault("--gpu rtx3090", program("rays") + " misaligned", "is misaligned");
}

TEST_F(Rays, AnObjFileBecomesAPicture) {
  const std::string scene =
      "v -2 0 -2\r\nv 2 0 -2\r\nv 2 0 2\r\nv -2 0 2\r\nv 0 1 0\r\nv 1 1 0\r\nv 0 2 1\r\n"
      "f 1 2 3 4\r\nf 5 6 7\r\n";
  write("s.obj", scene);
  write("MARKED.OBJ", "\xef\xbb\xbf" + scene);
  passing_run("--gpu rtx4090", program("ray_trace") + " 32 s.obj a.png");
  passing_run("--gpu rtx4090", program("ray_trace") + " 32 MARKED.OBJ b.png");
  expect_png("a.png");
  EXPECT_EQ(read("a.png"), read("b.png"));
  for (const char* face : {"f 1 2 30\n", "f 1 2 3 40\n", "f 1 2 3 -40\n"}) {
    write("bad.obj", scene + face);
    const Result run = gputlm("run -- " + program("ray_trace") + " 32 bad.obj");
    EXPECT_EQ(run.status, 2) << face;
    EXPECT_THAT(run.err, HasSubstr("bad.obj: "));
  }
}

}  // namespace
}  // namespace gputlm::test
