#pragma once

#include "interconnect/link/link_format.h"
#include "modules/common/param.h"

namespace gputlm {

/// NVLink. A packet is a header and whole flits of data, and every write is acknowledged.
/// Byte-enable flits, header compression and reduction in a switch are not modelled.
struct NvLinkConfig : ParamGroup {
  static constexpr Bytes kFlit = 16;

  Param ports{this, "ports", Unit::kCount,
              12,   {0, 64}, "NVLinks per GPU: 6, 12 and 18 in NVLink generations 2, 3 and 4"};
  Param rate{this,
             "rate",
             Unit::kBandwidth,
             25'000'000'000,
             {1'000'000, 10'000'000'000'000},
             "Bandwidth of one NVLink in each direction, which is equal in generations 2 to 4"};
  Param latency{this,
                "latency",
                Unit::kTime,
                650 * kNanosecond,
                {0, 1000 * kMicrosecond},
                "One-way NVLink latency between two GPUs, without switches"};
  Param switch_latency{this,
                       "switch_latency",
                       Unit::kTime,
                       300 * kNanosecond,
                       {0, 1000 * kMicrosecond},
                       "Latency that each NVSwitch on a route adds to nvlink.latency"};
  Param switch_ports{this, "switch_ports", Unit::kCount, 36, {2, 4096}, "NVLinks per NVSwitch"};
  Param header_flits{
      this,
      "header_flits",
      Unit::kCount,
      1,
      {1, 16},
      "16-byte flits in the header of an NVLink packet; a read request is only a header"};
  Param max_payload{this, "max_payload",           Unit::kBytes,
                    256,  {kFlit, 4 * kKiB, true}, "Maximum data payload of one NVLink packet"};
  Param buffer{this,
               "buffer",
               Unit::kBytes,
               48 * kKiB,
               {256, 64 * kMiB},
               "Flow-control credits of each NVLink's receiver: its buffer size for writes, and "
               "again for read requests"};

  /// Of `links` links between the same two chips.
  LinkFormat format(unsigned links) const {
    const LinkFormat::Packets packets{header_flits * kFlit, max_payload};
    return {static_cast<double>(rate * links),
            latency,
            packets,
            packets,
            max_payload,
            kFlit,
            buffer * links,
            links};
  }
};

}  // namespace gputlm
