// Which instruction set each kernel runs from.
#include <fmt/core.h>

#include "testbenches/support/toolkit_fixture.h"

namespace gputlm::test {
namespace {

using testing::ContainsRegex;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

constexpr const char* kLaunchCommand = R"("$GPUTLM" run --stats s.json k.toml)";
constexpr const char* kPtxHeader = ".version 8.0 .target sm_80 .address_size 64\n";

class IsaChoice : public ToolkitTest {
 protected:
  /// The environment in which the SASS of pmevent is unsupported.
  std::string disable_pmevent() const {
    return replace_tool("nvdisasm", R"("$TOOL" "$@" | sed s/PMTRIG/FROB/)");
  }
  void write_scale(const std::string& name, const std::string& files) const {
    write("k.ptx",
          ".version 8.0 .target sm_80 .address_size 64 .visible .entry " + name +
              "(.param .u64 p, .param .f32 f) { .reg .b64 %p; .reg .f32 %f; ld.param.u64 %p, [p];"
              "ld.param.f32 %f, [f]; st.global.f32 [%p], %f; }");
    write("k.cubin", code::assemble(read("k.ptx"), 80));
    write(
        "k.toml",
        files + "\n[[buffer]]\nname = 'x'\ntype = 'f32'\ncount = 1\n[[launch]]\nkernel = '" + name +
            "'\ngrid = 1\nblock = 1\nargs = ['x', 3]\n[[expect]]\nbuffer = 'x'\nvalues = [3.0]\n");
  }
};

TEST_F(IsaChoice, AutoTakesMachineCodeWhereItCanAndOtherwiseSaysWhyNot) {
  EXPECT_EQ(get_isa(get_run_command("")), "sass");
  EXPECT_EQ(get_isa(get_run_command("", "empty_no_ptx")), "sass");
  EXPECT_EQ(get_isa(get_run_command("--set gpu.isa=86")), "sass");
  EXPECT_EQ(get_isa(get_run_command("--gpu v100")), "ptx: gpu.machine_code is off");
  EXPECT_EQ(get_isa(get_run_command("--isa ptx")), "ptx: --isa ptx was given");
  EXPECT_THAT(get_isa(get_run_command("--set sm.warp_size=64")), HasSubstr("sm.warp_size of 32"));
  EXPECT_THAT(get_isa("GPUTLM_NVDISASM=none " + get_run_command("")),
              HasSubstr("ptx: GPUTLM_NVDISASM is 'none', which is no program"));
}

TEST_F(IsaChoice, AutoAssemblesPtxIfNoCubinFits) {
  EXPECT_EQ(get_isa(get_run_command("--gpu h100")), "sass");
  EXPECT_EQ(get_isa(get_run_command("--gpu h100", "driver_api")), "sass");
  EXPECT_EQ(get_isa(get_run_command("--set gpu.isa=85", "driver_api")), "sass");
  EXPECT_THAT(get_isa("GPUTLM_PTXAS=none " + get_run_command("--gpu h100")),
              ContainsRegex("^ptx: there is no machine code for sm_90.*GPUTLM_PTXAS is 'none'"));
}

TEST_F(IsaChoice, SeparatelyCompiledPtxIsAssembledWithItsOptionsAndLinked) {
  const std::string line = get_run_command("--gpu h100", "mixed_isa_separate");
  EXPECT_THAT(get_kernel_isas(line), testing::Each("sass"));
  EXPECT_THAT(read(".out"), HasSubstr("registers 40\nPASS"));  // From -maxrregcount.
  EXPECT_THAT(get_isa("GPUTLM_NVLINK=none " + line), ContainsRegex("^ptx: .*GPUTLM_NVLINK"));

  const std::string declaration = ".func (.param .b32 r) get_value()";
  const std::vector<code::PtxFile> files{
      {kPtxHeader + (".extern " + declaration) +
           "; .visible .entry k() { .param .b32 r; call (r), get_value; }",
       "caller.ptx", "--compile-only"},
      {kPtxHeader + (".visible " + declaration) + "{ st.param.b32 [r], 7; ret; }", "callee.ptx"}};
  EXPECT_THAT(code::assemble_and_link(files, 90), HasSubstr(".text.get_value"));
  EXPECT_THAT([&] { code::assemble_and_link({files[0]}, 90); },
              testing::ThrowsMessage<std::runtime_error>(
                  HasSubstr("Undefined reference to 'get_value' in '1.cubin'")));
}

TEST_F(IsaChoice, PtxThatIsNewerThanPtxasRunsAsPtx) {
  write_scale("scale", "cubin = 'k.cubin'\nptx = 'k.ptx'");
  shell("sed -i 's/version 8.0/version 99.0/' k.ptx");
  EXPECT_THAT(get_isa(kLaunchCommand + std::string(" --gpu h100")),
              ContainsRegex("^ptx: .*Unsupported .version 99.0"));
}

TEST_F(IsaChoice, ArchitectureSpecificCodeIsPreferredOnlyOnItsArchitecture) {
  for (const auto& [options, expected] :
       {std::pair("--gpu h100", "sm_90a 1"), std::pair("--gpu h100 --isa ptx", "sm_90a 1"),
        std::pair("--set gpu.isa=100", "sm_90a 0")}) {
    const Result result = shell(get_run_command(options, "mixed_isa"));
    EXPECT_EQ(result.status, 0) << result.err;
    EXPECT_THAT(result.out, HasSubstr(expected)) << options;
  }
}

TEST_F(IsaChoice, OnlyUnsupportedKernelsRunFromPtxAndShareVariablesAndFunctionPointers) {
  const std::string environment = disable_pmevent();
  const auto is_ptx = [](const std::string& kernel) {
    return ContainsRegex("^ptx: .*" + kernel + ".*unknown opcode FROB");
  };
  for (const char* name : {"mixed_isa", "mixed_isa_separate"}) {
    for (const char* options : {"--gpu a100", "--gpu h100 --mode functional"}) {
      EXPECT_THAT(get_kernel_isas(environment + get_run_command(options, name)),
                  ElementsAre("sass", is_ptx("consume"), is_ptx("produce"), "sass", "sass"));
      EXPECT_THAT(read(".out"), ContainsRegex("^produced 6\nproduced 7\n.*PASS"));
    }
  }
}

/// `store` saves a function pointer and `call`, which has a pmevent, calls through it.
class MixedLaunchFile : public IsaChoice {
 protected:
  void write_module(const std::string& target = "sm_80", unsigned architecture = 80) const {
    const std::string code = R"(
        .global .u64 pointer;
        .const .u32 unused = 1;
        .const .u32 addend = 30;
        .func (.param .b32 r) unreferenced() { st.param.b32 [r], 0; }
        .func (.param .b32 r) get_twelve() { st.param.b32 [r], 12; }
        .visible .entry store() { .reg .b64 %f; mov.u64 %f, get_twelve; st.global.u64 [pointer], %f; }
        .visible .entry call(.param .u64 p) {
          .reg .b64 %f, %p; .reg .b32 %a, %b; .param .b32 r; .global .u32 local_static = 100;
          pmevent 1;
          ld.global.u64 %f, [pointer];
          prototype: .callprototype (.param .b32 _) _ ();
          call (r), %f, (), prototype;
          ld.param.b32 %a, [r]; ld.const.u32 %b, [addend]; add.u32 %a, %a, %b;
          atom.global.add.u32 %b, [local_static], 1; add.u32 %a, %a, %b;
          ld.param.u64 %p, [p]; st.global.u32 [%p], %a;
        })";
    write("k.ptx", kPtxHeader + code);
    write("k.cubin", code::assemble(".version 8.0 .target " + target + " .address_size 64" + code,
                                    architecture));
    write("k.toml", R"(
        cubin = 'k.cubin'
        ptx = 'k.ptx'
        buffer = [{name = 'x', type = 'u32', count = 1}]
        launch = [{kernel = 'store', grid = 1, block = 1, args = []},
                  {kernel = 'call', grid = 1, block = 1, args = ['x'], repeat = 2}]
        expect = [{buffer = 'x', values = [143]}])");
  }
};

TEST_F(MixedLaunchFile, ACaptureReplaysTheCodeThatRan) {
  write_module();
  const std::string environment = disable_pmevent();
  for (const std::string gpu : {" --gpu a100", " --gpu h100"}) {
    for (const auto& [launch, isa] : {std::pair("0", "sass"), std::pair("2", "ptx")}) {
      EXPECT_THAT(get_kernel_isas(fmt::format("{}{}{} --capture c.toml --capture-at {}",
                                              environment, kLaunchCommand, gpu, launch)),
                  ElementsAre("sass", HasSubstr("ptx: "), HasSubstr("ptx: ")));
      const nlohmann::json original = statistics("s.json")["kernels"][std::stoi(launch)];
      EXPECT_THAT(read("c.toml"), HasSubstr("[[expect]]"));
      EXPECT_THAT(get_isa(R"("$GPUTLM" run --stats s.json c.toml)" + gpu),
                  testing::StartsWith(isa));
      EXPECT_EQ(statistics("s.json")["totals"]["warp_instructions"], original["warp_instructions"]);
    }
  }
}

TEST_F(MixedLaunchFile, PtxIsNotMixedWithSassOfAnotherTarget) {
  write_module("sm_90", 90);
  const std::string line = kLaunchCommand + std::string(" --gpu h100");
  EXPECT_THAT(get_kernel_isas(disable_pmevent() + line),
              ElementsAre("sass", HasSubstr("k.ptx[assembled]"), HasSubstr("k.ptx[assembled]")));
  EXPECT_THAT(get_kernel_isas("GPUTLM_PTXAS=none " + line), testing::Each("sass"));
}

TEST_F(MixedLaunchFile, PtxWhoseVariablesDifferFromTheCubinsIsRefused) {
  write_module();
  shell("sed -i 's/u32 addend/u64 addend/' k.ptx");
  const Result result = shell(disable_pmevent() + kLaunchCommand);
  EXPECT_EQ(result.status, 3);
  EXPECT_THAT(result.err, ContainsRegex("FROB.*variable 'addend' has 8 bytes in .* and 4 in"));
}

TEST_F(IsaChoice, EachKindOfBadModuleImageHasItsOwnError) {
  write_scale("scale", "");
  write("sm_90.cubin", code::assemble(read("k.ptx"), 90));
  const Result result = gputlm("run -- " + program("module_loading") + " k.cubin sm_90.cubin");
  EXPECT_EQ(result.status, 0) << result.err;
  EXPECT_EQ(result.out, "PASS\n");
}

TEST_F(IsaChoice, AReloadedModuleHasItsInitialValuesAndItsZerosAreNotResident) {
  EXPECT_EQ(get_isa(get_run_command("", "module_loading")), "sass");
  constexpr std::uint64_t kVariableBytes = 512 << 20;
  EXPECT_LT(nlohmann::json::parse(read("s.json"))["host"]["peak_rss_bytes"], kVariableBytes / 2);
}

TEST_F(IsaChoice, AVariableOfMoreThan4GiBDoesNotPreventSass) {
  write("k.ptx", kPtxHeader + std::string(R"(
      .global .attribute(.managed) .b8 huge[5368709120];
      .global .u32 small;
      .visible .entry k(.param .u64 p) {
        .reg .b64 %p; .reg .b32 %a, %b;
        atom.global.add.u32 %a, [huge + 1000000000], 5; atom.global.add.u32 %a, [small], 2;
        ld.global.u32 %a, [huge + 1000000000]; ld.global.u32 %b, [small]; add.u32 %a, %a, %b;
        ld.param.u64 %p, [p]; st.global.u32 [%p], %a;
      })"));
  write("k.cubin", code::assemble(read("k.ptx"), 80));
  write("k.toml", R"(
      cubin = 'k.cubin'
      buffer = [{name = 'x', type = 'u32', count = 1}]
      launch = [{kernel = 'k', grid = 1, block = 1, args = ['x']}]
      expect = [{buffer = 'x', values = [7]}])");
  EXPECT_EQ(get_isa(kLaunchCommand), "sass");
}

TEST_F(IsaChoice, SassAssemblesThePtxIfItMustAndFailsIfItCannot) {
  EXPECT_EQ(get_isa(get_run_command("--isa sass --gpu h100")), "sass");
  for (const std::string tool : {"PTXAS", "NVDISASM"}) {
    const Result result =
        shell("GPUTLM_" + tool + "=none " + get_run_command("--isa sass --gpu h100"));
    EXPECT_EQ(result.status, 2);
    EXPECT_THAT(result.err, HasSubstr("is no program"));
  }
  expect_error("run --isa sass --set gpu.isa=100 -- " + program("empty"), 2,
               "sm_80 to sm_90, and gpu.isa is 100");
  expect_error("run --isa native -- " + program("empty"), 2, "auto, ptx or sass");
}

TEST_F(IsaChoice, AnUnknownOpcodeIsNamedAndEndsTheRunUnlessPtxMayRunInstead) {
  const std::string environment = replace_tool("nvdisasm", R"("$TOOL" "$@" | sed s/EXIT/FROB/)");
  const Result result = shell(environment + get_run_command("--isa sass"));
  EXPECT_EQ(result.status, 3);
  EXPECT_THAT(result.err, HasSubstr("unknown opcode FROB"));
  EXPECT_THAT(get_isa(environment + get_run_command("")),
              ContainsRegex("^ptx: .*unknown opcode FROB"));
}

TEST_F(IsaChoice, ALaunchFileMayNameACubinAndItsNumbersStillGetTheirTypes) {
  const std::string line = kLaunchCommand;
  write_scale("_Z5scalePff", "cubin = 'k.cubin'");
  EXPECT_EQ(get_isa(line), "sass");
  expect_error("run --isa ptx k.toml", 2, "k.cubin is a cubin, and has no PTX");
  expect_error("run --gpu h100 k.toml", 2, "is for sm_80, which does not run on sm_90");
  write_scale("scale", "cubin = 'k.cubin'\nptx = 'k.ptx'");
  EXPECT_EQ(get_isa(line), "sass");
  EXPECT_EQ(get_isa(line + " --gpu h100"), "sass");
  write_scale("scale", "ptx = 'k.ptx'");
  EXPECT_EQ(get_isa(line), "ptx: there is no cubin");
  EXPECT_EQ(get_isa(line + " --isa sass"), "sass");
}

TEST_F(IsaChoice, ADamagedCubinIsRefused) {
  write_scale("scale", "cubin = 'k.cubin'");
  write("k.cubin", read("k.cubin").substr(0, 1000));
  expect_error("run k.toml", 2, "k.cubin: the cubin is damaged or cut short");
  write("k.cubin", read("k.ptx"));
  expect_error("run k.toml", 2, "k.cubin: it is not a cubin");
  write_scale("scale", "cubin = 'k.cubin'\nptx = 'k.ptx'");
  write("k.cubin", read("k.cubin").substr(0, 1000));
  expect_error("run k.toml", 2, "k.cubin: the cubin is damaged or cut short");
}

TEST_F(IsaChoice, EachPointOfASweepRunsItsOwnSass) {
  const auto isas_of = [&](const std::string& machines) {
    write("s.toml", machines + "\n[[workload]]\ncommand = [" + program("empty") + "]\n");
    EXPECT_EQ(gputlm("sweep s.toml --out out").status, 0);
    std::string all;
    const nlohmann::json results = nlohmann::json::parse(read("out/results.json"));
    for (const nlohmann::json& point : results["runs"])
      all += point["isa"].at(0).get<std::string>() + " ";
    return all;
  };
  EXPECT_EQ(isas_of("[grid]\nsm.count = [1, 2]"), "sass sass ");
  EXPECT_EQ(isas_of("[grid]\nextends = ['a100', 'h100']"), "sass sass ");
  EXPECT_EQ(isas_of("isa = 'sass'\n[grid]\nextends = ['a100', 'h100']"), "sass sass ");
  EXPECT_EQ(isas_of("isa = 'ptx'\n[grid]\nsm.count = [1, 2]"), "ptx ptx ");
}

TEST_F(IsaChoice, LatenciesShowInTheCyclesAndNeverInTheResults) {
  std::vector<int> cycles;
  for (const char* latency : {"2", "4", "8"}) {
    const Result result = gputlm(
        std::string("run --isa sass --stats s.json --set sm.count=64 --set sm.fp32_latency=") +
        latency + " -- " + program("black_scholes") + " 2048");
    EXPECT_EQ(result.status, 0) << result.err;
    EXPECT_THAT(result.out, testing::AllOf(HasSubstr("PASS"), Not(HasSubstr("FAIL"))));
    cycles.push_back(statistics("s.json")["totals"]["kernel_cycles"]);
  }
  EXPECT_LT(cycles[0], cycles[1]);
  EXPECT_LT(cycles[1], cycles[2]);
}

}  // namespace
}  // namespace gputlm::test
