// The processes of a run: descriptors, signals, and the end of a plugin's life.
#include <csignal>

#include "testbenches/support/command.h"

namespace gputlm::test {
namespace {

using testing::HasSubstr;

constexpr const char* kSmallGpu = " --set sm.count=2 --set dram.channels=2 --set l2.size=64KiB ";

class Process : public CudaTest {
 protected:
  Result run(const std::string& options, const std::string& action) const {
    return gputlm("run --stats s.json" + (kSmallGpu + options) + " -- " + program("host_process") +
                  " " + action);
  }
  /// Starts an endless kernel through two scripts, and sends `signal` to `target` once it runs.
  /// Prints gputlm's status, and "survived" for each process that is left after a timeout.
  std::string signal_nested_run(const std::string& signal, const std::string& target) const {
    write("outer.sh", "echo $PPID >supervisor\nsleep 600 &\necho $! >sleeper\nsh inner.sh\ntrue\n");
    write("inner.sh", "setsid " + program("host_process") + " forever\ntrue\n");
    return shell(std::string(R"(rm -f pid; "$GPUTLM" run --stats s.json)") + kSmallGpu +
                 R"(-- sh outer.sh &
      until [ -e pid ] || ! kill -0 $!; do sleep 0.02; done
      kill -)" + signal +
                 " " + target + R"(; wait $!; echo $?
      for process in $(cat pid sleeper); do
        timeout 10 tail -s 0.02 --pid=$process -f /dev/null || { echo survived; kill -9 $process; }
      done)")
        .out;
  }
};

TEST_F(Process, AProgramMayCloseAndReuseEveryDescriptor) {
  const std::string options = "--record r.csv --vcd w.vcd";
  ASSERT_EQ(run(options, "none").status, 0);
  const nlohmann::json expected_statistics = statistics("s.json");
  const std::string expected_traces = read("r.csv") + read("w.vcd");
  ASSERT_EQ(run(options, "reuse_descriptors").status, 0);
  EXPECT_TRUE(read("own.txt") == "own\n");
  EXPECT_TRUE(statistics("s.json") == expected_statistics);
  EXPECT_TRUE(read("r.csv") + read("w.vcd") == expected_traces);
}

TEST_F(Process, AScriptsProgramsShareTheRecordAndCannotHideAFailedWrite) {
  ASSERT_EQ(run("--record one.csv", "none").status, 0);
  write("twice.sh", "for i in 1 2; do " + program("host_process") + " none; done; true");
  ASSERT_EQ(gputlm(std::string("run --record two.csv") + kSmallGpu + "-- sh twice.sh").status, 0);
  EXPECT_EQ(shell("tail -n +2 one.csv | cat one.csv - | cmp - two.csv").status, 0);
  std::filesystem::create_symlink("/dev/full", directory / "full.vcd");
  EXPECT_EQ(gputlm(std::string("run --vcd full.vcd") + kSmallGpu + "-- sh twice.sh").status, 3);
}

TEST_F(Process, NoDescendantOutlivesASignal) {
  EXPECT_EQ(signal_nested_run("TERM", "$!"), "143\n");
  const nlohmann::json terminated = nlohmann::json::parse(read("s.json"));
  EXPECT_EQ(terminated["exit_status"], 128 + SIGTERM);
  EXPECT_GE(terminated["kernels"].size(), 1);
  EXPECT_EQ(signal_nested_run("KILL", "$!"), "137\n");
  EXPECT_EQ(signal_nested_run("KILL", "$(cat supervisor)"), "137\n");
}

TEST_F(Process, ATerminalHangupEndsTheRunOfASessionLeader) {
  write("hang_up.py", R"(import os, pty, signal, sys, time
child, terminal = pty.fork()
if child == 0:
    signal.signal(signal.SIGHUP, signal.SIG_DFL)
    signal.alarm(60)
    os.execv(sys.argv[1], sys.argv[1:])
while not os.path.exists("pid"):
    assert os.waitpid(child, os.WNOHANG)[0] == 0
    time.sleep(0.02)
os.close(terminal)
sys.exit(os.WEXITSTATUS(os.waitpid(child, 0)[1]))
)");
  EXPECT_EQ(shell(std::string(R"(python3 hang_up.py "$GPUTLM" run)") + kSmallGpu + "-- " +
                  program("host_process") + " forever")
                .status,
            128 + SIGHUP);
}

TEST_F(Process, ABrokenStandardErrorLosesNoResults) {
  // Descriptor 9 is a pipe without a reader.
  const std::string command =
      std::string(R"(rm -f pipe; mkfifo pipe; exec 8<>pipe 9>pipe 8<&-; )"
                  R"(env --default-signal=PIPE "$GPUTLM" run 2>&9 --stats s.json)") +
      kSmallGpu;
  EXPECT_EQ(shell(command + "-- " + program("host_process") + " none").status, 0);
  EXPECT_EQ(statistics("s.json")["partial"], false);
  EXPECT_EQ(shell(command + "-- sh -c 'echo >&2; true'").status, 128 + SIGPIPE);
  EXPECT_EQ(nlohmann::json::parse(read("s.json"))["exit_status"], 128 + SIGPIPE);
  EXPECT_EQ(shell(command + "absent.toml").status, 2);
}

TEST_F(Process, ASignalEndsALongMemset) {
  const Result result =
      shell(R"(timeout -s KILL 30 "$GPUTLM" run --mode functional --stats s.json -- )" +
            program("host_process") + " long_memset");
  ASSERT_EQ(result.status, 128 + SIGTERM);
  const nlohmann::json terminated = nlohmann::json::parse(read("s.json"));
  EXPECT_EQ(terminated["partial"], true);
  EXPECT_EQ(terminated["kernels"].size(), 1);
}

TEST_F(Process, AProgramThatFailsDoesNotPassAComparison) {
  ASSERT_EQ(run("", "none").status, 0);
  write("good.json", read("s.json"));
  ASSERT_EQ(run("", "exit_1").status, 1);
  const Result result = gputlm("compare good.json s.json --tolerance launches=inf");
  EXPECT_EQ(result.status, 1);
  EXPECT_THAT(result.out, testing::ContainsRegex("exit_status +0 +1 +REGRESSION"));
  expect_error("compare s.json s.json", 2, "failed with exit status 1");
}

TEST_F(Process, PathsThatAreNotUtf8ReachTheProgram) {
  write("\xe9 %41/\xff.toml", "extends = 'a100'");
  const Result result =
      shell("cd '\xe9 %41' && cp " + program("host_process") +
            " '\xfe' && cp '" GPUTLM_CCWS_PLUGIN
            "' p.so && \"$GPUTLM\" run --gpu '\xff.toml' --plugin p.so --isa ptx" +
            kSmallGpu +
            "--stats s.json --record r.csv --vcd w.vcd --capture c.toml -- './\xfe' none && "
            "\"$GPUTLM\" run c.toml");
  ASSERT_EQ(result.status, 0) << result.err;
  EXPECT_THAT(result.out, HasSubstr("PASS"));
  EXPECT_EQ(statistics("\xe9 %41/s.json")["kernels"].size(), 2);
  EXPECT_THAT(read("\xe9 %41/r.csv"), HasSubstr(",write,"));
  EXPECT_THAT(read("\xe9 %41/w.vcd"), HasSubstr("$dumpvars"));
}

TEST_F(Process, AProcessThatSkipsItsExitHandlersGetsAWarning) {
  const std::string command = "run --mode functional -- " + program("host_process");
  EXPECT_THAT(gputlm(command + " skip_exit_handlers").err, HasSubstr("as after _exit"));
  EXPECT_THAT(gputlm(command + " return").err, testing::Not(HasSubstr("as after _exit")));
}

TEST_F(Process, APluginGetsEndOfSimulationAndThenItsDestructors) {
  write("kernelslist.g", "k.traceg\n");
  write(
      "k.traceg",
      "-kernel name = k\n-nregs = 8\n-shmem = 0\n-grid dim = (1,1,1)\n-block dim = "
      "(32,1,1)\n-accelsim tracer version = 3\n"
      "#BEGIN_TB\nthread block = 0,0,0\nwarp = 0\ninsts = 1\n0000 ffffffff 0 EXIT 0 0\n#END_TB\n");
  const std::string launch_file = source("testbenches/golden/mix.toml");
  const std::string cuda_program = "-- " + program("host_process");
  for (const auto& [workload, status] : {std::pair("--mode functional " + launch_file, 0),
                                         {"--max-cycles 30000 " + launch_file, 3},
                                         {"kernelslist.g", 0},
                                         {"--max-cycles 100000 " + cuda_program + " forever", 3},
                                         {cuda_program + " launch_at_exit", 0}}) {
    const Result result =
        gputlm("run --stats s.json --plugin '" GPUTLM_LIFETIME_PLUGIN "'" + (kSmallGpu + workload));
    EXPECT_EQ(result.status, status) << result.err;
    EXPECT_THAT(result.out, testing::Not(HasSubstr("Info")));
    write("log", result.err);
    EXPECT_EQ(shell("grep ^plugin: log").out,
              "plugin: end_of_simulation\nplugin: platform destroyed\n"
              "plugin: local static destroyed\nplugin: global destroyed\n")
        << workload;
  }
  EXPECT_EQ(statistics("s.json")["kernels"].size(), 3);
}

}  // namespace
}  // namespace gputlm::test
