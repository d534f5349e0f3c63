#pragma once

#include "interconnect/tlm/record_ports.h"
#include "modules/l2/replica_directory.h"
#include "modules/l2/writeback_buffer.h"

namespace gputlm {

/// What an L2 slice does in no simulated time: debug transport that is coherent with its lines, and
/// the warming of lines that untimed blocks have used. It reaches memory by debug transport.
class UntimedAccess {
 public:
  /// The references must outlive it.
  UntimedAccess(const L2Config& config, L2Lines& lines, WritebackBuffer& writebacks,
                ReplicaDirectory& replicas, RecordInitiator& to_memory);

  /// For a debug read or write that memory has served: a read takes any newer data from the lines
  /// and the write-back buffer, and a write updates both.
  void merge_cached_data(Payload& payload);
  /// For a kWarmCommand. Leaves each line in its range as a timed access would have.
  void warm_lines(const Payload& payload);
  /// Like L2Lines::allocate_way, with an untimed write-back of the victim.
  L2Lines::Slot allocate_way(Address line);

 private:
  void warm_line(Address line, const Byte* marks, Bytes mark_count);
  void transfer_sectors(tlm::tlm_command command, L2Lines::Slot slot, SectorMask sectors);
  void write_back(L2Lines::Slot slot);

  const L2Config& config_;
  L2Lines& lines_;
  WritebackBuffer& writebacks_;
  ReplicaDirectory& replicas_;
  RecordInitiator& to_memory_;
};

}  // namespace gputlm
