// A multiply and an add with no rounding mode are fused from PTX where ptxas fuses them.
#include "testbenches/support/ptx.h"

namespace gputlm::test {
namespace {

// %f1 * %f2 is 1 - 2^-26, which rounds to 1. %f3 is 1, %f4 is -1, and %p1 is true.
constexpr const char* kPrologue =
    "ld.global.v4.f32 {%f1, %f2, %f3, %f4}, [%data]; setp.gt.f32 %p1, %f3, 0.0;";
constexpr float kResidue = 0x1p-26F;

void expect_words(const std::string& body, const std::vector<Word>& inputs,
                  const std::vector<Word>& expected) {
  const auto verify = [=](const std::vector<Word>& data) {
    EXPECT_EQ(std::vector<Word>(data.begin(), data.begin() + expected.size()), expected) << body;
  };
  Trial trial{body, inputs};
  trial.needs_optimisation = true;
  verify(run_ptx(trial).data);
  try_as_machine_code(trial, verify);
}

std::vector<Word> get_f32_inputs() {
  return {bit_cast<Word>(1 + 0x1p-13F), bit_cast<Word>(1 - 0x1p-13F), bit_cast<Word>(1.0F),
          bit_cast<Word>(-1.0F)};
}

/// `code` leaves its results in %f0 and, if there are two, %f8.
void expect_floats(const std::string& code, const std::vector<float>& expected) {
  std::vector<Word> words;
  words.reserve(expected.size());
  for (const float value : expected) words.push_back(bit_cast<Word>(value));
  expect_words(kPrologue + code + "st.global.f32 [%data], %f0;" +
                   (expected.size() == 2 ? "st.global.f32 [%data+4], %f8;" : ""),
               get_f32_inputs(), words);
}

const std::string kMultiply = "mul.f32 %f5, %f1, %f2;";

TEST(Contraction, FusesEachSignAndOperandOrder) {
  expect_floats(kMultiply + "sub.f32 %f0, %f3, %f5;", {kResidue});
  expect_floats(kMultiply + "sub.f32 %f0, %f5, %f3;", {-kResidue});
  expect_floats(kMultiply + "add.f32 %f0, %f4, %f5;", {-kResidue});
  expect_floats(kMultiply + "mov.f32 %f6, %f5; neg.f32 %f7, %f6; add.f32 %f0, %f7, %f3;",
                {kResidue});
  expect_floats(kMultiply + "neg.f32 %f5, %f5; sub.f32 %f0, %f5, %f4;", {kResidue});
  expect_floats(kMultiply + "sub.sat.f32 %f0, %f3, %f5; add.sat.f32 %f8, %f5, %f4;", {kResidue, 0});
  expect_floats("mul.ftz.f32 %f5, %f1, %f2; sub.ftz.f32 %f0, %f3, %f5;", {kResidue});
  expect_floats(kMultiply +
                    "mov.f32 %f0, %f1; mov.f32 %f8, %f4; @%p1 sub.f32 %f0, %f3, %f5;"
                    "@!%p1 add.f32 %f8, %f5, %f4;",
                {kResidue, -1});
}

TEST(Contraction, FusesF64AndHalves) {
  // The products are 1 - 2^-60 and 1 - 2^-14.
  expect_words(
      "ld.global.v2.f64 {%d1, %d2}, [%data]; mul.f64 %d3, %d1, %d2; sub.f64 %d0, 1.0, %d3;"
      "st.global.f64 [%data], %d0;",
      {0x00400000, 0x3ff00000, 0xff800000, 0x3fefffff}, {0, 0x3c300000});
  expect_words(
      "ld.global.v4.b32 {%r1, %r2, %r3, %r4}, [%data]; mul.f16x2 %r5, %r1, %r2;"
      "sub.f16x2 %r0, %r3, %r5; st.global.b32 [%data], %r0;",
      {0x3c083c08, 0x3bf03bf0, 0x00003c00, 0}, {0xbc000400});
}

TEST(Contraction, KeepsFactorsThatAreOverwritten) {
  expect_floats("mul.f32 %f1, %f1, %f2; mov.f32 %f2, %f3; sub.f32 %f0, %f2, %f1;", {kResidue});
  // The inserted copy and negation are at a branch target.
  expect_floats(
      "mov.f32 %f0, 0.0; mov.u32 %r1, 3; LOOP: mul.f32 %f5, %f1, %f2;"
      "ld.volatile.global.f32 %f1, [%data]; sub.f32 %f6, %f3, %f5; add.rn.f32 %f0, %f0, %f6;"
      "sub.u32 %r1, %r1, 1; setp.ne.u32 %p2, %r1, 0; @%p2 bra LOOP;",
      {3 * kResidue});
}

TEST(Contraction, PrefersASingleUseAndThenTheFirstOperand) {
  // %f6 is exactly 1, so the result is nonzero only if %f5 is the one that is fused.
  const std::string products = kMultiply + "mul.f32 %f6, %f4, %f4;";
  expect_floats(products + "sub.f32 %f0, %f5, %f6;", {-kResidue});
  expect_floats(products + "sub.f32 %f0, %f6, %f5;", {0});
  expect_floats(products + "sub.f32 %f0, %f6, %f5; add.f32 %f8, %f6, %f3;", {kResidue, 2});
  expect_floats(products + "sub.f32 %f0, %f5, %f6; sub.f32 %f8, %f5, %f3;", {0, 0});
  expect_floats(products + "sub.f32 %f0, %f5, %f6; sub.f32 %f8, %f6, %f5;", {-kResidue, kResidue});
}

TEST(Contraction, LeavesWhatPtxasDoesNotFuse) {
  const std::string subtract = "sub.f32 %f0, %f3, %f5;";
  for (const char* modifier : {"rn", "ftz", "sat"}) {
    expect_floats(std::string("mul.") + modifier + ".f32 %f5, %f1, %f2;" + subtract, {0});
  }
  expect_floats(kMultiply + "sub.rn.f32 %f0, %f3, %f5;", {0});
  expect_floats(kMultiply + subtract + "mov.f32 %f8, %f5;", {0, 1});
  expect_floats(kMultiply + "abs.f32 %f5, %f5;" + subtract, {0});
  expect_floats("mov.f32 %f5, %f4; @%p1 " + kMultiply + subtract, {0});
  expect_floats(kMultiply + subtract + "@!%p1 ret; add.f32 %f8, %f5, %f4;", {0, 0});
}

TEST(Contraction, IsOffForADebugTarget) {
  const auto program = program_of(
      ".version 8.0 .target sm_80, debug .address_size 64" +
      entry_with("k", kPrologue + kMultiply + "sub.f32 %f0, %f3, %f5; st.f32 [%data], %f0;"));
  const isa::Kernel kernel = isa::ptx::lower_kernel(
      program, *program->find("k"), [](const auto* /*variable*/) { return std::nullopt; }, {});
  EXPECT_EQ(run_kernel(kernel, {"", get_f32_inputs()}).data[0], 0U);
}

}  // namespace
}  // namespace gputlm::test
