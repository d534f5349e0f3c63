#pragma once

#include <algorithm>
#include <optional>

#include "modules/common/types.h"

namespace gputlm {

/// Where each SM and L2 slice is on the chip. No other code maps an SM to its GPC or partition.
///
/// SMs are assigned round-robin: with G GPCs, GPC g has SMs g, g + G, g + 2G and so on, and
/// likewise for L2 partitions. Each partition has a contiguous range of slices, so neighbouring
/// addresses tend to have the same latency.
class Floorplan {
 public:
  /// A GPC needs an SM and a partition needs a slice, so larger counts are reduced to those limits.
  explicit Floorplan(unsigned sm_count = 1, unsigned gpc_count = 1, unsigned slice_count = 1,
                     unsigned partition_count = 1)
      : sm_count_(sm_count),
        gpc_count_(std::min(gpc_count, sm_count)),
        slice_count_(slice_count),
        partition_count_(std::min(partition_count, slice_count)) {}

  unsigned get_sm_count() const { return sm_count_; }
  unsigned get_gpc_count() const { return gpc_count_; }
  unsigned get_slice_count() const { return slice_count_; }
  unsigned get_partition_count() const { return partition_count_; }

  unsigned get_gpc(unsigned sm) const { return sm % gpc_count_; }
  /// The inverse of get_sm.
  unsigned get_index_in_gpc(unsigned sm) const { return sm / gpc_count_; }
  unsigned get_sm(unsigned gpc, unsigned index_in_gpc) const {
    return index_in_gpc * gpc_count_ + gpc;
  }
  unsigned count_sms_in_gpc(unsigned gpc) const { return ceil_div(sm_count_ - gpc, gpc_count_); }
  /// How many clusters of `cluster_size` blocks the GPU holds at once. A cluster lies in one GPC.
  std::uint64_t count_resident_clusters(unsigned blocks_per_sm, unsigned cluster_size) const {
    std::uint64_t count = 0;
    for (unsigned gpc = 0; gpc < gpc_count_; ++gpc)
      count += std::uint64_t{count_sms_in_gpc(gpc)} * blocks_per_sm / cluster_size;
    return count;
  }

  unsigned get_sm_partition(unsigned sm) const { return sm % partition_count_; }
  unsigned get_slice_partition(unsigned slice) const {
    return slice * partition_count_ / slice_count_;
  }
  /// The position of `slice` in its partition's range, which it shares with its partners.
  unsigned get_index_in_partition(unsigned slice) const {
    return slice - get_first_slice(get_slice_partition(slice));
  }
  /// The slice of `partition` that holds replicas of the lines of `slice`: the one at the same
  /// offset in its range. There is none in the slice's own partition, or if that range is shorter.
  std::optional<unsigned> find_partner_slice(unsigned slice, unsigned partition) const {
    const unsigned partner = get_first_slice(partition) + get_index_in_partition(slice);
    if (partner == slice || partner >= get_first_slice(partition + 1)) return std::nullopt;
    return partner;
  }

 private:
  unsigned get_first_slice(unsigned partition) const {
    return ceil_div(partition * slice_count_, partition_count_);
  }

  unsigned sm_count_;
  unsigned gpc_count_;
  unsigned slice_count_;
  unsigned partition_count_;
};

}  // namespace gputlm
