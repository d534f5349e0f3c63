#include "testbenches/support/command.h"
#include "testbenches/support/exit_status.h"

namespace gputlm::test {
namespace {

using testing::HasSubstr;
using ConfigCommand = CommandTest;

TEST_F(ConfigCommand, FilesExtendPresetsAndEachOtherAndSetComesLast) {
  write("chips/base.toml", "extends = \"a100-pcie\"\n[sm]\ncount = 10\nmax_blocks = 3\n");
  write("chips/mine.toml", "extends = \"base.toml\"\nsm.count = 20\nl2.size = \"1.5 MiB\"\n");
  const std::string shown =
      expect_success(
          gputlm("config show --gpu chips/mine.toml --set sm.max_blocks=4 --set gpu.clock=1.2GHz"))
          .out;
  for (const char* line : {"\ncount = 20\n", "max_blocks = 4\n", "size = \"1536KiB\"",
                           "size = \"40GiB\"", "clock = \"1200MHz\""}) {
    EXPECT_THAT(shown, HasSubstr(line));
  }
  write("shown.toml", shown);
  EXPECT_EQ(expect_success(gputlm("config show shown.toml")).out, shown);
}

TEST_F(ConfigCommand, ListsThePresets) {
  EXPECT_THAT(expect_success(gputlm("config list")).out,
              HasSubstr("a100            NVIDIA A100 SXM4, 80 GB\n"));
}

TEST_F(ConfigCommand, TheDefaultsAreThoseOfTheA100) {
  write("empty.toml", "");
  EXPECT_EQ(expect_success(gputlm("config show empty.toml")).out,
            expect_success(gputlm("config show a100")).out);
}

TEST_F(ConfigCommand, TheManualsTablesAreCurrent) {
  EXPECT_THAT(read(GPUTLM_SOURCE_DIRECTORY "/doc/keys.md"),
              testing::EndsWith(expect_success(gputlm("config keys")).out));
  EXPECT_THAT(read(GPUTLM_SOURCE_DIRECTORY "/doc/statistics.md"),
              testing::EndsWith(
                  expect_success(gputlm("config counters --gpu h100 --set rt.ray_slots=1")).out));
}

TEST_F(ConfigCommand, BadSettingsGetOneMessage) {
  expect_error("config show --set sm.cuont=4", 2,
               "unknown key 'sm.cuont'; did you mean 'sm.count'?");
  expect_error("config show --set sm.count=0", 2, "sm.count: 0 is out of range (1 to 4096)");
  expect_error("config show --set sm.count=-1", 2, "'-1' is negative");
  expect_error("config show --set sm.count=1.5", 2, "not a whole number");
  expect_error("config show --set sm.warp_size=48", 2, "a power of two");
  expect_error("config show --set l2.size=40Mb", 2, "followed by one of B, kB, KB, KiB, MB, MiB");
  expect_error("config show --set gpu.clock=1410", 2, "followed by one of Hz");
  expect_error("config show --set scheduler.policy=best", 2,
               "'best' is not one of oldest-block, greedy-youngest, gto, lrr");
  expect_error("config show --set l2.size=4KiB", 2, "l2.size must be at least 160KiB, but is 4KiB");
  expect_error("config show --set l2.clock=1MHz", 2, "l2.clock must be 0, or within a factor");
  expect_error(
      "config show --set crossbar.clock=1MHz", 2,
      "crossbar.clock must be 0, or within a factor of 100 of gpu.clock (1410MHz), but is 1MHz");
  expect_error("config show --set sm.registers=1024", 2,
               "sm.registers must be at least 2048, but is 1024");
  expect_error("config show --set dram.t_rp=0.5ps", 2, "'0.5ps' is not a whole number of ps");
  expect_error("config show --set tlb.sm_reach=64MiB", 2,
               "tlb.gpc_reach must be at least 64MiB, but is 32MiB");
  expect_error("config show --set sm.subcores=1 --set sm.max_warps=65", 2,
               "sm.max_warps must be at most 64, but is 65");
  expect_error("config show --set dram.t_refi=300ns", 2,
               "dram.t_refi must be at least 536ns, but is 300ns");
  expect_error("config show --set sm.count", 2, "not KEY=VALUE");
  expect_error("config show --gpu a1000", 2, "unknown preset 'a1000'; did you mean 'a100'?");
  expect_error("config show --gpu none.toml", 2, "cannot read 'none.toml'");
}

TEST_F(ConfigCommand, BadFilesNameTheLine) {
  const auto expect = [&](const std::string& contents, const std::string& text) {
    write("bad.toml", contents);
    expect_error("config show bad.toml", 2, text);
  };
  expect("[l1]\n\nsizes = 4", "bad.toml:3: unknown key 'l1.sizes'; did you mean 'l1.size'?");
  expect("extend = \"a100\"", "did you mean 'extends'?");
  expect("[sm]\nextends = \"a100\"", "bad.toml:2: 'extends' must come before");
  expect("[sm]\ncount = = 4", "bad.toml:2:");
  expect("sm.count = [1, 2]", "bad.toml:1: sm.count:");
  expect("extends = \"bad.toml\"", "'extends' of 'bad.toml' is cyclic");
  expect("extends = 5", "bad.toml:1: 'extends' has the value '5'; expected a preset or file name");
}

TEST_F(ConfigCommand, BadUsageGetsOneMessage) {
  expect_error("rnu", 2, "did you mean 'run'?");
  expect_error("run --stat s.json x.toml", 2, "did you mean '--stats'?");
  expect_error("run --mode fast x.toml", 2, "timed or functional");
  expect_error("run", 2, "one launch file or trace, or -- and a program");
  expect_error("run ./program 5", 2, "gputlm run -- ./program");
  expect_error("run -- ./absent", 2, "cannot run './absent': no such file");
  expect_error("run absent.toml", 2, "cannot read 'absent.toml'");
  expect_error("run --stats no/such/s.json -- true", 2, "cannot write 'no/such/s.json'");
}

TEST_F(ConfigCommand, AProgramsStatusIsPassedOnEvenIfItUsesNoGpu) {
  EXPECT_EQ(gputlm("run -- sh -c 'exit 7'").status, 7);
  expect_error("run -- true", 0, "never used the simulated GPU");
}

}  // namespace
}  // namespace gputlm::test
