#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "interconnect/control_protocols.h"
#include "interconnect/tlm/ports.h"
#include "interconnect/tlm/unit_socket.h"
#include "platforms/gpu/build_context.h"

namespace gputlm {

class DramController;
class L2Slice;

/// What is behind one output of the crossbar: an L2 slice and its DRAM channel, or an open socket
/// where GpuOptions leaves one of them out. An L2 partition (l2.partitions) has several of these.
///
/// It is not a module, so `l2_slice<index>` and `dram<index>` are children of the GPU.
class MemoryPartition {
 public:
  /// Binds a Bridge to the given port, and returns the bridge's output.
  using BridgeFactory = std::function<InitiatorPort&(InitiatorPort&)>;

  /// Binds `crossbar_output`, and registers the counters of the units.
  MemoryPartition(const BuildContext& context, unsigned index, InitiatorPort& crossbar_output,
                  const BridgeFactory& add_bridge);
  ~MemoryPartition();

  /// The bytes that each channel holds.
  static Bytes get_capacity(const Config& config);

  bool has_l2_slice() const { return l2_slice_ != nullptr; }
  /// Null where the part is left out.
  L2Slice* get_l2_slice() const { return l2_slice_.get(); }
  DramController* get_dram() const { return dram_.get(); }
  /// Requires has_l2_slice().
  void bind_flush_socket(UnitInitiator<FlushMessage>& socket);
  /// Binds the slice to and from its partners among `predecessors`, which has the memory partitions
  /// of all lower indices, in order.
  void bind_partners(const Floorplan& floorplan,
                     const std::vector<std::unique_ptr<MemoryPartition>>& predecessors);

  /// The socket for an external slice or channel. These throw InputError if ours is present.
  InitiatorPort& get_l2_socket();
  InitiatorPort& get_memory_socket();

 private:
  unsigned index_;
  std::unique_ptr<L2Slice> l2_slice_;
  std::unique_ptr<DramController> dram_;
  InitiatorPort* external_l2_socket_ = nullptr;
};

}  // namespace gputlm
