#pragma once

#include <deque>
#include <map>
#include <memory>
#include <tlm>
#include <vector>

#include "interconnect/link/link_format.h"
#include "interconnect/noc/route_table.h"
#include "platforms/config/topology.h"

namespace gputlm {

class Clock;
class Gpu;
struct GpuOptions;
class Host;
class Link;
class Router;

/// The links, switches and root complex of a topology, bound to the host and the GPUs.
class Fabric : public sc_core::sc_module {
 public:
  /// A link, or the NVLinks between the same two chips. `down` leads from the edge's first end.
  struct Connection {
    Topology::Edge edge;
    bool is_nvlink;
    const Link* link;
  };
  /// Where a link has been left out. Bind something that passes requests from each end to the
  /// other.
  struct Gap {
    Topology::Edge edge;
    tlm::tlm_initiator_socket<>& from_first;
    tlm::tlm_target_socket<>& to_second;
    tlm::tlm_initiator_socket<>& from_second;
    tlm::tlm_target_socket<>& to_first;
  };

  /// Links are numbered as the topology has them, those of PCIe first.
  Fabric(const sc_core::sc_module_name& name, Clock& clock, const Config& config,
         const Topology& topology, const GpuOptions& options, Host& host, std::deque<Gpu>& gpus);
  ~Fabric() override;

  /// What a GPU must be built with to fit.
  static NvLinkPorts nvlinks_of(const Topology& topology, GpuIndex gpu);
  const std::vector<Connection>& connections() const { return connections_; }
  const std::vector<Gap>& gaps() const { return gaps_; }
  /// The number of cycles by which chips can run ahead: the minimum latency of a link, or 1 if a
  /// part is left out, since external parts need SystemC's time.
  Cycles get_quantum() const { return quantum_; }
  /// With a quantum above 1, each switch has its own clock.
  const std::map<Node, std::unique_ptr<Clock>>& get_switch_clocks() const { return switch_clocks_; }

 private:
  Cycles compute_min_latency(const Topology& topology) const;
  Clock& get_clock(Node node) const;
  void add_router(Node node, RouteTable routes, unsigned ports);
  void add_links(const Topology::Network& network, bool is_nvlink, const GpuOptions& options,
                 std::deque<Gpu>& gpus);
  LinkFormat format_of(const Topology::Edge& edge, bool is_nvlink) const;

  Clock& clock_;
  const Config& config_;
  Cycles quantum_;
  std::map<Node, std::unique_ptr<Clock>> switch_clocks_;
  std::map<Node, std::unique_ptr<Router>> routers_;  // The host's is the root complex.
  std::vector<std::unique_ptr<Link>> links_;
  std::vector<Connection> connections_;
  std::vector<Gap> gaps_;
  std::vector<std::unique_ptr<sc_core::sc_module>> gap_probes_;
};

}  // namespace gputlm
