#pragma once

#include "interconnect/noc/hub_config.h"
#include "interconnect/noc/route_table.h"
#include "interconnect/noc/router.h"
#include "interconnect/tlm/line_splitter.h"

namespace gputlm {

/// Where a GPU meets its links. What goes out takes NVLink if that leads to its target, and
/// otherwise PCIe. What comes in goes to the registers, or by lines to the L2.
class Hub : public sc_core::sc_module {
  Router outbound_;
  Router inbound_;
  LineSplitter splitter_;

 public:
  using Config = HubConfig;

  /// It has a socket for each of `engines` copy engines, which is `engine_width` wide.
  Hub(const sc_core::sc_module_name& name, Clock& clock, const Config& config,
      const NvLinkPorts& nvlinks, unsigned engines, Bytes engine_width);

  TargetPort& from_crossbar() { return outbound_.inputs[0]; }
  TargetPort& from_command_processor() { return outbound_.inputs[1]; }
  TargetPort& from_mmu() { return outbound_.inputs[2]; }
  TargetPort& from_copy_engine(unsigned engine) { return outbound_.inputs[3 + engine]; }
  InitiatorPort& to_pcie() { return outbound_.outputs[kPcie]; }
  InitiatorPort& to_mmu() { return outbound_.outputs[kMmu]; }
  InitiatorPort& to_nvlink(unsigned port) { return outbound_.outputs[kFirstNvLink + port]; }

  TargetPort& from_pcie() { return inbound_.inputs[0]; }
  TargetPort& from_nvlink(unsigned port) { return inbound_.inputs[1 + port]; }
  InitiatorPort& to_registers() { return inbound_.outputs[kRegisters]; }
  InitiatorPort& to_crossbar() { return splitter_.out; }

 private:
  enum Outbound : unsigned { kPcie, kMmu, kFirstNvLink };
  enum Inbound : unsigned { kRegisters, kMemory, kInboundTargets };

  static Router::Place decode_outbound(const RouteTable& routes, Address address, Bytes size);
  static Router::Place decode_inbound(Address address, Bytes size);
};

}  // namespace gputlm
