#include "platforms/system/fabric.h"

#include <algorithm>
#include <string>

#include "interconnect/noc/router.h"
#include "interconnect/tlm/probe.h"
#include "modules/host/host.h"
#include "modules/sampling/copy_sampler.h"
#include "platforms/gpu/gpu.h"
#include "platforms/gpu/link_counters.h"

namespace gputlm {
namespace {

/// Transactions at each input of a switch, beside those in its link's buffer.
constexpr unsigned kSwitchQueue = 32;

RouteTable routes_of(const Topology::Network& network, Node node, unsigned gpus, bool is_nvlink) {
  RouteTable table{{}, node.index + (node.is_switch() ? Node::kMostOfAKind : 0)};
  for (unsigned window = 0; window <= gpus; ++window) {
    const Node target = window == 0 ? Node{Node::kHost} : Node{Node::kGpu, window - 1};
    std::vector<unsigned>& ports = table.ports.emplace_back();
    for (const unsigned port : network.ports_towards(node, target)) {
      const unsigned links = network.edges()[network.ports(node)[port]].width.count;
      ports.insert(ports.end(), is_nvlink ? links : 1, port);
    }
  }
  return table;
}

}  // namespace

NvLinkPorts Fabric::nvlinks_of(const Topology& topology, GpuIndex gpu) {
  const Node node{Node::kGpu, gpu};
  return {static_cast<unsigned>(topology.nvlink().ports(node).size()),
          routes_of(topology.nvlink(), node, topology.gpus(), true)};
}

Fabric::Fabric(const sc_core::sc_module_name& name, Clock& clock, const Config& config,
               const Topology& topology, const GpuOptions& options, Host& host,
               std::deque<Gpu>& gpus)
    : sc_module(name),
      clock_(clock),
      config_(config),
      quantum_(options.left_out.empty() ? compute_min_latency(topology) : 1) {
  const Node root{Node::kHost};
  const unsigned own_port = topology.pcie().ports(root).size();
  RouteTable routes = routes_of(topology.pcie(), root, topology.gpus(), false);
  routes.ports[0] = {own_port};
  add_router(root, routes, own_port + 1);
  host.to_device.bind(routers_.at(root)->inputs[own_port]);
  routers_.at(root)->outputs[own_port].bind(host.memory);

  for (const bool is_nvlink : {false, true}) {
    const Topology::Network& network = is_nvlink ? topology.nvlink() : topology.pcie();
    for (const Node node : network.switches()) {
      if (quantum_ > 1)
        switch_clocks_[node] =
            std::make_unique<Clock>((node.name() + "_clock").c_str(), clock.frequency());
      add_router(node, routes_of(network, node, topology.gpus(), is_nvlink),
                 network.ports(node).size());
    }
    add_links(network, is_nvlink, options, gpus);
  }
  for (const std::unique_ptr<Link>& link : links_) {
    if (!options.copy_sampler) break;
    for (Link::Direction* direction : {&link->down, &link->up})
      options.copy_sampler->get_link_counters().add_counters(direction->list_counters());
  }
  options.require_below(Part::kLink, links_.size() + gaps_.size());
}

Fabric::~Fabric() = default;

Cycles Fabric::compute_min_latency(const Topology& topology) const {
  Picoseconds min_latency = ~Picoseconds{0};
  for (const bool is_nvlink : {false, true}) {
    for (const Topology::Edge& edge : (is_nvlink ? topology.nvlink() : topology.pcie()).edges())
      min_latency = std::min(min_latency, format_of(edge, is_nvlink).latency);
  }
  return std::max<Cycles>(clock_.cycles_in(min_latency), 1);
}

/// The clock of the root complex or of a switch.
Clock& Fabric::get_clock(Node node) const {
  const auto own = switch_clocks_.find(node);
  return own != switch_clocks_.end() ? *own->second : clock_;
}

void Fabric::add_router(Node node, RouteTable routes, unsigned ports) {
  routers_[node] = std::make_unique<Router>(
      node.is_switch() ? node.name().c_str() : "root_complex", get_clock(node),
      Router::Shape{std::vector<Router::Input>(ports, {kSwitchQueue}), std::vector<double>(ports)},
      [routes = std::move(routes)](Address address, Bytes size) {
        return Router::Place{routes.port_for(address, size), address};
      });
}

void Fabric::add_links(const Topology::Network& network, bool is_nvlink, const GpuOptions& options,
                       std::deque<Gpu>& gpus) {
  struct End {
    tlm::tlm_initiator_socket<>& from;
    tlm::tlm_target_socket<>& to;
    Clock& clock;
    Gpu* gpu;
    unsigned port = 0;
  };
  std::map<Node, unsigned> ports_used;
  const auto end_at = [&](Node node) {
    const unsigned port = ports_used[node]++;
    if (node.kind != Node::kGpu)
      return End{routers_.at(node)->outputs[port], routers_.at(node)->inputs[port], get_clock(node),
                 nullptr};
    Gpu& gpu = gpus[node.index];
    return End{is_nvlink ? gpu.to_nvlink[port] : gpu.to_pcie,
               is_nvlink ? gpu.from_nvlink[port] : gpu.from_pcie, gpu.clock(), &gpu, port};
  };
  const auto attach = [is_nvlink](const End& end, Link::Direction& outward,
                                  Link::Direction& inward) {
    end.from.bind(outward.in);
    inward.out.bind(end.to);
    if (end.gpu != nullptr)
      add_link_counters(end.gpu->counters(), is_nvlink, end.port, {outward.stats(), outward.load()},
                        {inward.get_receiver_stats(), inward.get_receiver_load()});
  };
  // Puts probes between a GPU and an external link, and returns the sockets that remain open.
  const auto probe_gap = [&](const End& end, const Topology::Edge& edge) {
    if (end.gpu == nullptr) return end;
    const auto add_probe = [this]() -> Probe<>& {
      const std::string probe_name = "gap_probe" + std::to_string(gap_probes_.size());
      return static_cast<Probe<>&>(
          *gap_probes_.emplace_back(std::make_unique<Probe<>>(probe_name.c_str())));
    };
    Probe<>& outward = add_probe();
    Probe<>& inward = add_probe();
    end.from.bind(outward.in);
    inward.out.bind(end.to);
    count_external_link(end.gpu->counters(), is_nvlink, end.port, format_of(edge, is_nvlink),
                        outward.monitors, inward.monitors);
    return End{outward.out, inward.in, end.clock, end.gpu, end.port};
  };
  for (const Topology::Edge& edge : network.edges()) {
    const End first = end_at(edge.first);
    const End second = end_at(edge.second);
    if (options.leaves_out(Part::kLink, links_.size() + gaps_.size())) {
      const End open_first = probe_gap(first, edge);
      const End open_second = probe_gap(second, edge);
      gaps_.push_back({edge, open_first.from, open_second.to, open_second.from, open_first.to});
      continue;
    }
    Link& link = *links_.emplace_back(
        std::make_unique<Link>((edge.first.name() + "_" + edge.second.name()).c_str(), first.clock,
                               second.clock, format_of(edge, is_nvlink)));
    attach(first, link.down, link.up);
    attach(second, link.up, link.down);
    connections_.push_back({edge, is_nvlink, &link});
  }
}

/// The links of a route share its latency so that it comes to the end-to-end one, plus that of
/// each switch.
LinkFormat Fabric::format_of(const Topology::Edge& edge, bool is_nvlink) const {
  PcieConfig pcie = config_.pcie;
  if (!is_nvlink) {
    pcie.lanes.set(edge.width.count);
    pcie.generation.set(edge.width.generation);
  }
  LinkFormat format = is_nvlink ? config_.nvlink.format(edge.width.count) : pcie.format();
  const Picoseconds in_switch = is_nvlink ? config_.nvlink.switch_latency : pcie.switch_latency;
  const auto share_of = [&](Node node) { return node.is_switch() ? in_switch : format.latency; };
  format.latency = (share_of(edge.first) + share_of(edge.second)) / 2;
  if (edge.second.kind != Node::kGpu) format.tags = 0;
  return format;
}

}  // namespace gputlm
