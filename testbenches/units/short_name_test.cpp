#include "platforms/tools/report/short_name.h"

#include <gmock/gmock.h>

#include "modules/common/text.h"

namespace gputlm {
namespace {

using testing::ElementsAre;

std::string abbreviate_name(const std::string& name) { return abbreviate_names({name})[0]; }

TEST(ShortName, LeavesAShortNameAndFirstDropsNamespaces) {
  EXPECT_EQ(abbreviate_name("lib::fill<float, 4>"), "lib::fill<float, 4>");
  EXPECT_EQ(
      abbreviate_name("tensors::(anonymous namespace)::fill<tensors::Half, (tensors::Mode)2>"),
      "fill<Half, 2>");
}

TEST(ShortName, NamesALambdaByItsFunctionAndParameters) {
  EXPECT_EQ(abbreviate_name("lib::map<4, lib::run_relu(lib::Tensor<int>&, long)::{lambda()#1}::"
                            "operator()() const::{lambda(lib::Half)#2}>"),
            "map<4, run_relu<Half>>");
}

TEST(ShortName, KeepsTheFunctorAndTheElementType) {
  EXPECT_EQ(
      abbreviate_name("lib::apply_to_each_element_in_vectors<128, 4, lib::OperandAdapter<int, "
                      "lib::Half, lib::Half, lib::Multiply<float> >, std::array<char*, 3ul> >"),
      "apply_to_each_element_in_vectors<int, Half, Multiply>");
}

TEST(ShortName, NamesALargeConfigurationByItsOutermostTemplate) {
  std::string name = "lib::run_device_kernel<lib::GroupedMatrixProduct<lib::Half";
  for (int i = 0; i < 20; ++i) name += ", lib::AVeryLongNameOfTheLayoutOfOneOperand<8>";
  EXPECT_EQ(abbreviate_name(name + "> >"), "run_device_kernel<GroupedMatrixProduct, Half>");
}

TEST(ShortName, TellsAllKernelsApart) {
  const auto make_name = [](const std::string& arguments) {
    return "a_kernel_whose_name_leaves_no_room_for_more<Add<float>, " + arguments + ", 1024, 1024>";
  };
  const std::string stem = "a_kernel_whose_name_leaves_no_room_for_more<Add, float";
  EXPECT_THAT(abbreviate_names({make_name("Rows"), make_name("Columns")}),
              ElementsAre(stem + ", Rows>", stem + ", Columns>"));
  EXPECT_THAT(abbreviate_names({make_name("true, false"), make_name("false, true"), "f", "f"}),
              ElementsAre(stem + "> #1", stem + "> #2", "f #1", "f #2"));
}

TEST(ShortName, AcceptsAnyText) {
  for (const char* part : {"<", ">", "(", ")", "::", "a<", "{lambda(", ",", "x"}) {
    std::string name;
    for (int i = 0; i < 2000; ++i) name += part;
    EXPECT_LE(abbreviate_name(name).size(), 2 * kShortNameLength) << part;
  }
}

#ifdef GPUTLM_HAS_LIBIBERTY
TEST(Demangle, AcceptsSymbolsOfMoreThan1024Characters) {
  const std::string type(2000, 'T');
  EXPECT_EQ(demangle("_Z4gemmI2000" + type + "Evv"), "gemm<" + type + ">");
  const std::string deeply_nested = "_Z1f" + std::string(8000, 'P') + "i";
  EXPECT_EQ(demangle(deeply_nested), deeply_nested);
}
#endif

}  // namespace
}  // namespace gputlm
