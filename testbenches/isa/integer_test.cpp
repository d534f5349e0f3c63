// Integer arithmetic, against the pseudo-code of the PTX manual.
#include <algorithm>

#include "testbenches/isa/lane_check.h"
#include "testbenches/support/ptx.h"

namespace gputlm::test {
namespace {

/// All 128 bits of a product, whether it is signed or not.
__uint128_t times(Int a, Int b) {
  return static_cast<__uint128_t>(a) * static_cast<__uint128_t>(b);
}

TEST(IntegerArithmetic, InEveryWidth) {
  for (const IntegerType t : kRegisterTypes) {
    const unsigned n = t.bits;
    const std::string two = t.name() + operands({n, n, n});
    const std::string three = t.name() + operands({n, n, n, n});
    check("add" + two, [](U64 a, U64 b, U64) { return a + b; });
    check("sub" + two, [](U64 a, U64 b, U64) { return a - b; });
    check("mul.lo" + two, [](U64 a, U64 b, U64) { return a * b; });
    check("mad.lo" + three, [](U64 a, U64 b, U64 c) { return a * b + c; });
    check("mul.hi" + two, [=](U64 a, U64 b, U64) { return times(t(a), t(b)) >> n; });
    check("mad.hi" + three, [=](U64 a, U64 b, U64 c) { return (times(t(a), t(b)) >> n) + c; });
    check("div" + two, [=](U64 a, U64 b, U64) { return t(b) == 0 ? -1 : t(a) / t(b); });
    check("rem" + two, [=](U64 a, U64 b, U64) { return t(b) == 0 ? -1 : t(a) % t(b); });
    check("min" + two, [=](U64 a, U64 b, U64) { return std::min(t(a), t(b)); });
    check("max" + two, [=](U64 a, U64 b, U64) { return std::max(t(a), t(b)); });
    check("sad" + three, [=](U64 a, U64 b, U64 c) { return c + (t(a) < t(b) ? b - a : a - b); });
    if (n < 64) {
      check("mad.wide" + t.name() + operands({2 * n, n, n, 2 * n}),
            [=](U64 a, U64 b, U64 c) { return t(a) * t(b) + c; });
    }
    if (!t.is_signed) continue;
    check("neg" + t.name() + operands({n, n}), [](U64 a, U64, U64) { return 0 - a; });
    check("abs" + t.name() + operands({n, n}),
          [=](U64 a, U64, U64) { return std::max(t(a), -t(a)); });
  }
}

TEST(IntegerArithmetic, Saturates) {
  check("add.sat.s32 %r0, %r1, %r2;",
        [](U64 a, U64 b, U64) { return kS32.saturate(kS32(a) + kS32(b)); });
  check("sub.sat.s32 %r0, %r1, %r2;",
        [](U64 a, U64 b, U64) { return kS32.saturate(kS32(a) - kS32(b)); });
  check("mad.hi.sat.s32 %r0, %r1, %r2, %r3;",
        [](U64 a, U64 b, U64 c) { return kS32.saturate((kS32(a) * kS32(b) >> 32) + kS32(c)); });
}

TEST(IntegerArithmetic, MultipliesTwentyFourBits) {
  for (const IntegerType t : kWordTypes) {
    const IntegerType low{t.is_signed, 24};
    const std::string two = t.name() + " %r0, %r1, %r2;";
    const std::string three = t.name() + " %r0, %r1, %r2, %r3;";
    const auto high = [=](U64 a, U64 b, U64) { return low(a) * low(b) >> 16; };
    check("mul24.lo" + two, [=](U64 a, U64 b, U64) { return low(a) * low(b); });
    check("mad24.lo" + three, [=](U64 a, U64 b, U64 c) { return low(a) * low(b) + c; });
    check("mul24.hi" + two, high);
    check("mad24.hi" + three, [=](U64 a, U64 b, U64 c) { return high(a, b, 0) + c; });
    if (!t.is_signed) continue;
    check("mad24.hi.sat" + three,
          [=](U64 a, U64 b, U64 c) { return t.saturate(high(a, b, 0) + t(c)); });
  }
}

/// `exact` is the instruction's result before it is cut to size, given the flag that comes in.
void check_carry(const std::string& name, IntegerType t, bool subtracts,
                 const std::function<Int(U64, U64, U64, Int)>& exact) {
  const unsigned n = t.bits;
  // The flag comes from bit 0 of c. A borrow is read back as a borrow, and a carry as a carry.
  const std::string code = (subtracts ? "sub.cc.u32 %r8, 0, %r9;" : "add.cc.u32 %r8, %r9, -1;") +
                           name + t.name() +
                           (name[0] == 'm' ? operands({n, n, n, n}) : operands({n, n, n}));
  check(code, [&](U64 a, U64 b, U64 c) { return exact(a, b, c, c & 1); });
  const std::string flag = subtracts ? "subc.u64 %rd0, 0, 0;" : "addc.u64 %rd0, 0, 0;";
  const bool writes = name.find(".cc") != std::string::npos;
  check(code + flag, [&](U64 a, U64 b, U64 c) {
    const Int kept = c & 1;
    return writes ? exact(a, b, c, c & 1) >> n : subtracts ? -kept : kept;
  });
}

TEST(CarryChains, EveryStepReadsAndWritesTheFlag) {
  for (const IntegerType t : kWideTypes) {
    const IntegerType u{false, t.bits};
    for (const std::string form : {".cc", "c.cc", "c"}) {
      const Int reads = form[0] == 'c' ? 1 : 0;
      check_carry("add" + form, t, false,
                  [=](U64 a, U64 b, U64, Int in) { return u(a) + u(b) + in * reads; });
      check_carry("sub" + form, t, true,
                  [=](U64 a, U64 b, U64, Int in) { return u(a) - u(b) - in * reads; });
      for (const unsigned shift : {0U, t.bits}) {
        const std::string name = ("mad" + form).insert(3 + reads, shift == 0 ? ".lo" : ".hi");
        check_carry(name, t, false, [=](U64 a, U64 b, U64 c, Int in) {
          return u(static_cast<U64>(times(t(a), t(b)) >> shift)) + u(c) + in * reads;
        });
      }
    }
  }
}

TEST(CarryChains, AGuardedStepLeavesTheFlagOfOtherLanes) {
  check("add.cc.u32 %r4, %r1, %r2; @%p3 add.cc.u32 %r4, 0, 0; addc.u32 %r0, 0, 0;",
        [](U64 a, U64 b, U64 c) { return c % 2 == 1 ? 0 : (kU32(a) + kU32(b)) >> 32; });
}

TEST(CarryChains, ASubtractionLeavesTheOppositeOfItsBorrow) {
  EXPECT_EQ(evaluate("sub.cc.u32 %r4, %r1, %r2; addc.u32 %r0, 0, 0;", 2, 1), 1U);
  EXPECT_EQ(evaluate("sub.cc.u32 %r4, %r1, %r2; addc.u32 %r0, 0, 0;", 1, 2), 0U);
}

TEST(PackedIntegers, DotProducts) {
  for (const IntegerType ta : kWordTypes) {
    for (const IntegerType tb : kWordTypes) {
      const auto dot = [=](unsigned a_bits, unsigned first_byte) {
        return [=](U64 a, U64 b, U64 c) {
          for (unsigned i = 0; i < 32 / a_bits; ++i) {
            c += IntegerType{ta.is_signed, a_bits}(a >> a_bits * i) *
                 IntegerType{tb.is_signed, 8}(b >> 8 * (first_byte + i));
          }
          return c;
        };
      };
      const std::string rest = ta.name() + tb.name() + " %r0, %r1, %r2, %r3;";
      check("dp4a" + rest, dot(8, 0));
      check("dp2a.lo" + rest, dot(16, 0));
      check("dp2a.hi" + rest, dot(16, 2));
    }
  }
}

TEST(PackedIntegers, PairsAndRelu) {
  for (const bool is_signed : {false, true}) {
    const IntegerType t{is_signed, 16};
    const auto check_pair = [=](const std::string& name, Int (*operation)(Int, Int)) {
      check(name + t.name() + "x2 %r0, %r1, %r2;", [=](U64 a, U64 b, U64) {
        return (operation(t(a), t(b)) & 0xffff) + operation(t(a >> 16), t(b >> 16)) * 0x10000;
      });
    };
    check_pair("add", [](Int a, Int b) { return a + b; });
    check_pair("min", [](Int a, Int b) { return std::min(a, b); });
    check_pair("max", [](Int a, Int b) { return std::max(a, b); });
    if (is_signed)
      check_pair("min.relu", [](Int a, Int b) { return std::max<Int>(std::min(a, b), 0); });
  }
  check("max.relu.s32 %r0, %r1, %r2;", [](U64 a, U64 b, U64) {
    return std::max<Int>({kS32(a), kS32(b), 0});
  });
}

}  // namespace
}  // namespace gputlm::test
