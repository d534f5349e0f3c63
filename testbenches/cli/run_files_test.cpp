// The files of a command: conflicts, failed writes, earlier results and unusual names.
#include <fmt/core.h>

#include <csignal>
#include <tuple>

#include "testbenches/support/command.h"

namespace gputlm::test {
namespace {

namespace fs = std::filesystem;
using testing::HasSubstr;
using testing::StartsWith;

class RunFiles : public CommandTest {
 protected:
  static constexpr const char* kLaunchFile =
      "ptx = 'k.ptx'\nbuffer = [{name = 'a', type = 'u8', file = 'in.bin'}]\n"
      "launch = [{kernel = 'k', grid = 1, block = 1}]\n";

  RunFiles() {
    write_kernel("ret;");
    write("k.toml", kLaunchFile);
    write("in.bin", "ab");
    write("base.toml", "extends = 'a100'\nsm.count = 2\ndram.channels = 2\nl2.size = '64KiB'\n");
    write("gpu.toml", "extends = 'base.toml'\n");
  }
  void write_kernel(const std::string& body) const {
    write("k.ptx", ".version 7.0\n.target sm_80\n.address_size 64\n.entry k() {" + body + "}\n");
  }
  Result run(const std::string& arguments) const {
    return gputlm("run --gpu gpu.toml " + arguments);
  }
  /// Expects status 2, and that no file has been created, changed or removed.
  void expect_refusal(const std::string& arguments, const std::string& message) const {
    const auto list_files = [this] {
      return shell("find . -type f ! -name .out ! -name .err -exec cksum {} + | sort").out;
    };
    const std::string files_before = list_files();
    expect_error(arguments, 2, message);
    EXPECT_EQ(list_files(), files_before) << arguments;
  }
};

TEST_F(RunFiles, NoOutputOverwritesAnInput) {
  write("kernelslist.g", "k.traceg\n");
  write("k.traceg", "{");
  ASSERT_EQ(shell("mkdir -p d/e && ln -s d/e e && ln k.toml hard.json && ln -s in.bin soft.csv && "
                  "ln -s k.ptx soft.vcd && ln -s base.toml soft.html && cp /bin/true p && cp "
                  "'" GPUTLM_CCWS_PLUGIN "' p.so")
                .status,
            0);
  for (const char* arguments :
       {"--stats k.toml k.toml", "--stats e/../../k.toml k.toml", "--timeline hard.json k.toml",
        "--stats ./k.ptx k.toml", "--record soft.csv k.toml", "--vcd soft.vcd k.toml",
        "--stats gpu.toml k.toml", "--capture base.toml k.toml", "--report soft.html k.toml",
        "--plugin p.so --stats p.so k.toml", "--stats kernelslist.g kernelslist.g",
        "--stats k.traceg kernelslist.g", "--stats p -- ./p", "--record soft.csv -- ./p in.bin",
        "--record soft.csv -- ./p --input=in.bin", "--record soft.csv -- ./p <in.bin"})
    expect_refusal(std::string("run --gpu gpu.toml ") + arguments, "is the same file as");
  expect_refusal("run --stats p -- sh -c './p 1'", "remove it");
  expect_refusal("run --capture base.toml k.toml", "remove it");
}

TEST_F(RunFiles, OnlyAFileWithOurSignatureIsReplaced) {
  const std::tuple<std::string, std::string, std::string> outputs[] = {
      {"--stats", "s.json", R"({"schema": 1, "size": 2})"},
      {"--timeline", "t.json", R"({"traceEvents": []})"},
      {"--report", "r.html", "<!DOCTYPE html>\n<html>notes</html>"},
      {"--record", "r.csv", "socket,voltage\n"},
      {"--vcd", "w.vcd", "$date today $end $version Verilator $end"},
      {"--capture", "c.toml", kLaunchFile}};
  write("bad.toml", "[");
  std::string options;
  for (const auto& [option, name, contents] : outputs) {
    const std::string output_option = fmt::format("{} {} ", option, name);
    write(name, contents);
    expect_refusal(fmt::format("run {}-- sh -c 'cat {}'", output_option, name), "remove it");
    expect_refusal("run " + output_option + "bad.toml", "bad.toml");
    write(name, "");
    options += output_option;
  }
  for (const char* change :
       {":", ":", "truncate -s 9 s.json t.json r.html r.csv w.vcd",
        "echo '$date today $end $version SystemC 2.3.4 $end $timescale 1 ps $end "
        "$scope module SystemC $end $scope module system $end $scope' >w.vcd"}) {
    ASSERT_EQ(shell(change).status, 0);
    EXPECT_EQ(run(options + "k.toml").status, 0) << change;
  }
  EXPECT_EQ(shell("find . -name '*.previous*'").out, "");
  expect_refusal("run --stats s.json -- cat s.json", "is the same file as");
  write("j.xml", "<project/>");
  expect_refusal("compare s.json s.json --junit j.xml", "remove it");
}

TEST_F(RunFiles, ASuccessfulRunKeepsAnExistingPreviousFile) {
  ASSERT_EQ(run("--stats s.json k.toml").status, 0);
  const std::string baseline = read("s.json");
  write("s.json.previous", baseline);
  ASSERT_EQ(run("--stats s.json k.toml").status, 0);
  EXPECT_TRUE(read("s.json.previous") == baseline);
  EXPECT_EQ(shell("ls s.json*").out, "s.json\ns.json.previous\n");
  write("s.json.previous", "notes");
  ASSERT_EQ(run("--stats s.json absent.toml").status, 2);
  EXPECT_EQ(read("s.json.previous"), "notes");
  EXPECT_EQ(shell("ls s.json*").out, "s.json.previous\ns.json.previous.1\n");
}

TEST_F(RunFiles, ADumpCannotReplaceItsExpectedValues) {
  write("expected.bin", "xy");
  const std::string launch_file =
      std::string(kLaunchFile) + "expect = [{buffer = 'a', file = 'expected.bin'}]\n";
  for (const char* file : {"./expected.bin", "in.bin", "k.toml", "base.toml", "s.json"}) {
    write("k.toml", launch_file + "dump = [{buffer = 'a', file = '" + file + "'}]\n");
    expect_refusal("run --gpu gpu.toml --stats s.json k.toml", "is the same file as");
  }
  write("k.toml",
        launch_file + "dump = [{buffer = 'a', file = 'x'}, {buffer = 'a', file = './x'}]");
  expect_refusal("run k.toml", "is the same file as");
}

TEST_F(RunFiles, NoTwoOutputsShareAFile) {
  ASSERT_EQ(shell("ln -s . here && ln -s r.csv dangling.vcd && echo x >log.json").status, 0);
  for (const char* options :
       {"--stats r.html --report here/r.html", "--stats r.csv --record r.csv",
        "--record r.csv --vcd dangling.vcd", "--stats c.toml --capture ./c.toml",
        "--stats c-data --capture c.toml", "--stats log.json >>log.json"})
    expect_refusal(std::string("run k.toml ") + options, "is the same file as");
  ASSERT_EQ(run("--capture c.toml k.toml").status, 0);
  expect_refusal("run --capture c.toml --stats c-data/buffer7.bin k.toml", "whose files --capture");
  write("copy.toml", read("c.toml"));
  expect_refusal("run --capture c.toml copy.toml", "--capture");
  EXPECT_EQ(run("--capture c.toml k.toml").status, 0);
}

TEST_F(RunFiles, DevicesPipesAndLinksAreWrittenThrough) {
  EXPECT_THAT(run("--stats /dev/stdout -- echo first").out, StartsWith("first\n{"));
  ASSERT_EQ(shell("ln -s target.json s.json && mkfifo pipe.csv").status, 0);
  ASSERT_EQ(run("--stats s.json --record r.csv k.toml").status, 0);
  EXPECT_TRUE(fs::is_symlink(directory / "s.json"));
  EXPECT_EQ(statistics("target.json")["exit_status"], 0);
  EXPECT_EQ(
      shell(
          R"("$GPUTLM" run --check-protocol --gpu gpu.toml --record pipe.csv k.toml & cat pipe.csv; wait)")
          .out,
      read("r.csv"));
}

TEST_F(RunFiles, EveryFailedWriteIsAnError) {
  ASSERT_EQ(shell("for kind in vcd csv json html xml; do ln -s /dev/full full.$kind; done").status,
            0);
  for (const auto& [option, status] : {std::pair("--vcd full.vcd", 3),
                                       {"--record full.csv", 3},
                                       {"--timeline full.json", 2},
                                       {"--report full.html", 2}}) {
    const Result result = run(std::string("--stats s.json k.toml ") + option);
    EXPECT_EQ(result.status, status) << option;
    EXPECT_THAT(result.err, HasSubstr("No space left on device"));
    EXPECT_EQ(statistics("s.json")["exit_status"], status);
  }
  ASSERT_EQ(run("--stats s.json k.toml").status, 0);
  write("k.toml", std::string(kLaunchFile) + "expect = [{buffer = 'a', values = [97, 98]}]");
  for (const char* arguments :
       {"config list >/dev/full", "occupancy --block 32 >&-", "compare s.json s.json >/dev/full",
        "compare s.json s.json --junit full.xml", "--version >/dev/full",
        "run --gpu gpu.toml k.toml >/dev/full", "run --gpu gpu.toml k.toml >&-"}) {
    const Result result = gputlm(arguments);
    EXPECT_EQ(result.status, 2) << arguments;
    EXPECT_THAT(result.err, HasSubstr("cannot write"));
  }
  write_kernel("trap;");
  const Result result = run("--vcd full.vcd --record full.csv k.toml");
  EXPECT_EQ(result.status, 3);
  EXPECT_THAT(result.err, HasSubstr("cannot write"));
}

TEST_F(RunFiles, AFailedRunLeavesNoEarlierResults) {
  const std::string outputs = "--stats s.json --report r.html --timeline t.json --record r.csv ";
  ASSERT_EQ(run(outputs + "k.toml").status, 0);
  ASSERT_EQ(shell("mkdir good && cp s.json r.html t.json r.csv good").status, 0);
  const auto expect_failure = [&](const std::string& workload, int status) {
    ASSERT_EQ(shell("cp good/* .").status, 0);
    EXPECT_EQ(run(outputs + workload).status, status) << workload;
    for (const char* name : {"s.json", "r.html", "t.json", "r.csv"}) {
      EXPECT_TRUE(read(std::string(name) + ".previous") == read(std::string("good/") + name));
      EXPECT_NE(shell(std::string("cmp good/") + name + " " + name).status, 0)
          << workload << ": " << name;
    }
    EXPECT_EQ(gputlm("compare good/s.json s.json").status, 2) << workload;
  };
  for (const char* usage : {"--set sm.count=0 k.toml", "--plugin ./absent.so k.toml",
                            "--mode fast k.toml", "absent.toml", "-- ./absent", "k.ptx"})
    expect_failure(usage, 2);
  expect_failure("-- false", 1);
  const nlohmann::json failed = nlohmann::json::parse(read("s.json"));
  EXPECT_EQ(failed["exit_status"], 1);
  EXPECT_EQ(failed["partial"], true);
  // The fourth field is the parent of the supervisor process, which is gputlm.
  expect_failure("-- sh -c 'kill -9 $(cut -d\" \" -f4 /proc/$PPID/stat); exec sleep 600'",
                 128 + SIGKILL);
  write_kernel("bad;");
  expect_failure("k.toml", 3);
  write("k.toml", "[");
  expect_failure("k.toml", 2);
}

TEST_F(RunFiles, TheWaveformHasTheValuesOfTheRecord) {
  ASSERT_EQ(run("--vcd w.vcd --record r.csv --watch host.to_device k.toml").status, 0);
  EXPECT_THAT(read("w.vcd"), HasSubstr("$scope module host $end\n$scope module to_device $end\n"
                                       "$var wire 32 s0 open [31:0] $end\n"
                                       "$var wire 32 s1 requests [31:0] $end\n"));
  // The times at which `requests` changes, against the times of the recorded requests.
  const std::string times =
      shell(R"(awk '/^#/ {time = substr($0, 2)} / s1$/ && $1 != "b0" {print time}' w.vcd)").out;
  EXPECT_NE(times, "");
  EXPECT_EQ(times, shell("tail -n +2 r.csv | cut -d, -f5 | sort -nu").out);
}

TEST_F(RunFiles, NamesNeedNotBeUtf8) {
  ASSERT_EQ(shell("mkdir '\xe9' && cp k.* in.bin base.toml gpu.toml '\xe9'").status, 0);
  const Result result = gputlm(
      "run --gpu '\xe9/gpu.toml' --stats '\xe9/\xff.json' --timed 'k' --timed '\xff' "
      "--report '\xff.html' --capture '\xe9/c.toml' '\xe9/k.toml'");
  ASSERT_EQ(result.status, 0) << result.err;
  EXPECT_EQ(statistics("\xe9/\xff.json")["kernels"].size(), 1);
  EXPECT_EQ(run("'\xe9/c.toml'").status, 0);
  ASSERT_EQ(gputlm("compare '\xe9' '\xe9' --junit j.xml").status, 0);
  EXPECT_THAT(read("j.xml"), HasSubstr("classname=\"\xef\xbf\xbd.json\""));
}

}  // namespace
}  // namespace gputlm::test
