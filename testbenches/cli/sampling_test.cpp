// Runs that time only a part of their work.
#include <fmt/core.h>

#include "testbenches/support/command.h"
#include "testbenches/support/exit_status.h"

namespace gputlm::test {
namespace {

using nlohmann::json;
using testing::HasSubstr;

// Each thread adds one to its word, after `turns` rounds of a loop, and `more` for each block
// before its own. The word passes through local memory, which timed and untimed warps must not
// share.
constexpr const char* kKernels = R"(.version 8.0
.target sm_80
.address_size 64
.entry bump(.param .u64 data, .param .u32 turns, .param .f32 more) {
  .local .align 4 .b8 stack[8];
  .reg .b32 %r<8>; .reg .b64 %d<4>; .reg .f32 %f<3>; .reg .pred %p;
  mov.u32 %r0, %ctaid.x; mov.u32 %r1, %tid.x; mad.lo.u32 %r1, %r0, 256, %r1;
  ld.param.u64 %d0, [data]; mul.wide.u32 %d1, %r1, 4; add.u64 %d0, %d0, %d1;
  ld.param.u32 %r2, [turns]; ld.param.f32 %f0, [more];
  cvt.rn.f32.u32 %f1, %r0; mul.f32 %f1, %f1, %f0; cvt.rzi.u32.f32 %r3, %f1; add.u32 %r2, %r2, %r3;
  ld.global.u32 %r4, [%d0];
  st.volatile.local.u32 [stack], %r4;
  mov.u32 %r5, 0;
again:
  add.u32 %r5, %r5, 1; setp.lt.u32 %p, %r5, %r2; @%p bra again;
  ld.volatile.local.u32 %r4, [stack];
  sub.u32 %r5, %r5, %r2; add.u32 %r4, %r4, %r5; add.u32 %r4, %r4, 1;
  st.global.u32 [%d0], %r4;
  ret;
}
.entry idle() { ret; }
.entry increment(.param .u64 data) {
  .reg .b32 %r<3>; .reg .b64 %d<2>;
  mov.u32 %r0, %ctaid.x; mov.u32 %r1, %tid.x; mad.lo.u32 %r1, %r0, 256, %r1;
  ld.param.u64 %d0, [data]; mul.wide.u32 %d1, %r1, 4; add.u64 %d0, %d0, %d1;
  ld.global.u32 %r2, [%d0]; add.u32 %r2, %r2, 1; st.global.u32 [%d0], %r2;
  ret;
}
.entry fill(.param .u64 data, .param .u32 value) {
  .reg .b32 %r<3>; .reg .b64 %d<2>;
  mov.u32 %r0, %ctaid.x; mov.u32 %r1, %tid.x; mad.lo.u32 %r1, %r0, 256, %r1;
  ld.param.u64 %d0, [data]; mul.wide.u32 %d1, %r1, 4; add.u64 %d0, %d0, %d1;
  ld.param.u32 %r2, [value]; st.global.u32 [%d0], %r2;
  ret;
}
.entry gather(.param .u64 table) {
  .reg .b32 %r<3>; .reg .b64 %d<2>;
  mov.u32 %r0, %ctaid.x; mov.u32 %r1, %tid.x; mad.lo.u32 %r1, %r0, 256, %r1;
  mul.lo.u32 %r1, %r1, 0x9e3779b1; shr.u32 %r2, %r1, 15; xor.b32 %r1, %r1, %r2;
  mul.lo.u32 %r1, %r1, 0x85ebca6b; shr.u32 %r1, %r1, 14;
  ld.param.u64 %d0, [table]; mul.wide.u32 %d1, %r1, 4; add.u64 %d0, %d0, %d1;
  ld.global.u32 %r2, [%d0]; st.global.u32 [%d0], %r2;
  ret;
}
// Each block says that it has started, and waits until the next has.
.entry follow(.param .u64 flags, .param .u32 turns, .param .f32 unused) {
  .reg .b32 %r<4>; .reg .b64 %d<2>; .reg .pred %p;
  mov.u32 %r0, %ctaid.x; ld.param.u64 %d0, [flags]; mul.wide.u32 %d1, %r0, 4; add.u64 %d0, %d0, %d1;
  st.volatile.global.u32 [%d0], 0xffffffff;
  ld.param.u32 %r1, [turns];
work:
  sub.u32 %r1, %r1, 1; setp.ne.u32 %p, %r1, 0; @%p bra work;
  add.u32 %r0, %r0, 1; mov.u32 %r2, %nctaid.x; setp.eq.u32 %p, %r0, %r2; @%p ret;
wait:
  ld.volatile.global.u32 %r3, [%d0 + 4]; setp.ne.u32 %p, %r3, 0xffffffff; @%p bra wait;
  ret;
}
)";

class Sampling : public CommandTest {
 protected:
  /// An idle launch, and then `repeat` that each add one to a sequence.
  void plan(unsigned blocks, unsigned turns, double more = 0, unsigned repeat = 1) const {
    write("k.ptx", kKernels);
    write("k.toml", fmt::format(R"(ptx = "k.ptx"
buffer = [{{name = "x", type = "u32", count = {}, sequence = {{start = 0}}}}]
launch = [{{kernel = "idle", grid = 1, block = 32}},
          {{kernel = "bump", grid = {}, block = 256, args = ["x", {}, {:.4f}], repeat = {}}}]
expect = [{{buffer = "x", sequence = {{start = {}}}}}]
)",
                                blocks * 256, blocks, turns, more, repeat, repeat));
  }
  /// Alternates a flush of the L2 with `trial`, a launch that adds one to each element of x.
  void write_trials(const std::string& trial) const {
    std::string launches;
    for (unsigned index = 0; index < kTrialCount; ++index)
      launches +=
          R"({kernel = "fill", grid = 256, block = 256, args = ["flush", 0]},)" + trial + ",\n";
    write("k.ptx", kKernels);
    write("k.toml", fmt::format(R"(ptx = "k.ptx"
buffer = [{{name = "flush", type = "u32", count = 65536, fill = 0}},
          {{name = "x", type = "u32", count = 2048, fill = 0}}]
launch = [{}]
expect = [{{buffer = "x", fill = {}}}]
)",
                                launches, kTrialCount));
  }
  json run(const std::string& options) {
    last = gputlm(kMachine + options + " --stats s.json k.toml");
    EXPECT_EQ(last.status, 0) << last.out << last.err;
    return statistics("s.json");
  }
  static double ratio(const json& a, const json& b, const char* pointer) {
    return a[json::json_pointer(pointer)].get<double>() /
           b[json::json_pointer(pointer)].get<double>();
  }

  static constexpr unsigned kTrialCount = 30;
  static constexpr const char* kMachine =
      "run --isa ptx --set sm.count=4 --set dram.channels=4 --set l2.size=256KiB ";
  Result last;
};

TEST_F(Sampling, WavesAreLeftOutAndTheResultStaysRight) {
  // Later blocks do three times the work of the first, so the first waves alone would mislead.
  plan(4000, 20, 0.01);
  const json full = run("");
  EXPECT_EQ(full["kernels"][1]["sampled"], false);
  const json sampled = run("--sample");
  EXPECT_THAT(last.out, HasSubstr("PASS"));
  EXPECT_THAT(last.err, testing::ContainsRegex("estimated by sampling.*~[0-9.]+ us \\+-"));
  const json& kernel = sampled["kernels"][1];
  EXPECT_EQ(kernel["sampled"], true);
  EXPECT_EQ(sampled["totals"]["sampled"], true);
  EXPECT_EQ(kernel["estimate"]["method"], "waves");
  EXPECT_LT(kernel["estimate"]["timed_share"], 0.7);
  EXPECT_GT(kernel["estimate"]["error"], 0);
  EXPECT_EQ(kernel["warp_instructions"], full["kernels"][1]["warp_instructions"]);
  EXPECT_NEAR(ratio(sampled, full, "/totals/kernel_cycles"), 1, 0.03);
  EXPECT_NEAR(ratio(sampled, full, "/totals/time_ns"), 1, 0.03);
  EXPECT_NEAR(ratio(sampled, full, "/kernels/1/metrics/l1.global_lines"), 1, 0.1);
  EXPECT_TRUE(run("--sample --window 1") == sampled);
  EXPECT_TRUE(run("--sample --threads 2") == sampled);
  EXPECT_NEAR(ratio(run("--sample --time-only"), full, "/totals/kernel_cycles"), 1, 0.05);
  EXPECT_THAT(last.err, HasSubstr("results are not to be trusted"));
  EXPECT_EQ(last.out, "");
}

TEST_F(Sampling, AGapMayWaitForTheBlocksAfterIt) {
  plan(4000, 30);
  std::string text = read("k.toml");
  text.erase(text.find("expect")).replace(text.find("bump"), 4, "follow");
  write("k.toml", text);
  EXPECT_EQ(run("--sample")["kernels"][1]["estimate"]["method"], "waves");
}

TEST_F(Sampling, ARunThatIsStoppedHasOnlyWhatWasTimed) {
  plan(4000, 30);
  const json whole = run("")["kernels"][1];
  const auto cycles = whole["cycles"].get<double>();
  const double per_ns = cycles / (whole["end_ns"].get<double>() - whole["start_ns"].get<double>());
  // That is after the first gaps, and before the last timed wave.
  const auto ipc = [&](const std::string& options) {
    const auto start_ns = run(options)["kernels"][1]["start_ns"].get<double>();
    const std::string limit =
        fmt::format(" --max-cycles {:.0f}", start_ns * per_ns + cycles * 0.07);
    EXPECT_EQ(gputlm(kMachine + options + limit + " --stats s.json k.toml").status, 3);
    return statistics("s.json")["kernels"][1]["metrics"]["ipc"].get<double>();
  };
  EXPECT_NEAR(ipc("--sample") / ipc(""), 1, 0.1);
}

TEST_F(Sampling, ASmallLaunchIsTimedInFull) {
  plan(100, 4);
  EXPECT_TRUE(run("--sample")["kernels"] == run("")["kernels"]);
}

TEST_F(Sampling, LikeLaunchesReuseATime) {
  plan(64, 8, 0, 60);
  const json full = run("");
  const json sampled = run("--sample");
  EXPECT_THAT(last.out, HasSubstr("PASS"));
  const auto reused =
      std::count_if(sampled["kernels"].begin(), sampled["kernels"].end(), [](const json& kernel) {
        return kernel.value("/estimate/method"_json_pointer, "") == "repeated";
      });
  EXPECT_GE(reused, 45);
  EXPECT_NEAR(ratio(sampled, full, "/totals/kernel_cycles"), 1, 0.03);
  EXPECT_NEAR(ratio(sampled, full, "/totals/counters/sm.blocks"), 1, 0.001);
}

TEST_F(Sampling, WarmLaunchesDoNotInheritTheTimeOfColdOnes) {
  // Six passes over eight layers that fit in the L2. The last buffer's copy has evicted them.
  std::string buffers;
  std::string pass;
  for (unsigned layer = 0; layer < 8; ++layer) {
    buffers += fmt::format(R"({{name = "w{}", type = "u32", count = 16384, fill = 0}},)", layer);
    pass +=
        fmt::format(R"({{kernel = "increment", grid = 64, block = 256, args = ["w{}"]}},)", layer);
  }
  write("k.ptx", kKernels);
  write("k.toml", fmt::format(R"(ptx = "k.ptx"
buffer = [{0} {{name = "other", type = "u32", count = 786432, fill = 1}}]
launch = [{1}{1}{1}{1}{1}{1}]
)",
                              buffers, pass));
  const json full = run("--set l2.size=2MiB");
  ASSERT_GT(full["kernels"][7]["cycles"], 1.2 * full["kernels"][47]["cycles"].get<double>());
  for (const std::string options : {"--sample", "--sample --time-only"}) {
    const json sampled = run("--set l2.size=2MiB " + options);
    const auto stated_error = sampled["totals"]["kernel_cycles_error"].get<double>();
    EXPECT_NEAR(ratio(sampled, full, "/totals/kernel_cycles"), 1, stated_error) << options;
    EXPECT_LT(stated_error, 0.02) << options;
    EXPECT_EQ(sampled["kernels"][47]["sampled"], true) << options;
    // The first warm launches are timed, and find the data of those that were not.
    EXPECT_EQ(sampled["kernels"][8]["sampled"], false) << options;
    EXPECT_NEAR(ratio(sampled, full, "/totals/in_kernels/metrics/dram.bytes_read"), 1, 0.01)
        << options;
    EXPECT_TRUE(run("--set l2.size=2MiB --window 1 --threads 2 " + options) == sampled) << options;
  }
}

TEST_F(Sampling, OnlyTimeOnlyEndsALongLoopEarly) {
  plan(32, 6000);
  // Blocks that take turns end together, so the beginning's pace holds to the end.
  const json full = run("--sample --set scheduler.policy=lrr");
  EXPECT_EQ(full["kernels"][1]["sampled"], false);
  const json cut = run("--sample --time-only --set scheduler.policy=lrr");
  EXPECT_EQ(cut["kernels"][1]["estimate"]["method"], "beginning");
  EXPECT_EQ(cut["kernels"][1]["partial"], false);
  EXPECT_EQ(cut["totals"]["warp_instructions"], full["totals"]["warp_instructions"]);
  EXPECT_NEAR(ratio(cut, full, "/totals/kernel_cycles"), 1, 0.05);
  EXPECT_TRUE(run("--sample --time-only --set scheduler.policy=lrr --window 1") == cut);
}

TEST_F(Sampling, ReportsAndTimelinesAreMarked) {
  plan(64, 8, 0, 10);
  run("--sample --report r.html --timeline t.json");
  EXPECT_THAT(read("t.json"), HasSubstr(R"("timed":"repeated")"));
  if (const std::string page = rendered("r.html"); !page.empty()) {
    EXPECT_THAT(page, HasSubstr("It was sampled"));
  }
}

TEST_F(Sampling, ASweepCanSample) {
  plan(64, 8, 0, 10);
  write("w.toml",
        "sample = true\nisa = 'ptx'\nset.sm.count = 4\nworkload = [{launch = 'k.toml'}]\n");
  const Result sweep = gputlm("sweep w.toml --out out");
  ASSERT_EQ(sweep.status, 0) << sweep.err;
  EXPECT_EQ(json::parse(read("out/results.json"))["runs"][0]["sampled"], true);
}

TEST_F(Sampling, LaunchesAreChosenByNameOrNumber) {
  plan(64, 8, 0, 4);
  const auto timed = [&](const std::string& options) {
    std::string marks;
    const json statistics = run(options);
    for (const json& kernel : statistics["kernels"]) {
      marks += kernel["cycles"] != 0 ? 'T' : '-';
      EXPECT_EQ(kernel.contains("untimed"), kernel["cycles"] == 0);
      EXPECT_GT(kernel["warp_instructions"], 0);
    }
    EXPECT_THAT(last.out, HasSubstr("PASS"));
    return marks;
  };
  EXPECT_EQ(timed("--timed idle"), "T----");
  EXPECT_EQ(timed("--timed 'b*p'"), "-TTTT");
  EXPECT_EQ(timed("--timed 1 --timed 3-"), "-T-TT");
  EXPECT_EQ(timed("--timed 2-3"), "--TT-");
  EXPECT_EQ(timed("--timed bmp"), "-----");
  EXPECT_THAT(last.err, HasSubstr("--timed 'bmp' matches no launch"));
  const json part = run("--timed 1");
  write("part.json", read("s.json"));
  EXPECT_NEAR(ratio(part, run(""), "/totals/in_kernels/metrics/ipc"), 1, 0.3);
  expect_error("compare s.json part.json", 2, "with untimed launches");
}

TEST_F(Sampling, AnUntimedLaunchWarmsTheL2) {
  // The copy leaves the second buffer in the L2, and not the first.
  plan(64, 1, 0, 2);
  write("k.toml",
        read("k.toml").replace(read("k.toml").find("}]"), 2,
                               R"(}, {name = "y", type = "u8", count = 1000000, fill = 1}])"));
  const auto bytes_read = [&](const char* options, int launch) {
    return run(options)["kernels"][launch]["metrics"]["dram.bytes_read"].get<double>();
  };
  EXPECT_GE(bytes_read("--timed 1", 1), 64 * 256 * 4);
  EXPECT_EQ(bytes_read("--timed 2", 2), 0);
}

TEST_F(Sampling, AGapWarmsOnlyTheSectorsThatItAccesses) {
  // Each thread reads one random word of a table. Warming whole granules would turn misses to hits.
  write("k.ptx", kKernels);
  write("k.toml", R"(ptx = "k.ptx"
buffer = [{name = "table", type = "u32", count = 262144, fill = 0}]
launch = [{kernel = "gather", grid = 700, block = 256, args = ["table"]}]
)");
  const json sampled = run("--sample");
  EXPECT_EQ(sampled["kernels"][0]["estimate"]["method"], "waves");
  EXPECT_NEAR(ratio(sampled, run(""), "/kernels/0/metrics/l2.sector_hits"), 1, 0.1);
}

TEST_F(Sampling, AWriteThatChangesNothingStillDirtiesItsLine) {
  const std::string addition = "add.u32 %r2, %r2, 1;";
  write("k.ptx",
        std::string(kKernels).erase(std::string(kKernels).find(addition), addition.size()));
  write("k.toml", R"(ptx = "k.ptx"
buffer = [{name = "x", type = "u32", count = 1024000, sequence = {start = 0}}]
launch = [{kernel = "idle", grid = 1, block = 32},
          {kernel = "increment", grid = 4000, block = 256, args = ["x"]}]
)");
  // The L2 holds more than a timed stretch writes, so what that evicts is from the gap before it.
  EXPECT_NEAR(ratio(run("--set l2.size=1MiB --sample"), run("--set l2.size=1MiB"),
                    "/kernels/1/metrics/dram.bytes_written"),
              1, 0.3);
}

TEST_F(Sampling, BadOptionsAreRefused) {
  plan(1, 1);
  expect_error("run --time-only k.toml", 2, "--time-only needs --sample");
  expect_error("run --sample --mode functional k.toml", 2, "need --mode timed");
  expect_error("run --timed 5-3 k.toml", 2, "'5-3' is not");
  expect_error("run --timed '' k.toml", 2, "'' is not");
  expect_error("run --threads 0 k.toml", 2, "--threads must be at least 1");
}

using SampledProgram = CudaTest;

TEST_F(SampledProgram, ProductsTakeTheirTimeWithoutTheirArithmetic) {
  const auto cycles = [&](const std::string& options, int status) {
    expect_exit_status(status, gputlm("run --gpu h100 --stats s.json " + options + " -- " +
                                      program("gemm_wgmma")));
    return statistics("s.json")["totals"]["kernel_cycles"];
  };
  // Without the arithmetic, the program's own check fails.
  EXPECT_EQ(cycles("--sample --time-only", 1), cycles("", 0));
}

TEST_F(SampledProgram, ResultsStayRight) {
  for (const char* name : {"bfs", "stencil2d", "transformer", "streams", "graphs", "host_memory",
                           "calls", "library_algorithms", "migration", "texture_objects"}) {
    for (const char* options : {"--sample", "--timed 1 --timed 3-4"}) {
      const Result run = gputlm(fmt::format("run {} -- {}", options, program(name)));
      EXPECT_EQ(run.status, 0) << name << ' ' << options << '\n' << run.err;
      EXPECT_THAT(run.out, HasSubstr("PASS")) << name << ' ' << options;
    }
  }
}

TEST_F(Sampling, OnlyRepeatedFlushesOfTheL2ReuseATimeByDefault) {
  constexpr unsigned kL2BlockCount = 256;  // Each block writes 1 KiB.
  const std::string options = "--set l2.size=256KiB --set dram.channels=4";
  const auto count_sampled = [](const json& stats) {
    return std::count_if(stats["kernels"].begin(), stats["kernels"].end(),
                         [](const json& kernel) { return kernel["sampled"] == true; });
  };
  const auto write_fills = [this](unsigned block_count) {
    write("k.toml", fmt::format(R"(ptx = "k.ptx"
buffer = [{{name = "x", type = "u32", count = {0}, fill = 0}}]
launch = [{{kernel = "fill", grid = {1}, block = 256, args = ["x", 1], repeat = 11}},
          {{kernel = "fill", grid = {1}, block = 256, args = ["x", 2]}}]
expect = [{{buffer = "x", fill = 2}}]
)",
                                block_count * 256, block_count));
  };
  plan(kL2BlockCount, 1, 0, 12);  // This kernel also loads.
  EXPECT_EQ(count_sampled(run(options)), 0);
  write_fills(kL2BlockCount - 1);
  EXPECT_EQ(count_sampled(run(options)), 0);

  write_fills(kL2BlockCount);
  const json reused = run(options);
  const json timed = run(options + " --set command_processor.timed_flushes=0");
  EXPECT_EQ(count_sampled(timed), 0);
  EXPECT_EQ(count_sampled(reused), 3);
  EXPECT_EQ(reused["kernels"][11]["sampled"], false);  // Its arguments differ.
  EXPECT_EQ(reused["kernels"][7]["sampled"], false);
  EXPECT_NEAR(ratio(reused, timed, "/totals/kernel_cycles"), 1, 0.03);
}

TEST_F(Sampling, ATrialWithLocalMemoryIsAlwaysTimed) {
  write_trials(R"({kernel = "bump", grid = 8, block = 256, args = ["x", 1, 0.0]})");
  const json kernels = run("")["kernels"];
  for (std::size_t index = 1; index < kernels.size(); index += 2)
    EXPECT_EQ(kernels[index]["sampled"], false) << index;
}

TEST_F(Sampling, TheTrialsOfAnAutotunerReuseATimeAndComputeTheirResults) {
  write_trials(R"({kernel = "increment", grid = 8, block = 256, args = ["x"]})");
  const json reused = run("")["kernels"];
  const json timed = run("--set command_processor.timed_flushes=0")["kernels"];
  unsigned reused_trial_count = 0;
  double ratio_sum = 0;
  for (std::size_t index = 1; index < timed.size(); index += 2) {
    reused_trial_count += reused[index]["sampled"] == true ? 1 : 0;
    ratio_sum += ratio(reused[index], timed[index], "/cycles");
    // Every timed trial misses in the L2, even after flushes that did not warm it.
    if (reused[index]["sampled"] == false) {
      EXPECT_EQ(reused[index]["metrics"]["l2.sector_misses"],
                timed[index]["metrics"]["l2.sector_misses"])
          << index;
    }
  }
  EXPECT_NEAR(ratio_sum / kTrialCount, 1, 0.03);
  EXPECT_GE(reused_trial_count, 8);
  EXPECT_LE(reused_trial_count, kTrialCount - 16);
}

}  // namespace
}  // namespace gputlm::test
