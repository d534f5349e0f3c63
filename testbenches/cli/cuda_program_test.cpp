#include <fmt/format.h>

#include "platforms/runtime/loader/toolkit.h"
#include "testbenches/support/command.h"

namespace gputlm::test {
namespace {

using testing::HasSubstr;

class SelfCheckingProgram : public CudaTest, public testing::WithParamInterface<const char*> {
 protected:
  nlohmann::json passing_run(const std::string& options) const {
    const Result result = gputlm("run --stats s.json " + options + " -- " + program(GetParam()));
    EXPECT_EQ(result.status, 0) << result.err;
    EXPECT_THAT(result.out, HasSubstr("PASS"));
    return statistics("s.json");
  }
};

TEST_P(SelfCheckingProgram, PassesInEachModeFromEachInstructionSet) {
  for (const std::string isa : {"ptx", "sass"}) {
    for (const std::string options :
         {"--mode functional", "--set gpu.isa=86", "--set gpu.isa=89", "--set gpu.isa=90"}) {
      const nlohmann::json json = passing_run(fmt::format("{} --isa {}", options, isa));
      EXPECT_GT(json["totals"]["warp_instructions"], 0);
      for (const nlohmann::json& kernel : json["kernels"]) EXPECT_EQ(kernel["isa"], isa);
    }
  }
}

TEST_P(SelfCheckingProgram, PassesFromMachineCodeAtEachLevelOfOptimisation) {
  for (const std::string level : {"0", "1", "2"}) {
    const std::filesystem::path wrapper = directory / ("ptxas" + level);
    write(wrapper, "#!/bin/sh\nexec '" + code::find_tool("ptxas")->string() +
                       "' $(echo \"$@\" | sed s/-O3/-O" + level + "/)\n");
    std::filesystem::permissions(wrapper, std::filesystem::perms::owner_all);
    setenv("GPUTLM_PTXAS", wrapper.c_str(), 1);
    passing_run("--isa sass --set gpu.isa=90");
    unsetenv("GPUTLM_PTXAS");
  }
}

TEST_P(SelfCheckingProgram, PassesWithTheSameStatisticsForAnyWindowOrThreads) {
  const nlohmann::json first = passing_run("");
  EXPECT_GT(first["totals"]["kernel_cycles"], 0);
  const auto get_worker_job_count = [this] {
    return nlohmann::json::parse(read("s.json"))["host"].at("worker_jobs").get<std::uint64_t>();
  };
  EXPECT_EQ(get_worker_job_count(), 0);
  for (const char* options : {"--window 1", "--window 37", "--threads 2"})
    EXPECT_TRUE(passing_run(options) == first) << options;
  // A worker needs a second processor, and a kernel that keeps several SMs busy.
  const auto has_many_blocks = [](const nlohmann::json& kernel) {
    return kernel["grid"][0].get<int>() * kernel["grid"][1].get<int>() >= 16;
  };
  if (std::stoi(shell("env -u OMP_NUM_THREADS nproc").out) > 1 &&
      std::any_of(first["kernels"].begin(), first["kernels"].end(), has_many_blocks)) {
    EXPECT_GT(get_worker_job_count(), 0);
  }
}

TEST_P(SelfCheckingProgram, PassesOnASmallMachineWithShortQueues) {
  EXPECT_GT(passing_run("--set sm.count=5 --set dram.channels=3 --set l2.size=96KiB --set "
                        "l1.requests=7 --set crossbar.queue=1 "
                        "--set scheduler.policy=lrr")["totals"]["kernel_cycles"],
            0);
}

std::string program_name(const testing::TestParamInfo<const char*>& info) { return info.param; }

INSTANTIATE_TEST_SUITE_P(Workloads, SelfCheckingProgram,
                         testing::Values("vector_add", "sgemm_tiled", "reduction", "bfs",
                                         "stencil2d", "histogram", "black_scholes", "wmma_gemm",
                                         "gemm_async", "attention", "layer_norm", "transformer"),
                         program_name);
INSTANTIATE_TEST_SUITE_P(Programs, SelfCheckingProgram,
                         testing::Values("wmma_shapes", "state_spaces", "runtime_calls", "calls",
                                         "calls_debug", "separate", "async_copies", "streams",
                                         "graphs", "host_memory", "driver_api",
                                         "library_algorithms", "per_thread_streams", "corners",
                                         "migration", "lane_waits", "lane_waits_debug",
                                         "hopper_forms", "texture_objects"),
                         program_name);

using CudaProgram = CudaTest;

TEST_F(CudaProgram, DramBoundWorkloadsExceedASmallL2) {
  for (const std::string& command :
       {program("dram_stream") + " 1", program("decode_step") + " 64"}) {
    const Result result = gputlm(
        "run --set sm.count=4 --set dram.channels=4 --set l2.size=128KiB --stats s.json -- " +
        command);
    EXPECT_EQ(result.status, 0) << result.out << result.err;
    EXPECT_THAT(result.out, testing::HasSubstr("PASS"));
    // Both read at least twice the 336 KiB of decode_step's weights.
    EXPECT_GE(statistics("s.json")["totals"]["counters"]["dram.bytes_read"], 2 * 84 * 64 * 64);
  }
}

TEST_F(CudaProgram, StatisticsHaveTheAgreedForm) {
  const Result result = gputlm("run --stats s.json -- " + program("vector_add") + " 4096");
  EXPECT_EQ(result.status, 0) << result.err;
  EXPECT_EQ(result.out, "PASS vector_add size=4096 mismatches=0\n");
  EXPECT_THAT(
      result.err,
      testing::ContainsRegex(
          "IPC +occupancy +L1 hit +L2 hit +DRAM GB/s +chief stall\n +vector_add +sass +1 "));
  const nlohmann::json json = statistics("s.json");
  const nlohmann::json& kernel = json["kernels"].at(0);
  EXPECT_EQ(json["schema"], 1);
  EXPECT_EQ(json["config"]["sm"]["count"], 108);
  EXPECT_EQ(kernel["name"], "_Z10vector_addPKfS0_Pfi");
  EXPECT_EQ(kernel["device"], 0);
  EXPECT_EQ(kernel["isa"], "sass");
  EXPECT_EQ(kernel["sampled"], false);
  EXPECT_EQ(kernel["thread_instructions"], 32 * kernel["warp_instructions"].get<int>());
  EXPECT_NEAR(kernel["end_ns"].get<double>() - kernel["start_ns"].get<double>(),
              kernel["cycles"].get<double>() / 1.41, 2);
  EXPECT_EQ(kernel["metrics"]["l1.global_lines"], 3 * 4096 / 32);
  EXPECT_EQ(json["totals"]["kernel_cycles"], kernel["cycles"]);
  EXPECT_GT(json["totals"]["time_ns"], kernel["end_ns"]);
}

TEST_F(CudaProgram, EventsAndClocksGiveSimulatedTime) {
  const Result result = gputlm(
      "run --stats s.json --set gpu.clock=500MHz --set fetch.ideal=on -- " + program("timers"));
  EXPECT_EQ(result.status, 0) << result.err;
  double event_ms = 0;
  double cycles = 0;
  double nanoseconds = 0;
  std::istringstream(result.out) >> event_ms >> cycles >> nanoseconds;
  const nlohmann::json kernel = statistics("s.json")["kernels"].at(0);
  EXPECT_NEAR(cycles, 100'000, 100);
  EXPECT_NEAR(nanoseconds, 200'000, 200);
  // The events also see the launch command on its way.
  EXPECT_THAT(event_ms * 1e6 - kernel["cycles"].get<double>() * 2,
              testing::AllOf(testing::Gt(0), testing::Lt(3000)));
}

TEST_F(CudaProgram, EventsAroundAnUntimedKernelAreOneCycleApart) {
  EXPECT_EQ(
      gputlm("run --mode functional --set gpu.clock=500MHz -- " + program("timers") + " queued")
          .out,
      "2e-06\n");
}

TEST_F(CudaProgram, RunsOnWarpsOf64LanesUnlessItAssumes32) {
  for (const char* name : {"sgemm_tiled", "bfs", "histogram"})
    EXPECT_EQ(gputlm("run --set sm.warp_size=64 -- " + program(name)).status, 0);
  expect_error("run --set sm.warp_size=64 -- " + program("reduction"), 3,
               "'shfl.sync.down.b32': kernel reduce assumes warps of 32 lanes");
}

TEST_F(CudaProgram, ReadsEachKindOfFatBinary) {
  for (const char* name : {"empty", "empty_lz4", "empty_uncompressed"})
    for (const std::string isa : {"ptx", "sass"})
      EXPECT_EQ(gputlm("run --isa " + isa + " -- " + program(name)).status, 0) << name;
  EXPECT_EQ(gputlm("run --set gpu.isa=90 -- " + program("empty_sm_90")).status, 0);
}

TEST_F(CudaProgram, KernelsInDifferentStreamsOverlap) {
  ASSERT_EQ(gputlm("run --stats s.json -- " + program("streams")).status, 0);
  const nlohmann::json kernels = statistics("s.json")["kernels"];
  EXPECT_EQ(kernels[0]["overlapped"], true);
  EXPECT_NE(kernels[0]["stream"], kernels[1]["stream"]);
  EXPECT_LT(kernels[1]["start_ns"], kernels[0]["end_ns"]);
}

TEST_F(CudaProgram, PrintfFromANestedCallKeepsItsArguments) {
  for (const std::string mode : {"timed", "functional", "timed --isa ptx"}) {
    const Result result = gputlm("run --mode " + mode + " -- " + program("calls"));
    EXPECT_EQ(result.status, 0) << result.err;
    EXPECT_EQ(result.out,
              "0: -7 1099511627776  2.50 text z 0x00ff|ab    |100%\n1: -7 1099511627776  3.50 text "
              "z 0x00ff|ab    |100%\nPASS\n");
  }
}

TEST_F(CudaProgram, RunsFromAScriptThatChangesDirectory) {
  EXPECT_EQ(gputlm("run --stats s.json -- sh -c \"cd / && " + program("empty") + "\"").status, 0);
  EXPECT_EQ(statistics("s.json")["kernels"].size(), 1);
}

TEST_F(CudaProgram, OnesThatCannotRunAreToldWhy) {
  expect_error("run --isa ptx -- " + program("empty_no_ptx"), 2,
               "no usable kernel image: it has machine code for sm_80");
  expect_error("run -- " + program("empty_sm_90"), 2,
               "PTX for sm_90, and no PTX for sm_80 or older");
}

}  // namespace
}  // namespace gputlm::test
