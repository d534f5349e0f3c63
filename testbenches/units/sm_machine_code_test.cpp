// The SM's timing of machine code. The instructions and their control bits are written out here.
#include "modules/isa/sass/program.h"
#include "testbenches/support/sm_bench.h"

namespace gputlm::test {
namespace {

constexpr unsigned kNone = 7;

struct Line {
  std::string text;
  unsigned stall = 1;
  unsigned write_counter = kNone;
  unsigned awaited = 0;
  unsigned read_counter = kNone;
  bool yields = false;
};
using Lines = std::vector<Line>;

Lines operator*(const Lines& lines, unsigned count) {
  Lines all;
  while (count-- > 0) all.insert(all.end(), lines.begin(), lines.end());
  return all;
}

class MachineCode : public SmBench {
 protected:
  isa::Kernel kernel_of(Lines lines) const {
    lines.insert(lines.begin(), {{"MOV R2, 0x0"}, {"MOV R3, 0x2000", 15}});  // A global address.
    lines.push_back({"EXIT"});
    isa::sass::Cubin cubin{"test",
                           80,
                           80,
                           {{}, {".text.k"}},
                           {{"k", isa::sass::Cubin::Symbol::kFunction, 1, 0, 0, 0x10}},
                           "\n\t.section\t.text.k,\n"};
    const auto code = std::make_shared<std::string>();
    for (const Line& line : lines) {
      const std::uint64_t control = line.stall | (line.yields ? 0 : 16) | line.write_counter << 5 |
                                    line.read_counter << 8 | line.awaited << 11;
      const std::uint64_t encoding[] = {0, control << 41};
      code->append(reinterpret_cast<const char*>(encoding), sizeof(encoding));
      cubin.listing += "/*0*/ " + line.text + " ;\n";
    }
    cubin.contents = code;
    cubin.sections[1].bytes = *code;
    return isa::sass::load_cubin(cubin)->decode("k", {}, config.issue_rules());
  }

  /// What each further repetition of the lines costs.
  double cost_of(const Lines& lines, unsigned warps = 1) {
    constexpr unsigned kRepetitions = 32;
    const Cycles shorter = time_of(kernel_of(lines * kRepetitions), warps);
    return static_cast<double>(time_of(kernel_of(lines * (2 * kRepetitions)), warps) - shorter) /
           kRepetitions;
  }
};

const Lines kChain = {{"FFMA R0, R0, R5, RZ", 4}};

TEST_F(MachineCode, AStallThatNothingExplainsIsKept) {
  EXPECT_EQ(cost_of(kChain), 4);
  EXPECT_EQ(cost_of({{"FFMA R0, R4, R5, RZ", 9}}), 9);
  EXPECT_EQ(cost_of({{"FFMA R0, R4, R5, RZ", 1, kNone, 0, kNone, true}, {"MOV R6, R7"}}), 3);
}

TEST_F(MachineCode, AStallShrinksWithTheLatencyThatItWasFor) {
  config.sm.fp32_latency.set(2);
  EXPECT_EQ(cost_of(kChain), 2);
  EXPECT_EQ(cost_of({{"FFMA R0, R0, R5, RZ", 7}}), 2 + 3);
  EXPECT_EQ(cost_of({{"IADD3 R0, R0, R5, RZ", 4}}), 4);
}

TEST_F(MachineCode, AStallGrowsWithTheLatencyThatItWasFor) {
  config.sm.fp32_latency.set(8);
  EXPECT_EQ(cost_of(kChain), 8);
  EXPECT_EQ(cost_of({{"FFMA R0, R0, R5, RZ", 7}}), 8 + 3);
  // The wait is spread over what was put between them.
  EXPECT_EQ(cost_of({{"FFMA R0, R0, R5, RZ"}, {"MOV R6, R7", 3}}), 8);
}

TEST_F(MachineCode, AStallForABusyPipeGoesWhenThePipeIsWider) {
  config.sm.fp32_lanes.set(32);
  EXPECT_EQ(cost_of({{"FFMA R0, R4, R5, RZ", 2}}), 1);
}

TEST_F(MachineCode, ACounterIsWaitedForEvenByWhatDoesNotNeedTheResult) {
  const Line load{"LDG.E R0, [R2.64]", 1, 2};
  EXPECT_EQ(cost_of({load, {"MOV R6, R7", 1, kNone, 1 << 2}}),
            cycles_of(config.l1.hit_latency) + 1);
  EXPECT_GT(cost_of({{"LDG.E.STRONG.GPU R0, [R2.64]", 1, 2}, {"MOV R6, R7", 1, kNone, 1 << 2}}),
            kMemoryLatency);
  EXPECT_EQ(cost_of({{"SHFL.IDX PT, RZ, R6, RZ, 0x1f", 1, kNone, 0, 3},
                     {"MOV R8, R7", 1, kNone, 1 << 3}}),
            cycles_of(config.sm.operand_latency) + 1);
}

TEST_F(MachineCode, TheScoreboardGuardsWhatTheControlBitsDoNot) {
  EXPECT_GT(cost_of({{"LDG.E.STRONG.GPU R0, [R2.64]"}, {"MOV R6, R0"}}), kMemoryLatency);
  EXPECT_GT(cost_of({{"LDG.E.STRONG.GPU R0, [R2.64]"}, {"MOV R0, R7"}}), kMemoryLatency);
}

TEST_F(MachineCode, APlainScoreboardIgnoresTheControlBits) {
  config.sm.dependences.parse("scoreboard");
  EXPECT_EQ(cost_of({{"FFMA R0, R0, R5, RZ", 15}}), cycles_of(config.sm.fp32_latency));
}

TEST_F(MachineCode, SourcesInOneBankCostACycleEachUnlessTheyAreReused) {
  config.sm.fp32_lanes.set(32);
  EXPECT_EQ(cost_of({{"FMUL R0, R4, R5"}}), 1);
  EXPECT_EQ(cost_of({{"FMUL R0, R4, R6"}}), 2);
  EXPECT_EQ(cost_of({{"FFMA R0, R4, R6, R8"}}), 3);
  EXPECT_EQ(cost_of({{"FFMA R0, R4, R6, R4"}}), 2);
  EXPECT_GT(core->sm.scheduler_stats().stalls[Stall::kRegisterBank].value(), 0);
  const Lines reusing = {{"FFMA R0, R4.reuse, R6.reuse, R8"}};
  EXPECT_EQ(cost_of(reusing), 1);
  // The slot is for one operand position.
  EXPECT_EQ(cost_of({{"FMUL R0, R4.reuse, R6"}, {"FMUL R1, R6, R4"}}), 4);
  config.sm.reuse_cache.parse("off");
  EXPECT_EQ(cost_of(reusing), 3);
  config.sm.register_banks.set(4);
  EXPECT_EQ(cost_of({{"FMUL R0, R4, R6"}}), 1);
  config.sm.register_banks.set(0);
  EXPECT_EQ(cost_of(reusing), 1);
}

TEST_F(MachineCode, AnotherWarpEmptiesTheReuseCache) {
  config.sm.fp32_lanes.set(32);
  config.scheduler.policy.parse("lrr");
  EXPECT_EQ(cost_of({{"FFMA R0, R4.reuse, R6.reuse, R8"}}, 2 * config.sm.subcores), 2 * 3);
}

TEST_F(MachineCode, WhatIsNotUnderstoodIsRefusedByName) {
  const std::pair<const char*, const char*> cases[] = {
      {"FROB R0", "'FROB R0' at 0x20 in .text.k: unknown opcode FROB"},
      {"FADD.ODD R0, R1, R2", "unknown modifier .ODD"},
      {"FADD R0, R1, R2, R3", "unsupported instruction"},
      {"S2R R0, SR_ODD", "special register SR_ODD"},
      {"MOV R0, c[0x0][0x150]", "c[0x0][0x150] is not a known constant of sm_80"},
      {"BRA `(.L_x_9)", "target '.L_x_9' is not a label of this function"}};
  for (const auto& one : cases)
    EXPECT_THAT([&] { kernel_of({{one.first}}); }, fails_with<SimulationError>(one.second));
}

TEST_F(MachineCode, AnIndexedConstantTakesATurnForEachAddress) {
  const Lines same = {{"LDC R0, c[0x3][R0]", 2, 0, 1}};
  const Lines spread = {{"S2R R4, SR_LANEID", 2, 1, 1}, {"LDC R0, c[0x3][R4]", 2, 0, 2}};
  EXPECT_EQ(cost_of(same), cycles_of(config.fetch.constant_latency));
  EXPECT_GE(cost_of(spread), 31 * cycles_of(config.fetch.constant_interval) +
                                 cycles_of(config.fetch.constant_latency));
}

}  // namespace
}  // namespace gputlm::test
