#pragma once

#include "interconnect/link/link_format.h"
#include "modules/common/param.h"

namespace gputlm {

/// PCI Express. Generations 3 to 5 pay for 128b/130b encoding, for the framing of each packet and
/// for the link layer's own packets. Generation 6 has all of those in 20 bytes of each 256-byte
/// flit. Replays after errors and power states are not modelled.
struct PcieConfig : ParamGroup {
  static constexpr Range kGenerations{3, 6};
  static constexpr Range kLanes{1, 32};

  Param generation{
      this, "generation", Unit::kCount,
      4,    kGenerations, "PCIe generation: 3, 4, 5 and 6 have 8, 16, 32 and 64 GT/s per lane"};
  Param lanes{this, "lanes", Unit::kCount,
              16,   kLanes,  "Lanes per PCIe link, unless the topology gives a link's lanes"};
  Param latency{this,
                "latency",
                Unit::kTime,
                450 * kNanosecond,
                {0, 1000 * kMicrosecond},
                "One-way PCIe latency between the host and a GPU, without switches"};
  Param switch_latency{this,
                       "switch_latency",
                       Unit::kTime,
                       150 * kNanosecond,
                       {0, 1000 * kMicrosecond},
                       "Latency that each PCIe switch on a route adds to pcie.latency"};
  Param switch_lanes{this, "switch_lanes", Unit::kCount,
                     144,  {2, 4096},      "Total lanes of a PCIe switch, including its uplink"};
  Param max_payload{this, "max_payload",        Unit::kBytes,
                    256,  {64, 4 * kKiB, true}, "Maximum data payload of one PCIe packet"};
  Param max_completion{
      this,
      "max_completion",
      Unit::kBytes,
      4 * kKiB,
      {64, 4 * kKiB, true},
      "Maximum data payload of one PCIe read completion, if less than pcie.max_payload"};
  Param max_read_request{this, "max_read_request",    Unit::kBytes,
                         512,  {128, 4 * kKiB, true}, "Maximum size of one PCIe read request"};
  Param packet_overhead{this,
                        "packet_overhead",
                        Unit::kBytes,
                        24,
                        {16, 256},
                        "Overhead of a PCIe request packet: its header, and 8 bytes of framing and "
                        "CRC that generation 6 omits; a completion has 4 bytes less"};
  Param ack_interval{this,
                     "ack_interval",
                     Unit::kBytes,
                     184,
                     {32, kMiB},
                     "Bytes on a PCIe link per 16 bytes of acknowledgement and flow-control "
                     "packets, for generations 3 to 5"};
  Param tags{this, "tags",     Unit::kCount,
             768,  {1, 16384}, "Maximum outstanding PCIe read requests of one GPU"};
  Param buffer{this,
               "buffer",
               Unit::kBytes,
               128 * kKiB,
               {256, 64 * kMiB},
               "Flow-control credits of a PCIe receiver: its buffer size for posted requests, and "
               "again for non-posted requests"};

  /// Each way, after line encoding and before any other overhead.
  double raw_bytes_per_second() const;
  LinkFormat format() const;
};

}  // namespace gputlm
