#include "modules/isa/ir/modifier_list.h"

#include <gtest/gtest.h>

#include <string>

namespace gputlm::isa {
namespace {

TEST(ModifierList, TakesOneOccurrenceAtATime) {
  ModifierList modifiers({"f32", "rn", "f32"});
  EXPECT_FALSE(modifiers.take("f3"));
  EXPECT_TRUE(modifiers.take("f32"));
  EXPECT_EQ(modifiers.front(), "rn");
  EXPECT_TRUE(modifiers.take("f32"));
  EXPECT_FALSE(modifiers.contains("f32"));
  EXPECT_TRUE(modifiers.contains("rn"));
}

TEST(ModifierList, TakesInSourceOrderAndNotInTheOrderOfTheChoices) {
  ModifierList modifiers({"F64", "FTZ", "F16"});
  EXPECT_EQ(modifiers.take_one_of({"F16", "F32", "F64"}), 2);
  EXPECT_EQ(modifiers.take_one_of({"F16", "F32", "F64"}), 0);
  EXPECT_EQ(modifiers.take_one_of({"F16", "F32", "F64"}), std::nullopt);
  const auto is_short = [](std::string_view modifier) { return modifier.size() == 3; };
  EXPECT_EQ(modifiers.take_if(is_short), "FTZ");
  EXPECT_EQ(modifiers.take_if(is_short), std::nullopt);
}

TEST(ModifierList, RemovesEveryMatch) {
  ModifierList modifiers({"L2::128B", "E", "L2::evict_last", "U", "E", "a", "b", "c"});
  modifiers.remove_with_prefix("L2::");
  modifiers.remove({"U", "E"});
  std::string visited;
  modifiers.remove_if([&](std::string_view modifier) {
    visited += modifier;
    return modifier != "c";
  });
  EXPECT_EQ(visited, "abc");
  EXPECT_TRUE(modifiers.take("c"));
  EXPECT_TRUE(modifiers.empty());
}

TEST(ModifierList, DescribesTheMissingChoices) {
  EXPECT_EQ(ModifierList::describe_missing({"global"}), "expected the modifier .global");
  EXPECT_EQ(ModifierList::describe_missing({"REL", "ABS"}),
            "expected one of the modifiers .REL .ABS");
}

}  // namespace
}  // namespace gputlm::isa
