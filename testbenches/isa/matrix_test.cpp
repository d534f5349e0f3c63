// The tensor cores' arithmetic and layouts.
#include "modules/isa/matrix/matrix.h"

#include <fstream>
#include <sstream>

#include "platforms/config/config_file.h"
#include "testbenches/support/product_bench.h"
#include "testbenches/support/ptx.h"

namespace gputlm::test {
namespace {

using isa::Element;
using isa::Type;

/// Row `row` of A times column `column` of B, with 32 bytes along k.
class DotProduct {
 public:
  DotProduct(const Config& config, Element element, Type sum)
      : bench_(config.tensor.rules(), {element, element, 16, 8, 256 / isa::bits_of(element),
                                       isa::Product::kWarp, sum, sum}) {}

  Word of(const std::vector<Word>& a, const std::vector<Word>& b, Word c, unsigned row = 0,
          unsigned column = 0) {
    const isa::Product& p = bench_.product();
    const std::size_t size = isa::bits_of(p.of_a) / 8;
    for (std::size_t k = 0; k < p.k; ++k) {
      const std::size_t tile = k * size / 16;
      const std::size_t within = k * size % 16;
      const Word pair[] = {k < a.size() ? a[k] : 0, k < b.size() ? b[k] : 0};
      std::memcpy(bench_.bytes_of(p.a[2 * tile + row / 8]) + std::size_t{row % 8} * 16 + within,
                  &pair[0], size);
      std::memcpy(bench_.bytes_of(p.b[tile]) + std::size_t{column} * 16 + within, &pair[1], size);
    }
    const bool is_half = p.sum == Type::kF16;
    const unsigned word = is_half ? row / 8 : row / 8 * 2 + column % 2;
    const unsigned lane = row % 8 * 4 + column / 2;
    const unsigned shift = is_half ? column % 2 * 16 : 0;
    bench_.warp.result_row(p.c[word])[lane] = c << shift;
    isa::multiply_matrices(bench_.op, bench_.warp);
    return bench_.warp.row(p.d[word])[lane] >> shift & low_bits(is_half ? 16 : 32);
  }

 private:
  ProductBench bench_;
};

struct Capture {
  const char* file;
  const char* preset;
  Element element;
};

class CapturedResults : public testing::TestWithParam<Capture> {};

TEST_P(CapturedResults, MatchBitForBit) {
  const auto [name, preset, element] = GetParam();
  std::ifstream file(std::string(GPUTLM_SOURCE_DIRECTORY "/../shared/silicon/tensor_vectors/") +
                     name + ".csv");
  if (!file) GTEST_SKIP() << "there are no captured tensor core results in ../shared";
  const Config config = load_config(preset);
  DotProduct single(config, element, Type::kF32);
  DotProduct half(config, Element::kF16, Type::kF16);
  const std::size_t digits = isa::bits_of(element) / 4;
  std::string line;
  std::getline(file, line);
  unsigned count = 0;
  for (; std::getline(file, line); ++count) {
    std::istringstream fields(line);
    const auto next = [&](std::size_t width) {
      std::string field;
      std::getline(fields, field, ',');
      std::vector<Word> values;
      for (std::size_t at = 0; at + width <= field.size(); at += width)
        values.push_back(std::stoul(field.substr(at, width), nullptr, 16));
      return values;
    };
    const std::vector<Word> a = next(digits);
    const std::vector<Word> b = next(digits);
    const Word c = next(8).at(0);
    ASSERT_EQ(single.of(a, b, c, count % 16, count / 16 % 8), next(8).at(0)) << line;
    if (element != Element::kF16) continue;
    const Word half_c = next(4).at(0);
    ASSERT_EQ(half.of(a, b, half_c, count % 16, count / 16 % 8), next(4).at(0)) << line;
  }
  EXPECT_EQ(count, 1400);
}

constexpr Capture kCaptures[] = {
    {"v100_fp16", "v100", Element::kF16},    {"a100_fp16", "a100", Element::kF16},
    {"a100_bf16", "a100", Element::kBF16},   {"a100_tf32", "a100", Element::kTF32},
    {"ada_fp16", "rtx4090", Element::kF16},  {"ada_bf16", "rtx4090", Element::kBF16},
    {"ada_tf32", "rtx4090", Element::kTF32}, {"ada_e4m3", "rtx4090", Element::kE4M3},
    {"ada_e5m2", "rtx4090", Element::kE5M2}, {"h100_fp16", "h100", Element::kF16},
    {"h100_bf16", "h100", Element::kBF16},   {"h100_tf32", "h100", Element::kTF32},
    {"h100_e4m3", "h100", Element::kE4M3},   {"h100_e5m2", "h100", Element::kE5M2}};
INSTANTIATE_TEST_SUITE_P(Cards, CapturedResults, testing::ValuesIn(kCaptures),
                         [](const auto& capture) { return std::string(capture.param.file); });

Word bf16(float value) { return bit_cast<Word>(value) >> 16; }

float bf16_dot(const Config& config, std::initializer_list<std::pair<float, float>> factors,
               float c) {
  std::vector<Word> a;
  std::vector<Word> b;
  for (const auto& [first, second] : factors) {
    a.push_back(bf16(first));
    b.push_back(bf16(second));
  }
  return bit_cast<float>(
      DotProduct(config, Element::kBF16, Type::kF32).of(a, b, bit_cast<Word>(c)));
}

TEST(TensorArithmetic, FractionBitsAndTheBlockDecideWhatSurvives) {
  Config config;
  const auto sum = [&] {
    return bf16_dot(config, {{0x1p-12F, 0x1p-12F}, {0x1p-12F, 0x1p-12F}}, 1);
  };
  EXPECT_EQ(sum(), 1 + 0x1p-23F);
  config.tensor.block.set(1);
  EXPECT_EQ(sum(), 1);
  config.tensor.block.set(8);
  config.tensor.fraction_bits.set(23);
  EXPECT_EQ(sum(), 1);
}

TEST(TensorArithmetic, KeepsInfinitiesAndTheEndsOfTheRange) {
  const Config config;
  constexpr float kInfinity = std::numeric_limits<float>::infinity();
  EXPECT_EQ(bf16_dot(config, {{0x1p100F, 0x1p100F}, {-0x1p100F, 0x1p100F}}, 0), 0);
  EXPECT_EQ(bf16_dot(config, {{0x1p100F, -0x1p28F}}, 0), -kInfinity);
  EXPECT_EQ(bf16_dot(config, {{0x1.8p-100F, 0x1p-48F}, {0x1p-100F, 0x1p-50F}}, 0), 0x1.8p-148F);
  EXPECT_EQ(bf16_dot(config, {{2, 3}}, -kInfinity), -kInfinity);
  EXPECT_EQ(bit_cast<Word>(bf16_dot(config, {{kInfinity, 0}}, 1)), 0x7fffffff);
  EXPECT_EQ(bit_cast<Word>(bf16_dot(config, {{kInfinity, 1}}, -kInfinity)), 0x7fffffff);
  DotProduct halves(config, Element::kF16, Type::kF16);
  EXPECT_EQ(halves.of({0x7bff}, {0x3c00}, round_to_half(15)), 0x7bff);
  EXPECT_EQ(halves.of({0x7bff}, {0x3c00}, round_to_half(16)), 0x7c00);
  EXPECT_EQ(halves.of({3}, {0x3800}, 0), 2);
}

TEST(TensorArithmetic, SumsAlignedTermsBeyond32Bits) {
  // In units of 2^-25, 16 products of almost 4 and the accumulator exceed 2^31.
  const std::vector<Word> almost_two(16, 0x3fff);
  DotProduct dot(load_config("h100"), Element::kF16, Type::kF32);
  EXPECT_EQ(bit_cast<float>(dot.of(almost_two, almost_two, bit_cast<Word>(1.5F))),
            16 * (2 - 0x1p-10) * (2 - 0x1p-10) + 1.5);
}

TEST(TensorArithmetic, RoundsAnF16SumOnlyOnce) {
  // 2 + 2^-10 + 2^-24 is just above a tie, by a bit that an f32 does not have.
  const Word one = round_to_half(1);
  const Word small = round_to_half(0x1p-12F);
  DotProduct dot(Config(), Element::kF16, Type::kF16);
  EXPECT_EQ(dot.of({one, round_to_half(0x1p-10F), small}, {one, one, small}, one),
            round_to_half(2 + 0x1p-9F));
}

TEST(TensorArithmetic, IntegersWrapUnlessTheySaturate) {
  for (const std::string option : {"", ".satfinite"}) {
    const Outcome outcome = run_body(
        "ld.u32 %r0, [%own]; mov.b32 %r1, 0x7ffffff0; mma.sync.aligned.m8n8k16.row.col" + option +
            ".s32.s8.u8.s32 {%r2,%r3}, {%r0}, {%r0}, {%r1,%r1}; st.u32 [%own], %r3;",
        std::vector<Word>(32, 0x02020202), 32);
    EXPECT_THAT(outcome.data, testing::Each(option.empty() ? 0x80000030 : 0x7fffffff));
  }
}

/// The layouts of these two are PTX's tables, written out.
TEST(FragmentLayout, OfASparseProduct) {
  isa::Product shape{Element::kF16, Element::kF16, 16, 8, 32};
  shape.is_sparse = true;
  shape.selector = 1;
  ProductBench bench({}, shape);
  isa::Product& p = bench.op.products[0];
  p.metadata = p.d[0];
  const auto b = [](unsigned k, unsigned column) { return k * 8 + column; };
  const auto first_of_four = [](unsigned row, unsigned group) { return (row + group) % 3; };
  for (unsigned lane = 0; lane < 32; ++lane) {
    Word metadata = 0;
    for (unsigned nibble = 0; nibble < 8 && lane % 4 >= 2; ++nibble)
      metadata |= (first_of_four(lane / 4 + nibble / 4 * 8, lane % 2 * 4 + nibble % 4) | 3 << 2)
                  << 4 * nibble;
    bench.warp.result_row(p.metadata)[lane] = metadata;
    for (unsigned i = 0; i < 4; ++i) {
      const unsigned k = i * 8 + lane % 4 * 2;
      const unsigned factor = 1 + lane % 4 + i / 2 * 4;
      bench.warp.result_row(p.a[i])[lane] = round_to_half(factor) | round_to_half(-1) << 16;
      bench.warp.result_row(p.b[i])[lane] =
          round_to_half(b(k, lane / 4)) | round_to_half(b(k + 1, lane / 4)) << 16;
    }
  }
  isa::multiply_matrices(bench.op, bench.warp);
  for (unsigned at = 0; at < 128; ++at) {
    const unsigned row = at / 8;
    const unsigned column = at % 8;
    unsigned sum = 0;
    for (unsigned group = 0; group < 8; ++group)
      sum +=
          (1 + group) * b(4 * group + first_of_four(row, group), column) - b(4 * group + 3, column);
    EXPECT_EQ(
        bit_cast<float>(bench.warp.row(p.d[row / 8 * 2 + column % 2])[row % 8 * 4 + column / 2]),
        sum);
  }
}

TEST(FragmentLayout, OfAProductOfDoubles) {
  ProductBench bench(
      {}, {Element::kF64, Element::kF64, 16, 8, 8, isa::Product::kWarp, Type::kF64, Type::kF64});
  const isa::Product& p = bench.product();
  const auto set = [&](const std::vector<isa::Operand>& words, std::size_t i, unsigned lane,
                       double value) {
    for (unsigned half = 0; half < 2; ++half)
      bench.warp.result_row(words[2 * i + half])[lane] =
          bit_cast<std::uint64_t>(value) >> 32 * half;
  };
  const auto a = [](unsigned row, unsigned k) { return row * 10.0 + k; };
  const auto b = [](unsigned k, unsigned column) { return k * k - column * 3.0; };
  for (unsigned lane = 0; lane < 32; ++lane) {
    for (unsigned i = 0; i < 4; ++i)
      set(p.a, i, lane, a(lane / 4 + i % 2 * 8, lane % 4 + i / 2 * 4));
    for (unsigned i = 0; i < 2; ++i) set(p.b, i, lane, b(lane % 4 + i * 4, lane / 4));
  }
  isa::multiply_matrices(bench.op, bench.warp);
  for (unsigned at = 0; at < 128; ++at) {
    const unsigned lane = at % 32;
    const unsigned i = at / 32;
    double sum = 0;
    for (unsigned k = 0; k < 8; ++k) sum += a(lane / 4 + i / 2 * 8, k) * b(k, lane % 4 * 2 + i % 2);
    EXPECT_EQ(bench.warp.row(p.d[2 * i + 1])[lane], bit_cast<std::uint64_t>(sum) >> 32);
  }
}

TEST(MatrixInstructions, WhatAGpuLacksIsRefusedByName) {
  const auto on = [](const char* preset, const std::string& form) {
    return [=] {
      kernel_with(form + " {%r0,%r1,%r2,%r3}, {%r0,%r0,%r0,%r0}, {%r0,%r0}, {%r0,%r1,%r2,%r3};",
                  load_config(preset).issue_rules());
    };
  };
  const std::string mma = "mma.sync.aligned.";
  EXPECT_THAT(on("a100", mma + "m16n8k32.row.col.f32.e4m3.e4m3.f32"),
              fails_with<SimulationError>("no e4m3 (tensor.fp8_rate is 0)"));
  EXPECT_THAT(on("h100", mma + "m16n8k64.row.col.s32.s4.s4.s32"),
              fails_with<SimulationError>("no s4 (tensor.int4_rate is 0)"));
  EXPECT_THAT(on("v100", mma + "m16n8k16.row.col.f32.f16.f16.f32"),
              fails_with<SimulationError>("no m16n8k16 of f16 (see tensor.shapes)"));
  EXPECT_THAT(on("a100", mma + "m16n8k24.row.col.f32.f16.f16.f32"),
              fails_with<SimulationError>("there is no m16n8k24 of f16"));
  EXPECT_THAT(on("a100", mma + "m16n8k16.row.col.f32.f16.bf16.f32"),
              fails_with<SimulationError>("with those types"));
}

}  // namespace
}  // namespace gputlm::test
