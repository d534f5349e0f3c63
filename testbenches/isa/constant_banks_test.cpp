#include "modules/isa/sass/constant_banks.h"

#include <gtest/gtest.h>

#include <string>
#include <utility>

#include "modules/common/error.h"
#include "modules/isa/ir/address_space.h"

namespace gputlm::isa::sass {
namespace {

using Kind = Constant::Kind;
using Resolved = std::pair<Kind, Word>;

constexpr Address kUserBankAddress = 0x2000'0000'1000;
constexpr Bytes kParameterBytes = 24;
constexpr char kZeros[16] = {};

/// The banks of a kernel "k" with a compiler's table in bank 2, and __constant__ memory.
struct Bench {
  explicit Bench(unsigned architecture)
      : image({"test",
               architecture,
               architecture,
               {{},
                {".nv.constant2.k", "\x01\x02\x03\x84", 4, 4},
                {".nv.constant3", std::string_view(kZeros, sizeof(kZeros)), 16, 4}}}) {
    kernel.name = "k";
    attributes.first_parameter = image.traits.constant_bank.first_parameter;
    attributes.parameter_bytes = kParameterBytes;
  }

  std::optional<Resolved> resolve(unsigned bank, Bytes offset, Bytes size = sizeof(Word)) {
    const std::optional<Operand> operand = banks.resolve_word(bank, offset, size, size == 1);
    if (!operand) return std::nullopt;
    return Resolved(kernel.constants[operand->index].kind, kernel.constants[operand->index].value);
  }

  Image image;
  Attributes attributes;
  Image::Addresses addresses{kUserBankAddress};
  Kernel kernel;
  ConstantPool pool{kernel};
  ConstantBanks banks{image, attributes, addresses, pool};
};

TEST(ConstantBanks, ResolvesTheDriverAreaOfAmpere) {
  Bench bench(80);
  EXPECT_EQ(bench.resolve(0, 0x04), Resolved(Kind::kBlockSize, 1));
  EXPECT_EQ(bench.resolve(0, 0x14), Resolved(Kind::kGridSize, 2));
  EXPECT_EQ(bench.resolve(0, 0x1c), Resolved(Kind::kImmediate, kSharedWindow));
  EXPECT_EQ(bench.resolve(0, 0x40), Resolved(Kind::kImmediate, Word{0} - 0x160));
  EXPECT_EQ(bench.resolve(0, 0x54), Resolved(Kind::kImmediate, 0x2000));
  EXPECT_EQ(bench.resolve(0, 0x8c), Resolved(Kind::kGridWorkspace, 1));
  EXPECT_EQ(bench.resolve(0, 0x90), Resolved(Kind::kGridWorkspace, 0));
  EXPECT_EQ(bench.resolve(0, 0x12c), Resolved(Kind::kImmediate, 0x160 + kParameterBytes));
  EXPECT_EQ(bench.resolve(0, 0x144), std::nullopt);
  EXPECT_EQ(bench.resolve(0, 0x05), std::nullopt);
}

TEST(ConstantBanks, ResolvesTheDriverAreaOfHopper) {
  Bench bench(90);
  EXPECT_EQ(bench.resolve(0, 0x44), Resolved(Kind::kGridWorkspace, 1));
  EXPECT_EQ(bench.resolve(0, 0xd0), Resolved(Kind::kImmediate, 0x1000));
  EXPECT_EQ(bench.resolve(0, 0x148), Resolved(Kind::kClusterSize, 1));
  EXPECT_EQ(bench.resolve(0, 0x164), Resolved(Kind::kClusterCount, 2));
  EXPECT_EQ(bench.resolve(0, 0x188), Resolved(Kind::kClusterSize, 3));
  EXPECT_EQ(bench.resolve(0, 0x1a0), Resolved(Kind::kImmediate, kParameterBytes));
  EXPECT_EQ(bench.resolve(0, 0x12c), std::nullopt);
}

TEST(ConstantBanks, ReadingTheOffsetOfReservedSharedMemoryReservesIt) {
  Bench ampere(86);
  EXPECT_EQ(ampere.kernel.reserved_shared_bytes, 0);
  EXPECT_EQ(ampere.resolve(0, 0x124), Resolved(Kind::kAfterShared, 0));
  EXPECT_EQ(ampere.kernel.reserved_shared_bytes, kReservedSharedBytes);
  EXPECT_EQ(Bench(90).resolve(0, 0x6c), Resolved(Kind::kImmediate, 0));
}

TEST(ConstantBanks, TablesBecomeImmediatesWhileMutableBanksAreReadAtLaunch) {
  Bench bench(80);
  EXPECT_EQ(bench.resolve(2, 0), Resolved(Kind::kImmediate, 0x84030201));
  EXPECT_EQ(bench.resolve(2, 3, 1), Resolved(Kind::kImmediate, 0xffffff84));
  EXPECT_EQ(bench.resolve(0, 0x168), Resolved(Kind::kBanked, 0x168));
  EXPECT_EQ(bench.resolve(3, 8), Resolved(Kind::kBanked, 3 << 16 | 8));
  EXPECT_EQ(bench.kernel.constant_banks[3].address, kUserBankAddress);
  EXPECT_EQ(bench.resolve(kConstantBanks, 0), std::nullopt);
  EXPECT_EQ(bench.resolve(2, 64 * kKiB), std::nullopt);
}

TEST(ConstantBanks, ACubinWithNoKnownLayoutIsRejected) {
  EXPECT_THROW(Bench(75), InputError);
  EXPECT_THROW(Bench(100), InputError);
}

}  // namespace
}  // namespace gputlm::isa::sass
