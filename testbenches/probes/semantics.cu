// Runs instructions on awkward and on random operands, and prints a digest of each one's results.
// To find a difference from a card, give an instruction's text, or the start of it: that prints
// operands and results.
#include <cinttypes>
#include <cstring>

#include "testbenches/workloads/common.h"

// The instructions, each with the kind of its operands.
// clang-format off
#define ONE(X, kind, to, from, op) X(kind, op " d" #to ", a" #from)
#define TWO(X, kind, to, from, op) X(kind, op " d" #to ", a" #from ", b" #from)
#define THREE(X, kind, to, from, op) X(kind, op " d" #to ", a" #from ", b" #from ", c" #from)
#define ROUNDED(FORM, X, kind, to, from, op, rest) \
  FORM(X, kind, to, from, op ".rn" rest) FORM(X, kind, to, from, op ".rz" rest) \
  FORM(X, kind, to, from, op ".rm" rest) FORM(X, kind, to, from, op ".rp" rest)
#define TO_WHOLE(X, kind, to, from, types) \
  ONE(X, kind, to, from, "cvt.rni" types) ONE(X, kind, to, from, "cvt.rzi" types) \
  ONE(X, kind, to, from, "cvt.rmi" types) ONE(X, kind, to, from, "cvt.rpi" types)

#define ANY_FLOAT(X, kind, bits, type) \
  ONE(X, kind, bits, bits, "abs" type) ONE(X, kind, bits, bits, "neg" type) \
  TWO(X, kind, bits, bits, "min" type) TWO(X, kind, bits, bits, "max" type)
#define FULL_FLOAT(X, kind, bits, type) ANY_FLOAT(X, kind, bits, type) \
  ROUNDED(TWO, X, kind, bits, bits, "add", type) ROUNDED(TWO, X, kind, bits, bits, "mul", type) \
  ROUNDED(THREE, X, kind, bits, bits, "fma", type) TWO(X, kind, bits, bits, "sub" type) \
  ROUNDED(TWO, X, kind, bits, bits, "div", type) ROUNDED(ONE, X, kind, bits, bits, "sqrt", type) \
  ROUNDED(ONE, X, kind, bits, bits, "rcp", type) \
  X(kind, "setp.ltu" type " p, a" #bits ", b" #bits) X(kind, "setp.ne" type " p, a" #bits ", b" #bits)
#define SMALL_FLOAT(X, kind, bits, type) ANY_FLOAT(X, kind, bits, type) \
  THREE(X, kind, bits, bits, "fma.rn" type) THREE(X, kind, bits, bits, "fma.rn.relu" type) \
  TWO(X, kind, bits, bits, "min.NaN" type)
#define HALF(X, bits, type) SMALL_FLOAT(X, kF16, bits, type) \
  TWO(X, kF16, bits, bits, "add" type) TWO(X, kF16, bits, bits, "sub.ftz" type) \
  TWO(X, kF16, bits, bits, "mul.sat" type) THREE(X, kF16, bits, bits, "fma.rn.ftz" type) \
  TWO(X, kF16, bits, bits, "max.ftz" type) ONE(X, kF16, bits, bits, "abs.ftz" type)
#define INTEGER(X, bits, type) \
  TWO(X, kInt, bits, bits, "div" type) TWO(X, kInt, bits, bits, "rem" type) \
  TWO(X, kInt, bits, bits, "mul.hi" type) THREE(X, kInt, bits, bits, "mad.hi" type) \
  THREE(X, kInt, bits, bits, "sad" type) X(kInt, "shr" type " d" #bits ", a" #bits ", b32")
#define WIDE_INTEGER(X, bits, type) INTEGER(X, bits, type) \
  X(kInt, "bfe" type " d" #bits ", a" #bits ", b32, c32") ONE(X, kInt, 32, bits, "bfind" type) \
  ONE(X, kInt, 32, bits, "bfind.shiftamt" type) ROUNDED(ONE, X, kInt, 32, bits, "cvt", ".f32" type) \
  ROUNDED(ONE, X, kInt, 16, bits, "cvt", ".f16" type)
#define TO_INTEGERS(X, kind, from, type) \
  TO_WHOLE(X, kind, 32, from, ".s32" type) TO_WHOLE(X, kind, from, from, type type) \
  ONE(X, kind, 32, from, "cvt.rzi.u32" type) ONE(X, kind, 64, from, "cvt.rni.s64" type) \
  ONE(X, kind, 64, from, "cvt.rzi.u64" type) ONE(X, kind, 16, from, "cvt.rni.s16" type) \
  ONE(X, kind, 16, from, "cvt.rpi.u16" type) ONE(X, kind, 32, from, "cvt.rni.s8" type) \
  ONE(X, kind, 32, from, "cvt.rzi.u8" type)

#define INSTRUCTIONS(X) \
  FULL_FLOAT(X, kF32, 32, ".f32") FULL_FLOAT(X, kF32, 32, ".ftz.f32") FULL_FLOAT(X, kF64, 64, ".f64") \
  TWO(X, kF32, 32, 32, "add.sat.f32") THREE(X, kF32, 32, 32, "fma.rn.sat.f32") \
  TWO(X, kF32, 32, 32, "min.NaN.f32") TWO(X, kF32, 32, 32, "max.xorsign.abs.f32") \
  TWO(X, kF32, 32, 32, "copysign.f32") TWO(X, kF64, 64, 64, "copysign.f64") \
  THREE(X, kF32, 32, 32, "slct.ftz.b32.f32") TWO(X, kF32, 32, 32, "set.geu.f32.f32") \
  X(kF32, "testp.normal.f32 p, a32") X(kF64, "testp.subnormal.f64 p, a64") \
  HALF(X, 16, ".f16") HALF(X, 32, ".f16x2") \
  SMALL_FLOAT(X, kBf16, 16, ".bf16") SMALL_FLOAT(X, kBf16, 32, ".bf16x2") \
  TWO(X, kBf16, 32, 32, "add.bf16x2") TWO(X, kBf16, 16, 16, "mul.bf16") \
  TO_INTEGERS(X, kF16, 16, ".f16") TO_INTEGERS(X, kF32, 32, ".f32") TO_INTEGERS(X, kF64, 64, ".f64") \
  ONE(X, kF32, 32, 32, "cvt.rpi.ftz.s32.f32") ONE(X, kF32, 32, 32, "cvt.sat.f32.f32") \
  ONE(X, kF32, 32, 32, "cvt.ftz.f32.f32") ONE(X, kF64, 64, 64, "cvt.sat.f64.f64") \
  ONE(X, kF16, 32, 16, "cvt.f32.f16") ONE(X, kF16, 64, 16, "cvt.f64.f16") \
  ONE(X, kBf16, 32, 16, "cvt.f32.bf16") ONE(X, kBf16, 32, 16, "cvt.rni.s32.bf16") \
  ONE(X, kF32, 64, 32, "cvt.f64.f32") ONE(X, kF32, 64, 32, "cvt.ftz.f64.f32") \
  ROUNDED(ONE, X, kF64, 32, 64, "cvt", ".f32.f64") ONE(X, kF64, 32, 64, "cvt.rp.ftz.f32.f64") \
  ROUNDED(ONE, X, kF32, 16, 32, "cvt", ".f16.f32") ONE(X, kF32, 16, 32, "cvt.rp.ftz.f16.f32") \
  ROUNDED(ONE, X, kF64, 16, 64, "cvt", ".f16.f64") ROUNDED(ONE, X, kF32, 16, 32, "cvt", ".bf16.f32") \
  ONE(X, kF32, 16, 32, "cvt.rn.relu.f16.f32") ONE(X, kF32, 16, 32, "cvt.rn.satfinite.f16.f32") \
  TWO(X, kF32, 32, 32, "cvt.rz.f16x2.f32") TWO(X, kF32, 32, 32, "cvt.rn.relu.bf16x2.f32") \
  ONE(X, kF32, 32, 32, "cvt.rna.tf32.f32") ONE(X, kF32, 32, 32, "cvt.rn.tf32.f32") \
  ONE(X, kF32, 32, 32, "cvt.rz.relu.tf32.f32") ONE(X, kF32, 32, 32, "cvt.rna.satfinite.tf32.f32") \
  TWO(X, kF32, 16, 32, "cvt.rn.satfinite.e4m3x2.f32") TWO(X, kF32, 16, 32, "cvt.rn.satfinite.relu.e5m2x2.f32") \
  ONE(X, kF16, 16, 32, "cvt.rn.satfinite.e4m3x2.f16x2") ONE(X, kF16, 16, 32, "cvt.rn.satfinite.e5m2x2.f16x2") \
  ONE(X, kInt, 32, 16, "cvt.rn.f16x2.e4m3x2") ONE(X, kInt, 32, 16, "cvt.rn.relu.f16x2.e5m2x2") \
  INTEGER(X, 16, ".u16") INTEGER(X, 16, ".s16") WIDE_INTEGER(X, 32, ".u32") WIDE_INTEGER(X, 32, ".s32") \
  WIDE_INTEGER(X, 64, ".u64") WIDE_INTEGER(X, 64, ".s64") ROUNDED(ONE, X, kInt, 64, 64, "cvt", ".f64.s64") \
  TWO(X, kInt, 32, 32, "add.sat.s32") THREE(X, kInt, 32, 32, "mad.hi.sat.s32") ONE(X, kInt, 32, 32, "abs.s32") \
  TWO(X, kInt, 32, 32, "mul24.hi.s32") THREE(X, kInt, 32, 32, "mad24.lo.u32") \
  THREE(X, kInt, 32, 32, "mad24.hi.sat.s32") TWO(X, kInt, 32, 32, "shl.b32") X(kInt, "shl.b64 d64, a64, b32") \
  THREE(X, kInt, 32, 32, "shf.l.clamp.b32") THREE(X, kInt, 32, 32, "shf.r.wrap.b32") \
  X(kInt, "bfi.b32 d32, a32, 0x5a5a5a5a, b32, c32") X(kInt, "bfi.b64 d64, a64, 0x5a5a5a5a5a5a5a5a, b32, c32") \
  THREE(X, kInt, 32, 32, "prmt.b32") THREE(X, kInt, 32, 32, "prmt.b32.f4e") THREE(X, kInt, 32, 32, "prmt.b32.ecr") \
  TWO(X, kInt, 32, 32, "bmsk.clamp.b32") TWO(X, kInt, 32, 32, "szext.wrap.s32") \
  THREE(X, kInt, 32, 32, "dp4a.s32.u32") THREE(X, kInt, 32, 32, "dp2a.hi.u32.s32") \
  TWO(X, kInt, 32, 32, "max.relu.s16x2") THREE(X, kInt, 32, 32, "cvt.pack.sat.s8.s32.b32") \
  ONE(X, kInt, 16, 32, "cvt.sat.u16.s32") ONE(X, kInt, 32, 64, "cvt.sat.s32.u64") \
  THREE(X, kInt, 32, 32, "vadd4.s32.u32.s32.sat") THREE(X, kInt, 32, 32, "vabsdiff2.u32.s32.s32.add") \
  THREE(X, kInt, 32, 32, "vavrg4.s32.s32.s32") TWO(X, kInt, 32, 32, "vsub.u32.s32.u32.sat") \
  THREE(X, kInt, 32, 32, "vmax.s32.u32.s32.sat.add") TWO(X, kInt, 32, 32, "vshl.s32.s32.u32.sat.clamp") \
  THREE(X, kInt, 32, 32, "vmad.s32.s32.u32.sat.shr7")
// clang-format on

namespace {

enum Kind { kF16, kBf16, kF32, kF64, kInt, kKinds };
constexpr int kAwkward = 32;
constexpr int kCases = 4096;

struct Operands {
  uint64_t a, b, c;
};

/// Zeros, subnormals, the ends of the range, infinities, NaNs, ties, and the limits of integers.
std::vector<uint64_t> awkward_floats(int exponent_bits, int fraction_bits) {
  const uint64_t unit = uint64_t{1} << fraction_bits;
  const uint64_t one = ((unit << exponent_bits - 1) - unit);
  const uint64_t infinity = (unit << exponent_bits) - unit;
  const auto power = [&](int exponent) { return std::min(one + exponent * unit, infinity - unit); };
  std::vector<uint64_t> values{0,
                               1,
                               unit - 1,
                               unit,
                               one - unit,
                               one,
                               one + 1,
                               one + unit / 2,
                               power(1) + unit / 4,
                               power(16) - 1,
                               power(31),
                               power(64),
                               infinity - 1,
                               infinity,
                               infinity + 5,
                               infinity + unit / 2 + 3};
  for (int i = 0; i < kAwkward / 2; ++i) values.push_back(values[i] | unit << exponent_bits);
  return values;
}

std::vector<uint64_t> awkward(Kind kind) {
  if (kind == kF16) return awkward_floats(5, 10);
  if (kind == kBf16) return awkward_floats(8, 7);
  if (kind == kF32) return awkward_floats(8, 23);
  if (kind == kF64) return awkward_floats(11, 52);
  std::vector<uint64_t> values{0,
                               1,
                               2,
                               7,
                               31,
                               32,
                               33,
                               64,
                               0x7f,
                               0x100,
                               0x7fff,
                               0x800000,
                               0x7fffffff,
                               0x80000000,
                               0x1000001ffULL,
                               0x7fffffffffffffff};
  for (int i = 0; i < kAwkward / 2; ++i) values.push_back(~values[i]);
  return values;
}

/// Every pair of awkward values, twice with different third ones, and then random bits.
std::vector<Operands> all_operands() {
  std::vector<Operands> all;
  Random random;
  const auto word = [&] { return uint64_t{random.below(~0U)}; };
  const auto bits = [&] {
    const uint64_t high = word();
    return high << 32 | word();
  };
  for (int kind = 0; kind < kKinds; ++kind) {
    const std::vector<uint64_t> values = awkward(Kind(kind));
    const auto value = [&](int i) {
      return values[i % kAwkward] | (kind <= kBf16 ? values[(i * 5 + 3) % kAwkward] << 16 : 0);
    };
    for (int i = 0; i < kCases / 2; ++i)
      all.push_back({value(i), value(i / kAwkward), value(random.below(kAwkward))});
    for (int i = 0; i < kCases / 2; ++i) all.push_back({bits(), bits(), bits()});
  }
  return all;
}

// An instruction's operands are a, b and c, with their width in bits; it sets one of d16, d32, d64
// and p. `results` advances through the instructions.
#define RUN(kind, text)                                                                   \
  asm volatile(                                                                           \
      "{ .reg .b16 a16, b16, c16, d16; .reg .b32 a32, b32, c32, d32;"                     \
      "  .reg .b64 a64, b64, c64, d64, t; .reg .pred p;"                                  \
      "  mov.b64 a64, %1; mov.b64 b64, %2; mov.b64 c64, %3;"                              \
      "  cvt.u32.u64 a32, a64; cvt.u32.u64 b32, b64; cvt.u32.u64 c32, c64;"               \
      "  cvt.u16.u64 a16, a64; cvt.u16.u64 b16, b64; cvt.u16.u64 c16, c64;"               \
      "  mov.b16 d16, 0; mov.b32 d32, 0; mov.b64 d64, 0; mov.pred p, 0; " text            \
      ";"                                                                                 \
      "  cvt.u64.u16 t, d16; or.b64 d64, d64, t; cvt.u64.u32 t, d32; or.b64 d64, d64, t;" \
      "  selp.b64 %0, 1, d64, p; }"                                                       \
      : "=l"(*results)                                                                    \
      : "l"(operands[kind * kCases].a), "l"(operands[kind * kCases].b),                   \
        "l"(operands[kind * kCases].c));                                                  \
  results += kCases;

__global__ void run_all(const Operands* operands, uint64_t* results) {
  operands += blockIdx.x * blockDim.x + threadIdx.x;
  results += blockIdx.x * blockDim.x + threadIdx.x;
  INSTRUCTIONS(RUN)
}

struct Instruction {
  Kind kind;
  const char* text;
};
#define LIST(kind, text) {kind, text},
const std::vector<Instruction> kInstructions{INSTRUCTIONS(LIST)};

}  // namespace

int main(int argc, char** argv) {
  const std::vector<Operands> operands = all_operands();
  DeviceArray<Operands> operands_there(operands);
  DeviceArray<uint64_t> results_there(kInstructions.size() * kCases);
  run_all<<<kCases / 128, 128>>>(operands_there.get(), results_there.get());
  finish_kernels();
  const std::vector<uint64_t> results = results_there.to_host();
  const uint64_t* result = results.data();
  for (const auto [kind, text] : kInstructions) {
    const bool is_asked_for = argc > 1 && std::strncmp(text, argv[1], std::strlen(argv[1])) == 0;
    uint64_t digest = 0;
    for (int i = 0; i < kCases; ++i, ++result) {
      digest = (digest ^ digest >> 29) * 0x9e3779b97f4a7c15 + *result;
      const Operands& from = operands[kind * kCases + i];
      if (is_asked_for)
        std::printf("%s: %" PRIx64 " %" PRIx64 " %" PRIx64 " -> %" PRIx64 "\n", text, from.a,
                    from.b, from.c, *result);
    }
    if (argc == 1) std::printf("%016" PRIx64 " %s\n", digest, text);
  }
}
