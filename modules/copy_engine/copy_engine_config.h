#pragma once

#include "interconnect/control_protocols.h"
#include "modules/common/param.h"

namespace gputlm {

struct CopyEngineConfig : ParamGroup {
  Param chunk{this,
              "chunk",
              Unit::kBytes,
              2 * kKiB,
              {kLineBytes, 64 * kKiB, true},
              "Size of the chunks into which a copy engine splits a copy; each takes one buffer"};
  Param setup{this,
              "setup",
              Unit::kTime,
              1400 * kNanosecond,
              {0, 1000 * kMicrosecond},
              "Copy engine latency from the start of a copy or fill to its first access"};
  Param host_buffers{
      this,         "host_buffers",
      Unit::kCount, 80,
      {1, 65536},   "Maximum outstanding chunks of a copy engine in a copy to or from the host"};
  Param device_buffers{
      this,         "device_buffers",
      Unit::kCount, 384,
      {1, 65536},   "Maximum outstanding chunks of a copy engine in a copy or fill within the GPU"};
  Param peer_buffers{
      this,         "peer_buffers",
      Unit::kCount, 640,
      {1, 65536},   "Maximum outstanding chunks of a copy engine in a copy to or from another GPU"};
  Param peer_engines{this,
                     "peer_engines",
                     Unit::kCount,
                     2,
                     {1, 64},
                     "Copy engines for copies between GPUs, in addition to one each for "
                     "host-to-device, device-to-host and local copies"};
  Param link_width{
      this,
      "link_width",
      Unit::kBytes,
      256,
      {1, 64 * kKiB},
      "Bytes per cycle in each direction between one copy engine and the PCIe or NVLink links"};
  Param width{
      this,           "width",
      Unit::kBytes,   2 * kKiB,
      {1, 64 * kKiB}, "Bytes per cycle in each direction between one copy engine and the crossbar"};

  /// They are in the order of CopyMessage::Kind.
  unsigned engines() const {
    return static_cast<unsigned>(CopyMessage::Kind::kPeer) + peer_engines;
  }
};

}  // namespace gputlm
