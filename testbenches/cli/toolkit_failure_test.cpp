// Toolkit programs that fail or hang, and the cache of their output.
#include <csignal>

#include "testbenches/support/toolkit_fixture.h"

namespace gputlm::test {
namespace {

using testing::HasSubstr;

class ToolkitFailure : public ToolkitTest {
 protected:
  /// A tool that never ends, with a child process. Both hold the FIFO "alive" open for writing.
  std::string make_tool_hang(const std::string& name) const {
    shell("rm -f alive; mkfifo alive");
    return replace_tool(name, "exec 9>alive; echo started >&9; sleep 600 & wait");
  }

  /// Runs `line` in the background, and then `action` once the tool has started. Returns the exit
  /// status of `line`, or 124 if the tool or its child does not end.
  int run_until_tool_ends(const std::string& line, const std::string& action) const {
    return shell(line + " & exec 9<alive; read started <&9; " + action +
                 "; timeout 60 cat <&9 || exit; wait $!")
        .status;
  }
};

TEST_F(ToolkitFailure, AToolThatHangsIsKilledAtItsTimeout) {
  for (const std::string tool : {"nvdisasm", "ptxas"}) {
    const std::string environment = "GPUTLM_TOOL_TIMEOUT=1 " + make_tool_hang(tool);
    const std::string options = tool == "ptxas" ? "--gpu h100" : "";
    EXPECT_EQ(run_until_tool_ends(environment + get_run_command(options), ":"), 2);
    EXPECT_THAT(read(".err"), HasSubstr(tool + " exceeded its timeout of 1 s"));
  }
  EXPECT_THAT(shell("GPUTLM_TOOL_TIMEOUT=soon " + get_run_command("")).err,
              HasSubstr("GPUTLM_TOOL_TIMEOUT is 'soon'"));
}

TEST_F(ToolkitFailure, AToolEndsWithTheSimulator) {
  for (const int signal : {SIGTERM, SIGKILL}) {
    const std::string environment = "GPUTLM_TOOL_TIMEOUT=600 " + make_tool_hang("nvdisasm");
    EXPECT_EQ(run_until_tool_ends(environment + get_run_command(""),
                                  "kill -" + std::to_string(signal) + " $!"),
              128 + signal);
  }
}

TEST_F(ToolkitFailure, AFailedOrTruncatedRunIsAnErrorAndIsNotCached) {
  for (const std::string tool : {"nvdisasm", "ptxas", "nvlink"}) {
    const std::string line = replace_tool(tool, R"(. ./fault; exec "$TOOL" "$@")") +
                             get_run_command("--gpu h100 --mode functional",
                                             tool == "nvlink" ? "mixed_isa_separate" : "empty");
    for (const char* fault :
         {"exit 1", "kill -KILL $$", "exit 0", R"("$TOOL" "$@" >whole; head -c 900 whole; exit)",
          "echo 'fatal   : Internal error: writing file' >&2; exit 255"}) {
      write("fault", fault);
      const Result result = shell(line);
      EXPECT_EQ(result.status, 2) << tool << ": " << fault;
      EXPECT_THAT(result.err, HasSubstr(tool));
    }
    write("fault", "");
    EXPECT_EQ(get_isa(line), "sass");
    shell("rm -r cache");
  }
}

TEST_F(ToolkitFailure, PtxRunsIfTheDisassemblerRejectsAValidCubin) {
  const std::string environment =
      replace_tool("nvdisasm", "echo 'nvdisasm fatal   : Unsupported ELF ABI version' >&2; exit 1");
  EXPECT_THAT(get_isa(environment + get_run_command("")),
              testing::AllOf(testing::StartsWith("ptx: "), HasSubstr("Unsupported ELF ABI")));
  EXPECT_EQ(shell(environment + get_run_command("--isa sass")).status, 2);
}

TEST_F(ToolkitFailure, TheExitStatusIsSeenInAProgramThatIgnoresItsChildren) {
  const std::string environment = replace_tool("nvdisasm", R"("$TOOL" "$@"; exit 1)");
  const Result result =
      shell(environment + R"("$GPUTLM" run -- env --ignore-signal=CHLD )" + program("empty"));
  EXPECT_EQ(result.status, 2);
  EXPECT_THAT(result.err, HasSubstr("nvdisasm failed with exit status 1"));
}

TEST_F(ToolkitFailure, ToolsNeedNoDiskAndNoStandardStreams) {
  EXPECT_EQ(get_isa("TMPDIR=/proc/nowhere GPUTLM_CACHE=/proc/nowhere " +
                    get_run_command("--gpu h100") + " <&- >&-"),
            "sass");
}

TEST_F(ToolkitFailure, ACacheEntryIsUsedUntilItIsCorruptOrTheToolChanges) {
  const std::string line = replace_tool("nvdisasm", R"("$TOOL" "$@" # 1)") + get_run_command("");
  EXPECT_EQ(get_isa(line), "sass");
  EXPECT_EQ(get_isa(line), "sass");
  EXPECT_EQ(read("runs").size(), 1);
  shell("truncate -s -1 cache/*/*");
  EXPECT_EQ(get_isa(line), "sass");
  EXPECT_EQ(read("runs").size(), 2);
  replace_tool("nvdisasm", R"("$TOOL" "$@" # 2)");  // The same path and size.
  EXPECT_EQ(get_isa(line), "sass");
  EXPECT_EQ(read("runs").size(), 3);
}

}  // namespace
}  // namespace gputlm::test
