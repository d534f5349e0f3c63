// NVTX ranges and cudaProfilerStart, and how the outputs label kernels.
#include <fmt/core.h>

#include "testbenches/support/command.h"
#include "testbenches/support/exit_status.h"

namespace gputlm::test {
namespace {

using nlohmann::json;
using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

class Nvtx : public CudaTest {
 protected:
  void SetUp() override {
    CudaTest::SetUp();
    if (!IsSkipped() &&
        shell("\"$GPUTLM\" run -- " + program("nvtx_ranges") + " no_gpu").status == 77)
      GTEST_SKIP() << "The CUDA toolkit lacks the headers of NVTX or of the profiler API";
  }

  /// Sets `stats` and `summary`.
  void run_scenario(const std::string& scenario, const std::string& options = "") {
    const Result result = gputlm(fmt::format("run {} --stats s.json {} -- {} {}", kSmallGpu,
                                             options, program("nvtx_ranges"), scenario));
    ASSERT_EQ(result.status, 0) << result.out << result.err;
    stats = statistics("s.json");
    summary = result.err;
  }

  /// Each launch as "GRID_SIZE /PATH".
  std::vector<std::string> list_launches() const {
    std::vector<std::string> launches;
    for (const json& kernel : stats["kernels"]) {
      std::string& text = launches.emplace_back(kernel["grid"][0].dump() + " ");
      for (const json& name : kernel.value("ranges", json::array()))
        text += "/" + name.get<std::string>();
    }
    return launches;
  }

  std::vector<std::size_t> list_timed_indices() const {
    std::vector<std::size_t> indices;
    for (std::size_t i = 0; i < stats["kernels"].size(); ++i) {
      if (stats["kernels"][i]["cycles"] != 0) indices.push_back(i);
    }
    return indices;
  }

  void write_sweep(const std::string& keys, const std::string& scenario) const {
    write("sweep.toml",
          fmt::format("{}\n[set]\nsm.count = 4\ndram.channels = 2\nl2.size = '1MiB'\n[grid]\n"
                      "gpu.clock = ['1GHz', '2GHz']\n[[workload]]\ncommand = [{}, '{}']\n",
                      keys, program("nvtx_ranges"), scenario));
  }

  static constexpr const char* kSmallGpu =
      "--set sm.count=4 --set dram.channels=2 --set l2.size=1MiB";
  json stats;
  std::string summary;
};

TEST_F(Nvtx, EveryKindOfRangeReachesItsLaunches) {
  run_scenario("calls", "--mode functional");
  EXPECT_THAT(
      list_launches(),
      ElementsAre("1 /ascii/wide \u00e9\U0001f600", "2 /first/second", "3 /second",
                  "4 /solver@registered/extended", "5 /extended", "6 /solver@started/(unnamed)",
                  "7 ", "8 /backward", "9 /backward/never popped", "10 /backward"));
}

TEST_F(Nvtx, CallsDoNotStartTheSimulation) {
  const Result result = gputlm("run -- " + program("nvtx_ranges") + " no_gpu");
  EXPECT_EQ(result.status, 0);
  EXPECT_THAT(result.err, HasSubstr("never used the simulated GPU"));
}

TEST_F(Nvtx, NestedRangesRollUpAndOnlyAddKeys) {
  run_scenario("model");
  const json& ranges = stats["ranges"];
  ASSERT_EQ(ranges.size(), 14);
  EXPECT_EQ(ranges[7]["path"], "decode");
  EXPECT_EQ(ranges[7]["launches"], 5);
  EXPECT_EQ(ranges[13]["path"], "decode/layer1/mlp");
  EXPECT_EQ(ranges[13]["depth"], 2);
  EXPECT_EQ(ranges[13]["metrics"]["ipc"], stats["kernels"][9]["metrics"]["ipc"]);
  std::uint64_t cycles = 0;
  double duration = 0;
  for (std::size_t i = 6; i <= 10; ++i) {
    const json& kernel = stats["kernels"][i];
    cycles += kernel["cycles"].get<std::uint64_t>();
    duration += kernel["end_ns"].get<double>() - kernel["start_ns"].get<double>();
  }
  EXPECT_EQ(ranges[7]["kernel_cycles"], cycles);
  EXPECT_NEAR(ranges[7]["time_ns"], duration, 0.01);
  EXPECT_THAT(summary,
              testing::ContainsRegex("\n  decode +5 .*\n    layer0 +2 .*\n      attention +1 "));

  json without_keys = stats;
  without_keys.erase("ranges");
  for (json& kernel : without_keys["kernels"]) kernel.erase("ranges");
  run_scenario("model_without_ranges");
  EXPECT_EQ(stats, without_keys);
  EXPECT_THAT(summary, Not(HasSubstr("NVTX")));
}

TEST_F(Nvtx, TheProcessesOfAScriptShareTheirRanges) {
  run_scenario("model");
  expect_success(
      gputlm(fmt::format("run {} --stats two.json -- sh -c '\"$0\" model; \"$0\" model' {}",
                         kSmallGpu, program("nvtx_ranges"))));
  const json ranges = statistics("two.json")["ranges"];
  ASSERT_EQ(ranges.size(), 14);
  EXPECT_EQ(ranges[0]["kernel_cycles"], 2 * stats["ranges"][0]["kernel_cycles"].get<int>());
  EXPECT_EQ(ranges[0]["metrics"]["ipc"], stats["ranges"][0]["metrics"]["ipc"]);
}

TEST_F(Nvtx, ConcurrentKernelsCountOnceAndGraphsTakeTheRangeOfTheirLaunch) {
  run_scenario("streams");
  EXPECT_THAT(list_launches(), ElementsAre("2 /both/fast", "1 /both/slow", "3 /replay"));
  const json& ranges = stats["ranges"];
  ASSERT_EQ(ranges[1]["path"], "both/slow");
  EXPECT_EQ(ranges[0]["overlapped"], true);
  EXPECT_EQ(ranges[0]["time_ns"], ranges[1]["time_ns"]);
  EXPECT_GT(ranges[0]["kernel_cycles"], ranges[1]["kernel_cycles"]);
}

TEST_F(Nvtx, ALaunchThatAFaultSkipsLeavesItsRangeToNoOther) {
  run_scenario("fault");
  EXPECT_THAT(list_launches(), ElementsAre("1 ", "2 ", "4 /after reset"));
}

TEST_F(Nvtx, TimedAndCaptureAtSelectRanges) {
  run_scenario("model",
               "--timed 'nvtx:decode/layer*/mlp' --timed nvtx:encode --capture c.toml "
               "--capture-at nvtx:mlp");
  EXPECT_THAT(list_timed_indices(), ElementsAre(7, 9));
  EXPECT_EQ(stats["ranges"][7]["untimed_launches"], 3);
  EXPECT_EQ(stats["ranges"][0]["time_ns"], 0);
  EXPECT_THAT(summary, AllOf(HasSubstr("5 (2 timed)"),
                             HasSubstr("warning: --timed 'nvtx:encode' matches no launch")));
  EXPECT_THAT(read("c.toml"), testing::ContainsRegex("grid = \\[ ?3,"));
  expect_error("run --timed nvtx:/ -- true", 2, "'nvtx:/' names no NVTX range");
}

TEST_F(Nvtx, TheProfilerApiSelectsLaunchesOnlyOnRequest) {
  run_scenario("profiler");
  EXPECT_EQ(list_timed_indices().size(), 5);
  run_scenario("profiler", "--profiler-api");
  EXPECT_THAT(list_timed_indices(), ElementsAre(1, 3));
  EXPECT_EQ(stats["method"]["profiler_api"], true);
  run_scenario("profiler", "--profiler-api --timed nvtx:step");
  EXPECT_THAT(list_timed_indices(), ElementsAre(1));
  run_scenario("names", "--profiler-api");
  EXPECT_THAT(summary, HasSubstr("warning: --profiler-api matches no launch"));
  expect_error("run --mode functional --profiler-api -- true", 2, "needs --mode timed");
}

TEST_F(Nvtx, TheSummaryShowsOnlyTheLongestRanges) {
  run_scenario("many");
  EXPECT_EQ(stats["ranges"].size(), 201);
  EXPECT_LT(std::count(summary.begin(), summary.end(), '\n'), 30);
  EXPECT_THAT(summary, AllOf(HasSubstr("\n  step "), HasSubstr("\n    op150 "),
                             HasSubstr("and 181 smaller ranges")));
}

TEST_F(Nvtx, TheTimelineHasASliceForEachInstance) {
  run_scenario("model", "--timeline t.json");
  std::map<std::string, std::vector<json>> slices;
  const json timeline = json::parse(read("t.json"));
  for (const json& event : timeline["traceEvents"]) {
    if (event["ph"] == "X" && event["args"].contains("launches"))
      slices[event["name"]].push_back(event);
  }
  EXPECT_EQ(slices["mlp"].size(), 4);
  ASSERT_EQ(slices["decode"].size(), 1);
  const json& decode = slices["decode"][0];
  EXPECT_EQ(decode["args"]["launches"], 5);
  EXPECT_NEAR(1000 * decode["ts"].get<double>(), stats["kernels"][6]["start_ns"], 1.01);
  EXPECT_NEAR(1000 * (decode["ts"].get<double>() + decode["dur"].get<double>()),
              stats["kernels"][10]["end_ns"], 1.01);
}

TEST_F(Nvtx, NamesStayTextInEveryOutput) {
  const std::string escaped = "=1+1,\"a\"\\x0a\\x1b[2J\\xc2\\x9b\ufffd";
  run_scenario("names", "--report r.html --timeline t.json");
  EXPECT_EQ(stats["ranges"][1]["name"], escaped);
  EXPECT_THAT(summary, HasSubstr(escaped));
  EXPECT_TRUE(json::accept(read("t.json")));
  write_sweep("", "names");
  expect_success(gputlm("sweep sweep.toml --out out"));
  EXPECT_THAT(read("out/ranges.csv"), HasSubstr(",\"'=1+1,\"\"a\"\"\\x0a"));
  for (const char* page : {"r.html", "out/index.html"}) {
    const std::string body = rendered(page);
    if (body.empty()) GTEST_SKIP() << "There is no Chromium";
    EXPECT_THAT(body, AllOf(HasSubstr("&lt;/script&gt;&lt;img src=x"), Not(HasSubstr("<img"))));
  }
}

TEST_F(Nvtx, ASweepReportsEachRangeAndCompareChecksItsSelection) {
  write_sweep("timed = ['nvtx:decode']", "model");
  expect_success(gputlm("sweep sweep.toml --out out"));
  const json runs = json::parse(read("out/results.json"))["runs"];
  EXPECT_EQ(runs[1]["ranges"][0]["time_ns"], 0);
  EXPECT_EQ(runs[1]["ranges"][7]["time_ns"], runs[1]["time_ns"]);
  EXPECT_LT(runs[1]["time_ns"], runs[0]["time_ns"]);
  EXPECT_THAT(read("out/ranges.csv"),
              AllOf(testing::StartsWith("workload,gpu.clock,range,time_ns,launches,"),
                    HasSubstr("\nnvtx_ranges,2GHz,decode," + runs[1]["time_ns"].dump() + ",5,")));

  write_sweep("timed = ['nvtx:mlp', 'nvtx:encode']", "model");
  EXPECT_THAT(gputlm("sweep sweep.toml --out other").err,
              HasSubstr("ok (warning: --timed 'nvtx:encode' matches no launch)"));
  expect_error("compare out other", 2, "with --timed 'nvtx:decode'");

  write_sweep("profiler_api = true", "model");
  EXPECT_THAT(gputlm("sweep sweep.toml --out out").err,
              HasSubstr("--profiler-api matches no launch"));
  EXPECT_FALSE(std::filesystem::exists(directory / "out/ranges.csv"));
  write_sweep("timed = ['nvtx:']", "model");
  expect_error("sweep sweep.toml --out out", 2, "sweep.toml:1");
}

using KernelLabels = CommandTest;

TEST_F(KernelLabels, TheOutputsMarkLibraryKernelsAndShortenLongNames) {
  const std::string long_name =
      "_ZN12long_library8internal13apply_to_eachINS0_15ScaleAndShiftOpIfEELi4EEEvv";
  std::vector<std::string> names{"gputlm_cublas_gemm", "gputlm_cudnn_pool", "nccl_all_reduce_ring",
                                 "nccl_user", long_name};
  for (int i = 0; i < 20; ++i) names.push_back(fmt::format("k{}", i));
  std::string ptx = ".version 7.0\n.target sm_80\n.address_size 64\n";
  std::string launches = "ptx = 'k.ptx'\n";
  for (std::size_t i = 0; i < names.size(); ++i) {
    ptx += fmt::format(".visible .entry {}() {{ ret; }}\n", names[i]);
    launches += fmt::format("[[launch]]\nkernel = '{}'\ngrid = 1\nblock = 1\nrepeat = {}\n",
                            names[i], i < 5 ? 2 : 1);
  }
  write("k.ptx", ptx);
  write("k.toml", launches);
  const Result result =
      gputlm("run --isa ptx --set sm.count=2 --stats s.json --report r.html k.toml");
  const char* const note =
      "The kernels of cuBLAS (gputlm_cublas_*) and cuDNN (gputlm_cudnn_*) and NCCL (nccl_*) are "
      "gputlm's own, not NVIDIA's";
  EXPECT_THAT(result.err,
              AllOf(HasSubstr(note), HasSubstr("  apply_to_each<ScaleAndShiftOp<float>, 4> "),
                    HasSubstr("and 5 smaller kernels, with 5 launches")));
  EXPECT_THAT(read("r.html"), HasSubstr(note));
  const json kernels = statistics("s.json")["kernels"];
  EXPECT_EQ(kernels[0]["library"], "gputlm cuBLAS");
  EXPECT_EQ(kernels[2]["library"], "gputlm cuDNN");
  EXPECT_EQ(kernels[4]["library"], "gputlm NCCL");
  EXPECT_FALSE(kernels[6].contains("library"));
  EXPECT_EQ(
      kernels[8]["demangled_name"],
      "long_library::internal::apply_to_each<long_library::internal::ScaleAndShiftOp<float>, 4>");
}

}  // namespace
}  // namespace gputlm::test
