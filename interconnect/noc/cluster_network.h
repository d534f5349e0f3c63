#pragma once

#include <deque>

#include "interconnect/kernel/window_buffer.h"
#include "interconnect/noc/cluster_network_config.h"
#include "interconnect/tlm/unit_socket.h"
#include "interconnect/unit_protocols.h"
#include "modules/common/counter.h"
#include "modules/common/floorplan.h"

namespace gputlm {

/// What joins the SMs of a GPC, for clusters. Each SM sends in order through a port of its own, and
/// the only other contention is for the receiver's shared memory.
class ClusterNetwork : public sc_core::sc_module {
 public:
  /// By Floorplan::get_index_in_gpc.
  std::deque<UnitTarget<ClusterMessage>> sms;

  using Config = ClusterNetworkConfig;
  struct Stats : CounterGroup {
    Counter messages{this, "messages",
                     "Messages sent on the cluster network: remote accesses, their responses, bulk "
                     "copy data and barrier arrivals"};
    Counter bytes{this, "bytes", "Bytes of data sent on the cluster network"};
  };

  ClusterNetwork(const sc_core::sc_module_name& name, const Config& config,
                 const Floorplan& floorplan, unsigned gpc);
  const Stats& stats(unsigned number) const { return ports_[number].stats; }

 private:
  /// Only its own SM touches one within a window.
  struct Port {
    Cycles free_at = 0;
    WindowBuffer<ClusterMessage> unpublished;
    Stats stats;
  };

  void on_message(Port& port, ClusterMessage& message);

  Cycles latency_;
  Bytes width_;
  Floorplan floorplan_;
  std::deque<Port> ports_;
};

}  // namespace gputlm
