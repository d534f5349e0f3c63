// Comparison, selection and predicates.
#include <map>

#include "testbenches/isa/soft_float.h"
#include "testbenches/support/ptx.h"

namespace gputlm::test {
namespace {

/// The outcomes for which each is true; ? is unordered.
const std::map<std::string, std::string> kRelations = {
    {".eq", "="},   {".ne", "<>"},   {".lt", "<"},    {".le", "<="},  {".gt", ">"},
    {".ge", ">="},  {".equ", "=?"},  {".neu", "<>?"}, {".ltu", "<?"}, {".leu", "<=?"},
    {".gtu", ">?"}, {".geu", ">=?"}, {".num", "<=>"}, {".nan", "?"}};

bool holds(const std::string& outcomes, const Real& a, const Real& b) {
  const char outcome = a.is_nan() || b.is_nan() ? '?' : less(a, b) ? '<' : less(b, a) ? '>' : '=';
  return outcomes.find(outcome) != std::string::npos;
}

/// Gathers %p1 and %p2 into bits 0 and 1 of the result.
const std::string kBothPredicates =
    "selp.b32 %r4, 1, 0, %p1; selp.b32 %r5, 2, 0, %p2; or.b32 %r0, %r4, %r5;";

TEST(Comparison, EveryRelationInEveryType) {
  for (const auto& relation : kRelations) {
    const std::string setp = "setp" + relation.first;
    for (const Format& f : {kF16, kBF16, kF32, kF64}) {
      check(
          setp + f.name + operands({1, f.bits(), f.bits()}),
          [&](U64 a, U64 b, U64) { return holds(relation.second, f.decode(a), f.decode(b)); },
          f.generator());
    }
    if (relation.first.size() > 3) continue;
    for (const IntegerType t : kRegisterTypes) {
      check(setp + t.name() + operands({1, t.bits, t.bits}), [&](U64 a, U64 b, U64) {
        return holds(relation.second, Real::of(t(a)), Real::of(t(b)));
      });
    }
  }
}

TEST(Comparison, PackedHalvesAreComparedApart) {
  for (const Format& f : {kF16, kBF16}) {
    const std::string type = f.name + std::string("x2");
    const auto each = [&](U64 a, U64 b, U64 flip, U64 low, U64 high) {
      const auto part = [&](int shift) {
        return less(f.decode(a >> shift), f.decode(b >> shift)) != (flip != 0);
      };
      return (part(0) ? low : 0) | (part(16) ? high : 0);
    };
    check(
        "setp.lt.xor" + type + " %p1|%p2, %r1, %r2, %p3;" += kBothPredicates,
        [&](U64 a, U64 b, U64 c) { return each(a, b, c & 1, 1, 2); }, f.generator());
    check(
        "set.lt.u32" + type + " %r0, %r1, %r2;",
        [&](U64 a, U64 b, U64) { return each(a, b, 0, 0xffff, 0xffff0000); }, f.generator());
    check(("set.lt.xor" + type).append(type).append(" %r0, %r1, %r2, !%p3;"),
          [&](U64 a, U64 b, U64 c) { return each(a, b, ~c & 1, f.one(), f.one() << 16); },
          f.generator());
  }
  EXPECT_EQ(evaluate("set.eq.ftz.u32.f16x2 %r0, %r1, %r2;", 0x00010400, 0x80020000), 0xffff0000U);
  EXPECT_EQ(evaluate("setp.eq.ftz.f16 %p0, %h1, %h2;", 1, 2), 1U);
}

TEST(Comparison, SetGivesOneOrAllOnes) {
  EXPECT_EQ(evaluate("set.lt.f32.s32 %r0, %r1, %r2;", -1, 0), kF32.one());
  EXPECT_EQ(evaluate("set.lo.f32.u32 %r0, %r1, %r2;", -1, 0), 0U);
  EXPECT_EQ(evaluate("set.lt.s32.f64 %r0, %rd1, %rd2;", 1, 2), 0xffffffffU);
  EXPECT_EQ(evaluate("set.lt.f16.f32 %h0, %r1, %r2;", 1, 2), kF16.one());
  EXPECT_EQ(evaluate("set.lt.ftz.f16.f32 %h0, %r1, %r2;", 1, 2), 0U);
  EXPECT_EQ(evaluate("set.lt.bf16.u64 %h0, %rd1, %rd2;", 1, 2), kBF16.one());
  EXPECT_EQ(evaluate("set.lt.or.u16.bf16 %h0, %h1, %h2, %p3;", 2, 1, 1), 0xffffU);
}

TEST(Comparison, TestpClassifies) {
  for (const Format& f : {kF32, kF64}) {
    const auto class_of = [&](U64 a) {
      if (f.decode(a).kind != Real::kFinite) return f.decode(a).is_nan() ? '?' : 'i';
      return f.flush(a) == a ? 'n' : 's';
    };
    for (const auto& test : std::map<std::string, std::string>{{"finite", "ns"},
                                                               {"infinite", "i"},
                                                               {"number", "nsi"},
                                                               {"notanumber", "?"},
                                                               {"normal", "n"},
                                                               {"subnormal", "s"}}) {
      check(
          "testp." + test.first + f.name + operands({1, f.bits()}),
          [&](U64 a, U64, U64) { return test.second.find(class_of(a)) != std::string::npos; },
          f.generator());
    }
  }
}

TEST(Selection, SlctTestsTheSignOfItsThirdSource) {
  check("slct.u64.s32 %rd0, %rd1, %rd2, %r3;",
        [](U64 a, U64 b, U64 c) { return kS32(c) >= 0 ? a : b; });
  check(
      "slct.b16.f32 %h0, %h1, %h2, %r3;",
      [](U64 a, U64 b, U64 c) { return holds(">=", kF32.decode(c), {}) ? a : b; },
      kF32.generator());
  EXPECT_EQ(evaluate("slct.ftz.u32.f32 %r0, %r1, %r2, %r3;", 7, 8, 0x80000001), 7U);
}

TEST(Selection, SelpHonoursANegatedPredicate) {
  EXPECT_EQ(evaluate("selp.b32 %r0, %r1, %r2, !%p3;", 7, 8, 1), 8U);
  EXPECT_EQ(evaluate("selp.b32 %r0, %r1, %r2, !%p3;", 7, 8, 0), 7U);
  check("selp.b64 %rd0, %rd1, %rd2, !%p3;", [](U64 a, U64 b, U64 c) { return c % 2 == 0 ? a : b; });
}

TEST(Predicates, AnInstructionMayOverwriteItsOwnGuard) {
  const std::string before = "mov.pred %p1, %p3; mov.pred %p2, %p3;";
  for (const char* guard : {"@%p1", "@%p2"}) {
    check(before + guard + " setp.lt.u32 %p1|%p2, %r1, %r2;" += kBothPredicates,
          [](U64 a, U64 b, U64 c) { return c % 2 == 0          ? 0
                                           : kU32(a) < kU32(b) ? 1
                                                               : 2; });
  }
  check(before + "@!%p1 setp.lt.xor.u32 %p1|%p2, %r1, %r2, %p1;" + kBothPredicates,
        [](U64 a, U64 b, U64 c) { return c % 2 == 1          ? 3
                                         : kU32(a) < kU32(b) ? 1
                                                             : 2; });
  check(
      "mov.b32 %r0, 5; @%p3 lop3.and.b32 %r0|%p3, %r1, %r2, %r2, 0xc0, %p3; @%p3 not.b32 %r0, %r0;",
      [](U64 a, U64 b, U64 c) { return c % 2 == 0         ? 5
                                       : kU32(a & b) != 0 ? ~(a & b)
                                                          : 0; });
}

TEST(Moves, CopyPredicatesAndWideValues) {
  check("mov.pred %p0, !%p3;", [](U64, U64, U64 c) { return ~c; });
  check("mov.pred %p0, 1; @%p3 mov.pred %p0, 0;", [](U64, U64, U64 c) { return ~c; });
  check(
      "{ .reg .b128 %q<2>; mov.b128 %q0, {%rd1, %rd2}; mov.b128 %q1, %q0;"
      " @%p3 mov.b128 %q1, {%rd2, %rd1}; mov.b128 {%rd1, %rd2}, %q1; sub.u64 %rd0, %rd1, %rd2; }",
      [](U64 a, U64 b, U64 c) { return c % 2 == 0 ? a - b : b - a; });
  check(
      "{ .reg .v2 .b32 %v; mov.v2.b32 %v, {%r1, %r2}; mov.v2.b32 %v, {%v.y, %v.x};"
      " sub.u32 %r0, %v.x, %v.y; }",
      [](U64 a, U64 b, U64) { return b - a; });
}

}  // namespace
}  // namespace gputlm::test
