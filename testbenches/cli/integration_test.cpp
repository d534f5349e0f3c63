// Plugins, and the options that watch sockets.
#include <sstream>

#include "testbenches/support/command.h"
#include "testbenches/support/exit_status.h"

namespace gputlm::test {
namespace {

using testing::HasSubstr;
using testing::Not;

const std::string kCcws = " --plugin '" GPUTLM_CCWS_PLUGIN "' ";
const std::string kOwnPlatform = " --plugin '" GPUTLM_PLATFORM_PLUGIN "' ";

using Integration = CommandTest;
using CudaIntegration = CudaTest;

TEST_F(Integration, APluginsSchedulerRescuesAThrashingKernel) {
  const std::string run = "run" + kCcws + "--gpu " + source("platforms/examples/ccws/small.toml") +
                          " " + source("platforms/examples/ccws/reread.toml");
  ASSERT_EQ(gputlm(run + " --stats gto.json").status, 0);
  ASSERT_EQ(
      gputlm(run + " --stats ccws.json --set scheduler.policy=ccws --set ccws.victims=48").status,
      0);
  const auto ccws = statistics("ccws.json");
  EXPECT_LT(ccws["totals"]["kernel_cycles"].get<double>(),
            0.7 * statistics("gto.json")["totals"]["kernel_cycles"].get<double>());
  EXPECT_THAT(ccws.dump(), testing::AllOf(HasSubstr("ccws.lost_lines"), HasSubstr("victims\":48")));
  EXPECT_THAT(expect_success(gputlm("config keys" + kCcws)).out, HasSubstr("ccws.reward"));
}

TEST_F(Integration, APluginThatIsMissingIsNamed) {
  const std::string file = source("platforms/examples/ccws/reread.toml");
  expect_error("run --plugin absent.so " + file, 2, "absent.so");
  expect_error("run --set scheduler.policy=ccws " + file, 2, "scheduler.policy");
}

TEST_F(CudaIntegration, AProgramRunsOnAPluginsPlatformAndPolicy) {
  const std::string run = "run" + kOwnPlatform + kCcws +
                          "--set scheduler.policy=ccws --record r.csv --watch bridge -- ";
  for (const char* name : {"vector_add", "host_memory"}) {
    const Result result = gputlm(run + program(name));
    EXPECT_EQ(result.status, 0) << result.err;
    EXPECT_THAT(result.out, HasSubstr("PASS"));
    EXPECT_THAT(read("r.csv"), HasSubstr("system.device.gpu.bridge0.out"));
  }
}

TEST_F(CudaIntegration, TheRecordHasEveryTransactionAndChangesNothing) {
  const std::string run = "run --set sm.count=4 --set l2.size=320KiB ";
  ASSERT_EQ(gputlm(run + "--stats plain.json -- " + program("vector_add")).status, 0);
  const Result watched =
      gputlm(run + "--stats watched.json --record r.csv --vcd w.vcd --watch to_memory -- " +
             program("vector_add"));
  EXPECT_THAT(watched.out, Not(HasSubstr("Info")));
  EXPECT_EQ(statistics("plain.json"), statistics("watched.json"));

  std::istringstream lines(read("r.csv"));
  std::uint64_t read_for_sms = 0;
  for (std::string line; std::getline(lines, line);) {
    std::vector<std::string> cells;
    std::istringstream row(line);
    for (std::string cell; std::getline(row, cell, ',');) cells.push_back(cell);
    if (cells[0].find("l2_slice") != std::string::npos && cells[1] == "read" && !cells[8].empty())
      read_for_sms += std::stoul(cells[3]);
  }
  EXPECT_GT(read_for_sms, 0);
  EXPECT_EQ(read_for_sms, statistics("plain.json")["kernels"][0]["metrics"]["dram.bytes_read"]);
  EXPECT_THAT(read("w.vcd"),
              testing::AllOf(HasSubstr("$scope module l2_slice3"), HasSubstr(" open "),
                             Not(HasSubstr("crossbar")), HasSubstr("\n#1")));
}

TEST_F(Integration, FilesThatCannotBeWrittenAreRefusedBeforeTheRun) {
  const std::string file = source("platforms/examples/ccws/reread.toml");
  expect_error("run --vcd absent/w.vcd " + file, 2, "absent/w.vcd");
  expect_error("run --record absent/r.csv " + file, 2, "absent/r.csv");
}

}  // namespace
}  // namespace gputlm::test
