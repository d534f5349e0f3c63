#pragma once

#include <functional>

#include "interconnect/control_protocols.h"
#include "modules/common/floorplan.h"
#include "modules/l2/l2_lines.h"

namespace gputlm {

/// Tracks, for an L2 slice's own lines, which other partitions hold a replica. A replica is only a
/// tag in the partner slice: it occupies a way there and saves l2.far_latency, while the data
/// always comes from the home slice. A write makes the replicas stale by clearing the home's bits.
class ReplicaDirectory {
 public:
  enum class Distance { kLocal, kReplicaHit, kFar };
  using Send = std::function<void(unsigned partition, ReplicaMessage&)>;

  /// `send` reaches the partner in each partition of the mask `partner_partitions`.
  ReplicaDirectory(const Floorplan& floorplan, unsigned slice_index,
                   std::uint64_t partner_partitions, Send send);

  bool is_partitioned() const { return floorplan_.get_partition_count() != 1; }
  /// For a request of `origin` to a line of this slice. A read leaves a replica near its SM.
  Distance access_line(Address line, SectorMask sectors, bool is_read, const Origin& origin,
                       L2LineState& state, Cycles cycle);
  /// The partition in which a read of `origin` would look for a replica, if any.
  std::optional<unsigned> find_replica_partition(const Origin& origin) const {
    const unsigned partition = floorplan_.get_sm_partition(origin.sm);
    if (origin.sm == Origin::kNoSm || (partner_partitions_ & bit(partition)) == 0)
      return std::nullopt;
    return partition;
  }
  /// The address under which a partner keeps a replica of `line`.
  Address get_replica_address(Address line) const {
    return line | Address{own_partition_ + 1} << kHomePartitionShift;
  }
  /// An untimed read has no SM, so it is attributed to the partitions round-robin.
  void warm_replica(Address line, L2LineState& state);

  /// At the partner: answers `message` from the replica's tag, and adds the sectors to it.
  static void update_replica(ReplicaMessage& message, L2LineState& replica);

 private:
  /// A replica's tag has its home partition above the bits of any slice's own addresses.
  static constexpr unsigned kHomePartitionShift = 58;

  void replicate(unsigned partition, L2LineState& state, ReplicaMessage& message);

  Floorplan floorplan_;
  unsigned own_partition_;
  std::uint64_t partner_partitions_;
  unsigned untimed_read_count_ = 0;
  Send send_;
};

}  // namespace gputlm
