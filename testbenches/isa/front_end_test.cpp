// Parsing, folding and register allocation.
#include "modules/isa/ir/micro_op.h"
#include "modules/isa/ptx/lower.h"
#include "testbenches/support/ptx.h"

namespace gputlm::test {
namespace {

using testing::ElementsAre;

auto lowering(const std::string& body) {
  return [body] { kernel_with(body); };
}

TEST(PtxErrors, MalformedTextNamesFileAndLine) {
  EXPECT_THAT(lowering("\nadd.u32 %r0, %r1 %r2;"),
              fails_with<InputError>("test.ptx:3: expected ';' to end 'add.u32'"));
  EXPECT_THAT(lowering("add.u32 %r0, %r1;"),
              fails_with<InputError>("test.ptx:2: in 'add.u32': too few operands"));
  EXPECT_THAT(lowering("neg.s32 %r0, %r1, %r2;"), fails_with<InputError>("too many operands"));
  EXPECT_THAT(lowering("add.u32 %r64, %r1, 1;"),
              fails_with<InputError>("'%r64' is not a declared register"));
  EXPECT_THAT(lowering("add.u64 %rd0, %r1, 1;"),
              fails_with<InputError>("'%r1' has the wrong type"));
  EXPECT_THAT(lowering("bra NOWHERE;"), fails_with<InputError>("no label 'NOWHERE'"));
  EXPECT_THAT(lowering("A: A:"), fails_with<InputError>("defined twice"));
  EXPECT_THAT(lowering("ld.param.u64 %rd0, [data+4];"),
              fails_with<InputError>("outside the parameter"));
  EXPECT_THAT(lowering("/* open"), fails_with<InputError>("test.ptx:2: unterminated comment"));
  EXPECT_THAT(lowering(std::string(100'000, '{')), fails_with<InputError>("nested more than"));
  EXPECT_THAT([] { isa::ptx::parse_module("", "empty.ptx"); },
              fails_with<InputError>("empty.ptx:1: expected '.version'"));
}

TEST(PtxErrors, UnsupportedInstructionsAreRefusedByName) {
  EXPECT_THAT(lowering("frob.u32 %r0;"),
              fails_with<SimulationError>("test.ptx:2: unsupported instruction 'frob.u32'"));
  EXPECT_THAT(lowering("add.odd.u32 %r0, %r1, 1;"),
              fails_with<SimulationError>("'add.odd.u32': modifier .odd"));
  EXPECT_THAT(lowering("sqrt.s32 %r0, %r1;"), fails_with<SimulationError>("'sqrt.s32'"));
  EXPECT_THAT([] { kernel_with("shfl.sync.up.b32 %r0, %t, 1, 0, -1;", 64); },
              fails_with<SimulationError>("assumes warps of 32 lanes"));
}

TEST(PtxErrors, WarpsOf64LanesRefuseWhatAssumes32) {
  for (const char* body :
       {"mov.u32 %r0, %laneid;", "mov.u32 %r0, %warpid;", "bar.sync 1, 64;", "bar.arrive 1, 64;",
        "barrier.sync 1, %t;", "bar.red.popc.u32 %r0, 1, 64, %p0;"}) {
    EXPECT_THAT([body] { kernel_with(body, 64); },
                fails_with<SimulationError>("assumes warps of 32 lanes"))
        << body;
  }
}

TEST(PtxErrors, ATargetThatDemotesF64IsRefused) {
  EXPECT_THAT([] { isa::ptx::parse_module(".version 2.0 .target sm_10, map_f64_to_f32", "k.ptx"); },
              fails_with<InputError>("'.target map_f64_to_f32' is not supported"));
}

TEST(PtxText, ABarrierOfTheWholeBlockJoinsBothHalvesOfAWarpOf64Lanes) {
  const Trial trial{
      "and.b32 %r1, %t, 32; setp.eq.u32 %p0, %r1, 0; @%p0 bra LOWER;"
      "barrier.red.popc.u32 %r0, 1, !%p0; bra END; LOWER: barrier.red.popc.u32 %r0, 1, %p0;"
      "END: mad.lo.u32 %r0, WARP_SZ, 1000, %r0; st.u32 [%own], %r0;",
      std::vector<Word>(96), 96};
  isa::IssueRules rules{64};
  for (const bool in_lock_step : {false, true}) {
    rules.in_lock_step = in_lock_step;
    EXPECT_THAT(run_kernel(kernel_with(trial.body, rules), trial).data, testing::Each(64096));
  }
}

TEST(PtxText, AcceptsAByteOrderMarkWindowsLineEndsAndATerminator) {
  const std::string text = "\xef\xbb\xbf// x\r\n" +
                           module_with("// comment\r\n.loc 1 2 3\r\nexit;\r\n") +
                           std::string(1, '\0');
  EXPECT_NE(program_of(text)->find("k"), nullptr);
}

TEST(PtxText, ARegisterOperandCanHaveAnOffset) {
  EXPECT_THAT(run_body("ld.u64 %rd0, [%data]; st.u64 [%data], %rd0+1; st.u32 [%data+8], %t+-2;",
                       {0xffffffff, 4, 0})
                  .data,
              ElementsAre(0, 5, 0xfffffffe));
}

TEST(PtxText, LiteralsAndConstantExpressions) {
  EXPECT_THAT(run_body("st.v4.u32 [%data], {0x1F, 017, 0b101, 7U}; st.u32 [%data+4*4], (1<<4)-2*3;"
                       "st.f32 [%data+20], -1.5e+0; st.f32 [%data+24], 0d4000000000000000; st.u32 "
                       "[%data+32-4], ~0;",
                       std::vector<Word>(8))
                  .data,
              ElementsAre(31, 15, 5, 7, 10, 0xbfc00000, 0x40000000, 0xffffffff));
}

TEST(PtxText, InitialisersAreLaidOutByTheirShape) {
  const auto program =
      program_of(module_with("",
                             ".global .u16 a[][2] = {{1}, {2, 3}}; .global .u64 p = generic(a)+4; "
                             ".global .u8 b[] = {0xff(generic(a)+4), 0xff00(a)};"));
  const std::vector<isa::ptx::Program::Entity>& variables = program->device_variables();
  const isa::ptx::GlobalAddresses globals = [](const auto* /*variable*/) { return 0x100; };
  EXPECT_EQ(variables[0].variable->size(), 8);
  EXPECT_THAT(initial_bytes(*program, variables[0], globals), ElementsAre(1, 0, 0, 0, 2, 0, 3, 0));
  EXPECT_EQ(initial_bytes(*program, variables[1], globals), bytes_of(Address{0x104}));
  EXPECT_THAT(initial_bytes(*program, variables[2], globals), ElementsAre(4, 1));
}

TEST(Folding, ParameterLoadsCopiesAndCastsAreNotIssuedButAreCounted) {
  const std::string body =
      "cvta.to.global.u64 %rd0, %data; mov.u64 %rd1, %rd0; mov.u32 %r0, 5; st.global.u32 [%rd1], "
      "%r0;";
  EXPECT_EQ(kernel_with(body).ops.size(), 3);  // The store, the return and the closing exit.
  const Outcome outcome = run_body(body, {0}, 40);
  EXPECT_THAT(outcome.data, ElementsAre(5));
  EXPECT_EQ(outcome.retired.warp_instructions, 2 * 11);
  EXPECT_EQ(outcome.retired.thread_instructions, 40 * 11);
}

TEST(Folding, ACopyOfLastIterationsValueIsKept) {
  EXPECT_THAT(run_body(R"(mov.u32 %r0, 0;
                          LOOP: add.u32 %r1, %r0, 10; setp.eq.u32 %p0, %r0, 2; @%p0 bra DONE;
                                mov.u32 %r2, %r1; add.u32 %r0, %r0, 1; bra LOOP;
                          DONE: st.v2.u32 [%data], {%r1, %r2};)",
                       {0, 0})
                  .data,
              ElementsAre(12, 11));
}

TEST(Folding, SwappingThroughCopiesInALoop) {
  EXPECT_THAT(run_body(R"(ld.v2.u32 {%r0, %r1}, [%data]; mov.u32 %r3, 3;
                          LOOP: mov.u32 %r2, %r0; mov.u32 %r0, %r1; mov.u32 %r1, %r2;
                                sub.u32 %r3, %r3, 1; setp.ne.u32 %p0, %r3, 0; @%p0 bra LOOP;
                          st.v2.u32 [%data], {%r0, %r1};)",
                       {1, 2})
                  .data,
              ElementsAre(2, 1));
}

TEST(Folding, NeighbouringSharedLoadsAreMergedOnlyWhereTheyAreKnownToBeAligned) {
  const auto sizes_of = [](unsigned shift, const std::string& between = "") {
    const std::string body =
        ".shared .align 16 .b32 s[64]; mov.u32 %r8, s; shl.b32 %r9, %t, " + std::to_string(shift) +
        "; add.u32 %r10, %r8, %r9; st.shared.v4.u32 [s+16], {1, 2, 3, 4}; st.shared.u32 [s+32], 5;"
        "ld.shared.u32 %r1, [%r10+20]; ld.shared.u32 %r0, [%r10+16];" +
        between +
        "ld.shared.u32 %r2, [%r10+24]; ld.shared.u32 %r3, [%r10+28]; st.v4.u32 [%data], {%r0, %r1, "
        "%r2, %r3};";
    EXPECT_THAT(run_body(body, {0, 0, 0, 0}).data, ElementsAre(1, 2, between.empty() ? 3 : 9, 4));
    std::vector<unsigned> sizes;
    for (const isa::MicroOp& op : kernel_with(body).ops) {
      if (op.opcode == isa::Opcode::kLoad) sizes.push_back(op.access_size);
    }
    return sizes;
  };
  EXPECT_THAT(sizes_of(4), ElementsAre(16));
  EXPECT_THAT(sizes_of(3), ElementsAre(8, 8));
  EXPECT_THAT(sizes_of(2), ElementsAre(4, 4, 4, 4));
  EXPECT_THAT(sizes_of(4, "st.shared.u32 [s+24], 9;"), ElementsAre(8, 8));
}

TEST(Hoisting, ALoadPassesWhatWaitsForAnotherButNotAStoreThatItMayRead) {
  const auto order_of = [](const std::string& space) {
    const std::string body =
        ".shared .b32 s;"
        "ld.global.u32 %r0, [%data]; add.u32 %r1, %r0, 1; st." +
        space +
        ", %r1;"
        "ld.global.u32 %r2, [%data+4]; st.global.u32 [%data+8], %r2;";
    EXPECT_EQ(run_body(body, {4, 7, 0}).data[2], space[0] == 's' ? 7 : 5);
    std::string order;
    for (const isa::MicroOp& op : kernel_with(body).ops)
      order += op.opcode == isa::Opcode::kLoad ? "L" : op.opcode == isa::Opcode::kStore ? "S" : "";
    return order;
  };
  EXPECT_EQ(order_of("shared.u32 [s]"), "LLSS");
  EXPECT_EQ(order_of("global.u32 [%data+4]"), "LSLS");
}

TEST(RegisterAllocation, ReusesRegistersWhoseValuesAreDead) {
  std::string body = ".reg .b32 %v<5001>; mov.u32 %v0, %t;";
  for (int i = 0; i < 5000; ++i)
    body += "add.u32 %v" + std::to_string(i + 1) + ", %v" + std::to_string(i) + ", 1;";
  body += "st.u32 [%data], %v5000;";
  EXPECT_EQ(kernel_with(body).registers, 1);
  EXPECT_THAT(run_body(body, {0}).data, ElementsAre(5000));
}

TEST(RegisterAllocation, AGuardedWriteKeepsTheOldValueAlive) {
  EXPECT_THAT(run_body("add.u32 %r0, %t, 7; add.u32 %r1, %t, 1; setp.eq.u32 %p0, %r1, 2; @%p0 "
                       "mov.u32 %r0, 1; st.u32 [%own], %r0;",
                       {0, 0}, 2)
                  .data,
              ElementsAre(7, 1));
}

}  // namespace
}  // namespace gputlm::test
