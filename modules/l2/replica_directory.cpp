#include "modules/l2/replica_directory.h"

#include <utility>

namespace gputlm {

ReplicaDirectory::ReplicaDirectory(const Floorplan& floorplan, unsigned slice_index,
                                   std::uint64_t partner_partitions, Send send)
    : floorplan_(floorplan),
      own_partition_(floorplan.get_slice_partition(slice_index)),
      partner_partitions_(partner_partitions),
      send_(std::move(send)) {}

inline void ReplicaDirectory::replicate(unsigned partition, L2LineState& state,
                                        ReplicaMessage& message) {
  if ((partner_partitions_ & bit(partition)) == 0) return;
  message.line = get_replica_address(message.line);
  message.is_current = (state.replica_partitions & bit(partition)) != 0;
  send_(partition, message);
  state.replica_partitions |= bit(partition);
}

ReplicaDirectory::Distance ReplicaDirectory::access_line(Address line, SectorMask sectors,
                                                         bool is_read, const Origin& origin,
                                                         L2LineState& state, Cycles cycle) {
  const unsigned partition = floorplan_.get_sm_partition(origin.sm);
  if (origin.sm == Origin::kNoSm || partition == own_partition_) return Distance::kLocal;
  ReplicaMessage message{line, sectors, false, origin, cycle};
  if (is_read) replicate(partition, state, message);
  return message.hit ? Distance::kReplicaHit : Distance::kFar;
}

void ReplicaDirectory::warm_replica(Address line, L2LineState& state) {
  ReplicaMessage message{line, low_bits(kSectorsPerLine), false, {}, 0, true};
  replicate(untimed_read_count_++ % floorplan_.get_partition_count(), state, message);
}

void ReplicaDirectory::update_replica(ReplicaMessage& message, L2LineState& replica) {
  if (!message.is_current) replica.valid = 0;
  message.hit = (message.sectors & ~replica.valid) == 0;
  replica.valid |= message.sectors;
}

}  // namespace gputlm
