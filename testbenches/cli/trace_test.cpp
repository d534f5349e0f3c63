#include <fmt/core.h>

#include "platforms/runtime/loader/toolkit.h"
#include "testbenches/support/command.h"
#include "testbenches/support/oracle.h"

namespace gputlm::test {
namespace {

using nlohmann::json;
using testing::HasSubstr;
using Lines = std::vector<std::string>;

class Trace : public CommandTest {
 protected:
  static constexpr unsigned kFirstLine = 14;  // Of the first instruction.

  /// Each of the blocks has these warps.
  void write_trace(const std::vector<Lines>& warps, unsigned version = 3,
                   unsigned blocks = 1) const {
    std::string text = fmt::format(
        "-kernel name = k\n-grid dim = ({},1,1)\n-block dim = ({},1,1)\n-shmem = 4096\n-nregs = "
        "16\n"
        "-shmem base_addr = 0x7f0001000000\n-local mem base_addr = 0x7f0002000000\n"
        "-accelsim tracer version = {}\n-enable lineinfo = {}\n",
        blocks, 32 * warps.size(), version, version == 4 ? 1 : 0);
    for (unsigned block = blocks; block-- > 0;) {
      text += fmt::format("#BEGIN_TB\nthread block = {},0,0\n", block);
      for (std::size_t warp = 0; warp < warps.size(); ++warp) {
        text += fmt::format("warp = {}\ninsts = {}\n", warp, warps[warp].size());
        for (const std::string& line : warps[warp])
          text += (version == 4 ? "7 " : "") + line + (version == 5 ? " 0 \n" : " \n");
      }
      text += "#END_TB\n";
    }
    write("k.traceg", text);
    write("kernelslist.g", "MemcpyHtoD,0x00007f00101fff00,512\nk.traceg\n");
  }
  json replay(const std::string& list = "kernelslist.g") const {
    const Result result = gputlm("run --stats s.json " + list);
    EXPECT_EQ(result.status, 0) << result.err;
    return statistics("s.json");
  }
  json kernel_of(const std::vector<Lines>& warps) const {
    write_trace(warps);
    return replay()["kernels"].at(0);
  }
  bool unpack(const std::string& name) const {
    return shell("tar xf " + source("../shared/traces/" + name + ".tar.xz")).status == 0;
  }
};

const Lines kMixed = {
    "0000 ffffffff 1 R2 LDG.E 1 R4 4 1 0x7f00101fffc0 4",
    "0010 00000007 1 R4 LDG.E.64 1 R4 8 0 0x7f0010200000 0x7f0010200400 0x7f0010200008",
    "0020 00000103 0 STG.E 2 R4 R2 4 2 0x7f0020000100 -256 4096",
    "0030 00000000 1 R3 LDG.E 1 R4 4 1 0x0 0",
    "0040 ffffffff 0 STS 2 R4 R2 4 1 0x7f0001000000 128",
    "0050 ffffffff 1 R3 LD.E 1 R4 4 1 0x7f0001000000 4",
    "0060 ffffffff 0 STL 2 R1 R3 4 1 0xfffd30 0",
    "0070 0000ffff 0 RED.E.ADD.STRONG.GPU 2 R4 R3 4 1 0x7f0020000000 0",
    "0080 ffffffff 0 EXIT 0 0"};

TEST_F(Trace, ScopesMeanWhatTheyDoInACubin) {
  const auto count_l1_misses = [&](const std::string& between, const std::string& second_load) {
    const std::string operands = " 1 R4 4 1 0x7f0010200000 0";
    return kernel_of(
        {{"0000 ffffffff 1 R2 LDG.E" + operands, "0010 ffffffff 1 R4 MOV 1 R2 0",
          "0020 ffffffff 0 " + between + " 0 0", "0030 ffffffff 1 R3 " + second_load + operands,
          "0040 ffffffff 0 EXIT 0 0"}})["metrics"]["l1.sector_misses"];
  };
  for (const char* fence : {"MEMBAR.SC.VC", "MEMBAR.ALL.GPU", "FENCE.VIEW.ASYNC.G"})
    EXPECT_EQ(count_l1_misses(fence, "LDG.E"), 2) << fence;
  EXPECT_EQ(count_l1_misses("MEMBAR.SC.CTA", "LDG.E.STRONG.SM"), 1);
  EXPECT_EQ(count_l1_misses("NOP", "LDG.E.MMIO.SYS"), 2);
}

TEST_F(Trace, AddressesInEveryModeAndSpaceReachTheMemorySystem) {
  const json kernel = kernel_of({kMixed});
  EXPECT_EQ(kernel["isa"], "sass");
  EXPECT_EQ(kernel["replayed"], true);
  EXPECT_EQ(kernel["warp_instructions"], kMixed.size());
  EXPECT_EQ(kernel["thread_instructions"], 5 * 32 + 3 + 3 + 16);
  EXPECT_EQ(kernel["metrics"]["l1.global_lines"], 2 + 2 + 3 + 1 + 1);
  EXPECT_EQ(kernel["metrics"]["l1.shared_wavefronts"], 32 + 1);
  EXPECT_GT(kernel["metrics"]["l2.atomics"], 0);
  EXPECT_EQ(kernel["metrics"]["dram.bytes_read"],
            4 * 32);  // One that was not copied in, and three written in part.
}

TEST_F(Trace, AMatrixLoadUsesEightLanesAddressesForEachMatrix) {
  const auto wavefronts = [&](const std::string& opcode, unsigned stride) {
    const std::string line = fmt::format("0 ffffffff 1 R4 {} 1 R2 2 1 0 {}", opcode, stride);
    return kernel_of({{line}})["metrics"]["l1.shared_wavefronts"];
  };
  EXPECT_EQ(wavefronts("LDSM.16.M88", 16), 1);
  EXPECT_EQ(wavefronts("LDSM.16.M88.2", 16), 2);
  EXPECT_EQ(wavefronts("LDSM.16.M88.4", 16), 4);
  EXPECT_EQ(wavefronts("LDSM.16.M88", 512), 8);  // The other lanes' are out of bounds.
}

TEST_F(Trace, EveryVersionAndWayOfSavingGivesTheSame) {
  write_trace({kMixed, {}}, 3, 5);
  const json expected = replay();
  EXPECT_EQ(expected["totals"]["warp_instructions"], 5 * kMixed.size());
  EXPECT_EQ(replay("--mode functional kernelslist.g")["totals"]["warp_instructions"],
            5 * kMixed.size());
  for (const unsigned version : {4, 5}) {
    write_trace({kMixed, {}}, version, 5);
    EXPECT_EQ(replay(), expected);
  }
  shell(R"(sed -i 's/$/\r/' k.traceg kernelslist.g)");
  EXPECT_EQ(replay(), expected);
  if (shell("xz k.traceg").status != 0) GTEST_SKIP() << "there is no xz";
  EXPECT_EQ(replay(), expected);
  write("k.traceg.xz", read("k.traceg.xz").substr(0, 200));
  expect_error("run kernelslist.g", 2, "k.traceg.xz:");
}

TEST_F(Trace, RegistersAndBarriersAreWaitedFor) {
  const std::string load = "0000 ffffffff 1 R4 LDG.E.128 1 R2 16 1 0x7f0030000000 16";
  const auto cycles_of = [&](const std::vector<Lines>& warps) {
    return kernel_of(warps)["cycles"].get<int>();
  };
  Lines chain;
  for (unsigned i = 0; i < 100; ++i)
    chain.push_back(fmt::format("{:x} ffffffff 1 R0 FFMA 1 R0 0", 0x20 + 16 * i));
  const auto then_chain = [&](Lines lines) {
    lines.insert(lines.end(), chain.begin(), chain.end());
    return lines;
  };
  const int apart = cycles_of({then_chain({load, "0010 ffffffff 1 R0 MOV 1 R8 0"})});
  EXPECT_NEAR(cycles_of({then_chain({load, "0010 ffffffff 1 R0 MOV 1 R7 0"})}), apart + 100 * 4,
              20);

  const std::string barrier = "1000 ffffffff 0 BAR.SYNC 0 0";
  Lines slow = then_chain({});
  slow.insert(slow.end(), {"1000 0000ffff 0 BAR.SYNC 0 0", "1000 ffff0000 0 BAR.SYNC 0 0",
                           "1010 ffffffff 0 EXIT 0 0"});
  EXPECT_NEAR(cycles_of({slow, then_chain({barrier})}), cycles_of({slow, then_chain({})}) + 100 * 4,
              50);
}

TEST_F(Trace, AMalformedLineIsNamed) {
  const std::pair<const char*, const char*> cases[] = {
      {"zz ffffffff 0 EXIT 0 0", "an instruction's address, not 'zz'"},
      {"0000 ffffffff 1 X1 MOV 0 0", "a register, not 'X1'"},
      {"0000 ffffffff 1 R1 MOV 2 R1", "a register before the end of the line"},
      {"0000 ffffffff 0 EXIT 0 0 9", "the end of the line, not '9'"},
      {"0000 00000003 1 R1 LDG.E 1 R2 4 0 0x100", "an address for each lane"},
      {"0000 00000003 1 R1 LDG.E 1 R2 4 3 0x100", "no address mode 3"},
      {"0000 00000003 1 R1 LDG.E 1 R2 5 1 0x100 4", "no access is 5 bytes wide"},
      {"0000 00000003 1 R1 LDS 1 R2 4 1 0x10000 4", "outside the block's shared memory"}};
  for (const auto& [line, problem] : cases) {
    write_trace({{line}});
    expect_error("run kernelslist.g", 2, fmt::format("k.traceg:{}: ", kFirstLine));
    expect_error("run kernelslist.g", 2, problem);
  }
  write_trace({{"0000 ffffffff 0 FROB.X 0 0"}});
  expect_error("run kernelslist.g", 3,
               fmt::format("k.traceg:{}: unsupported opcode FROB.X", kFirstLine));
  write_trace({kMixed}, 2);
  expect_error("run kernelslist.g", 2, "k.traceg:8: this is version 2");
  write("kernelslist.g", "k.traceg\nMemcpyHtoD,0x100\n");
  expect_error("run kernelslist.g", 2, "kernelslist.g:2: expected a size");
  write("kernelslist.g", "k.traceg\nother.traceg\n");
  expect_error("run kernelslist.g", 2,
               "kernelslist.g:2: expected a copy, or a kernel's file that exists");
}

TEST_F(Trace, OneThatIsCutShortAnywhereIsRefused) {
  write_trace({kMixed}, 5, 2);
  const std::string whole = read("k.traceg");
  for (std::size_t size = 0; size + 1 < whole.size(); size += 23) {
    write("k.traceg", whole.substr(0, size));
    const long lines =
        std::count(whole.begin(), whole.begin() + std::max<long>(size, 1) - 1, '\n') + 1;
    expect_error("run kernelslist.g", 2, fmt::format("k.traceg:{}: ", lines));
  }
}

TEST_F(Trace, MemoryDoesNotGrowWithItsLength) {
  const auto peak_of = [&](std::size_t turns) {
    write_trace({Lines(turns, "0000 ffffffff 1 R2 LDG.E 1 R4 4 1 0x7f00101ff000 4")});
    EXPECT_EQ(replay()["totals"]["warp_instructions"], turns);
    return json::parse(read("s.json"))["host"]["peak_rss_bytes"].get<double>();
  };
  // The longer is 25 MB of text, and half of that as steps.
  const double shorter = peak_of(20'000);
  EXPECT_LT(peak_of(500'000), shorter + 2e6);
}

TEST_F(Trace, RealOnesHaveExactlyTheirRecordedInstructions) {
  for (const auto& [name, kernels, instructions] :
       {std::tuple("vector_add_v5", 1, 26'601), std::tuple("bfs_v3", 16, 159'509)}) {
    if (!unpack(name)) GTEST_SKIP() << "there are no traces in ../shared";
    const json replayed = replay(std::string(name) + "/kernelslist.g");
    EXPECT_EQ(replayed["kernels"].size(), kernels);
    EXPECT_EQ(replayed["totals"]["warp_instructions"], instructions);
  }
}

TEST_F(Trace, TheRealVectorAddTakesAsLongAsItsKernelFromACubin) {
  if (!unpack("vector_add_v5")) GTEST_SKIP() << "there are no traces in ../shared";
  if (!has_toolkit()) GTEST_SKIP() << "there is no ptxas or no nvdisasm";
  write("k.cubin",
        code::assemble(
            ".version 8.0 .target sm_80 .address_size 64 .entry k(.param .u64 a, .param .u64 b, "
            ".param .u64 c, .param .u32 n) {"
            ".reg .b32 %r<4>; .reg .b64 %d<3>; .reg .f32 %f<2>; .reg .pred %p; mov.u32 %r0, "
            "%ctaid.x; mov.u32 %r1, %ntid.x;"
            "mov.u32 %r2, %tid.x; mad.lo.s32 %r0, %r0, %r1, %r2; ld.param.u32 %r3, [n]; "
            "setp.ge.s32 %p, %r0, %r3; @%p ret;"
            "ld.param.u64 %d0, [a]; ld.param.u64 %d1, [b]; ld.param.u64 %d2, [c]; mad.wide.s32 "
            "%d0, %r0, 4, %d0;"
            "mad.wide.s32 %d1, %r0, 4, %d1; mad.wide.s32 %d2, %r0, 4, %d2; ld.global.f32 %f0, "
            "[%d0]; ld.global.f32 %f1, [%d1];"
            "add.f32 %f0, %f0, %f1; add.f32 %f0, %f0, 0f00000000; st.global.f32 [%d2], %f0; }",
            80));
  std::string plan =
      "cubin = 'k.cubin'\n[[launch]]\nkernel = 'k'\ngrid = 196\nblock = 256\nargs = ['a', 'b', "
      "'c', 50000]\n";
  for (const char* buffer : {"'a'\nfill = 1", "'b'\nfill = 2", "'c'"})
    plan += fmt::format("[[buffer]]\ntype = 'f32'\ncount = 50000\nname = {}\n", buffer);
  write("k.toml", plan);
  // A trace does not say which constants are read.
  const double executed = replay("k.toml --set fetch.ideal=on")["totals"]["kernel_cycles"];
  EXPECT_NEAR(replay("vector_add_v5/kernelslist.g --set fetch.ideal=on")["totals"]["kernel_cycles"]
                  .get<double>(),
              executed, 0.1 * executed);
}

TEST_F(Trace, CanBeSweptAndReportedOn) {
  write_trace({kMixed});
  write("s.toml", "[grid]\nl1.hit_latency = [33, 3300]\n[[workload]]\ntrace = 'kernelslist.g'\n");
  ASSERT_EQ(gputlm("sweep s.toml --out out").status, 0);
  const json runs = json::parse(read("out/results.json"))["runs"];
  EXPECT_LT(runs[0]["time_ns"], runs[1]["time_ns"]);
  ASSERT_EQ(gputlm("run --report r.html kernelslist.g").status, 0);
  EXPECT_THAT(read("r.html"), HasSubstr("STG.E"));
}

}  // namespace
}  // namespace gputlm::test
