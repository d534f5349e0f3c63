// Seeded random kernels must give the same bits from PTX and from machine code. They use nothing
// that PTX leaves undefined or approximate. GPUTLM_RANDOM_KERNELS sets how many there are.
#include <fmt/core.h>

#include <cstdlib>
#include <random>

#include "modules/common/text.h"
#include "testbenches/support/ptx.h"

namespace gputlm::test {
namespace {

constexpr unsigned kThreads = 96;
constexpr unsigned kBlocks = 2;
constexpr unsigned kWordsOfThread = 24;

// R is any 32-bit register, L a 64-bit one, F a float, D a double, P a predicate, and U a value
// that is the same in a whole block. Lower case may also be a number, and N is one below 32.
const char* const kStatements[] = {
    "add.u32 R, R, r;",
    "sub.s32 R, r, R;",
    "mul.lo.u32 R, R, r;",
    "mad.lo.s32 R, R, r, r;",
    "mul.hi.s32 R, R, r;",
    "mad.hi.u32 R, R, r, R;",
    "or.b32 %r20, R, 1; div.u32 R, R, %r20;",
    "and.b32 %r20, R, 0xffff; add.u32 %r20, %r20, 1; rem.s32 R, R, %r20;",
    "div.s32 R, R, 7;",
    "min.s32 R, R, r;",
    "max.u32 R, R, r;",
    "abs.s32 R, R;",
    "neg.s32 R, R;",
    "and.b32 R, R, r;",
    "or.b32 R, R, r;",
    "xor.b32 R, R, r;",
    "not.b32 R, R;",
    "shl.b32 R, R, N;",
    "shr.s32 R, R, N;",
    "and.b32 %r20, R, 63; shr.u32 R, R, %r20;",
    "shf.l.wrap.b32 R, R, R, r;",
    "bfe.s32 R, R, N, N;",
    "bfi.b32 R, R, R, N, N;",
    "prmt.b32 R, R, R, r;",
    "popc.b32 R, R;",
    "clz.b64 R, L;",
    "brev.b32 R, R;",
    "cvt.u16.u32 %h0, R; cvt.s32.s16 R, %h0;",
    "add.cc.u32 R, R, r; addc.cc.u32 R, R, r; addc.u32 R, R, 0;",
    "sub.cc.u32 R, R, r; subc.u32 R, R, R;",
    "add.u64 L, L, l;",
    "sub.u64 L, l, L;",
    "neg.s64 L, L;",
    "mul.lo.u64 L, L, l;",
    "mul.hi.s64 L, L, L;",
    "mad.wide.s32 L, R, r, L;",
    "mul.wide.u32 %rd8, R, r; sub.u64 L, L, %rd8;",
    "shl.b64 %rd8, L, N; add.u64 L, %rd8, L;",
    "shl.b64 %rd8, L, N; sub.u64 L, L, %rd8;",
    "cvt.s64.s32 %rd8, R; shl.b64 %rd8, %rd8, N; add.u64 L, L, %rd8;",
    "and.b32 %r20, R, 127; shr.s64 L, L, %r20;",
    "or.b64 %rd8, L, 1; rem.u64 L, L, %rd8;",
    "min.s64 L, L, l;",
    "mov.b64 {R, %r20}, L;",
    "mov.b64 L, {R, R};",
    "add.rn.f32 F, F, F;",
    "sub.rz.f32 F, F, F;",
    "neg.f32 %f20, F; fma.rn.f32 F, %f20, F, F;",
    "abs.f32 %f20, F; mul.rn.ftz.f32 F, %f20, 0f3E99999A;",
    "mul.rn.f32 %f20, F, 0f3F000000; mul.rn.f32 F, %f20, F;",
    "div.rn.f32 F, F, F;",
    "sqrt.rn.f32 F, F;",
    "rcp.rn.f32 F, F;",
    "min.f32 F, F, F;",
    "cvt.rn.f32.s32 F, R;",
    "cvt.rzi.s32.f32 R, F;",
    "cvt.rn.f16.f32 %h0, F; add.rn.f16 %h0, %h0, %h0; cvt.f32.f16 F, %h0;",
    "fma.rn.f64 D, D, D, D;",
    "sub.rn.f64 D, D, D;",
    "div.rn.f64 D, D, D;",
    "abs.f64 %d8, D; sqrt.rn.f64 D, %d8;",
    "cvt.rn.f64.s64 D, L;",
    "cvt.rn.f32.f64 F, D;",
    "setp.lt.s32 P, R, r;",
    "setp.ge.and.u32 P, R, r, P;",
    "setp.le.or.s64 P, L, l, P;",
    "setp.ne.u64 P, L, L;",
    "setp.gtu.f32 P, F, F;",
    "setp.lt.f64 P, D, D;",
    "and.b32 %r20, R, 4; setp.eq.u32 P, %r20, 0;",
    "xor.pred P, P, P;",
    "selp.b32 R, r, r, P;",
    "selp.f32 F, F, F, P;",
    "selp.b64 L, L, l, P;",
    "@P add.u32 R, R, r;",
    "@!P mov.b64 L, l;",
    "add.u32 R, R, U;",
    "setp.gt.u32 P, U, r;",
    "and.b32 %r20, R, 28; mov.u32 %r21, own; add.u32 %r21, %r21, %r20; st.local.u32 [%r21], R;",
    "and.b32 %r20, R, 31; mov.u32 %r21, own; add.u32 %r21, %r21, %r20; ld.local.s8 R, [%r21];",
    "st.shared.u64 [%r22], L;",
    "ld.shared.u16 R, [%r22+2];",
    "atom.global.add.u32 R, [%own+92], R;",
};
const char* const kUniformStatements[] = {
    "mad.lo.u32 U, U, 77, U;",
    "shr.u32 %r20, U, N; xor.b32 U, U, %r20;",
    ("mul.wide.u32 %rd8, U, U; add.u64 %rd8, %rd8, %data; sub.u64 %rd8, %rd8, %data; "
     "mov.b64 {_, U}, %rd8;"),
    "setp.lt.s32 %p8, U, U; selp.b32 U, U, N, %p8;",
    "shfl.sync.bfly.b32 R, R, N, 31, -1;",
    "shfl.sync.up.b32 R|P, R, N, 0, -1;",
    "vote.sync.ballot.b32 R, P, -1;",
    "redux.sync.xor.b32 R, R, -1;",
    "match.any.sync.b32 R, R, -1;",
    // Each half of a warp on its own.
    "and.b32 %r20, %t, 16; shl.b32 %r20, 0xffff, %r20; redux.sync.max.s32 R, R, %r20;",
    "and.b32 %r20, %t, 16; shl.b32 %r20, 0xffff, %r20; vote.sync.all.pred P, P, %r20;",
    "bar.sync 0; xor.b32 %r20, %r22, 72; ld.shared.u32 R, [%r20]; bar.sync 0;",
    "bar.red.popc.u32 R, 0, P;",
};

class Generator {
 public:
  explicit Generator(unsigned seed) : random_(seed) {}

  std::string kernel() {
    text_ =
        ".local .align 8 .b8 own[32]; .shared .align 1024 .b64 all[128];"
        "mad.wide.u32 %own, %i, 96, %data; mov.u32 %r22, all; mad.lo.u32 %r22, %t, 8, %r22;"
        "mov.u32 %r30, %ctaid.x; mov.u32 %r31, %ntid.x;";
    for (unsigned i = 0; i < 8; ++i)
      text_ +=
          fmt::format("ld.global.u32 %r{0}, [%own+{1}]; st.local.u32 [own+{1}], %r{0};", i, 4 * i);
    for (unsigned i = 0; i < 3; ++i) {
      text_ += fmt::format(
          "ld.global.u64 %rd{0}, [%own+{1}]; cvt.rn.f32.s32 %f{0}, %r{0};"
          "cvt.rn.f64.s32 %d{0}, %r{2}; setp.lt.s32 %p{0}, %r{2}, 0;",
          i, 32 + 8 * i, i + 3);
    }
    text_ += "st.shared.u64 [%r22], %rd0;";
    statements(0, true, "");
    for (unsigned i = 0; i < 8; ++i)
      text_ += fmt::format("st.global.u32 [%own+{}], %r{};", 4 * i, i);
    // Which NaN a sum of two gives is not defined.
    for (unsigned i = 0; i < 3; ++i) {
      text_ += fmt::format(
          "@%p{0} not.b64 %rd{0}, %rd{0}; st.global.u64 [%own+{1}], %rd{0};"
          "max.f64 %d{0}, %d{0}, 0dFFF0000000000000; st.global.f64 [%own+{2}], %d{0};"
          "max.f32 %f{0}, %f{0}, 0fFF800000; st.global.f32 [%own+{3}], %f{0};",
          i, 32 + 8 * i, 56 + 8 * i, 80 + 4 * i);
    }
    return text_;
  }

  std::vector<Word> data() {
    std::vector<Word> words(kThreads * kBlocks * kWordsOfThread);
    for (Word& word : words) word = number();
    return words;
  }

 private:
  unsigned below(std::size_t bound) { return random_() % bound; }
  Word number() { return below(3) == 0 ? below(9) - 4 : static_cast<Word>(random_()); }

  std::string operand(char kind) {
    switch (kind) {
      case 'r': return below(3) == 0 ? std::to_string(number()) : operand('R');
      case 'l':
        return below(3) == 0 ? std::to_string(std::int64_t{number()} << below(32)) : operand('L');
      case 'R': return fmt::format("%r{}", below(8));
      case 'L': return fmt::format("%rd{}", below(3));
      case 'F': return fmt::format("%f{}", below(3));
      case 'D': return fmt::format("%d{}", below(3));
      case 'P': return fmt::format("%p{}", below(3));
      case 'U': return fmt::format("%r{}", 30 + below(2));
      default: return std::to_string(below(32));
    }
  }

  void add(std::string_view pattern) {
    const auto is_apart = [&](std::size_t at) {
      return at >= pattern.size() ||
             std::string_view(" ,;{}|@!").find(pattern[at]) != std::string_view::npos;
    };
    for (std::size_t i = 0; i < pattern.size(); ++i) {
      const bool is_operand = std::isalpha(pattern[i]) != 0 && is_apart(i - 1) && is_apart(i + 1);
      text_ += is_operand ? operand(pattern[i]) : std::string(1, pattern[i]);
    }
    text_ += '\t';
  }

  /// On a predicate of its own: ptxas 13.0 can miss that a loop changes one which it has branched
  /// on.
  void branch_to(const std::string& label) {
    add("setp.lt.xor.s32 %p10, R, r, P; @%p10 bra " + label + ";");
  }

  /// `together` says that every thread of the block comes here. `exit` leaves the nearest loop.
  void statements(unsigned depth, bool together, const std::string& exit) {
    for (unsigned count = depth == 0 ? 30 : 1 + below(6); count > 0; --count) {
      const unsigned choice = below(20);
      const std::string label = fmt::format("AT{}", labels_++);
      if (choice < 2 && depth < 3) {
        branch_to(label);
        statements(depth + 1, false, exit);
        text_ += fmt::format("bra {0}_END; {0}:", label);
        if (below(2) == 0) statements(depth + 1, false, exit);
        text_ += label + "_END:";
      } else if (choice == 2 && depth < 3) {
        const bool is_uniform = together && below(2) == 0;
        const std::string counter = fmt::format("%r{}", 40 + depth);
        add(fmt::format("and.b32 {}, {}, 3; {}:", counter, is_uniform ? "U" : "R", label));
        statements(depth + 1, is_uniform, is_uniform ? "" : label + "_END");
        text_ += fmt::format(
            "setp.ne.u32 %p9, {0}, 0; sub.u32 {0}, {0}, 1; @%p9 bra {1}; {1}_END:", counter, label);
      } else if (choice == 3 && !exit.empty()) {
        branch_to(exit);
      } else if (choice < 7 && together) {
        add(kUniformStatements[below(std::size(kUniformStatements))]);
      } else {
        add(kStatements[below(std::size(kStatements))]);
      }
    }
  }

  std::mt19937_64 random_;
  std::string text_;
  unsigned labels_ = 0;
};

TEST(RandomKernels, GiveTheSameBitsWhenTheySpill) {
  constexpr unsigned kLimit = 12;
  isa::IssueRules rules;
  rules.register_limit = [](const isa::Kernel& /*kernel*/) { return kLimit; };
  for (unsigned seed = 0; seed < 60; ++seed) {
    Generator generator(seed);
    const std::string body = generator.kernel();
    const Trial trial{body, generator.data(), kThreads, kBlocks};
    const isa::Kernel roomy = kernel_with(body);
    const isa::Kernel tight = kernel_with(body, rules);
    EXPECT_GT(tight.local_bytes, roomy.local_bytes);
    EXPECT_LE(tight.registers, kLimit + 2) << seed;
    const Outcome expected = run_kernel(roomy, trial);
    const Outcome got = run_kernel(tight, trial);
    EXPECT_TRUE(got.data == expected.data) << seed;
    EXPECT_EQ(got.retired.warp_instructions, expected.retired.warp_instructions);
  }
}

TEST(RandomKernels, GiveTheSameBitsFromPtxAndMachineCode) {
  if (!has_toolkit()) GTEST_SKIP() << "there is no ptxas or no nvdisasm";
  const char* wanted = std::getenv("GPUTLM_RANDOM_KERNELS");
  for (unsigned seed = 0; seed < (wanted != nullptr ? std::stoul(wanted) : 60); ++seed) {
    Generator generator(seed);
    const std::string body = generator.kernel();
    const std::vector<Word> data = generator.data();
    const Trial trial{body, data, kThreads, kBlocks, "", true};
    const std::vector<Word> expected = run_ptx(trial).data;
    EXPECT_NE(expected, data);
    try_as_machine_code(trial, [=](const std::vector<Word>& got) {
      const std::size_t at =
          std::mismatch(got.begin(), got.end(), expected.begin()).first - got.begin();
      EXPECT_EQ(at, got.size()) << fmt::format(
          "seed {}, thread {}, word {}: {:#x} from PTX, not {:#x}", seed, at / kWordsOfThread,
          at % kWordsOfThread, expected.at(at), got.at(at));
    });
  }
}

}  // namespace
}  // namespace gputlm::test
