// Cubins that are too large to disassemble when they are loaded.
#include "testbenches/support/toolkit_fixture.h"

namespace gputlm::test {
namespace {

using testing::ContainsRegex;
using testing::ElementsAre;
using testing::HasSubstr;

class LargeCubin : public ToolkitTest {
 protected:
  /// `first` and `second` call `get_value`. Two other kernels pad the code to more than 512 KiB.
  static std::string make_ptx(const std::string& target) {
    const auto make_padding = [](const std::string& name) {
      std::string padding = ".visible .entry " + name + "() {";
      for (unsigned index = 0; index < 17000; ++index) padding += "pmevent 1;\n";
      return padding + "}";
    };
    const auto make_kernel = [](const std::string& name) {
      return ".visible .entry " + name + R"((.param .u64 p) {
          .reg .b64 %p; .reg .b32 %a; .param .b32 r;
          call (r), get_value; ld.param.b32 %a, [r]; ld.param.u64 %p, [p];
          red.global.add.u32 [%p], %a; })";
    };
    return ".version 8.0 .target " + target + R"( .address_size 64
           .visible .func (.param .b32 r) get_value() { st.param.b32 [r], 21; })" +
           make_kernel("first") + make_padding("padding1") + make_padding("padding2") +
           make_kernel("second");
  }

  void SetUp() override {
    ToolkitTest::SetUp();
    if (IsSkipped()) return;
    write("k.ptx", make_ptx("sm_80"));
    // Separate compilation gives the function a section of its own.
    write("k.cubin", code::assemble_and_link({{read("k.ptx"), "k.ptx", "--compile-only -O1"}}, 80));
    write("k.toml", R"(
        cubin = 'k.cubin'
        ptx = 'k.ptx'
        buffer = [{name = 'x', type = 'u32', count = 1}]
        launch = [{kernel = 'first', grid = 1, block = 1, args = ['x']},
                  {kernel = 'second', grid = 1, block = 1, args = ['x']}]
        expect = [{buffer = 'x', values = [42]}])");
  }

  const std::string command = R"("$GPUTLM" run --mode functional --stats s.json k.toml)";
};

TEST_F(LargeCubin, OnlyLaunchedKernelsAndTheirCalleesAreDisassembledAndCached) {
  const std::string line = replace_tool("nvdisasm", R"("$TOOL" "$@" | tee -a listings)") + command;
  EXPECT_THAT(get_kernel_isas(line), ElementsAre("sass", "sass"));
  EXPECT_THAT(read("listings"), HasSubstr(".section\t.text.get_value"));
  EXPECT_THAT(read("listings"), testing::Not(HasSubstr("PMTRIG")));
  const std::size_t run_count = read("runs").size();
  EXPECT_THAT(get_kernel_isas(line), ElementsAre("sass", "sass"));
  EXPECT_EQ(read("runs").size(), run_count);
}

TEST_F(LargeCubin, ARejectedKernelRunsFromPtxOfTheSameTargetOnly) {
  const std::string line =
      replace_tool("nvdisasm", "echo 'nvdisasm fatal   : Unsupported ELF ABI' >&2; exit 1") +
      command;
  EXPECT_THAT(get_kernel_isas(line), testing::Each(ContainsRegex("^ptx: .*Unsupported ELF ABI")));
  EXPECT_EQ(shell(line + " --isa sass").status, 2);
  EXPECT_THAT(get_isa("GPUTLM_NVDISASM=none " + command), ContainsRegex("^ptx: .*is no program"));
  write("k.ptx", make_ptx("sm_75"));
  const Result result = shell(line);
  EXPECT_EQ(result.status, 3);
  EXPECT_THAT(result.err, ContainsRegex("Unsupported ELF ABI.*__CUDA_ARCH__.*--isa ptx"));
}

TEST_F(LargeCubin, AFailedOrIncompleteDisassemblyIsAnError) {
  for (const char* body : {"kill -KILL $$", "echo"}) {
    const Result result = shell(replace_tool("nvdisasm", body) + command);
    EXPECT_EQ(result.status, 2) << body;
    EXPECT_THAT(result.err, HasSubstr("k.cubin: nvdisasm"));
  }
}

TEST_F(LargeCubin, AttributesAndOccupancyNeedNoDisassembly) {
  const std::string line = replace_tool("nvdisasm", R"("$TOOL" "$@")") + R"("$GPUTLM" run -- )" +
                           program("module_loading") + " k.cubin";
  write("runs", "");
  const Result result = shell(line);
  EXPECT_EQ(result.out, "PASS\n") << result.err;
  EXPECT_EQ(read("runs"), "");
}

}  // namespace
}  // namespace gputlm::test
