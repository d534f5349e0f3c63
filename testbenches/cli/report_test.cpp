// Attribution, energy, --report and --timeline.
#include <fmt/core.h>

#include "testbenches/support/command.h"
#include "testbenches/support/ptx.h"

namespace gputlm::test {
namespace {

using nlohmann::json;
using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

class Report : public CommandTest {
 protected:
  /// Writes k.toml, which launches the body on a buffer with a word for each thread.
  void write_kernel(const std::string& body, unsigned blocks, unsigned threads,
                    const std::string& declarations = "") const {
    write("k.ptx", module_with(body, declarations));
    write("k.toml",
          fmt::format("ptx = 'k.ptx'\nbuffer = [{{name = 'a', type = 'u32', shape = [{}]}}]\n"
                      "launch = [{{kernel = 'k', grid = {}, block = {}, args = ['a']}}]\n",
                      blocks * threads, blocks, threads));
  }
  json run(const std::string& arguments) const {
    const Result result = gputlm("run --stats s.json " + arguments);
    EXPECT_EQ(result.status, 0) << result.err;
    return statistics("s.json");
  }
  std::string verdict(const std::string& settings) const {
    run("--report r.html --set sm.count=4 " + settings + " k.toml");
    const std::string page = read("r.html");
    return page.substr(page.find("Limited by"), 120);
  }
  const std::string mix = " --set sm.count=8 " + source("testbenches/golden/mix.toml");
};

std::uint64_t sum_with_prefix(const json& object, const std::string& prefix) {
  std::uint64_t sum = 0;
  for (const auto& [key, value] : object.items())
    sum += key.rfind(prefix, 0) == 0 ? value.get<std::uint64_t>() : 0;
  return sum;
}

TEST_F(Report, EverySchedulerCycleIsAnIssueOrOneStall) {
  const json stats = run("--profile" + mix);
  for (const json& kernel : stats["kernels"]) {
    const json& metrics = kernel["metrics"];
    EXPECT_EQ(metrics["sm.issue_cycles"].get<std::uint64_t>() +
                  sum_with_prefix(metrics, "scheduler.stall_"),
              kernel["cycles"].get<std::uint64_t>() * 8 * 4);
    EXPECT_EQ(sum_with_prefix(metrics, "pipe."), metrics["sm.issue_cycles"]);
  }
  std::map<std::string, std::uint64_t> by_instruction;
  for (const json& instruction : stats["profiles"][0]["instructions"]) {
    by_instruction["sm.issue_cycles"] += instruction["issue_cycles"].get<std::uint64_t>();
    for (const auto& [reason, cycles] : instruction["stalls"].items())
      by_instruction["scheduler.stall_" + reason] += cycles.get<std::uint64_t>();
  }
  EXPECT_GE(by_instruction.size(), 6);
  for (const auto& [key, cycles] : by_instruction)
    EXPECT_EQ(stats["totals"]["counters"][key], cycles) << key;
}

TEST_F(Report, AWaitIsChargedToTheLineThatNeedsTheResult) {
  write_kernel(
      ".loc 1 10 0\nld.global.u32 %r0, [%own];\n.loc 1 11 0\nadd.u32 %r0, %r0, 1;\n.loc 1 12 "
      "0\nst.global.u32 [%own], %r0;",
      1, 32, R"(.file 1 "k.cu")");
  const json stats = run("--profile k.toml");
  const json& lines = stats["profiles"][0]["lines"];
  const auto line = std::find_if(lines.begin(), lines.end(),
                                 [](const json& each) { return each["source"]["line"] == 11; });
  ASSERT_NE(line, lines.end());
  EXPECT_GT((*line)["stalls"]["global_memory"], 150);
  EXPECT_EQ((*line)["stalls"]["global_memory"],
            stats["totals"]["counters"]["scheduler.stall_global_memory"]);
  EXPECT_EQ(stats["totals"]["counters"]["scheduler.stall_no_warp"],
            3 * stats["totals"]["counters"]["sm.active_cycles"].get<int>());
}

TEST_F(Report, TheSumHoldsForAKernelThatIsCutShort) {
  write_kernel("AGAIN: mov.u32 %r0, %clock; st.global.u32 [%own], %r0; bra AGAIN;", 2, 64);
  EXPECT_EQ(gputlm("run --set sm.count=2 --max-cycles 50000 --stats s.json k.toml").status, 3);
  const json metrics = statistics("s.json")["kernels"][0]["metrics"];
  EXPECT_EQ(metrics["sm.issue_cycles"].get<std::uint64_t>() +
                sum_with_prefix(metrics, "scheduler.stall_"),
            metrics["scheduler.cycles"]);
  EXPECT_LT(metrics["scheduler.stall_no_block"].get<double>(),
            0.1 * metrics["scheduler.cycles"].get<double>());
  EXPECT_NEAR(metrics["occupancy"], 2.0 / 64, 1e-3);
}

TEST_F(Report, AskingForOneChangesNoStatistic) {
  EXPECT_EQ(run("--report r.html --timeline t.json --timeline-warps 1" + mix), run(mix));
}

TEST_F(Report, TheVerdictNamesWhatAKernelWasBuiltToMeet) {
  const std::string copy = "ld.global.u32 %r0, [%own]; st.global.u32 [%own], %r0;";
  write_kernel(copy, 1, 32);
  EXPECT_THAT(verdict(""), HasSubstr("its launch"));
  write_kernel(copy, 4096, 256);
  EXPECT_THAT(verdict("--set dram.channels=1 --set l2.size=64KiB"), HasSubstr("DRAM bandwidth"));
  EXPECT_THAT(verdict("--set sm.max_blocks=1"),
              HasSubstr("waiting for a global or local memory access"));
  const std::string chain = "cvt.rn.f64.u32 %d0, %t;" +
                            repeated("fma.rn.f64 %d0, %d0, %d0, %d0;", 600) +
                            "cvt.rni.u32.f64 %r0, %d0; st.u32 [%own], %r0;";
  write_kernel(chain, 16, 256);
  EXPECT_THAT(verdict(""), HasSubstr("the FP64 pipes"));
  write_kernel(chain, 1, 32);
  EXPECT_THAT(verdict(""), HasSubstr("too small a grid"));
}

TEST_F(Report, EnergyAndAreaFollowCountsAndCoefficients) {
  const json usual = run("--set l2.size=320KiB" + mix)["totals"];
  const json changed =
      run("--set l2.size=320KiB --set energy.dram_activate=1909pJ --set area.tensor_step=526um2 "
          "--set energy.leakage=0W" +
          mix)["totals"];
  const auto rise = [&](const char* kind, const char* unit) {
    return changed[kind][unit].get<double>() - usual[kind][unit].get<double>();
  };
  EXPECT_GT(usual["counters"]["dram.row_misses"], 0);
  EXPECT_NEAR(rise("energy_nj", "dram"), usual["counters"]["dram.row_misses"].get<double>(), 1e-3);
  EXPECT_NEAR(rise("area_mm2", "total"), 8 * 4 * 256 * 263e-6, 1e-9);
  EXPECT_NEAR(changed["energy_nj"]["static"].get<double>() / changed["time_ns"].get<double>(),
              32.33, 0.01);
}

TEST_F(Report, TheTimelineHasEachKernelCopyAndBlockWithNoOverlapOnATrack) {
  const json stats = run("--timeline t.json --timeline-warps 0" + mix);
  const json trace = json::parse(read("t.json"));
  std::map<std::string, std::uint64_t> counts;
  std::map<std::pair<int, int>, std::multimap<long, long>> tracks;
  for (const json& event : trace["traceEvents"]) {
    const json& arguments = event["args"];
    counts["bytes"] += arguments.value("bytes", 0);
    counts["kernels"] += arguments.count("warp_instructions");
    counts[arguments.contains("pc") ? "instructions" : "blocks"] += arguments.count("block");
    counts["link samples"] += event["name"] == "port_pcie_in" && arguments["% busy"] > 50 ? 1 : 0;
    if (event["ph"] == "X")
      tracks[{event["pid"], event["tid"]}].emplace(std::lround(event["ts"].get<double>() * 1e3),
                                                   std::lround(event["dur"].get<double>() * 1e3));
  }
  EXPECT_EQ(counts["kernels"], 2);
  EXPECT_EQ(counts["blocks"], 512);
  EXPECT_EQ(counts["bytes"], stats["totals"]["counters"]["copy_engine.bytes"]);
  EXPECT_GT(counts["instructions"], 0);
  EXPECT_GT(counts["link samples"], 0);
  for (const auto& [track, slices] : tracks) {
    long end = 0;
    for (const auto& [start, length] : slices) ASSERT_GE(start, std::exchange(end, start + length));
  }
}

TEST_F(Report, ABrowserDrawsEveryPartAndKeepsUsersTextAsText) {
  const std::string attack = "</script><img src=x onerror=alert(1)>";
  write("a<b>.cu", attack + "\n");
  write_kernel(".loc 1 1 0\nld.global.f32 %f0, [%own];" +
                   repeated("fma.rn.f32 %f0, %f0, %f0, %f0;", 40) + "st.global.f32 [%own], %f0;",
               512, 256, R"(.file 1 "a<b>.cu")");
  run("--report r.html --set sm.count=4 --set l2.size=320KiB k.toml");
  EXPECT_THAT(read("r.html"), Not(HasSubstr(attack)));
  const std::string page = rendered("r.html");
  if (page.empty()) GTEST_SKIP() << "there is no Chromium";
  for (const char* part :
       {"Limited by", "Utilisation", "GFLOP/s in fp32", "% hits", "cycles go", "Occupancy",
        "Hot source lines", "fma.rn.f32", "busy against time", "PCIe ×16", "Area", "<polyline"})
    EXPECT_THAT(page, HasSubstr(part));
  EXPECT_THAT(
      page, AllOf(HasSubstr("a&lt;b&gt;.cu:1"), HasSubstr("&lt;img src=x"), Not(HasSubstr("<img")),
                  Not(HasSubstr("NaN")), Not(HasSubstr("undefined"))));
}

TEST_F(Report, MistakesAreRefusedAndLoseNothing) {
  write_kernel("", 1, 1);
  expect_error("run --report k.toml k.toml", 2, "must end in .html");
  expect_error("run --report r.html --mode functional k.toml", 2, "need --mode timed");
  expect_error("run --timeline t.json --timeline-warps 108 k.toml", 2, "below sm.count");
  expect_error("run --timeline t.json --stats ./t.json k.toml", 2, "the same file");
  write("r.html", "earlier");
  write_kernel("bad", 1, 1);
  expect_error("run --report r.html k.toml", 2, "remove it");
  EXPECT_EQ(read("r.html"), "earlier");
}

}  // namespace
}  // namespace gputlm::test
