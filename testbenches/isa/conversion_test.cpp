// cvt, against the integer reference.
#include <optional>

#include "testbenches/isa/soft_float.h"
#include "testbenches/support/ptx.h"

namespace gputlm::test {
namespace {

constexpr Format kFormats[] = {kF16, kBF16, kF32, kF64};
constexpr IntegerType kTypes[] = {{false, 8}, {true, 8}, {false, 16}, {true, 16},
                                  kU32,       kS32,      {false, 64}, {true, 64}};

U64 narrowed(const Format& to, const Real& value, Mode mode, const std::string& flags) {
  U64 result = to.encode(value, mode);
  if (flags.find(".satfinite") != std::string::npos && !value.is_nan())
    result = (result & to.sign()) | std::min(result & ~to.sign(), to.largest());
  return flags.find(".relu") != std::string::npos ? to.relu(result) : result;
}

TEST(Conversion, BetweenIntegers) {
  for (const IntegerType to : kTypes) {
    for (const IntegerType from : kTypes) {
      const std::string rest = to.name() + from.name() + operands({to.bits, from.bits});
      check("cvt" + rest, [=](U64 a, U64, U64) { return to(from(a)); });
      // ptxas rejects .sat where no value can saturate.
      std::optional<WithoutMachineCode> exemption;
      if (to.least() <= from.least() && from.most() <= to.most()) exemption.emplace();
      check("cvt.sat" + rest, [=](U64 a, U64, U64) { return to.saturate(from(a)); });
    }
  }
}

TEST(Conversion, BetweenIntegersAndFloats) {
  for (const Format& f : kFormats) {
    for (const IntegerType t : kTypes) {
      // ptxas has no conversion between bf16 and 8-bit integers.
      std::optional<WithoutMachineCode> exemption;
      if (f.fraction_bits == kBF16.fraction_bits && t.bits == 8) exemption.emplace();
      for (const Mode mode : kModes) {
        check("cvt" + name_of(mode) + f.name + t.name() + operands({f.bits(), t.bits}),
              [&](U64 a, U64, U64) { return f.encode(Real::of(t(a)), mode); });
        const auto to_integer = [&](U64 a, U64, U64) -> Int {
          const Real value = f.decode(a).rounded(0, mode);
          if (value.is_nan()) return f.bits() == 64 || t.bits == 64 ? t(Int{1} << (t.bits - 1)) : 0;
          const bool huge = value.kind == Real::kInfinite || value.exponent > 64;
          const Int size =
              huge ? Int{1} << 100 : static_cast<Int>(value.significand << value.exponent);
          return t.saturate(value.negative ? -size : size);
        };
        check("cvt" + name_of(mode) + "i" + t.name() + f.name + operands({t.bits, f.bits()}),
              to_integer, f.generator());
      }
    }
  }
}

TEST(Conversion, TheLastBitOfA64BitIntegerBreaksABf16Tie) {
  constexpr U64 kTie = U64{0x101} << 54;
  EXPECT_EQ(evaluate("cvt.rn.bf16.u64 %h0, %rd1;", kTie), 0x5e80U);
  EXPECT_EQ(evaluate("cvt.rn.bf16.u64 %h0, %rd1;", kTie + 1), 0x5e81U);
  EXPECT_EQ(evaluate("cvt.rn.bf16.s64 %h0, %rd1;", 0 - kTie - 1), 0xde81U);
}

void check_floats(const Format& to, const Format& from, Mode mode) {
  const bool same = std::string(to.name) == from.name;
  const bool widens = to.bits() > from.bits();
  if (widens && mode != kNearest) return;
  const std::string cvt = widens ? "cvt" : "cvt" + name_of(mode) + (same ? "i" : "");
  const std::string rest = to.name + (from.name + operands({to.bits(), from.bits()}));
  const auto convert = [&](U64 a, U64, U64) -> U64 {
    if (from.bits() == 64 && !same && from.decode(a).is_nan()) {
      const U64 payload =
          (a & low_bits(from.fraction_bits)) >> (from.fraction_bits - to.fraction_bits);
      return (a >> 63) * to.sign() | to.infinity() | bit(to.fraction_bits - 1) | payload;
    }
    return to.encode(same ? from.decode(a).rounded(0, mode) : from.decode(a), mode);
  };
  if (from.fraction_bits == kBF16.fraction_bits && to.bits() == 32) {
    return check(cvt + rest, [](U64 a, U64, U64) { return a << 16; });
  }
  check(cvt + rest, convert, from.generator(), to.canonical());
  if (to.fraction_bits == kBF16.fraction_bits || from.fraction_bits == kBF16.fraction_bits) return;
  check(
      cvt + ".sat" + rest, [&](U64 a, U64, U64) { return to.saturate(convert(a, 0, 0)); },
      from.generator());
}

TEST(Conversion, BetweenFloats) {
  for (const Format& to : kFormats) {
    for (const Format& from : kFormats) {
      for (const Mode mode : kModes) check_floats(to, from, mode);
    }
  }
  EXPECT_EQ(evaluate("cvt.ftz.f64.f32 %rd0, %r1;", 0x80000001), kF64.sign());
  EXPECT_EQ(evaluate("cvt.ftz.f32.bf16 %r0, %h1;", 0x8001), kF32.sign());
  EXPECT_EQ(evaluate("cvt.rpi.ftz.s32.f32 %r0, %r1;", 1), 0U);
  const WithoutMachineCode unoptimised_it_is_an_addition;
  EXPECT_EQ(evaluate("cvt.f32.f32 %r0, %r1;", 0x7fc00123), 0x7fc00123U);
}

TEST(Conversion, ANanKeepsItsSignAndPayloadToAndFromF64) {
  constexpr U64 kSignallingNan = 0xfff2345678900001;
  EXPECT_EQ(evaluate("cvt.f64.f16 %rd0, %h1;", 0xfe01), 0xfff8040000000000);
  EXPECT_EQ(evaluate("cvt.f64.f16 %rd0, %h1;", 0x7c01), 0x7ff8040000000000U);
  EXPECT_EQ(evaluate("cvt.rn.f32.f64 %r0, %rd1;", kSignallingNan), 0xffd1a2b3);
  EXPECT_EQ(evaluate("cvt.rz.f16.f64 %h0, %rd1;", kSignallingNan), 0xfe8dU);
  EXPECT_EQ(evaluate("cvt.ftz.f64.f32 %rd0, %r1;", 0xffc01234), 0x7fffffffe0000000U);
}

TEST(Conversion, RoundsInTheNamedDirection) {
  constexpr U64 kJustAboveOne = 0x3ff0000000000001;
  const std::string narrow = ".f32.f64 %r0, %rd1;";
  EXPECT_EQ(evaluate("cvt.rp" + narrow, kJustAboveOne), 0x3f800001U);
  EXPECT_EQ(evaluate("cvt.rm" + narrow, kJustAboveOne), 0x3f800000U);
  EXPECT_EQ(evaluate("cvt.rm" + narrow, kF64.sign() | kJustAboveOne), 0xbf800001U);
  EXPECT_EQ(evaluate("cvt.rz" + narrow, kF64.sign() | kJustAboveOne), 0xbf800000U);
  EXPECT_EQ(evaluate("cvt.rz.f32.u32 %r0, %r1;", 0xffffffff), 0x4f7fffffU);
  EXPECT_EQ(evaluate("cvt.rp.f32.s32 %r0, %r1;", 0x01000001), 0x4b800001U);
  EXPECT_EQ(evaluate("cvt.rz.f16.f32 %h0, %r1;", 0x7f000000), kF16.largest());
  EXPECT_EQ(evaluate("cvt.rmi.s32.f32 %r0, %r1;", 0xbf000000), 0xffffffffU);
}

void check_pair(const Format& to, Mode mode, const std::string& flags) {
  const std::string cvt = "cvt" + name_of(mode) + flags + to.name;
  const auto one = [&](U64 a, U64, U64) { return narrowed(to, kF32.decode(a), mode, flags); };
  if (to.bits() == 16) check(cvt + ".f32 %h0, %r1;", one, kF32.generator());
  check(
      cvt + "x2.f32" + operands({2 * to.bits(), 32, 32}),
      [&](U64 a, U64 b, U64) { return one(a, 0, 0) << to.bits() | one(b, 0, 0); },
      kF32.generator());
}

TEST(Conversion, ToHalvesWithReluAndSatfinite) {
  for (const Mode mode : {kNearest, kToZero}) {
    for (const char* flags : {"", ".relu", ".satfinite", ".relu.satfinite"}) {
      check_pair(kF16, mode, flags);
      check_pair(kBF16, mode, flags);
    }
  }
}

TEST(Conversion, EightBitFloats) {
  for (const Format& f : {Format{".e4m3", 4, 3, false}, Format{".e5m2", 5, 2}}) {
    for (const std::string relu : {"", ".relu"}) {
      const std::string flags = ".satfinite" + relu;
      check_pair(f, kNearest, flags);
      const auto down = [&](U64 a) { return narrowed(f, kF16.decode(a), kNearest, flags); };
      check(
          "cvt.rn" + flags + f.name + "x2.f16x2 %h0, %r1;",
          [&](U64 a, U64, U64) { return down(a >> 16) << 8 | down(a); }, kF16.generator());
      const auto up = [&](U64 a) { return narrowed(kF16, f.decode(a), kNearest, relu); };
      check("cvt.rn" + relu + ".f16x2" + f.name + "x2 %r0, %h1;",
            [&](U64 a, U64, U64) { return up(a >> 8) << 16 | up(a); });
    }
  }
}

TEST(Conversion, ToTf32) {
  constexpr Format kTf32{".tf32", 8, 10};
  for (const Mode mode : {kNearest, kToZero}) {
    for (const std::string flags : {"", ".relu", ".satfinite"}) {
      std::optional<WithoutMachineCode> needs_sm_100;
      if (flags == ".satfinite") needs_sm_100.emplace();
      check(
          "cvt" + name_of(mode) + flags + ".tf32.f32 %r0, %r1;",
          [&](U64 a, U64, U64) { return narrowed(kTf32, kF32.decode(a), mode, flags) << 13; },
          kF32.generator());
    }
  }
  const std::string away = "cvt.rna.tf32.f32 %r0, %r1;";
  EXPECT_EQ(evaluate(away, 0xbf801000), 0xbf802000U);
  EXPECT_EQ(evaluate(away, 0x3f800fff), 0x3f800000U);
  EXPECT_EQ(evaluate(away, kF32.nan()), 0x7fffe000U);
  EXPECT_EQ(evaluate(away, kF32.largest()), kF32.infinity());
  EXPECT_EQ(evaluate("cvt.rna.satfinite.tf32.f32 %r0, %r1;", kF32.largest()), 0x7f7fe000U);
}

TEST(Conversion, PackSaturates) {
  for (const unsigned bits : {2, 4, 8, 16}) {
    for (const bool is_signed : {false, true}) {
      const IntegerType to{is_signed, bits};
      const auto field = [&](U64 a) { return IntegerType{false, bits}(to.saturate(kS32(a))); };
      check("cvt.pack.sat" + to.name() +
                (bits == 16 ? ".s32 %r0, %r1, %r2;" : ".s32.b32 %r0, %r1, %r2, %r3;"),
            [&](U64 a, U64 b, U64 c) { return c << 2 * bits | field(a) << bits | field(b); });
    }
  }
}

}  // namespace
}  // namespace gputlm::test
