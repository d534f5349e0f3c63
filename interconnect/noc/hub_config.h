#pragma once

#include "modules/common/param.h"

namespace gputlm {

struct HubConfig : ParamGroup {
  Param width{this,
              "width",
              Unit::kBytes,
              512,
              {1, 64 * kKiB},
              "Bytes per cycle in each direction between the crossbar and the hub, which leads to "
              "PCIe and NVLink"};
  Param queue{this,
              "queue",
              Unit::kCount,
              128,
              {1, 65536},
              "Capacity in requests of the hub's outbound queue for the SMs, and of its inbound "
              "queue for each link"};
};

}  // namespace gputlm
