#include "interconnect/noc/cluster_network.h"

#include <fmt/core.h>

#include <algorithm>

namespace gputlm {

ClusterNetwork::ClusterNetwork(const sc_core::sc_module_name& name, const Config& config,
                               const Floorplan& floorplan, unsigned gpc)
    : sc_module(name),
      latency_(config.latency),
      width_(config.width),
      floorplan_(floorplan),
      ports_(floorplan.count_sms_in_gpc(gpc)) {
  for (Port& port : ports_) {
    sms.emplace_back(fmt::format("sm{}", sms.size()).c_str()).on_message =
        [this, &port](ClusterMessage& message) { on_message(port, message); };
  }
}

void ClusterNetwork::on_message(Port& port, ClusterMessage& message) {
  if (message.kind == ClusterMessage::kPublish) {
    return port.unpublished.publish(
        [this](ClusterMessage& sent) { sms[floorplan_.get_index_in_gpc(sent.to)].send(sent); });
  }
  message.started_at = message.cycle;
  if (message.kind != ClusterMessage::kMulticast) {
    message.started_at = std::max(message.cycle, port.free_at);
    port.free_at = message.started_at + std::max<Cycles>(ceil_div(message.bytes, width_), 1);
    message.cycle = port.free_at - 1;
  }
  message.cycle += latency_;
  port.unpublished.push(message);
  ++port.stats.messages;
  port.stats.bytes += message.bytes;
}

}  // namespace gputlm
