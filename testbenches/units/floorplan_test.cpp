#include "modules/common/floorplan.h"

#include <gmock/gmock.h>

#include <vector>

namespace gputlm::test {
namespace {

using testing::ElementsAre;

TEST(Floorplan, AssignsSmsToGpcsRoundRobin) {
  const Floorplan floorplan(8, 3);
  std::vector<unsigned> gpcs;
  for (unsigned sm = 0; sm < floorplan.get_sm_count(); ++sm) {
    gpcs.push_back(floorplan.get_gpc(sm));
    EXPECT_EQ(floorplan.get_sm(gpcs.back(), floorplan.get_index_in_gpc(sm)), sm);
  }
  EXPECT_THAT(gpcs, ElementsAre(0, 1, 2, 0, 1, 2, 0, 1));
  EXPECT_EQ(floorplan.count_sms_in_gpc(1), 3);
  EXPECT_EQ(floorplan.count_sms_in_gpc(2), 2);
}

TEST(Floorplan, HasNoEmptyGpcOrPartition) {
  const Floorplan floorplan(4, 7, 3, 8);
  EXPECT_EQ(floorplan.get_gpc_count(), 4);
  EXPECT_EQ(floorplan.get_partition_count(), 3);
  EXPECT_EQ(floorplan.get_sm_partition(3), 0);
}

TEST(Floorplan, CountsWholeClustersInEachGpc) {
  const Floorplan floorplan(8, 3);  // With two blocks per SM, the GPCs hold 6, 6 and 4.
  EXPECT_EQ(floorplan.count_resident_clusters(2, 1), 16);
  EXPECT_EQ(floorplan.count_resident_clusters(2, 4), 3);
  EXPECT_EQ(floorplan.count_resident_clusters(2, 5), 2);
  EXPECT_EQ(floorplan.count_resident_clusters(2, 7), 0);
}

TEST(Floorplan, PairsSlicesAtTheSameOffsetInTheirPartitions) {
  const Floorplan floorplan(1, 1, 5, 2);
  std::vector<unsigned> partitions;
  for (unsigned slice = 0; slice < floorplan.get_slice_count(); ++slice)
    partitions.push_back(floorplan.get_slice_partition(slice));
  EXPECT_THAT(partitions, ElementsAre(0, 0, 0, 1, 1));
  EXPECT_EQ(floorplan.find_partner_slice(1, 1), 4U);
  EXPECT_EQ(floorplan.find_partner_slice(4, 0), 1U);
  EXPECT_EQ(floorplan.find_partner_slice(1, 0), std::nullopt);
  EXPECT_EQ(floorplan.find_partner_slice(2, 1), std::nullopt);
}

}  // namespace
}  // namespace gputlm::test
