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

class Sweep : public CudaTest {
 protected:
  /// A workload that notes each of its runs, and first does `before`.
  void write_sweep(const std::string& machines, const std::string& before = "",
                   const std::string& name = "w") const {
    write("in/w.sh", "#!/bin/sh\n" + before +
                         "\necho \"$GPUTLM_RUN\" | cksum >>../runs.log\nexec " +
                         program("vector_add") + " 16384\n");
    std::filesystem::permissions(directory / "in/w.sh", std::filesystem::perms::owner_all);
    write("in/data/input", "1");
    write("in/s.toml", machines + "\n[[workload]]\nname = '" + name +
                           "'\ncommand = ['./w.sh']\ninputs = ['data']\n");
  }
  Result sweep(const std::string& options = "") const {
    return gputlm("sweep in/s.toml --out out " + options);
  }
  long runs_made() const {
    const std::string log = read("runs.log");
    return std::count(log.begin(), log.end(), '\n');
  }
  json results() const { return json::parse(read("out/results.json"))["runs"]; }
  std::vector<std::string> column(const std::string& pointer) const {
    std::vector<std::string> values;
    for (const json& run : results()) values.push_back(run[json::json_pointer(pointer)]);
    return values;
  }
};

TEST_F(Sweep, CombinesPointsAGridAndWorkloadsAndAgreesWithASingleRun) {
  write_sweep(
      "extends = 'V100'\n[set]\nl2.size = '1 MB'\ntensor.shapes = 'ampere'\n[[point]]\ngpu.clock = "
      "'1GHz'\n[[point]]\nextends = 'h100'\n[grid]\n'sm.count' = {min = 1, max = 2}\n"
      "[[workload]]\nlaunch = " +
      source("testbenches/golden/mix.toml"));
  ASSERT_EQ(sweep().status, 0);
  EXPECT_THAT(column("/settings/gpu.clock"), ElementsAre("1GHz", "1GHz", "1GHz", "1GHz", "1980MHz",
                                                         "1980MHz", "1980MHz", "1980MHz"));
  EXPECT_THAT(column("/settings/sm.count"), ElementsAre("1", "1", "2", "2", "1", "1", "2", "2"));
  expect_success(gputlm("run --gpu h100 --set l2.size=1MiB --set sm.count=2 --stats s.json -- " +
                        program("vector_add") + " 16384"));
  EXPECT_EQ(results()[7]["metrics"], statistics("s.json")["kernels"][0]["metrics"]);
  EXPECT_THAT(read("out/results.csv"),
              AllOf(testing::StartsWith("workload,gpu.clock,extends,sm.count,status,time_ns"),
                    HasSubstr("\nmix,1GHz,V100,2,ok,")));
}

TEST_F(Sweep, RandomSamplesFollowTheSeedAndExtendWithoutRepeating) {
  const auto draw = [this](int samples, int seed) {
    write_sweep(
        fmt::format("[random]\nsamples = {}\nseed = {}\nl2.size = {{min = '1MiB', max = '900MiB', "
                    "step = '1MiB'}}\nscheduler.policy = ['gto', 'lrr']",
                    samples, seed));
    EXPECT_EQ(sweep().status, 0);
    return column("/settings/l2.size");
  };
  const std::vector<std::string> first = draw(3, 7);
  EXPECT_THAT(draw(5, 7), testing::IsSupersetOf(first));
  EXPECT_EQ(runs_made(), 5);
  EXPECT_NE(draw(3, 8), first);
}

TEST_F(Sweep, OnlyWhatHasChangedIsRunAgain) {
  write_sweep("[grid]\nsm.count = [1, 2, 2]");
  sweep();
  EXPECT_THAT(sweep().err, HasSubstr("sweep: 3; left to simulate: 0"));
  expect_success(gputlm("sweep in/s.toml --out other --cache out/runs"));
  EXPECT_EQ(runs_made(), 2);
  write("in/data/input", "2");
  sweep();
  EXPECT_EQ(runs_made(), 4);
  shell("mkdir in/data/sub && mv in/data/input in/data/sub");
  EXPECT_THAT(sweep().err, HasSubstr("left to simulate: 2"));
  write_sweep("[grid]\nsm.count = [1, 2]", "# Another program.");
  sweep();
  EXPECT_EQ(runs_made(), 8);
  shell(
      "cp '" GPUTLM_CCWS_PLUGIN
      "' in/p.so && sed -i '1i plugins = [\"p.so\"]\\nset.scheduler.policy = \"ccws\"' in/s.toml");
  EXPECT_EQ(sweep().status, 0);
  shell("echo >>in/p.so");
  sweep();
  EXPECT_EQ(runs_made(), 12);
}

TEST_F(Sweep, FailuresAreRecordedAndTheRestGoOn) {
  write_sweep(
      "[limits]\ntime = '3s'\nmemory = '200MiB'\n[grid]\nsm.count = [11, 12, 13, 14]\nl2.size = "
      "['1KiB', '1MiB']",
      R"(case $GPUTLM_RUN in *'count = 11'*) exit 5 ;; *'count = 12'*) sleep 100 ;; *'count = 13'*) head -c 400M /dev/zero | tail | sleep 100 ;; esac)");
  EXPECT_EQ(sweep().status, 1);
  EXPECT_THAT(column("/status"), ElementsAre("impossible", "failed", "impossible", "out of time",
                                             "impossible", "out of memory", "impossible", "ok"));
  EXPECT_THAT(column("/error")[0], HasSubstr("l2.size must be at least"));
  EXPECT_THAT(column("/error")[1], HasSubstr("exit status is 5"));
  EXPECT_THAT(sweep().err, HasSubstr("left to simulate: 0"));
  EXPECT_THAT(sweep("--retry-failed").err, HasSubstr("left to simulate: 3"));
}

TEST_F(Sweep, AProgramThatIgnoresARefusedLaunchOrAFaultHasFailed) {
  write("s.toml",
        "grid.sm.max_block_threads = [32, 1024]\n[[workload]]\nname = 'refused'\ncommand = ['sh', "
        "'-c', \"" +
            program("vector_add") +
            " 4096; true\"]\n"
            "[[workload]]\ncommand = ['sh', '-c', \"" +
            program("faults") + " overrun; true\"]");
  EXPECT_EQ(gputlm("sweep s.toml --out out").status, 1);
  EXPECT_THAT(column("/status"), ElementsAre("failed", "failed", "ok", "failed"));
  EXPECT_THAT(column("/error")[3], HasSubstr("cudaErrorIllegalAddress"));
}

TEST_F(Sweep, AfterAKillItResumesWithNothingLostOrRepeated) {
  write_sweep("[grid]\nsm.count = {min = 1, max = 12}", "sleep 0.1");
  shell(
      R"("$GPUTLM" sweep in/s.toml --out out -j 2 & until [ $(cat runs.log | wc -l) -ge 3 ]; do sleep 0.01; done; kill -9 $!)");
  EXPECT_LT(runs_made(), 12);
  EXPECT_EQ(sweep().status, 0);
  EXPECT_EQ(runs_made(), 12);
  EXPECT_THAT(column("/status"), AllOf(testing::SizeIs(12), testing::Each("ok")));
}

TEST_F(Sweep, AnInterruptedRunIsNoFailure) {
  write_sweep("[grid]\nsm.count = [1, 2]", "[ -e ../go ] || { touch ../go; sleep 100; }");
  EXPECT_EQ(
      shell(
          R"("$GPUTLM" sweep in/s.toml --out out -j 1 & until [ -e go ]; do sleep 0.01; done; kill $!; wait $!)")
          .status,
      143);
  EXPECT_THAT(column("/status"), testing::Each("not run"));
  expect_error("compare out out", 2, "partial");
  EXPECT_EQ(sweep().status, 0);
}

TEST_F(Sweep, AnInputThatChangesMeanwhileIsNotCachedUnderItsOldHash) {
  write_sweep("", "echo 2 >data/input");
  EXPECT_THAT(sweep().err, HasSubstr("has changed during the sweep"));
  EXPECT_THAT(column("/status"), ElementsAre("not run"));
}

TEST_F(Sweep, ThePageHasItsPlotsAndNamesStayText) {
  write_sweep("[grid]\nsm.count = [1, 4]\nl2.size = ['1MiB', '9MiB']", "", "=1+1,\"<img src=x>");
  ASSERT_EQ(sweep().status, 0);
  std::vector<bool> front;
  for (const json& run : results()) front.push_back(run["pareto_area"]);
  EXPECT_THAT(front, ElementsAre(true, false, true, false)) << "the data fits the smaller L2";
  EXPECT_THAT(read("out/results.csv"), HasSubstr("\n\"'=1+1,\"\"<img src=x>\",1,1MiB"));
  const std::string page = rendered("out/index.html");
  if (page.empty()) GTEST_SKIP() << "there is no Chromium";
  EXPECT_THAT(page,
              AllOf(HasSubstr("time against sm.count"), HasSubstr("time against area"),
                    HasSubstr("time against energy"), HasSubstr("&lt;img"), Not(HasSubstr("NaN"))));
}

TEST_F(Sweep, SlurmGivesTheSameResults) {
  write_sweep("[limits]\nmemory = '1GiB'\ntime = '1min'\n[grid]\nsm.count = [1, 2, 3]",
              "echo $SLURM_ARRAY_TASK_ID >>../tasks");
  const Result result = shell(
      source("testbenches/support/with-slurm") +
      R"( "$GPUTLM" sweep in/s.toml --out '$(touch x) %j' --executor slurm --sbatch=--partition=all)");
  if (result.status == 77) GTEST_SKIP() << "starting Slurm needs its packages, root and namespaces";
  ASSERT_EQ(result.status, 0) << result.err;
  EXPECT_EQ(shell("sort tasks").out, "0\n1\n2\n");
  sweep();
  EXPECT_EQ(read("$(touch x) %j/results.csv"), read("out/results.csv"));
  EXPECT_EQ(shell("find . -name x").out, "");
}

TEST_F(Sweep, ARowDoesNotDependOnOtherPointsAndPtxIsLabelled) {
  write_sweep("set.sm.count = 2\ngrid.extends = ['a100']");
  ASSERT_EQ(sweep().status, 0);
  const json alone = results()[0];
  write_sweep("set.sm.count = 2\ngrid.extends = ['a100', 'h100', 'v100']");
  ASSERT_EQ(sweep().status, 0);
  EXPECT_EQ(results()[0]["time_ns"], alone["time_ns"]);
  EXPECT_THAT(column("/isa/0"), ElementsAre("sass", "sass", "ptx"));
  EXPECT_THAT(
      read("out/results.csv"),
      testing::ContainsRegex(
          ",isa,ptx_kernels\nw,a100,.*,sass,\nw,h100,.*,sass,\nw,v100,.*,ptx,vector_add\n$"));
  const std::string page = rendered("out/index.html");
  if (page.empty()) GTEST_SKIP() << "there is no Chromium";
  EXPECT_THAT(page, AllOf(HasSubstr("1 of 3 runs have kernels that ran from PTX"),
                          HasSubstr(">extends = v100<"), HasSubstr("gpu.machine_code is off")));
}

TEST_F(Sweep, TheReportLabelsEachKernelOfAMixedRun) {
  ASSERT_EQ(gputlm("run --report r.html -- sh -c \"" + program("empty") +
                   "; GPUTLM_NVDISASM=none " + program("vector_add") + " 256\"")
                .status,
            0);
  const std::string page = rendered("r.html");
  if (page.empty()) GTEST_SKIP() << "there is no Chromium";
  EXPECT_THAT(page, testing::ContainsRegex(">SASS</td>.*1 of 1 kernels ran from PTX.*>PTX</td>.*"
                                           "It ran from PTX because GPUTLM_NVDISASM is 'none'"));
}

TEST_F(Sweep, NoOutputOverwritesAnInput) {
  write_sweep("");
  ASSERT_EQ(sweep().status, 0);
  const std::string sweep_file = read("in/s.toml");
  const std::string csv = read("out/results.csv");
  const auto expect_refusal = [&](const std::string& path) {
    const std::string contents = read(path);
    expect_error("sweep in/s.toml --out out", 2, "would overwrite its input");
    EXPECT_EQ(read(path), contents) << path;
  };
  write("in/s.toml", "[[workload]]\ncommand = ['./w.sh', '--table=../out/results.csv']");
  expect_refusal("out/results.csv");
  write("in/s.toml", "[[workload]]\ncommand = ['./w.sh']\ninputs = ['../out/index.html']");
  expect_refusal("out/index.html");
  write("in/s.toml", "extends = 'gpu.toml'\n" + sweep_file);
  write("in/gpu.toml", "extends = 'base.toml'");
  write("in/base.toml", "extends = 'a100'");
  for (const std::string input : {"in/s.toml", "in/base.toml", "in/w.sh", "in/data/input"}) {
    shell("ln -sf ../" + input + " out/index.html");
    expect_refusal(input);
  }
  EXPECT_EQ(read("out/results.csv"), csv);
  expect_error("sweep in/s.toml --out in/data", 2, "cannot be --out or --cache too");
  write("own/slurm/task.sh", "mine");
  expect_error("sweep in/s.toml --out own --executor slurm", 2, "would be replaced");
  EXPECT_EQ(runs_made(), 1);
}

TEST_F(Sweep, ParallelJobsWriteWholeDumpsAndNoDumpOverwritesAnInput) {
  write("k.ptx", ".version 8.0 .target sm_80 .address_size 64\n.visible .entry k() { ret; }");
  const auto write_launch_file = [this](const std::string& dump) {
    write("k.toml",
          "ptx = 'k.ptx'\nlaunch = [{kernel = 'k', grid = 1, block = 1, args = []}]\n"
          "buffer = [{name = 'x', type = 'u8', count = 65536, fill = 65}]\n"
          "dump = [{buffer = 'x', format = 'raw', file = '" +
              dump + "'}]");
  };
  write("s.toml", "grid.sm.count = [1, 2, 3, 4]\nworkload = [{launch = 'k.toml'}]");
  write_launch_file("x.bin");
  ASSERT_EQ(gputlm("sweep s.toml --out out -j 4").status, 0);
  EXPECT_TRUE(read("x.bin") == std::string(65536, 'A'));
  EXPECT_THAT(expect_success(gputlm("sweep s.toml --out out")).err,
              HasSubstr("left to simulate: 0"));
  write_launch_file("s.toml");
  expect_error("sweep s.toml --out out", 2, "would overwrite its input 's.toml'");
  write_launch_file("out/results.csv.previous");
  expect_error("sweep s.toml --out out", 2, "two outputs");
}

TEST_F(Sweep, PreviousResultsDoNotSurviveAFailedOrKilledSweep) {
  write_sweep("");
  ASSERT_EQ(sweep().status, 0);
  const std::string previous = read("out/results.json");
  shell("mv in/w.sh in/missing.sh");
  EXPECT_EQ(gputlm("sweep in/other.toml --out out").status, 2);
  EXPECT_EQ(read("out/results.json"), previous);
  EXPECT_EQ(sweep().status, 2);
  EXPECT_EQ(shell("ls out").out,
            "index.html.previous\nresults.csv.previous\nresults.json.previous\nruns\n");
  EXPECT_EQ(read("out/results.json.previous"), previous);

  write_sweep("");
  ASSERT_EQ(sweep().status, 0);
  write_sweep("",
              "[ -e ../killed ] || { until [ -s ../pid ]; do sleep 0.01; done; kill -9 $(cat "
              "../pid); : >../killed; }");
  shell(R"("$GPUTLM" sweep in/s.toml --out out & echo $! >pid; wait)");
  EXPECT_THAT(column("/status"), ElementsAre("not run"));
  EXPECT_EQ(sweep().status, 0);
  shell("ln -sf /dev/full out/results.csv");
  EXPECT_THAT(sweep().err, HasSubstr("No space left on device"));
  EXPECT_FALSE(std::filesystem::exists(directory / "out/results.json"));
}

TEST_F(Sweep, MistakesAreNamedBeforeAnythingRuns) {
  const std::pair<const char*, const char*> mistakes[] = {
      {"[grid]\nl2.sise = [1]", "s.toml:2: unknown key 'l2.sise'; did you mean 'l2.size'"},
      {"[grid]\nsm.count = [1, 0]", "sm.count: 0 is out of range"},
      {"[grid]\nsm.count = []", "has no values"},
      {"[grid]\nl2.size = {min = '1MiB', max = '2MiB'}", "'step' is missing"},
      {"[set]\nsm.count = [1, 2]", "belong under [grid]"},
      {"[grid]\nsm.count = [1]\n[random]\nsamples = 2\nsm.count = [2]", "varied twice"},
      {"[grid]\nsm.count = {min = 1, max = 4000}\nl2.ways = {min = 1, max = 64}",
       "at most 100000 runs"},
      {"[limits]\ntime = 60", "followed by one of ms, s, min, h"},
      {"[[workload]]\ncommand = './w.sh 5'", "must be a list"},
      {"[[workload]]\ncommand = ['./absent']", "absent"}};
  for (const auto& [text, message] : mistakes) {
    write_sweep(text);
    expect_error("sweep in/s.toml --out out", 2, message);
  }
  write_sweep("");
  write("index.html", "mine");
  expect_error("sweep in/s.toml --out .", 2, "would be replaced");
}

}  // namespace
}  // namespace gputlm::test
