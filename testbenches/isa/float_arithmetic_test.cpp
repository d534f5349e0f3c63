// Floating-point arithmetic and comparison in every format, against the integer reference.
#include "modules/common/error.h"
#include "testbenches/isa/soft_float.h"
#include "testbenches/support/ptx.h"

namespace gputlm::test {
namespace {

using Operation = std::function<Real(const Real&, const Real&, const Real&)>;

bool has(const std::string& text, const char* part) { return text.find(part) != std::string::npos; }

/// Checks the instruction, and its packed form if it has one. `name` includes the modifiers.
void check_float(const std::string& name, const Format& format, unsigned sources, Mode mode,
                 const Operation& operation) {
  const bool ftz = has(name, ".ftz");
  const bool sat = has(name, ".sat");
  const bool relu = has(name, ".relu");
  const auto reference = [&](U64 a, U64 b, U64 c) {
    const auto read = [&](U64 word) { return format.decode(ftz ? format.flush(word) : word); };
    U64 result = format.encode(operation(read(a), read(b), read(c)), mode);
    if (ftz) result = format.flush(result);
    return sat ? format.saturate(result) : relu ? format.relu(result) : result;
  };
  const auto list = [sources](unsigned n) {
    return sources == 1   ? operands({n, n})
           : sources == 2 ? operands({n, n, n})
                          : operands({n, n, n, n});
  };
  check(name + format.name + list(format.bits()), reference, format.generator(),
        format.canonical());
  if (format.bits() != 16) return;
  check(
      name + format.name + "x2" + list(32),
      [&](U64 a, U64 b, U64 c) {
        return reference(a, b, c) | reference(a >> 16, b >> 16, c >> 16) << 16;
      },
      format.generator());
}

void check_basic_operations(const Format& format, Mode mode, const std::string& flags) {
  const std::string tail = name_of(mode) + flags;
  check_float("add" + tail, format, 2, mode, [=](Real a, Real b, Real) { return sum(a, b, mode); });
  check_float("sub" + tail, format, 2, mode,
              [=](Real a, Real b, Real) { return sum(a, -b, mode); });
  check_float("mul" + tail, format, 2, mode, [](Real a, Real b, Real) { return product(a, b); });
  check_float("fma" + tail, format, 3, mode,
              [=](Real a, Real b, Real c) { return sum(product(a, b), c, mode); });
}

void check_division(const Format& format, Mode mode, const std::string& flags) {
  const std::string tail = name_of(mode) + flags;
  check_float("div" + tail, format, 2, mode, [](Real a, Real b, Real) { return quotient(a, b); });
  check_float("rcp" + tail, format, 1, mode,
              [](Real a, Real, Real) { return quotient(Real::of(1), a); });
  check_float("sqrt" + tail, format, 1, mode, [](Real a, Real, Real) { return root(a); });
}

TEST(FloatArithmetic, RoundsF32AndF64InEveryMode) {
  for (const Mode mode : kModes) {
    for (const char* flags : {"", ".ftz", ".sat", ".ftz.sat"})
      check_basic_operations(kF32, mode, flags);
    for (const char* flags : {"", ".ftz"}) check_division(kF32, mode, flags);
    check_basic_operations(kF64, mode, "");
    check_division(kF64, mode, "");
  }
}

TEST(FloatArithmetic, RoundsHalvesOnce) {
  for (const char* flags : {"", ".ftz", ".sat", ".ftz.sat"})
    check_basic_operations(kF16, kNearest, flags);
  check_basic_operations(kBF16, kNearest, "");
  const auto fused = [](Real a, Real b, Real c) { return sum(product(a, b), c, kNearest); };
  check_float("fma.rn.relu", kF16, 3, kNearest, fused);
  check_float("fma.rn.ftz.relu", kF16, 3, kNearest, fused);
  check_float("fma.rn.relu", kBF16, 3, kNearest, fused);
}

TEST(FloatArithmetic, ATinyAddendBreaksABf16Tie) {
  // 1.5 * (1 + 2^-7) lies halfway between 0x3fc1 and 0x3fc2.
  const std::string fma = "fma.rn.bf16 %h0, %h1, %h2, %h3;";
  EXPECT_EQ(evaluate(fma, 0x3fc0, 0x3f81, 0x0000), 0x3fc2U);
  EXPECT_EQ(evaluate(fma, 0x3fc0, 0x3f81, 0x8001), 0x3fc1U);
}

TEST(FloatArithmetic, AddRoundsInTheNamedDirection) {
  constexpr U64 kOne = 0x3f800000;
  constexpr U64 kTiny = 0x30000000;
  constexpr U64 kMinus = 0x80000000;
  const std::string rest = ".f32 %r0, %r1, %r2;";
  EXPECT_EQ(evaluate("add.rp" + rest, kOne, kTiny), kOne + 1);
  EXPECT_EQ(evaluate("add.rm" + rest, kOne, kTiny), kOne);
  EXPECT_EQ(evaluate("add.rz" + rest, kOne, kMinus | kTiny), kOne - 1);
  EXPECT_EQ(evaluate("add.rm" + rest, kMinus | kOne, kMinus | kTiny), kMinus | (kOne + 1));
  EXPECT_EQ(evaluate("add.rp" + rest, kMinus | kOne, kMinus | kTiny), kMinus | kOne);
  EXPECT_EQ(evaluate("add.rz" + rest, kMinus | kOne, kMinus | kTiny), kMinus | kOne);
  EXPECT_EQ(evaluate("add.rm" + rest, kOne, kMinus | kOne), kMinus);
}

void check_extremum(const std::string& name, const Format& format) {
  const bool is_max = has(name, "max");
  const bool nan_wins = has(name, ".NaN");
  const bool xorsign = has(name, ".xorsign");
  check_float(name, format, 2, kNearest, [=](Real a, Real b, Real) {
    const bool negative = a.negative != b.negative;
    if (xorsign) a.negative = b.negative = false;
    const bool a_is_less = less(a, b) || (a.negative && !b.negative);
    Real d = a.is_nan() ? b : b.is_nan() || a_is_less != is_max ? a : b;
    if (nan_wins && (a.is_nan() || b.is_nan())) d.kind = Real::kNan;
    if (xorsign) d.negative = negative;
    return d;
  });
}

TEST(FloatArithmetic, SignsAndExtrema) {
  for (const auto& [format, ftz] : {std::pair<Format, std::string>{kF64, ""},
                                    {kF32, ""},
                                    {kF32, ".ftz"},
                                    {kF16, ""},
                                    {kF16, ".ftz"},
                                    {kBF16, ""}}) {
    check_float("neg" + ftz, format, 1, kNearest, [](Real a, Real, Real) { return -a; });
    check_float("abs" + ftz, format, 1, kNearest, [](Real a, Real, Real) { return a.magnitude(); });
    for (const std::string flags : {"", ".NaN", ".xorsign.abs", ".NaN.xorsign.abs"}) {
      if (format.bits() == 64 && !flags.empty()) continue;
      const std::string tail = ftz + flags;
      check_extremum("min" + tail, format);
      check_extremum("max" + tail, format);
    }
  }
  for (const Format& f : {kF32, kF64}) {
    check(
        "copysign" + (f.name + operands({f.bits(), f.bits(), f.bits()})),
        [&](U64 a, U64 b, U64) { return (a & f.sign()) | (b & ~f.sign()); }, f.generator());
  }
}

TEST(FloatArithmetic, AnF64NanKeepsItsPayload) {
  constexpr U64 kNan = 0xfff8000000001234;
  EXPECT_EQ(evaluate("add.f64 %rd0, %rd1, %rd2;", kF64.one(), kNan), kNan);
  EXPECT_EQ(evaluate("abs.f64 %rd0, %rd1;", kNan), kNan);
  EXPECT_EQ(evaluate("max.f64 %rd0, %rd1, %rd2;", kNan + 1, kNan), kNan);
}

TEST(FloatArithmetic, DivisionFlushesAQuotientThatWouldRoundUpToANormalNumber) {
  const std::string operands = ".ftz.f32 %r0, %r1, %r2;";
  EXPECT_EQ(evaluate("div.rp" + operands, 0x00800000, 0x3f800001), 0U);
  EXPECT_EQ(evaluate("div.rm" + operands, 0x80800000, 0x3f800001), kF32.sign());
  EXPECT_EQ(evaluate("div.rn" + operands, 0x00ffffff, 0x40000000), 0U);
  EXPECT_EQ(evaluate("div.rn" + operands, 0x01000000, 0x40000000), 0x00800000U);
}

TEST(FloatArithmetic, AtomicAddsGiveTheNanOfAnF32Add) {
  const std::string add_in_shared_memory =
      "{ .shared .b32 sum; st.shared.b32 [sum], %r1; red.shared.add.f32 [sum], %r2;"
      "ld.shared.b32 %r0, [sum]; }";
  EXPECT_EQ(evaluate(add_in_shared_memory, kF32.one(), 0xffc01234), kF32.nan());
  EXPECT_EQ(evaluate(add_in_shared_memory, kF32.infinity(), kF32.sign() | kF32.infinity()),
            kF32.nan());
}

TEST(FloatArithmetic, AMultiplyScaledByAPowerOfTwoGivesTheCanonicalNan) {
  EXPECT_EQ(
      evaluate("mul.f32 %r4, %r1, 0f40800000; mul.f32 %r0, %r4, %r2;", 0xffc01234, kF32.one()),
      kF32.nan());
}

TEST(FloatArithmetic, ApproximateDivisionByAHugeNumberGivesZero) {
  const std::string operands = ".f32 %r0, %r1, %r2;";
  EXPECT_EQ(evaluate("div.approx" + operands, 0x7f000000, 0xff000000), 0x80000000U);
  EXPECT_EQ(evaluate("div.approx" + operands, 0x7f800000, 0x7f000000), kF32.nan());
  EXPECT_EQ(evaluate("div.approx" + operands, 0x7e800000, 0x7e800000), kF32.one());
  EXPECT_EQ(evaluate("div.full" + operands, 0x7f000000, 0x7f000000), kF32.one());
}

TEST(FloatArithmetic, CoarseF64FunctionsUseOnlyUpperWords) {
  const std::string rcp = "rcp.approx.ftz.f64 %rd0, %rd1;";
  const std::string rsqrt = "rsqrt.approx.ftz.f64 %rd0, %rd1;";
  EXPECT_EQ(evaluate(rcp, 0x40080000ffffffff), 0x3fd5555500000000U);
  EXPECT_EQ(evaluate(rcp, 0x800fffff00000000), kF64.sign() | kF64.infinity());
  EXPECT_EQ(evaluate(rcp, 0x7fe0000000000000), 0U);
  EXPECT_EQ(evaluate(rsqrt, 0x40100000ffffffff), 0x3fe0000000000000U);
  EXPECT_EQ(evaluate(rsqrt, 0xc010000000000000), 0x7fffffff00000000U);
}

TEST(FloatArithmetic, FunctionsOfHalves) {
  EXPECT_EQ(evaluate("ex2.approx.f16x2 %r0, %r1;", 0x4200ce00), 0x48000001U);       // 3 and -24.
  EXPECT_EQ(evaluate("ex2.approx.ftz.bf16x2 %r0, %r1;", 0x4040c300), 0x41000000U);  // 3 and -128.
  EXPECT_EQ(evaluate("tanh.approx.f16x2 %r0, %r1;", 0xfc003c00), 0xbc003a18U);
  EXPECT_EQ(evaluate("tanh.approx.bf16 %h0, %h1;", 0x3f80), 0x3f43U);
}

TEST(FloatArithmetic, RefusesWhatItDoesNotModel) {
  for (const char* code : {"fma.rn.oob.f16 %h0, %h1, %h2, %h3;", "fma.rz.bf16 %h0, %h1, %h2, %h3;",
                           "min.f32 %r0, %r1, %r2, %r3;", "add.f32x2 %rd0, %rd1, %rd2;",
                           "add.ftz.f64 %rd0, %rd1, %rd2;", "sin.approx.f16 %h0, %h1;"}) {
    EXPECT_THAT([code] { kernel_with(code); }, fails_with<SimulationError>("unsupported")) << code;
  }
}

}  // namespace
}  // namespace gputlm::test
