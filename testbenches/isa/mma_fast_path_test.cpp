// The 32-bit matrix arithmetic against the general path, on seeded random instructions.
#include "modules/isa/matrix/mma_fast_path.h"

#include <gmock/gmock.h>

#include <cstdlib>
#include <random>

#include "modules/isa/matrix/mma_operands.h"
#include "testbenches/support/product_bench.h"

namespace gputlm::test {
namespace {

using isa::Element;
using isa::Product;
using isa::Type;

constexpr Word kSharedBytes = 8 * kKiB;

/// The encoding of an operand's elements. An integer has no exponent.
struct NumberFormat {
  unsigned bit_count;
  unsigned exponent_bits;

  unsigned get_fraction_bits() const { return bit_count - 1 - exponent_bits; }
  int get_bias() const { return static_cast<int>(low_bits(exponent_bits) / 2); }
};

NumberFormat get_format(Element element) {
  constexpr NumberFormat kFloatFormats[] = {{16, 5}, {16, 8}, {32, 8}, {}, {8, 4}, {8, 5}};
  return isa::is_integer(element) ? NumberFormat{32, 0} : kFloatFormats[static_cast<int>(element)];
}

NumberFormat get_format(Type type) {
  return type == Type::kF16 ? NumberFormat{16, 5} : NumberFormat{32, type == Type::kF32 ? 8U : 0U};
}

/// The distribution of an operand's elements.
struct Distribution {
  int exponent = 0;
  unsigned exponent_spread = 0;
  unsigned zero_percent = 0;
  Word set_bits = 0;  // Of each fraction, or of each integer.
  Word cleared_bits = 0;
  bool is_positive = false;
  bool has_non_finite = false;
};

/// One random instruction with random operands.
class RandomMma {
 public:
  /// If `is_typical`, the Adder is an H100's and the values are near 1.
  RandomMma(unsigned seed, bool is_typical)
      : random_(seed),
        is_typical_(is_typical),
        bench_(make_rules(), make_product(), kSharedBytes),
        shared_(kSharedBytes / sizeof(Word)) {
    Product& product = bench_.op.products[0];
    bench_.op.saturate = draw(2) == 0;
    if (draw(2) == 0 && product.addend == product.sum) product.d = product.c;
    const Distribution a = make_distribution(get_format(product.of_a), 0);
    const Distribution b = make_distribution(get_format(product.of_b), 0);
    fill_registers(product.a, get_format(product.of_a), a);
    fill_registers(product.c, get_format(product.addend),
                   make_distribution(get_format(product.addend), a.exponent + b.exponent));
    if (product.form != Product::kWarpgroup) {
      fill_registers(product.b, get_format(product.of_b), b);
      return;
    }
    const std::size_t half = shared_.size() / 2;
    fill_words(&shared_[half], half, get_format(product.of_b), b);
    write_descriptor(product.b, kSharedBytes / 2);
    if (!product.a_is_shared) return;
    fill_words(shared_.data(), half, get_format(product.of_a), a);
    write_descriptor(product.a, 0);
  }

  const Product& get_product() const { return bench_.product(); }

  /// Returns the registers after the instruction, and then restores them.
  std::vector<Word> execute(isa::MmaFastPath fast_path) {
    Word* const registers = bench_.warp.result_row({0, isa::File::kRegister});
    std::vector<Word> saved(registers, registers + std::size_t{bench_.kernel.registers} * 32);
    isa::multiply_matrices_with(fast_path, bench_.op, bench_.warp, get_shared());
    std::swap_ranges(saved.begin(), saved.end(), registers);
    return saved;
  }
  /// Runs `fast_path` alone, and returns whether it computed every strip.
  bool try_fast_path(isa::MmaFastPath fast_path) {
    isa::MmaOperands operands(get_product(), bench_.warp, get_shared());
    return fast_path(bench_.op, bench_.warp, operands) == operands.get_strip_count();
  }

 private:
  unsigned draw(unsigned count) { return random_() % count; }
  template <typename T>
  T choose(std::initializer_list<T> values) {
    return values.begin()[draw(values.size())];
  }
  const Byte* get_shared() const { return reinterpret_cast<const Byte*>(shared_.data()); }

  isa::TensorRules make_rules() {
    isa::TensorRules rules;
    rules.adder =
        is_typical_ ? isa::Adder{16, 25} : choose<isa::Adder>({{4, 23}, {8, 24}, {16, 25}});
    if (is_typical_ || draw(4) != 0) return rules;
    rules.adder = {1U << draw(6), draw(32)};
    rules.fp8_fraction_bits = draw(32);
    return rules;
  }

  Product make_product() {
    for (;;) {
      Product product;
      product.of_a = static_cast<Element>(draw(2) == 0 ? draw(3) : draw(isa::kElementNames.size()));
      product.of_b = static_cast<Element>(static_cast<unsigned>(product.of_a) ^
                                          (isa::bits_of(product.of_a) <= 8 ? draw(2) : 0));
      product.form = draw(4) == 0 ? Product::kWarpgroup : Product::kWarp;
      product.m = choose({8, 16, 16});
      product.k = choose({128, 256}) / isa::bits_of(product.of_a);
      const bool is_integer = isa::is_integer(product.of_a);
      product.sum = is_integer ? Type::kS32 : choose({Type::kF32, Type::kF32, Type::kF16});
      product.addend = is_integer || is_typical_ || draw(32) != 0 ? product.sum : Type::kF32;
      product.negates = !is_integer && draw(4) == 0;
      product.xors = product.of_a == Element::kB1 && draw(2) == 0;
      product.adds = draw(8) == 0 ? !isa::kTrue : isa::kTrue;
      if (product.form == Product::kWarpgroup) {
        product.n = 8 * (1 + draw(draw(8) == 0 ? 32 : 3));
        product.a_is_shared = draw(2) == 0;
        product.transposes_a = product.a_is_shared && draw(4) == 0;
        product.transposes_b = draw(4) == 0;
      }
      if (product.of_b <= Element::kB1 && product.exists()) return product;
    }
  }

  /// Exponents are near `typical_exponent`, or anywhere in `format`'s range.
  Distribution make_distribution(NumberFormat format, int typical_exponent) {
    if (is_typical_) return {0, 3, choose({0U, 10U, 100U})};
    const int bias = format.get_bias();
    Distribution distribution;
    distribution.exponent = draw(2) == 0 ? typical_exponent + static_cast<int>(draw(5)) - 2
                                         : static_cast<int>(draw(2 * bias + 2)) - bias;
    distribution.exponent_spread = choose({0, 0, 1, 4, 16, 64});
    distribution.zero_percent = choose({0, 0, 0, 0, 30, 90, 90, 100});
    // Long runs of equal bits cause ties, cancellation and overflow.
    distribution.set_bits = choose({0U, 0U, ~0U, 0x7fff0000U});
    distribution.cleared_bits = draw(4) == 0 ? low_bits(draw(format.bit_count)) : 0;
    distribution.is_positive = draw(2) == 0;
    distribution.has_non_finite = draw(16) == 0;
    return distribution;
  }

  Word make_element(NumberFormat format, const Distribution& distribution) {
    const Word sign = distribution.is_positive ? 0 : draw(2) << (format.bit_count - 1);
    if (draw(100) < distribution.zero_percent) return sign;
    const unsigned fraction_bits = format.get_fraction_bits();
    const Word fraction =
        (random_() | distribution.set_bits) & ~distribution.cleared_bits & low_bits(fraction_bits);
    const int non_finite_field = static_cast<int>(low_bits(format.exponent_bits));
    if (distribution.has_non_finite && draw(64) == 0)
      return sign | non_finite_field << fraction_bits | (draw(2) == 0 ? fraction : 0);
    const int field = format.get_bias() + distribution.exponent -
                      static_cast<int>(draw(distribution.exponent_spread + 1));
    return sign | std::max(std::min(field, non_finite_field - 1), 0) << fraction_bits | fraction;
  }

  void fill_words(Word* words, std::size_t count, NumberFormat format,
                  const Distribution& distribution) {
    for (std::size_t index = 0; index < count; ++index) {
      words[index] = 0;
      for (unsigned shift = 0; shift < 32; shift += format.bit_count)
        words[index] |= make_element(format, distribution) << shift;
    }
  }
  void fill_registers(const std::vector<isa::Operand>& fragment, NumberFormat format,
                      const Distribution& distribution) {
    for (const isa::Operand operand : fragment)
      fill_words(bench_.warp.result_row(operand), 32, format, distribution);
  }

  /// Any swizzle, with leading and stride offsets so small that the tiles overlap.
  void write_descriptor(const std::vector<isa::Operand>& fragment, Word start) {
    *bench_.warp.result_row(fragment[0]) = start / 16 | draw(5) << 16;
    *bench_.warp.result_row(fragment[1]) = draw(5) | draw(4) << 30;
  }

  std::mt19937 random_;
  bool is_typical_;
  ProductBench bench_;
  std::vector<Word> shared_;
};

/// GPUTLM_RANDOM_MMAS sets the number of instructions.
TEST(MmaFastPath, EqualsTheGeneralPathOnExtremeOperands) {
  const char* const setting = std::getenv("GPUTLM_RANDOM_MMAS");
  const unsigned long count = setting != nullptr ? std::stoul(setting) : 10000;
  for (unsigned seed = 0; seed < count; ++seed) {
    RandomMma mma(seed, false);
    const std::vector<Word> expected = mma.execute(nullptr);
    for (const isa::MmaFastPath fast_path : isa::list_mma_fast_paths())
      ASSERT_EQ(mma.execute(fast_path), expected)
          << "seed " << seed << ": " << mma.get_product().name();
  }
}

TEST(MmaFastPath, ComputesTypicalOperandsWithoutTheGeneralPath) {
#ifdef __x86_64__
  const bool has_fast_path = __builtin_cpu_supports("avx2");
#else
  const bool has_fast_path = false;
#endif
  if (!has_fast_path) GTEST_SKIP() << "the fast path needs AVX2";
  for (const isa::MmaFastPath fast_path : isa::list_mma_fast_paths()) {
    for (unsigned seed = 0; seed < 500; ++seed) {
      RandomMma mma(seed, true);
      SCOPED_TRACE("seed " + std::to_string(seed) + ": " + mma.get_product().name());
      ASSERT_EQ(mma.execute(fast_path), mma.execute(nullptr));
      ASSERT_TRUE(mma.try_fast_path(fast_path));
    }
  }
}

TEST(MmaOperands, RejectsATileWhoseLastRowIsOutsideSharedMemory) {
  ProductBench bench({}, {Element::kF16, Element::kF16, 16, 8, 16, Product::kWarpgroup});
  const std::vector<Byte> shared(ProductBench::kSharedBytes);
  // Without a swizzle and a leading offset, both tiles of B are the 128 bytes from `start`.
  const auto read_from = [&](Word start) {
    *bench.warp.result_row(bench.product().b[0]) = start / 16;
    isa::MmaOperands(bench.product(), bench.warp, shared.data());
  };
  EXPECT_NO_THROW(read_from(896));
  EXPECT_THAT([&] { read_from(912); }, testing::ThrowsMessage<isa::Fault>(testing::HasSubstr(
                                           "offset 1024, outside the 1024 bytes")));
}

}  // namespace
}  // namespace gputlm::test
