#include "modules/isa/sass/argument_reader.h"

#include <gmock/gmock.h>

#include "modules/common/error.h"

namespace gputlm::isa::sass {
namespace {

constexpr Word kSectionAddress = 0x100;

class SassArguments : public testing::Test {
 protected:
  ArgumentReader make_reader(std::string_view text) {
    origin.text = text;
    return {site, parse_instruction(text).arguments, assembly};
  }
  Operand get_register(unsigned number) { return assembly.place_of({Register::kGeneral, number}); }
  static auto is_rejected_with(const char* text) {
    return testing::ThrowsMessage<SimulationError>(testing::HasSubstr(text));
  }

  Image image{{"k.cubin", 80, 80, {{}}, {{}}}};
  Image::Addresses addresses;
  Kernel kernel;
  TensorRules tensor;
  Assembly assembly{image, 0, addresses, kernel, tensor};
  SectionListing listing{""};
  Origin origin{"", {".text.k"}};
  Site site{"k.cubin", origin, {}, listing, kSectionAddress, kSectionAddress + 0x20, nullptr};
};

TEST_F(SassArguments, SourcesKeepTheirModifiersAndRecordRegisterReads) {
  ArgumentReader reader = make_reader("DFMA R4, -|R6|, 0x5, R8.reuse");
  EXPECT_EQ(reader.take_result(2)[1], get_register(5));
  const Source first = reader.take_source(2);
  EXPECT_EQ(first.words[0], get_register(6));
  EXPECT_TRUE(first.negated && first.absolute && !first.inverted);
  EXPECT_EQ(assembly.known(reader.take_plain_source(1)[0]), 5);
  EXPECT_EQ(reader.take_plain_source(2)[1], get_register(9));
  EXPECT_FALSE(reader.has_next());

  const IssueFacts::Reads& reads = reader.get_register_reads();
  EXPECT_EQ(reads[0].first, 6);
  EXPECT_EQ(reads[0].words, 2);
  EXPECT_EQ(reads[1].words, 0);
  EXPECT_TRUE(!reads[0].reused && reads[2].reused);
}

TEST_F(SassArguments, RzAndPtAreConstantAsSourcesAndDiscardedAsResults) {
  ArgumentReader reader = make_reader("OP RZ, RZ, PT, PT, RZ, !PT");
  EXPECT_TRUE(reader.take_optional_result().empty());
  EXPECT_LT(reader.take_result()[0].index, kernel.hidden_registers);
  EXPECT_EQ(reader.take_optional_predicate_result(), std::nullopt);
  EXPECT_EQ(reader.take_predicate_result(), (Operand{1, File::kPredicate}));
  EXPECT_EQ(reader.take_optional_predicate_result(), std::nullopt);  // This consumes nothing.
  EXPECT_EQ(assembly.known(reader.take_plain_source(1)[0]), 0);
  EXPECT_EQ(reader.take_predicate(), !kTrue);
}

TEST_F(SassArguments, ALabelResolvesToACodeAddress) {
  listing.labels[".L_x_1"] = 3;
  ArgumentReader reader = make_reader("BRA `(.L_x_1)");
  EXPECT_EQ(reader.resolve_label(reader.take()), kSectionAddress + 3 * kInstructionBytes);
}

TEST_F(SassArguments, AnErrorNamesTheInstructionAndTheOperand) {
  EXPECT_THAT([&] { make_reader("MOV 0x1").take_result(); },
              is_rejected_with("k.cubin: unsupported instruction 'MOV 0x1' at 0x20 in .text.k: "
                               "expected a register as operand 1"));
  EXPECT_THAT([&] { make_reader("MOV").take(); }, is_rejected_with("operand 1 is missing"));
  EXPECT_THAT([&] { make_reader("MOV -R2").take_plain_source(1); },
              is_rejected_with("expected a source with no modifier as operand 1"));
  EXPECT_THAT([&] { make_reader("MOV R254").take_result(2); },
              is_rejected_with("2 registers from number 254 exceed the last register, 254"));
}

}  // namespace
}  // namespace gputlm::isa::sass
