#include "modules/isa/target/arch_traits.h"

#include <gtest/gtest.h>

#include <utility>

#include "modules/isa/memory/mbarrier.h"

namespace gputlm::isa {
namespace {

TEST(ArchTraits, AnArchitectureGetsTheNewestRowThatIsNotNewer) {
  const std::pair<unsigned, unsigned> cases[] = {{80, 80}, {85, 80}, {86, 86}, {87, 86},
                                                 {89, 89}, {90, 90}, {999, 90}};
  for (const auto& [architecture, expected] : cases)
    EXPECT_EQ(find_arch_traits(architecture)->architecture, expected) << architecture;
  EXPECT_EQ(find_arch_traits(79), nullptr);
  EXPECT_EQ(find_arch_traits(10), nullptr);
}

TEST(ArchTraits, SassIsSupportedFromTheOldestRowToTheNewest) {
  for (const unsigned architecture : {80, 83, 87, 90}) EXPECT_TRUE(is_sass_supported(architecture));
  for (const unsigned architecture : {10, 79, 91, 999})
    EXPECT_FALSE(is_sass_supported(architecture));
  EXPECT_EQ(describe_supported_sass(), "sm_80 to sm_90");
}

TEST(ArchTraits, SassRunsOnLaterMinorVersionsOfItsMajorVersion) {
  EXPECT_TRUE(is_sass_compatible(80, 80));
  EXPECT_TRUE(is_sass_compatible(80, 89));
  EXPECT_TRUE(is_sass_compatible(100, 103));
  EXPECT_FALSE(is_sass_compatible(86, 80));
  EXPECT_FALSE(is_sass_compatible(89, 90));
  EXPECT_FALSE(is_sass_compatible(100, 120));
}

TEST(ArchTraits, RowsDifferInFeaturesAndCompilerTiming) {
  const ArchTraits& a100 = *find_arch_traits(80);
  const ArchTraits& ada = *find_arch_traits(89);
  const ArchTraits& hopper = *find_arch_traits(90);
  EXPECT_EQ(a100.compiler_timing.fp32_interval, 2);
  EXPECT_EQ(ada.compiler_timing.fp32_interval, 1);
  EXPECT_EQ(ada.compiler_timing.fp64_interval, 4);
  EXPECT_EQ(hopper.compiler_timing.fp64_interval, 2);
  EXPECT_EQ(ada.mbarrier_layout, mbarrier::kAmpere);
  EXPECT_EQ(hopper.mbarrier_layout, mbarrier::kHopper);
  EXPECT_FALSE(ada.has_clusters);
  EXPECT_TRUE(hopper.has_clusters);
  EXPECT_EQ(get_ptx_reference_traits().constant_bank.first_parameter, 0x160);
}

TEST(ArchTraits, AFieldContainsExactlyItsWords) {
  const ConstantBankLayout::Field grid_size = find_arch_traits(80)->constant_bank.grid_size;
  EXPECT_FALSE(grid_size.contains(0x0b));
  EXPECT_TRUE(grid_size.contains(0x0c));
  EXPECT_TRUE(grid_size.contains(0x17));
  EXPECT_FALSE(grid_size.contains(0x18));
  EXPECT_FALSE(find_arch_traits(80)->constant_bank.cluster_size.contains(0));
}

}  // namespace
}  // namespace gputlm::isa
