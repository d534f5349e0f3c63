#include "platforms/config/topology.h"

#include <fmt/format.h>

#include <algorithm>
#include <deque>
#include <set>
#include <utility>

#include "modules/common/error.h"

namespace gputlm {
namespace {

constexpr Node kHost{Node::kHost};
Node gpu(GpuIndex index) { return {Node::kGpu, index}; }

[[noreturn]] void refuse(const std::string& reason) { throw InputError("topology: " + reason); }

/// Refuses with "<the names>: <reason>" unless there are none.
void refuse_any(const std::vector<std::string>& names, const std::string& reason) {
  if (!names.empty()) refuse(fmt::format("{}: {}", fmt::join(names, ", "), reason));
}

Wiring::Links root_ports(unsigned gpus) {
  Wiring::Links links;
  for (GpuIndex index = 0; index < gpus; ++index) links[{kHost, gpu(index)}] = {};
  return links;
}

/// Every pair has a link, and the ports left over go round the pairs again, nearest first.
Wiring::Links full_mesh(unsigned gpus, unsigned ports) {
  Wiring::Links links;
  unsigned used = 0;
  for (unsigned turn = 0; gpus > 1; ++turn) {
    const unsigned step = turn % (gpus / 2) + 1;
    const bool opposite = 2 * step == gpus;
    used += opposite ? 1 : 2;
    if (used > ports && turn >= gpus / 2) break;
    for (GpuIndex index = 0; index < (opposite ? step : gpus); ++index)
      ++links[std::minmax({gpu(index), gpu((index + step) % gpus)})].count;
  }
  return links;
}

/// As few switches as have the ports, each linked to every GPU.
Wiring::Links one_tier(unsigned gpus, const NvLinkConfig& config) {
  Wiring::Links links;
  const unsigned switches =
      ceil_div(config.ports, std::max<std::uint64_t>(config.switch_ports / gpus, 1));
  for (GpuIndex index = 0; gpus > 1 && index < gpus; ++index) {
    for (unsigned port = 0; port < config.ports; ++port)
      ++links[{gpu(index), {Node::kNvSwitch, port % switches}}].count;
  }
  return links;
}

/// "gpu0 (14 links)" for each node of the kind whose links are wider in all than `most`.
std::vector<std::string> overfull(const std::vector<Topology::Edge>& edges, Node::Kind kind,
                                  unsigned most) {
  std::map<Node, unsigned> used;
  for (const Topology::Edge& edge : edges) {
    for (const Node node : {edge.first, edge.second}) used[node] += edge.width.count;
  }
  std::vector<std::string> names;
  for (const auto& [node, count] : used) {
    if (node.kind == kind && count > most)
      names.push_back(fmt::format("{} ({} {})", node.name(), count,
                                  kind == Node::kPcieSwitch ? "lanes" : "links"));
  }
  return names;
}

}  // namespace

void Topology::Network::build(const Wiring::Links& links, unsigned gpus) {
  for (const auto& [ends, width] : links) {
    const auto is_absent = [gpus](Node node) {
      return node.kind == Node::kGpu && node.index >= gpus;
    };
    if (is_absent(ends.first) || is_absent(ends.second)) continue;
    for (const Node node : {ends.first, ends.second}) ports_[node].push_back(edges_.size());
    edges_.push_back({ends.first, ends.second, width});
  }
  for (const auto& [target, unused] : ports_) {
    if (target.is_switch()) continue;
    std::map<Node, unsigned>& distances = distances_[target] = {{target, 0}};
    for (std::deque<Node> open{target}; !open.empty(); open.pop_front()) {
      for (const unsigned edge : ports_[open.front()]) {
        const Node next = edges_[edge].other_than(open.front());
        if (distances.emplace(next, distances[open.front()] + 1).second && next.kind != Node::kGpu)
          open.push_back(next);
      }
    }
  }
}

const std::vector<unsigned>& Topology::Network::ports(Node node) const {
  static const auto& none = *new std::vector<unsigned>;
  const auto found = ports_.find(node);
  return found != ports_.end() ? found->second : none;
}

unsigned Topology::Network::distance(Node from, Node target) const {
  const auto distances = distances_.find(target);
  if (distances == distances_.end()) return 0;
  const auto found = distances->second.find(from);
  return found != distances->second.end() ? found->second : 0;
}

std::vector<unsigned> Topology::Network::ports_towards(Node from, Node target) const {
  std::vector<unsigned> chosen;
  const unsigned own = distance(from, target);
  const std::vector<unsigned>& all = ports(from);
  for (unsigned port = 0; own != 0 && port < all.size(); ++port) {
    const Node next = edges_[all[port]].other_than(from);
    if (own == 1 ? next == target : next.kind != Node::kGpu && distance(next, target) == own - 1)
      chosen.push_back(port);
  }
  return chosen;
}

std::vector<Node> Topology::Network::switches() const {
  std::vector<Node> nodes;
  for (const auto& [node, edges] : ports_) {
    if (node.is_switch()) nodes.push_back(node);
  }
  return nodes;
}

Topology::Topology(const Config& config) : gpus_(config.system.gpus) {
  const Wiring wiring = config.wiring_in_force();
  Wiring::Links pcie = wiring.pcie.empty() ? root_ports(gpus_) : wiring.pcie;
  for (auto& [ends, width] : pcie) {
    if (width.count == 0) width.count = config.pcie.lanes;
    if (width.generation == 0) width.generation = config.pcie.generation;
  }
  pcie_.build(pcie, gpus_);
  check_pcie(config);
  check_routes(pcie_);
  if (config.system.kind() == SystemConfig::kPcie) return;
  if (gpus_ > 1 && config.nvlink.ports == 0)
    refuse(
        fmt::format("system.fabric is '{}', but nvlink.ports is 0; set nvlink.ports, or set "
                    "system.fabric to pcie",
                    config.system.fabric.text()));
  nvlink_.build(!wiring.nvlink.empty() ? wiring.nvlink
                : config.system.kind() == SystemConfig::kNvLink
                    ? full_mesh(gpus_, config.nvlink.ports)
                    : one_tier(gpus_, config.nvlink),
                gpus_);
  check_nvlink(config);
  check_routes(nvlink_);
}

unsigned Topology::nvlinks_between(GpuIndex from, GpuIndex to) const {
  unsigned links = 0;
  for (const unsigned port : nvlink_.ports_towards(gpu(from), gpu(to)))
    links += nvlink_.edges_[nvlink_.ports(gpu(from))[port]].width.count;
  return links;
}

/// It also turns each edge to lead away from the host.
void Topology::check_pcie(const Config& config) {
  std::vector<std::string> forked;
  std::vector<std::string> unreachable;
  std::vector<Node> nodes = pcie_.switches();
  for (GpuIndex index = gpus_; index-- > 0;) nodes.insert(nodes.begin(), gpu(index));
  for (const Node node : nodes) {
    if (node.kind == Node::kGpu && pcie_.ports(node).size() > 1)
      forked.push_back(fmt::format("{} ({} links)", node.name(), pcie_.ports(node).size()));
    if (pcie_.distance(node, kHost) == 0) unreachable.push_back(node.name());
  }
  refuse_any(forked, "a GPU has only one PCIe port");
  refuse_any(unreachable, "unreachable from the host over PCIe");
  refuse_any(overfull(pcie_.edges_, Node::kPcieSwitch, config.pcie.switch_lanes),
             fmt::format("exceeds pcie.switch_lanes={}", config.pcie.switch_lanes.value()));
  std::set<Node> children;
  for (Edge& edge : pcie_.edges_) {
    const unsigned first = pcie_.distance(edge.first, kHost);
    const unsigned second = pcie_.distance(edge.second, kHost);
    if (first > second) std::swap(edge.first, edge.second);
    if (first == second || !children.insert(edge.second).second)
      refuse(fmt::format("PCIe must be a tree, but the link from {} to {} closes a loop",
                         edge.first.name(), edge.second.name()));
  }
}

void Topology::check_nvlink(const Config& config) const {
  refuse_any(overfull(nvlink_.edges_, Node::kGpu, config.nvlink.ports),
             fmt::format("exceeds nvlink.ports={}", config.nvlink.ports.value()));
  refuse_any(overfull(nvlink_.edges_, Node::kNvSwitch, config.nvlink.switch_ports),
             fmt::format("exceeds nvlink.switch_ports={}", config.nvlink.switch_ports.value()));
  // With direct links, GPUs that are not neighbours use PCIe. Those that the wiring links only to
  // GPUs that are left out are not at fault.
  std::set<Node> wired;
  for (const auto& [ends, width] : config.wiring_in_force().nvlink)
    wired.insert({ends.first, ends.second});
  const bool switched = config.system.kind() == SystemConfig::kNvSwitch;
  std::vector<std::string> unlinked;
  for (GpuIndex index = 0; gpus_ > 1 && index < gpus_; ++index) {
    if (nvlink_.ports(gpu(index)).empty() && wired.count(gpu(index)) == 0)
      unlinked.push_back(gpu(index).name());
  }
  refuse_any(unlinked, "unreachable over NVLink; add links, or set system.fabric to pcie");
  for (GpuIndex from = 0; switched && from < gpus_; ++from) {
    for (GpuIndex to = from + 1; to < gpus_; ++to) {
      if (nvlink_.distance(gpu(from), gpu(to)) == 0) unlinked.push_back(gpu(to).name());
    }
    refuse_any(unlinked, fmt::format("unreachable from {} over NVLink", gpu(from).name()));
  }
}

/// Links have no virtual channels, so routes that wait for each other in a circle could deadlock.
void Topology::check_routes(const Network& network) const {
  using Hop = std::pair<Node, Node>;
  std::map<Hop, std::set<Hop>> next_hops;
  for (GpuIndex index = 0; index < gpus_; ++index) {
    const Node target = gpu(index);
    std::set<Hop> seen;
    std::deque<Hop> open;
    const auto leave = [&](Node node, const Hop* arrived) {
      for (const unsigned port : network.ports_towards(node, target)) {
        const Hop hop{node, network.edges_[network.ports(node)[port]].other_than(node)};
        if (arrived != nullptr && arrived->first.is_switch()) next_hops[*arrived].insert(hop);
        if (seen.insert(hop).second) open.push_back(hop);
      }
    };
    for (unsigned other = 0; other <= gpus_; ++other) {
      const Node source = other < gpus_ ? gpu(other) : kHost;
      if (network.distance(source, target) > kMaxSwitchesOnRoute + 1)
        refuse(fmt::format("the route from {} to {} crosses {} switches; the maximum is {}",
                           source.name(), target.name(), network.distance(source, target) - 1,
                           kMaxSwitchesOnRoute));
      leave(source, nullptr);
    }
    for (; !open.empty(); open.pop_front()) leave(open.front().second, &open.front());
  }
  // Hops that lead only out of the graph are dropped until none does; what remains waits in a
  // circle.
  for (std::size_t before = 0; std::exchange(before, next_hops.size()) != next_hops.size();) {
    for (auto hop = next_hops.begin(); hop != next_hops.end();) {
      const bool leads_on =
          std::any_of(hop->second.begin(), hop->second.end(),
                      [&](const Hop& next) { return next_hops.count(next) != 0; });
      hop = leads_on ? std::next(hop) : next_hops.erase(hop);
    }
  }
  std::set<std::string> names;
  for (const auto& [hop, next] : next_hops) names.insert(hop.second.name());
  refuse_any({names.begin(), names.end()},
             "the shortest routes through these switches have a cyclic channel dependency, which "
             "could deadlock; arrange the switches in tiers");
}

}  // namespace gputlm
